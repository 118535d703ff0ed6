package flowcore

import (
	"fmt"

	"github.com/flowbench/flowbench/ledger"
)

func (t *task[In, Out]) cancel() {
	if twin := t.twin(); twin != nil { // only t has been told, as the packet's holder
		if !twin.isRunning() {
			twin.dropOut()
		}
		twin.cancelAttempt()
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
