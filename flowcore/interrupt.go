package flowcore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A running job cannot be stopped, only interrupted: its waits return an error
// and its context ends. The cause is its packet's cancellation, ErrTimeout or
// a cap that it has passed, and lasts until the job returns.

// interrupt ends the job's current wait and all later ones. The first cause stands.
func (a *attempt) interrupt(cause error) {
	if a.cause != nil {
		return
	}
	a.cause = cause
	a.interrupted.Store(true)
	a.interruptContext()
	a.wait.interrupt()
}

// A blocker is something that a job can be blocked in. Each driver has its own.
type blocker interface {
	// unblock makes the job go on, to find that it is interrupted. The run's lock is held.
	unblock()
}

// currentWait is what a job is blocked in, if anything. It has a lock of its own,
// so that a wait need not take the run's.
type currentWait struct {
	mu      sync.Mutex // taken inside the run's lock
	blocker blocker
}

func (w *currentWait) set(b blocker) {
	w.mu.Lock()
	w.blocker = b
	w.mu.Unlock()
}

func (w *currentWait) interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blocker != nil {
		w.blocker.unblock()
	}
}

// interruption returns the cause, or nil. The job may call it without the lock.
func (a *attempt) interruption() error {
	if a.interrupted.Load() {
		return a.cause
	}
	return nil
}

func (a *attempt) startTimeout() {
	extra := a.ensureExtra()
	extra.deadline = time.Now().Add(a.timeout)
	extra.timer = a.sched.after(a.timeout, func() { a.interrupt(ErrTimeout) })
}

// isTimeout reports whether a cause is the attempt's own timeout. A cancellation
// can wrap ErrTimeout too, as when the run is nested in a job that has timed out.
func isTimeout(cause error) bool {
	return cause == ErrTimeout //nolint:errorlint // see above
}

// endInterruption tidies up after a job that has returned. If the job timed out,
// it makes the job's error say so.
func (a *attempt) endInterruption() {
	timedOut := a.err != nil && a.timedOut()
	if timedOut {
		a.explainTimeout()
	}
	if timedOut || a.err != nil && a.cause != nil {
		a.allowForCutCall()
	}
	if a.cause != nil {
		a.cause = nil
		a.interrupted.Store(false)
	}
	if a.extra != nil && a.extra.timer != nil {
		a.extra.timer.stop()
	}
	if a.hasContext() {
		a.extra.cancelCtx(ErrClosed)
	}
	a.extra = nil // the error job gets a timer and a context of its own
}

// allowForCutCall is for a job that an interruption has ended. It may have been in the middle
// of a call that it would have charged by hand, unless a metered call was what it waited for.
func (a *attempt) allowForCutCall() {
	switch calls := a.calls; {
	case !a.charged && a.sched.reserves():
		a.sched.config.Ledger.ExpectCharge(a.entry.Serial)
	case !a.guessed, calls != nil && (calls.lastFailed || calls.gaveUpOn != ""):
	case calls != nil || a.entry.Usage != ledger.Usage{}:
		a.entry.Estimated = true // so it keeps the rest of its estimate under a cap
	}
}

func (a *attempt) explainTimeout() {
	switch {
	case a.calls != nil && a.calls.gaveUpOn != "":
		a.err = fmt.Errorf("%w while a call was waiting for %s: %w", ErrTimeout, a.calls.gaveUpOn, a.err)
	case !errors.Is(a.err, ErrTimeout):
		a.err = fmt.Errorf("%w: %w", ErrTimeout, a.err)
	}
}

// timedOut asks the job's context too. That has a timer of its own, which can
// fire before the driver's.
func (a *attempt) timedOut() bool {
	return isTimeout(a.cause) || a.hasContext() && isTimeout(context.Cause(a.extra.ctx))
}

// echoes reports whether the job's error only repeats the cause of its packet's
// cancellation. Any other error is a real failure, and so is every panic.
func (a *attempt) echoes(cause *cancellation) bool {
	if !cause.interrupts() || isPanic(a.err) {
		return false
	}
	return errors.Is(a.err, cause.reason) ||
		errors.Is(a.err, context.Canceled) ||
		errors.Is(a.err, context.DeadlineExceeded)
}
