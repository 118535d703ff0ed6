package flowcore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/flowbench/flowbench/ledger"
)

// A Run is one execution of a flow. Jobs start as packets are pushed. Its
// methods are safe for concurrent use, and Await must be called.
type Run[In any] struct {
	sched scheduler
	entry port[In]
}

// Start begins a run. The sink, which may be nil, is a hook that gets the
// result of every packet once, with the packet's number: how many were pushed
// before it. A faulty config gives a run that is cancelled with that reason.
func (f Flow[In, Out]) Start(ctx context.Context, config Config, sink func(packet int64, r Result[Out])) *Run[In] {
	r := new(Run[In])
	s := &r.sched
	s.init(ctx, config)
	r.entry = f.build(s, &runExit[Out]{sched: s, sink: sink})

	s.mu.Lock()
	defer s.scheduleAndUnlock()
	s.entry = r.entry
	if s.ctx.Done() != nil {
		s.stopWatch = context.AfterFunc(s.ctx, s.reschedule)
	}
	driverErr := s.engine.attach(s)
	if err := cmp.Or(driverErr, s.config.check()); err != nil {
		s.cancel(&cancellation{reason: err})
	}
	return r
}

// A runExit is the port after the last stage.
type runExit[T any] struct {
	sched *scheduler
	sink  func(int64, Result[T])
}

func (e *runExit[T]) full() bool { return false }

func (e *runExit[T]) deliver(p *packet, value T, err error) {
	if e.sink != nil {
		e.callSink(p.id, Result[T]{Value: value, Err: err})
	}
	e.sched.endPacket(p, err)
}

// Push adds a packet, first waiting for room if the queue is bounded. From
// inside a job pass [Job.Context]: then it goes over the bound, and does not wait,
// wherever the job may hold the very slot that would make room.
//
// If ctx ends during the wait, or the run is closed, nothing is pushed.
// A cancelled run takes the packet, cancels it, and returns the reason.
func (r *Run[In]) Push(ctx context.Context, in In) (Ticket, error) {
	s := &r.sched
	s.mu.Lock()
	defer s.scheduleAndUnlock()
	if s.closed {
		return Ticket{}, ErrClosed
	}
	if err := s.waitForRoom(ctx); err != nil {
		return Ticket{}, err
	}
	p := s.newPacket()
	ticket := Ticket{sched: s, packet: p, id: p.id} // first, as p can end and be recycled in deliver
	r.entry.deliver(p, in, nil)
	return ticket, s.cancelled()
}

// PushAll adds a packet for each value in one step, before any is pulled.
// It ignores the queue's bound, as the values are in memory already.
func (r *Run[In]) PushAll(values []In) error {
	s := &r.sched
	s.mu.Lock()
	defer s.scheduleAndUnlock()
	if s.closed {
		return ErrClosed
	}
	for _, in := range values { // not by pushEach, whose call for each packet shows in a batch of tiny jobs
		r.entry.deliver(s.newPacket(), in, nil)
	}
	return s.cancelled()
}

// pushEach makes n packets in one step, and calls send with each.
func (r *Run[In]) pushEach(n int, send func(i int, p *packet)) error {
	s := &r.sched
	s.mu.Lock()
	defer s.scheduleAndUnlock()
	if s.closed {
		return ErrClosed
	}
	for i := range n {
		send(i, s.newPacket())
	}
	return s.cancelled()
}

// Await waits until every packet has ended, including those pushed meanwhile,
// and closes the run. It returns the first [StageError] that a packet ended
// with; else, if the run was cut short, the reason; else nil. A hook's panic is
// always in the error. A failure thus hides a cancel, so ask the context whether it ended.
func (r *Run[In]) Await() error {
	s := &r.sched
	s.mu.Lock()
	s.awaited = true
	s.scheduleAndUnlock()
	<-s.done

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory != nil { // Await may be called more than once
		s.cleanUp()
	}
	switch {
	case s.hookErr != nil:
		return errors.Join(s.failure, s.hookErr)
	case s.failure == nil && s.cutShort:
		return s.cause
	}
	return s.failure
}

// A Ticket refers to one pushed packet.
type Ticket struct {
	sched  *scheduler
	packet *packet
	id     int64 // tells this packet from a later one in the same memory
}

// Packet returns the packet's number, as the sink, events and ledger have it.
func (t Ticket) Packet() int64 { return t.id }

// Cancel gives up the packet wherever it is. It does nothing if it has ended.
func (t Ticket) Cancel() {
	if t.sched == nil {
		return
	}
	t.sched.mu.Lock()
	defer t.sched.scheduleAndUnlock()
	if t.sched.closed {
		return // the packet's memory may belong to another run, under another lock
	}
	if t.packet.pushed && t.packet.id == t.id {
		t.packet.cancel(&cancellation{reason: errTicketCancelled})
	}
}

