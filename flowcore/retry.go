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
	isHopeless := a.calls != nil && a.calls.hopeless
	return t.round() <= a.retries && retryable(a.err) && !isHopeless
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
