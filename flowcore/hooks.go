package flowcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/flowbench/flowbench/flowcore/internal/watch"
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

func (s *scheduler) failByHook() {
	s.hookJustPanicked = false
	s.cancel(&cancellation{reason: s.hookErr})
}

// runError returns what Await does.
func (s *scheduler) runError() error {
	switch {
	case s.hookErr != nil:
		return errors.Join(s.failure, s.hookErr)
	case s.failure == nil && s.cutShort:
		return s.cause
	}
	return s.failure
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

func (s *scheduler) observe(observer func(Event), event *Event) {
	defer s.recoverHook()
	observer(*event)
}

// A trace is what the Tracer returned for one entry.
type trace struct {
	ctx context.Context //nolint:containedctx // the parent of the job's
	end func(ledger.Entry, error)
}

// withWatch returns the run's tracer, with the watch of its context around it.
func withWatch(runCtx context.Context, config Config, w *watch.Watch) Tracer {
	outer, _ := runCtx.Value(ledger.SponsorKey{}).(ledger.Sponsor)
	watched := func(e *ledger.Entry) watch.Entry {
		return watch.Entry{Entry: e, Nested: w.From != outer, Billed: config.Ledger != nil}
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
