package flowcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A task is a packet, whatever its types.
type task interface {
	call(j Job) error
	returned(a *attempt) bool
}

// An attempt is one call of a job, from its pull to its settlement.
type attempt struct {
	// generation changes when the job returns, which disarms its Job.
	generation  atomic.Uint64
	interrupted atomic.Bool // cause is set; for reading without the lock

	attemptState
	next *attempt // in an engine's queue
	onGoroutine
}

// attemptState is the part that is cleared between uses.
type attemptState struct {
	run              *run
	task             task
	entry            ledger.Entry
	retries          int
	backoff, timeout time.Duration

	called, exited bool // the job has been entered; it left by Goexit
	charged        bool // entry.Usage is no longer the estimate
	blocking       bool // inside Job.Blocking
	verdict        Verdict
	err            error // what the job returned
	failure        error // that the error job is running for
	cause          error // why it was interrupted
	extra          *attemptExtra
	onPoller
}

// attemptExtra holds what only some attempts need.
type attemptExtra struct {
	timer    timer
	deadline time.Time
	ctx      context.Context //nolint:containedctx // made on demand for the job
	cancel   context.CancelCauseFunc
	reading  ledger.Usage // the highest seen of a cumulative counter
}

func (a *attempt) extras() *attemptExtra {
	if a.extra == nil {
		a.extra = new(attemptExtra)
	}
	return a.extra
}

func (a *attempt) launch() {
	a.arm()
	a.run.engine.launch(a)
}

func (a *attempt) arm() {
	if a.timeout > 0 {
		x := a.extras()
		x.deadline = time.Now().Add(a.timeout)
		x.timer = a.run.after(a.timeout, func() { a.interrupt(ErrTimeout) })
	}
}

// execute runs the attempt to its end. It is called unlocked and returns with
// the lock held. After a Goexit the engine calls it again on another goroutine.
func (a *attempt) execute() {
	r := a.run
	for {
		if !a.called {
			a.called = true
			a.protect()
		}
		r.mu.Lock()
		a.generation.Add(1)
		if a.err != nil {
			r.checkContext()
		}
		a.disarm()
		if a.task.returned(a) {
			r.settle()
			return
		}
		a.called, a.err = false, nil
		a.arm()
		r.settle()
		r.engine.unlock()
	}
}

func (a *attempt) protect() {
	r := a.run
	if a.interrupted.Load() || r.unhook != nil && r.ctx.Err() != nil {
		a.err = cmp.Or(a.interruption(), r.ctx.Err())
		return
	}
	left := false
	defer func() {
		if !left {
			value := recover()
			a.err, a.exited = newPanicError(value), value == nil
		}
	}()
	a.err = a.task.call(Job{r, a, a.generation.Load()})
	left = true
}

// disarm releases the timer and context, and names a timeout as such.
func (a *attempt) disarm() {
	timedOut := false
	if a.cause != nil {
		timedOut = a.timedOut()
		a.cause = nil
		a.interrupted.Store(false)
	}
	if x := a.extra; x != nil {
		if x.timer != nil {
			x.timer.stop()
		}
		if x.ctx != nil {
			timedOut = timedOut || context.Cause(x.ctx) == ErrTimeout //nolint:errorlint // as in timedOut
			x.cancel(ErrClosed)
		}
		x.timer, x.ctx = nil, nil
	}
	if timedOut && a.err != nil && !errors.Is(a.err, ErrTimeout) {
		a.err = fmt.Errorf("%w: %w", ErrTimeout, a.err)
	}
}

// gaveUp reports whether the job's error only echoes its cancellation.
func (a *attempt) gaveUp(cause *cancellation) bool {
	return cause.hard() && !errors.As(a.err, new(*PanicError)) &&
		(errors.Is(a.err, cause.reason) || errors.Is(a.err, context.Canceled) || errors.Is(a.err, context.DeadlineExceeded))
}

// interrupt ends the job's waits, now and from now on.
func (a *attempt) interrupt(cause error) {
	if a.cause != nil {
		return
	}
	a.cause = cause
	a.interrupted.Store(true)
	a.cancelContext()
	a.run.engine.interrupt(a)
}

// interruption returns the cause, or nil. The job may call it unlocked.
func (a *attempt) interruption() error {
	if a.interrupted.Load() {
		return a.cause
	}
	return nil
}

type insideJob struct{}

func (a *attempt) context() context.Context {
	x := a.extras()
	if x.ctx != nil {
		return x.ctx
	}
	x.ctx, x.cancel = context.WithCancelCause(context.WithValue(a.run.ctx, insideJob{}, a.run))
	if a.timeout > 0 {
		ctx, stop := context.WithDeadlineCause(x.ctx, x.deadline, ErrTimeout)
		cancel := x.cancel
		x.ctx, x.cancel = ctx, func(cause error) { cancel(cause); stop() }
	}
	a.cancelContext()
	return x.ctx
}

// cancelContext passes an interruption on. At a timeout the context expires by
// itself, so that callees see DeadlineExceeded and not Canceled.
func (a *attempt) cancelContext() {
	if x := a.extra; x != nil && x.ctx != nil && a.cause != nil && !a.timedOut() {
		x.cancel(a.cause)
	}
}

func (a *attempt) timedOut() bool {
	return a.cause == ErrTimeout //nolint:errorlint // the cause itself, not a reason inside one
}

func (a *attempt) recycle() {
	r := a.run
	a.attemptState = attemptState{}
	r.attempts.Put(a)
}

// An attemptQueue is first in, first out.
type attemptQueue struct {
	head, tail *attempt
	len        int
}

func (q *attemptQueue) push(a *attempt) {
	if q.head == nil {
		q.head = a
	} else {
		q.tail.next = a
	}
	q.tail = a
	q.len++
}

func (q *attemptQueue) pop() *attempt {
	a := q.head
	if a != nil {
		q.head, a.next = a.next, nil
		q.len--
	}
	return a
}
