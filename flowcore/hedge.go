package flowcore

import "github.com/flowbench/flowbench/ledger"

// A hedge is a second task for the same packet and stage, made when an attempt has
// run for Spec.Hedge. The two are twins until one of them drops out. The other then
// holds the packet, and is an ordinary task again: only it can be retried, reviewed
// or given to the error job. The first twin is running for as long as there are two.

func (t *task[In, Out]) twin() *task[In, Out] {
	if t.extra == nil {
		return nil
	}
	return t.extra.twin
}

func (t *task[In, Out]) hasDroppedOut() bool { return t.extra != nil && t.extra.droppedOut }

// pushHedge queues the twin ahead of all others, since its task is the one that is late.
func (t *task[In, Out]) pushHedge() {
	if t.packet.cause != nil {
		return
	}
	s := t.stage
	t.attempts++
	t.extra.hedges++

	twin := s.tasks.Get()
	twin.stage = s
	twin.packet = t.packet
	twin.in = t.in
	twin.attempts = t.attempts
	twin.extra = &taskExtra[In, Out]{twin: t, hedges: t.extra.hedges, lastErr: t.extra.lastErr}
	t.extra.twin = twin
	if s.Strategy.newestFirst {
		s.queue.add(twin)
	} else {
		s.queue.addOldest(twin)
	}
	twin.emitPush()
}

// resolveHedge is the first step after a job has returned. It reports true if the
// attempt does not speak for its task, and has then ended it.
func (t *task[In, Out]) resolveHedge() (ended bool) {
	if timer := t.extra.hedgeTimer; timer != nil {
		timer.stop()
		t.extra.hedgeTimer = nil
	}
	err := t.attempt.err
	twin := t.twin()
	switch {
	case t.hasDroppedOut():
		t.endLoser()
	case twin == nil:
		return false
	case err == nil || isPanic(err) || !twin.isRunning(): // a twin must not hide a panic
		twin.dropOut()
		twin.cancel()
		return false
	default:
		if !t.attempt.echoes(t.packet.cause) {
			twin.extra.lastErr = err
		}
		t.endLoser()
		t.dropOut()
	}
	t.leave(nil)
	return true
}

// endLoser settles an attempt whose twin speaks for the task.
func (t *task[In, Out]) endLoser() {
	a := t.attempt
	a.entry.Retried = true
	switch {
	case a.err == nil:
		a.entry.Rejected = true
		t.endAttempt(ledger.Completed, ledger.Complete, nil)
	case a.echoes(t.packet.cause):
		t.endAttempt(ledger.Cancelled, ledger.Cancel, t.packet.cause)
	default:
		t.endAttempt(ledger.Failed, ledger.Error, a.err)
	}
}

// dropOut leaves the packet to t's twin. t gets a cancelled packet of its own, which
// goes nowhere, and keeps the run open until t's job has returned.
func (t *task[In, Out]) dropOut() {
	twin := t.extra.twin
	twin.extra.twin = nil
	t.extra.twin = nil
	t.extra.droppedOut = true
	t.packet.holder = twin

	sched := t.stage.sched
	t.packet = sched.newBranch(t.packet, nil, 0)
	if !t.packet.cause.interrupts() {
		t.packet.cause = &cancellation{reason: errLost}
	}
	sched.live++
}
