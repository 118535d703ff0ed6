package flowcore

// A stageRun is a stage in one run: its queue and its slots. It is guarded by
// the run's lock.
type stageRun[In, Out any] struct {
	*Stage[In, Out] // shared by all runs, and never written

	sched *scheduler
	next  port[Out]

	queue      taskQueue[In, Out]
	inFlight   int // tasks that hold a slot
	waiting    int // tasks that wait for admission, and count against both the slots and the queue's bound
	backingOff int // tasks that will come back to the queue, and count against its bound

	supervisionWait *supervisionWait // the stage's place in line for a supervision slot, or nil

	tasks      *slab[task[In, Out]]       // this run's, until releaseMemory
	spareTasks *pool[slab[task[In, Out]]] // shared by the stage's runs
}

func (s *stageRun[In, Out]) full() bool {
	return s.Queue > 0 && s.queue.len+s.waiting+s.backingOff >= s.Queue
}

func (s *stageRun[In, Out]) deliver(p *packet, in In, err error) {
	if err != nil {
		var none Out
		s.next.deliver(p, none, err)
		return
	}
	t := s.tasks.Get()
	t.stage = s
	t.packet = p
	t.in = in
	p.holder = t
	s.push(t)
}

// push queues t's next attempt. The task of a cancelled packet is queued too,
// and cancelled at once, so that every cancel event follows a push.
func (s *stageRun[In, Out]) push(t *task[In, Out]) {
	t.attempts++
	s.queue.add(t)
	t.emitPush()
	if t.packet.cause != nil {
		t.cancel()
	}
}

// pull takes as many tasks from the queue as it may, and starts those that are admitted.
func (s *stageRun[In, Out]) pull() {
	for s.hasFreeSlot() && s.queue.len > 0 && !s.sched.holdsBack() && !s.next.full() {
		if s.Review != nil && !s.takeSupervisionSlot() {
			return
		}
		t := s.queue.oldest
		if s.Strategy.newestFirst {
			t = s.queue.newest
		}
		s.queue.remove(t)
		t.newAttempt()
		if t.attempt.needsAdmission() {
			t.tryStart()
		} else {
			t.start()
		}
	}
	if s.supervisionWait != nil { // the stage has no use for a slot just now
		s.supervisionWait.claim.Drop()
		s.endSupervisionWait()
	}
}

func (s *scheduler) holdsBack() bool { return s.awaitingLedger > 0 || s.hookJustPanicked }

func (s *stageRun[In, Out]) hasFreeSlot() bool {
	return s.Strategy.limit == 0 || s.inFlight+s.waiting < s.Strategy.limit
}

func (s *stageRun[In, Out]) releaseMemory() {
	s.tasks.Trim(s.sched.packets())
	s.spareTasks.Put(s.tasks)
	s.tasks = nil
}
