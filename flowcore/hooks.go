package flowcore

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// An Event is one step of a packet at a stage.
type Event struct {
	Kind    ledger.Event
	Stage   string
	Packet  int64 // the packet's number: how many were pushed before it
	Attempt int   // counted from 1
	Err     error // for error and cancel events
	// How many attempts wait in the stage's queue, and how many hold its slots,
	// after the step.
	Queued, InFlight int

	Time    time.Time
	Context context.Context //nolint:containedctx // the run's, for the caller's span and values
	// Model and Cost are the attempt's so far, with the calls that it has made.
	// A push has neither, as it comes before Describe.
	Model string
	Cost  ledger.Money
}

// post brings the ledger, if there is one, up to date with e and the events. e may be nil.
// It must stay small enough to be inlined, as each frame counts: see ledger's findTariff.
func (s *scheduler) post(e *ledger.Entry, kinds ...ledger.Event) {
	if book := s.config.Ledger; book != nil {
		book.PostUnder(s.budgets, e, kinds...)
	}
}

// emit reports the attempt's events to the ledger, which also bills it, and then to the
// observers. So both see the same ones in the same order. Only an error or a cancel event carries err.
func (a *attempt) emit(err error, kinds ...ledger.Event) {
	s := a.sched
	if len(s.config.Observers) == 0 { // the common case, which then keeps no argument across the call
		s.post(&a.entry, kinds...)
		return
	}
	a.postAndNotify(err, kinds)
}

func (a *attempt) postAndNotify(err error, kinds []ledger.Event) {
	a.sched.post(&a.entry, kinds...)
	event := a.task.newEvent()
	event.Attempt = a.entry.Attempt // the task's count moves on when it is hedged
	event.Model = a.entry.Model
	event.Cost = a.cost()
	for _, kind := range kinds {
		event.Kind = kind
		if kind == ledger.Error || kind == ledger.Cancel {
			event.Err = err
		}
		a.sched.notify(&event)
	}
}

// emitPush only counts the event, unless it is observed. A push has nothing to bill, so
// one call of the ledger can take a whole batch of them, before the next pull.
func (t *task[In, Out]) emitPush() {
	sched := t.stage.sched
	sched.unpostedPushes++
	if len(sched.config.Observers) > 0 {
		t.notifyPush()
	}
}

func (t *task[In, Out]) notifyPush() {
	t.stage.sched.postPushes()
	event := t.newEvent()
	event.Kind = ledger.Push
	t.stage.sched.notify(&event)
}

var pushes = [256]ledger.Event{} // Push is the zero Event

func (s *scheduler) postPushes() {
	for s.unpostedPushes > 0 {
		n := min(s.unpostedPushes, len(pushes))
		s.unpostedPushes -= n
		s.post(nil, pushes[:n]...)
	}
}

func (t *task[In, Out]) newEvent() Event {
	s := t.stage
	return Event{
		Stage:    s.Name,
		Packet:   t.packet.id,
		Attempt:  t.attempts,
		Queued:   s.queue.len + s.waiting,
		InFlight: s.inFlight,
		Time:     time.Now(),
		Context:  s.sched.ctx,
	}
}

func (s *scheduler) notify(event *Event) {
	for _, observer := range s.config.Observers {
		s.observe(observer, event)
	}
}

func (s *scheduler) observe(observer func(Event), event *Event) {
	defer s.recoverHook()
	observer(*event)
}

// A hook runs in the middle of a change to the run, with a lock held that other runs
// may need. So its panic is only noted there, the change is finished, and schedule
// then fails the run.

// recoverHook is deferred around every call of a hook.
func (s *scheduler) recoverHook() {
	value := recover()
	if value != nil && s.hookErr == nil {
		s.hookErr = fmt.Errorf("flowcore: a hook failed the run: %w", newPanicError(value))
		s.hookJustPanicked = true
	}
}

func (t *task[In, Out]) describe() {
	s := t.stage
	defer s.sched.recoverHook()
	spec := &s.sched.memory.spec
	t.attempt.fillSpec(spec)
	s.Describe(t.in, t.attempts, spec)
	t.attempt.applySpec(spec)
}

func (e *runExit[T]) callSink(packet int64, r Result[T]) {
	defer e.sched.recoverHook()
	e.sink(packet, r)
}

// A Tracer is called once for each entry that a run causes: as an attempt is pulled,
// or is cancelled unstarted, and as a call that it makes to a model begins. The job's
// context is made from the one that is returned for its attempt, which must itself
// be made from ctx. So the ctx of a call carries what its attempt put there.
//
// end is called once, with the entry as settled and the error that it ended with.
// For an attempt in review that is after the verdict, and for a call it can be
// after the run has ended.
type Tracer func(ctx context.Context, begun ledger.Entry) (_ context.Context, end func(ledger.Entry, error))

// A trace is what the Tracer returned for one entry.
type trace struct {
	ctx context.Context //nolint:containedctx // the parent of the job's
	end func(ledger.Entry, error)
}

// A Watcher is told of each entry of every run under a context, nested runs included: see [WithWatcher].
// Package route adds up the cost of one try with it. Runs call it at the same time.
type Watcher interface {
	// Begin and End are called as for a [Tracer].
	Begin(WatchedEntry)
	End(WatchedEntry)
	// Owner is the same for all watchers of one router, and differs between routers: see [ledger.JobKind].
	Owner() int64
}

// A WatchedEntry is a ledger's entry as one run has it.
type WatchedEntry struct {
	*ledger.Entry
	// Nested says that its run was started by a job that is watched too.
	Nested bool
	// Billed says that its run has a ledger. If not, an attempt's Cost is 0.
	Billed bool
}

type watchKey struct{}

// A watch is a watcher, and the job from which it was set, or nil.
type watch struct {
	Watcher
	from *jobContext
}

// WithWatcher returns a context whose runs tell w of their entries, in place of any watcher that ctx has.
func WithWatcher(ctx context.Context, w Watcher) context.Context {
	return context.WithValue(ctx, watchKey{}, watch{Watcher: w, from: jobOf(ctx)})
}

// WatcherOf returns the watcher of ctx, or nil.
func WatcherOf(ctx context.Context) Watcher {
	w, _ := ctx.Value(watchKey{}).(watch)
	return w.Watcher
}

// around returns a tracer that tells the watcher, and calls the run's own.
// outer is the job that started the run, or nil.
func (w watch) around(config Config, outer *jobContext) Tracer {
	watched := func(e *ledger.Entry) WatchedEntry {
		return WatchedEntry{Entry: e, Nested: w.from != outer, Billed: config.Ledger != nil}
	}
	return func(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
		w.Begin(watched(&begun))
		var end func(ledger.Entry, error)
		if config.Tracer != nil {
			ctx, end = config.Tracer(ctx, begun)
		}
		return ctx, func(settled ledger.Entry, err error) {
			w.End(watched(&settled))
			if end != nil {
				end(settled, err)
			}
		}
	}
}

// beginTrace returns nil if there is no tracer, or it has panicked.
func (s *scheduler) beginTrace(ctx context.Context, begun *ledger.Entry) *trace {
	if s.config.Tracer == nil {
		return nil
	}
	defer s.recoverHook()
	traced, end := s.config.Tracer(ctx, *begun)
	return &trace{ctx: cmp.Or(traced, ctx), end: end}
}

func (s *scheduler) endTrace(t *trace, settled *ledger.Entry, err error) {
	if t == nil || t.end == nil {
		return
	}
	defer s.recoverHook()
	t.end(*settled, err)
}
