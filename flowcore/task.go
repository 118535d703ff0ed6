package flowcore

import (
	"errors"
	"reflect"

	"github.com/flowbench/flowbench/ledger"
)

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

// A task is one packet at one stage. It makes one or more attempts, and is
// always in one of five states:
//
//	queued       in the stage's queue; attempt is nil
//	waiting      for admission; attempt is set, and says so
//	running      it holds a slot; attempt is set
//	backing off  it waits for a retry; attempt is nil, and extra.backoff is set
//	in review    it has given its slot back; attempt and extra.withdraw are set
//
// The run's lock guards it, except that the job writes out while it runs.
// Tasks come from their stage's slab, and leave zeroes them and puts them back.
type task[In, Out any] struct {
	stage        *stageRun[In, Out]
	packet       *packet
	older, newer *task[In, Out] // its neighbours in the queue
	attempts     int            // so far, the one that is queued included
	attempt      *attempt
	extra        *taskExtra[In, Out] // nil until it is retried or hedged, or waits for a reviewer
	in           In
	out          Out
}

// taskExtra holds what most tasks never need, to keep long queues small.
type taskExtra[In, Out any] struct {
	lastErr  error       // of the attempt before this one
	backoff  timer       // while backing off
	withdraw func() bool // takes the result out of review; false if it is decided already

	hedgeTimer timer
	hedges     int // how many of the task's attempts were hedges
	rival      *task[In, Out]
	droppedOut bool
}

func (t *task[In, Out]) ensureExtra() *taskExtra[In, Out] {
	if t.extra == nil {
		t.extra = new(taskExtra[In, Out])
	}
	return t.extra
}

// anyTask is a task as its attempt sees it, whatever its types.
type anyTask interface {
	tryStart()
	newEvent() Event
	supervision() *Supervision
	isLimited() bool
	jobKind() ledger.JobKind
	callJob(a *attempt) error
	jobReturned(a *attempt) (ended bool)
}

func (t *task[In, Out]) supervision() *Supervision { return t.stage.supervision() }

// isLimited reports whether the task's stage has a limit or a limiter.
func (t *task[In, Out]) isLimited() bool { return t.stage.Strategy.limit > 0 || t.stage.Limiter != nil }

// jobKind goes by the address of the job's code, which is the same for a flow that is made anew for each request.
func (t *task[In, Out]) jobKind() ledger.JobKind {
	s := t.stage
	return ledger.JobKind{Code: reflect.ValueOf(s.Job).Pointer(), Name: s.Name, Owner: s.sched.owner}
}

func (t *task[In, Out]) isRunning() bool    { return t.attempt != nil && !t.attempt.waiting }
func (t *task[In, Out]) isBackingOff() bool { return t.extra != nil && t.extra.backoff != nil }
func (t *task[In, Out]) isInReview() bool   { return t.extra != nil && t.extra.withdraw != nil }

// newAttempt gives t the attempt that its last push stands for.
func (t *task[In, Out]) newAttempt() {
	s := t.stage
	a := s.sched.memory.attempts.Get()
	a.sched = s.sched
	a.task = t
	a.entry.ID = t.packet.id
	a.entry.Attempt = t.attempts
	a.entry.Task = s.Name
	a.entry.Agent = s.Name
	if names := s.sched.names; names != nil {
		names.applyTo(&a.entry)
	}
	a.retries = s.Retries
	a.timeout = s.Timeout
	a.hedge = s.Hedge
	if s.Backoff > 0 {
		a.backoff = s.backoffAfter(t.round())
	}
	if s.Limiter != nil {
		a.setLimiter(s.Limiter)
	}
	t.attempt = a
	if s.Describe != nil {
		t.describe()
	}
}

// start pulls an attempt that has been admitted.
func (t *task[In, Out]) start() {
	s := t.stage
	a := t.attempt
	s.inFlight++
	a.emit(nil, ledger.Pull, ledger.Async)
	if s.sched.config.Tracer != nil {
		a.trace = s.sched.beginTrace(s.sched.ctx, &a.entry)
	}
	if a.hedge > 0 && t.rival() == nil { // a hedge has no hedge of its own
		t.ensureExtra().hedgeTimer = s.sched.after(a.hedge, t.pushHedge)
	}
	if a.timeout > 0 {
		a.startTimeout()
	}
	s.sched.engine.launch(a)
}

// callJob runs the job and the review's gate, or else the error job. It is
// called without the lock.
func (t *task[In, Out]) callJob(a *attempt) (err error) {
	s := t.stage
	if a.inErrorJob() {
		t.out, err = s.OnError(a.job(), t.in, a.failure)
		return err
	}
	t.out, err = s.Job(a.job(), t.in)
	if err == nil && s.Review != nil && s.Review.gate != nil {
		a.verdict = s.Review.gate(t.out)
	}
	return err
}

// jobReturned decides what follows the job or the error job. It reports false
// if the attempt goes on with the error job. Otherwise both a and t may have
// been recycled.
func (t *task[In, Out]) jobReturned(a *attempt) (ended bool) {
	if t.extra != nil && t.resolveHedge() {
		return true
	}
	cause := t.packet.cause
	switch {
	case a.inErrorJob():
		t.fail(a.failure, t.errorJobResult())
	case a.err == nil && t.stage.Review != nil:
		t.startReview()
	case a.err == nil:
		a.entry.Rejected = cause.isLoss()
		t.endAttempt(ledger.Completed, ledger.Complete, nil)
		t.leave(nil)
	case a.repeatsCancel(cause):
		t.endAttempt(ledger.Cancelled, ledger.Cancel, cause)
		t.leave(t.cancelledError())
	case cause.interrupts(): // a real error, but too late for a retry or the error job
		t.fail(a.err, a.err)
	case t.mayRetry():
		t.retry()
	case t.stage.OnError != nil:
		return false
	default:
		t.fail(a.err, a.err)
	}
	return true
}

// errorJobResult returns the error that the task is left with after its error
// job, which is nil if that mended the failure.
func (t *task[In, Out]) errorJobResult() error {
	a := t.attempt
	if a.err != nil && !errors.Is(a.err, a.failure) && a.repeatsCancel(t.packet.cause) {
		return a.failure // the error job was cancelled, which must not hide why it ran
	}
	return a.err
}

// fail ends the last attempt with attemptErr, and the task with taskErr. The two
// differ only after an error job.
func (t *task[In, Out]) fail(attemptErr, taskErr error) {
	if taskErr != nil {
		taskErr = &StageError{Stage: t.stage.Name, Attempts: t.attempt.entry.Attempt, Err: taskErr}
	}
	t.endAttempt(ledger.Failed, ledger.Error, attemptErr)
	t.leave(taskErr)
}

// endAttempt frees what the running attempt holds, settles it and recycles it.
func (t *task[In, Out]) endAttempt(outcome ledger.Outcome, kind ledger.Event, err error) {
	s := t.stage
	a := t.attempt
	s.inFlight--
	s.releaseSupervisionSlot()
	a.finishCalls()
	a.entry.Outcome = outcome
	a.emit(err, ledger.Pop, kind)
	t.attempt = nil
	a.recycle(err)
}

// leave recycles the task and hands its packet on.
func (t *task[In, Out]) leave(err error) {
	s := t.stage
	p := t.packet
	out := t.out
	droppedOut := t.hasDroppedOut()
	p.holder = nil
	*t = task[In, Out]{}
	s.tasks.Put(t)
	if droppedOut {
		s.sched.recyclePacket(p)
		s.sched.live--
		return
	}
	s.next.deliver(p, out, err)
}
