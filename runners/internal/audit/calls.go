package audit

import (
	"cmp"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// Grace is how much too early the responder lets a call come under pace. Without it, a runner
// that paces exactly would be refused whenever one request travels faster than the one before.
const Grace = 50 * time.Millisecond

// checkCalls holds the responder's own record of each call to the plan. No runner can alter
// those times, and unlike the sums of checkTimes they stay tight for a task that has queued.
func (a *auditor) checkCalls() error {
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		call := a.callAt(a.placeOf(e))
		if call == nil {
			continue
		}
		step := a.plan.Step(e.ID)
		if err := a.checkDraws(step, e, call); err != nil {
			return err
		}
		if err := a.checkComeBack(step, e, call); err != nil {
			return err
		}
		if a.plan.Scenario.Pace && call.RetryAfter > 0 && !a.stalledBefore(call) {
			return Wrong("attempt %d of task %q was refused by a rate limit, which pace must keep to", e.Attempt, e.Task)
		}
	}
	return nil
}

// callAt returns nil if the attempt at that place sent no request.
func (a *auditor) callAt(place int) *sockets.Call {
	if a.logged[place] == none {
		return nil
	}
	return &a.log[a.logged[place]]
}

// checkDraws checks that the request asked for the work that the plan has for its attempt.
func (a *auditor) checkDraws(step *fixtures.Step, e *ledger.Entry, call *sockets.Call) error {
	drawn := step.Attempt(e.Attempt)
	tokens := min(drawn.Usage.TotalTokens(), sockets.MaxTokens)
	if step != a.plan.Summary && a.plan.Scenario.Models[drawn.Model].TPM > 0 && call.Tokens != tokens {
		return Wrong("attempt %d of task %q asked for %d tokens, not %d", e.Attempt, e.Task, call.Tokens, tokens)
	}
	if call.Status == sockets.Unanswered || call.Status == sockets.Refused {
		return nil
	}
	if asked := call.Due - call.Received; asked < drawn.Delay && !a.record.WarmUp {
		return Wrong("attempt %d of task %q asked for a delay of %v, not %v", e.Attempt, e.Task, asked, drawn.Delay)
	}
	if failed := call.Status == sockets.Failed; failed != drawn.Fails {
		return Wrong("attempt %d of task %q asked for another outcome than the plan's", e.Attempt, e.Task)
	}
	return nil
}

// checkComeBack checks that a retry kept away for its pause, counted from the reply that caused it.
func (a *auditor) checkComeBack(step *fixtures.Step, e *ledger.Entry, call *sockets.Call) error {
	failed := a.roleOf(e).follows
	if failed == 0 {
		return nil
	}
	cause := a.callAt(a.record.Traffic.Place(int(e.ID), failed))
	if cause == nil || a.abandoned(cause) {
		return nil
	}
	away := call.Received - cause.Answered
	if pause := a.pauseAfter(step, e.ID, failed); away < pause {
		return Wrong("attempt %d of task %q came back after %v, and had to keep away for %v", e.Attempt, e.Task, away, pause)
	}
	return nil
}

// pauseAfter returns a failed attempt's back-off, or its refusal's time to come back if that is longer.
func (a *auditor) pauseAfter(step *fixtures.Step, id int64, attempt int) time.Duration {
	traffic := a.record.Traffic
	return max(step.Attempt(attempt).Backoff, traffic.RetryAfter(traffic.Place(int(id), attempt)))
}

// stalledBefore reports whether the machine held up a request, no later than this one, for much
// of the grace. Requests then arrive in a bunch, however well they were paced.
func (a *auditor) stalledBefore(refused *sockets.Call) bool {
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		call := a.callAt(a.placeOf(e))
		if call != nil && call.Received <= refused.Received && call.Received-(a.record.Opened+e.Start) > Grace/2 {
			return true
		}
	}
	return false
}

// isOversized reports whether pace could never let the attempt start, as it has drawn more
// tokens than its model's bucket holds.
func (a *auditor) isOversized(e *ledger.Entry) bool {
	drawn := a.plan.Step(e.ID).Attempt(e.Attempt)
	model := a.plan.Scenario.Models[drawn.Model]
	if !a.plan.Scenario.Pace || model.TPM == 0 {
		return false
	}
	holds := float64(model.TPM) * float64(cmp.Or(model.Burst, time.Minute))
	return float64(drawn.Usage.TotalTokens())*float64(time.Minute) > holds
}
