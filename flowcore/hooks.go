package flowcore

import (
	"cmp"
	"context"
	"fmt"

	"github.com/flowbench/flowbench/ledger"
)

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

// around returns a tracer that tells the watcher, and calls the run's own. outer is the job that started the run.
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
