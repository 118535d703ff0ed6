package flowcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A cancellation goes down from whatever is cancelled to all that it holds:
// from a run to its packets, from a fork to its branches, from a packet to its
// task, and from a running task to its attempt. It is also the error that those
// packets end with.
type cancellation struct {
	reason error
	// graceful lets a running attempt and its review finish. Nothing new starts.
	graceful bool
}

// The reasons that callers have no need to tell apart.
var (
	errTicketCancelled = errors.New("by its ticket")
	errBranchFailed    = errors.New("another branch failed")
	errPacketFailed    = errors.New("another packet failed")
	errLost            = errors.New("another attempt was first")
)

func (c *cancellation) Error() string   { return "cancelled: " + c.reason.Error() }
func (c *cancellation) Unwrap() []error { return []error{ErrCancelled, c.reason} }

// interrupts reports whether c ends running attempts. It is false for nil.
func (c *cancellation) interrupts() bool { return c != nil && !c.graceful }

// isLoss reports whether c comes from a race that another attempt has won. It is false for nil.
func (c *cancellation) isLoss() bool { return c != nil && c.reason == errLost } //nolint:errorlint // an outer run's loss is not this one's

// overrides reports whether c takes the place of earlier, which may be nil.
// The first cause stands, except that a graceful one gives way to one that is not.
func (c *cancellation) overrides(earlier *cancellation) bool {
	return earlier == nil || earlier.graceful && !c.graceful
}

// cancel cancels the run: the packets that it has, and any pushed later.
func (s *scheduler) cancel(cause *cancellation) {
	if s.closed || !cause.overrides(s.cause) {
		return
	}
	s.cause = cause
	for _, p := range s.livePackets() {
		if p.pushed { // cancelling an earlier one may have ended it
			p.cancel(cause)
		}
	}
}

// livePackets returns the pushed packets that have not ended, oldest first. It
// searches the run's memory, so that a run that is not cancelled keeps no list.
func (s *scheduler) livePackets() []*packet {
	var live []*packet
	for _, chunk := range s.memory.packets.chunks {
		for i := range chunk {
			if p := &chunk[i]; p.pushed {
				live = append(live, p)
			}
		}
	}
	slices.SortFunc(live, func(a, b *packet) int { return cmp.Compare(a.id, b.id) })
	return live
}

// cancel may end p, and so recycle it, before it returns.
func (p *packet) cancel(cause *cancellation) {
	if !cause.overrides(p.cause) {
		return
	}
	p.cause = cause
	if p.holder != nil {
		p.holder.cancel()
	}
}

// cancelled returns the run's cancellation as an error, or nil.
func (s *scheduler) cancelled() error {
	s.checkContext()
	if s.cause == nil {
		return nil // and not a nil pointer in an interface
	}
	return s.cause
}

// checkContext cancels the run if its context has ended. The context's callback
// would do so too, but later, and no job may start once the caller's cancel
// function has returned.
func (s *scheduler) checkContext() {
	if s.contextEnded() && !s.cause.interrupts() {
		s.cancel(&cancellation{reason: contextReason(s.ctx)})
	}
}

// contextEnded needs no lock.
func (s *scheduler) contextEnded() bool { return s.stopWatch != nil && s.ctx.Err() != nil }

// contextReason returns an error that matches both the context's error and its cause.
func contextReason(ctx context.Context) error {
	err := ctx.Err()
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

func (t *task[In, Out]) cancel() {
	if rival := t.rival(); rival != nil { // only t has been told, as the packet's holder
		if !rival.isRunning() {
			rival.dropOut()
		}
		rival.cancelAttempt()
	}
	t.cancelAttempt()
}

func (t *task[In, Out]) cancelAttempt() {
	cause := t.packet.cause
	switch {
	case t.isBackingOff():
		t.extra.backoff.stop()
		t.endBackoff() // its push finds the cause, and comes back here
	case t.attempt == nil:
		t.stage.queue.remove(t)
		t.newAttempt() // so that the ledger counts the task under the names that Describe gives it
		t.endUnstarted(cause)
		t.leave(t.cancelledError())
	case t.attempt.waiting:
		t.stopWaiting()
		t.endUnstarted(cause)
		t.leave(t.cancelledError())
	case cause.graceful: // the attempt and its review may finish
	case t.isInReview():
		if withdrawn := t.extra.withdraw(); withdrawn { // else a reviewer was first, and waits for the lock to end it
			t.endReview(Undecided)
		}
	default:
		t.attempt.interrupt(cause) // the task ends when its job returns
	}
}

// endUnstarted settles and recycles an attempt that was never pulled.
func (t *task[In, Out]) endUnstarted(err error) {
	sched := t.stage.sched
	a := t.attempt
	a.entry.Outcome = ledger.Cancelled
	a.entry.Unstarted = true
	a.entry.Retried = t.hasDroppedOut()
	a.entry.Metered = false // it made no call to meter
	a.trace = sched.beginTrace(sched.ctx, &a.entry)
	sched.postPushes() // its own may be among them
	a.emit(err, ledger.Cancel)
	t.attempt = nil
	a.recycle(err)
}

func (t *task[In, Out]) cancelledError() error { return t.afterLastError(t.packet.cause) }

// afterLastError adds the error of the attempt before, if there was one, to why t ends.
func (t *task[In, Out]) afterLastError(err error) error {
	if t.extra != nil && t.extra.lastErr != nil {
		return fmt.Errorf("%w, after: %w", err, t.extra.lastErr)
	}
	return err
}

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

// currentWait is what a job is blocked in, if anything. It is read with both the run's lock
// and mu held, so either is enough to write it. A wait that does not have the run's calls set.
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

// repeatsCancel reports whether the job's error only repeats the cause of its packet's
// cancellation. Any other error is a real failure, and so is every panic.
func (a *attempt) repeatsCancel(cause *cancellation) bool {
	if !cause.interrupts() || isPanic(a.err) {
		return false
	}
	return errors.Is(a.err, cause.reason) ||
		errors.Is(a.err, context.Canceled) ||
		errors.Is(a.err, context.DeadlineExceeded)
}