// Config sets up one run. The zero value runs on goroutines and bills nothing.
type Config struct {
	// Driver runs the jobs. Nil means [Goroutines].
	Driver Driver
	// Ledger receives every event and charge. Runs may share one. A nested run
	// that has none takes its job's, if that job is under a cap or a budget.
	Ledger *ledger.Ledger
	// Budget, if above zero, is a soft limit on what this run bills in Ledger, with its calls
	// and nested runs. An attempt or a metered call starts while the run's bill and reservations
	// are below it, and waits if they may yet fall below it. Once it is spent, calls are refused,
	// running attempts finish and the rest is cancelled. So the last to start can pass it.
	// A [ledger.Cap] is a hard limit.
	Budget ledger.Money
	// AllowUnpriced lets Budget count usage that has no price as free. Otherwise
	// it cancels the run, with [ledger.ErrUnpriced].
	AllowUnpriced bool
	// FailFast cancels the run when a packet fails.
	FailFast bool
	// Observers are hooks that see every event.
	Observers []func(Event)
	// Tracer, if set, is a hook that follows every entry from its start until it is settled.
	Tracer Tracer
}

func (c *Config) check() error {
	switch {
	case c.Budget < 0:
		return errors.New("flowcore: Config.Budget is negative; use 0 for no budget")
	case c.Budget > 0 && c.Ledger == nil:
		return errors.New("flowcore: Config.Budget needs a Config.Ledger to count the spending")
	}
	return nil
}

// waitForRoom unlocks the run while it waits. The run cannot close meanwhile.
// It does not wait where the pushing job may be what keeps the queue from moving.
func (s *scheduler) waitForRoom(ctx context.Context) error {
	if s.hasRoom() {
		return nil
	}
	if pusher := jobOf(ctx); pusher != nil {
		heldUp := blockedJobs.add(pusher, s)
		if heldUp == nil {
			return nil
		}
		defer blockedJobs.remove(heldUp, s)
	}
	for !s.hasRoom() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.blockedPushes++
		s.engine.unlock()
		select {
		case <-s.room:
		case <-ctx.Done():
		}
		s.mu.Lock()
		s.blockedPushes--
	}
	return nil
}

// blockedJobs spans all runs, since any of them can push to each other in a circle.
var blockedJobs = waitGraph{waits: map[*scheduler]map[*scheduler]int{}}

// A waitGraph says which runs wait for which. Its lock is taken inside a run's.
type waitGraph struct {
	mu    sync.Mutex
	waits map[*scheduler]map[*scheduler]int // how many pushes, by the run held up and the target
}

// add notes that pusher is about to wait for room in target, and returns the runs that this
// holds up: the pusher's own, and those around it. It returns nil if the wait might never end.
func (g *waitGraph) add(pusher *jobContext, target *scheduler) (heldUp []*scheduler) {
	if pusher.wouldStallDriver() {
		return nil
	}
	for c := range pusher.andOuter {
		if c.mayHoldUp(target) {
			return nil
		}
		heldUp = append(heldUp, c.job.sched)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reaches(target, heldUp) {
		return nil
	}
	for _, run := range heldUp {
		if g.waits[run] == nil {
			g.waits[run] = map[*scheduler]int{}
		}
		g.waits[run][target]++
	}
	return heldUp
}

// reaches reports whether from is one of the runs, or waits for one. add lets no circle in.
func (g *waitGraph) reaches(from *scheduler, runs []*scheduler) bool {
	if slices.Contains(runs, from) {
		return true
	}
	for next := range g.waits[from] {
		if g.reaches(next, runs) {
			return true
		}
	}
	return false
}

func (g *waitGraph) remove(heldUp []*scheduler, target *scheduler) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, run := range heldUp {
		targets := g.waits[run]
		targets[target]--
		if targets[target] == 0 {
			delete(targets, target)
		}
		if len(targets) == 0 {
			delete(g.waits, run)
		}
	}
}

// wouldStallDriver reports whether the caller may be a PollDriver's one running job.
func (c *jobContext) wouldStallDriver() bool {
	_, polled := c.job.sched.engine.(*PollDriver)
	return polled && c.job.valid() && !c.job.attempt.inBlocking.Load()
}

// mayHoldUp reports whether the job holds something that target's tasks can wait for.
func (c *jobContext) mayHoldUp(target *scheduler) bool {
	sharesSupervision := c.supervision != nil && slices.ContainsFunc(target.stages, func(stage anyStage) bool {
		return stage.supervision() == c.supervision
	})
	// Any run can come to wait for a limiter or a cap, since Describe chooses them for each attempt.
	return c.job.valid() && (c.holdsSlot() || c.holdsRoom() || sharesSupervision)
}
