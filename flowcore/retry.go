package flowcore

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// round counts t's attempts without its hedges, which use up no retries.
func (t *task[In, Out]) round() int {
	if t.extra == nil {
		return t.attempts
	}
	return t.attempts - t.extra.hedges
}

// backoffAfter returns the pause that follows a failure in that round, counted from 1.
func (s *Stage[In, Out]) backoffAfter(round int) time.Duration {
	pause := s.Backoff
	if s.MaxBackoff > 0 && pause > 0 {
		doublings := round - 1
		if pause > s.MaxBackoff>>doublings { // this way round, it cannot overflow
			pause = s.MaxBackoff
		} else {
			pause <<= doublings
		}
	}
	if s.Jitter && pause > 0 {
		pause -= rand.N(pause/2 + 1)
	}
	return pause
}

// mayRetry reports whether another attempt follows the one that has just failed.
func (t *task[In, Out]) mayRetry() bool {
	a := t.attempt
	isPermanent := a.calls != nil && a.calls.permanent
	return t.round() <= a.retries && retryable(a.err) && !isPermanent
}

// noteRefusal acts on a job's error from RetryAfter. The call has used nothing, unless
// the job says otherwise.
func (a *attempt) noteRefusal() {
	refusal, isRefusal := errors.AsType[*refusalError](a.err)
	if !isRefusal || a.inErrorJob() {
		return
	}
	a.backoff = max(a.backoff, refusal.after)
	if errors.As(a.err, new(*StageError)) || errors.Is(a.err, ErrCancelled) {
		return // it was a job of a nested run that was refused
	}
	a.entry.Refused = a.calls == nil || !a.calls.metered // else the call's own entry says so
	a.dropEstimate()
	if a.permit != nil {
		a.permit.limiter.refused(refusal.after)
	}
}

// retry ends the failed attempt, and queues the next one after the back-off.
// The task holds no slot meanwhile, and no timeout runs.
func (t *task[In, Out]) retry() {
	s := t.stage
	a := t.attempt
	backoff := a.backoff // read before endAttempt recycles the attempt
	if a.calls != nil && !a.calls.comeBack.IsZero() {
		backoff = max(backoff, time.Until(a.calls.comeBack))
	}

	var none Out
	t.out = none // a task that is cancelled from here on has no value
	t.ensureExtra().lastErr = a.err
	a.entry.Retried = true
	t.endAttempt(ledger.Failed, ledger.Error, a.err)

	if backoff <= 0 || t.packet.cause != nil { // a cancelled packet has nothing to wait for
		s.push(t)
		return
	}
	s.backingOff++
	t.extra.backoff = s.sched.after(backoff, t.endBackoff)
}

func (t *task[In, Out]) endBackoff() {
	t.extra.backoff = nil
	t.stage.backingOff--
	t.stage.push(t)
}

// A hedge is a second task for the same packet and stage, made when an attempt has run
// for Spec.Hedge. Each is the other's rival until one drops out. The one that is left has
// the packet, and is an ordinary task again: only it can be retried, reviewed or given to
// the error job. The original is running for as long as there are two.

func (t *task[In, Out]) rival() *task[In, Out] {
	if t.extra == nil {
		return nil
	}
	return t.extra.rival
}

func (t *task[In, Out]) hasDroppedOut() bool { return t.extra != nil && t.extra.droppedOut }

// pushHedge queues the hedge ahead of all others, since its task is the one that is late.
func (t *task[In, Out]) pushHedge() {
	if t.packet.cause != nil {
		return
	}
	s := t.stage
	t.attempts++
	t.extra.hedges++

	rival := s.tasks.Get()
	rival.stage = s
	rival.packet = t.packet
	rival.in = t.in
	rival.attempts = t.attempts
	rival.extra = &taskExtra[In, Out]{rival: t, hedges: t.extra.hedges, lastErr: t.extra.lastErr}
	t.extra.rival = rival
	if s.Strategy.newestFirst {
		s.queue.add(rival)
	} else {
		s.queue.addOldest(rival)
	}
	rival.emitPush()
}

// resolveHedge is the first step after a job has returned. It reports true if the
// attempt's result is not the task's, and has then ended it.
func (t *task[In, Out]) resolveHedge() (ended bool) {
	if timer := t.extra.hedgeTimer; timer != nil {
		timer.stop()
		t.extra.hedgeTimer = nil
	}
	err := t.attempt.err
	rival := t.rival()
	switch {
	case t.hasDroppedOut():
		t.endLoser()
	case rival == nil:
		return false
	case err == nil || isPanic(err) || !rival.isRunning(): // a rival must not hide a panic
		rival.dropOut()
		rival.cancel()
		return false
	default:
		if !t.attempt.repeatsCancel(t.packet.cause) {
			rival.extra.lastErr = err
		}
		t.endLoser()
		t.dropOut()
	}
	t.leave(nil)
	return true
}

// endLoser settles an attempt whose rival decides the task's result.
func (t *task[In, Out]) endLoser() {
	a := t.attempt
	a.entry.Retried = true
	switch {
	case a.err == nil:
		a.entry.Rejected = true
		t.endAttempt(ledger.Completed, ledger.Complete, nil)
	case a.repeatsCancel(t.packet.cause):
		t.endAttempt(ledger.Cancelled, ledger.Cancel, t.packet.cause)
	default:
		t.endAttempt(ledger.Failed, ledger.Error, a.err)
	}
}

// dropOut leaves the packet to t's rival. t gets a cancelled packet of its own, which
// goes nowhere, and keeps the run open until t's job has returned.
func (t *task[In, Out]) dropOut() {
	rival := t.extra.rival
	rival.extra.rival = nil
	t.extra.rival = nil
	t.extra.droppedOut = true
	t.packet.holder = rival

	sched := t.stage.sched
	t.packet = sched.newBranch(t.packet, nil, 0)
	if !t.packet.cause.interrupts() {
		t.packet.cause = &cancellation{reason: errLost}
	}
	sched.live++
}
