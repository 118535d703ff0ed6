package audit

import (
	"reflect"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// checkAttempts holds each ledger entry to the plan and to its reply, and fills
// in latest.
func (a *Auditor) checkAttempts() error {
	steps := len(a.plan.Steps)
	if a.plan.Summary != nil {
		steps++
	}
	a.latest = unset(a.latest, steps)
	for i := range a.record.Attempts {
		if e := &a.record.Attempts[i]; e.ID < 0 || e.ID >= int64(steps) {
			return Wrong("task %q has the ID %d, which is not in the plan", e.Task, e.ID)
		}
	}
	if err := a.checkHedges(); err != nil {
		return err
	}

	billedRequests := 0
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if err := a.checkAttempt(e); err != nil {
			return err
		}
		if !a.roleOf(e).lost {
			a.latest[e.ID] = int32(i)
		}
		if !e.Unstarted && a.record.Traffic.sent(a.placeOf(e)) {
			billedRequests++
		}
	}
	if billedRequests < len(a.log) {
		return Wrong("%d requests were sent, but only %d of them billed", len(a.log), billedRequests)
	}
	return nil
}

// latestEntry returns the last of a step's entries that has been checked, or nil.
func (a *Auditor) latestEntry(step int) *ledger.Entry {
	if a.latest[step] == none {
		return nil
	}
	return &a.record.Attempts[a.latest[step]]
}

func (a *Auditor) checkAttempt(e *ledger.Entry) error {
	step := a.plan.Step(e.ID)
	if step.Hedge == 0 { // checkHedges has seen to the others
		if err := checkSequence(step, a.latestEntry(int(e.ID)), e); err != nil {
			return err
		}
	}
	if err := a.checkReply(step, e); err != nil {
		return err
	}
	if err := a.checkOutcome(step, e); err != nil {
		return err
	}
	return a.checkEntry(step, e)
}

// checkSequence checks that e may follow the step's previous entry, which is
// nil if there is none.
func checkSequence(step *fixtures.Step, previous, e *ledger.Entry) error {
	if previous == nil {
		previous = &ledger.Entry{Retried: true} // as if an attempt 0 had ended at time 0
	}
	if previous.Retried && e.Attempt != previous.Attempt+1 {
		return Wrong("task %q has attempt %d where attempt %d is due", step.Name, e.Attempt, previous.Attempt+1)
	}
	return checkFollows(step, previous, e)
}

// checkFollows checks that the step's previous round left room for e.
func checkFollows(step *fixtures.Step, previous, e *ledger.Entry) error {
	switch {
	case !previous.Retried:
		return Wrong("task %q ended twice", step.Name)
	case e.Start < previous.Settled || e.End < e.Start || e.Settled < e.End:
		return Wrong("the times of task %q run backwards in attempt %d", step.Name, e.Attempt)
	}
	return nil
}

// checkReply checks that the reply which the attempt read, if any, is the one
// that the responder wrote. Its token is random, and cannot be had without waiting.
func (a *Auditor) checkReply(step *fixtures.Step, e *ledger.Entry) error {
	place := a.placeOf(e)
	reply := a.record.Traffic.replies[place]
	if reply.Status == sockets.Unanswered {
		return nil
	}
	if call := a.logged[place]; call == none || reply != a.log[call].Reply {
		return Wrong("task %q has a reply whose token the responder never gave, so it earns nothing", step.Name)
	}
	return nil
}

// checkOutcome checks that a started attempt had cause to end as it did. Where
// a timeout or a cancel races with the reply, more than one outcome is right.
func (a *Auditor) checkOutcome(step *fixtures.Step, e *ledger.Entry) error {
	if e.Unstarted {
		return nil // checkSchedule looks for its cause
	}
	status := a.statusOf(e)
	callFailed := status == sockets.Failed || status == sockets.Refused
	mayHaveTimedOut := status == sockets.Unanswered && step.Timeout > 0
	switch e.Outcome {
	case ledger.Completed:
		if status != sockets.OK {
			return Wrong("task %q completed without its reply", step.Name)
		}
	case ledger.Failed:
		if !callFailed && !mayHaveTimedOut {
			return Wrong("task %q failed, but not by the responder or a timeout", step.Name)
		}
	case ledger.Cancelled:
		if callFailed {
			return Wrong("task %q was cancelled, though the responder had failed it", step.Name)
		}
		if !a.mayCancelRunning() && !a.roleOf(e).lost {
			return Wrong("task %q was cancelled, but not by a deadline or an interruption", step.Name)
		}
	default:
		return Wrong("task %q has an attempt with no outcome", step.Name)
	}
	return nil
}

// checkEntry compares the whole of e with what it must be.
func (a *Auditor) checkEntry(step *fixtures.Step, e *ledger.Entry) error {
	want := &a.want
	*want = a.plan.Entry(e.ID, e.Attempt)
	want.Serial = e.Serial
	// The times are the run's own. checkSequence, checkSchedule and checkTimes bound them.
	want.Start = e.Start
	want.End = e.End
	want.Settled = e.Settled
	want.Retried = a.roleOf(e).lost
	if e.Unstarted {
		want.Unstarted = true
		want.Outcome = ledger.Cancelled
		want.Usage = ledger.Usage{}
	} else {
		a.expectResult(want, step, e)
		if err := a.expectBill(want); err != nil {
			return Wrong("task %q was billed for a call that has no price: %v", step.Name, err)
		}
	}
	if !reflect.DeepEqual(e, want) {
		return Wrong("attempt %d of task %q has %s", e.Attempt, step.Name, describe(e, want))
	}
	return nil
}

// expectResult fills in what follows from the outcome of e, which has started.
func (a *Auditor) expectResult(want *ledger.Entry, step *fixtures.Step, e *ledger.Entry) {
	want.Outcome = e.Outcome
	want.Refused = a.record.Traffic.RetryAfter(a.placeOf(e)) > 0
	switch role := a.roleOf(e); {
	case role.lost:
		want.Rejected = e.Outcome == ledger.Completed // its reply came too late to earn anything
	case e.Outcome == ledger.Completed:
		review := a.plan.Scenario.Review
		want.Rejected = step.Reject || step.NoWork && review != nil && review.Auto
		if !want.Rejected {
			want.Value = step.Worth()
		}
	case e.Outcome == ledger.Failed:
		// A failure that races with a cancel may end its task there and then.
		gaveUp := !e.Retried && a.mayCancelRunning()
		want.Retried = role.round <= step.Retries && e.Attempt < step.MaxAttempts && !gaveUp
	}
}

// expectBill fills in the bill of a started attempt. The scenario states every
// call's usage, so each is metered, even one that used nothing.
func (a *Auditor) expectBill(want *ledger.Entry) (err error) {
	rates := &a.plan.Scenario.Rates
	want.Usage = a.statusOf(want).Billed(want.Usage)
	want.Metered = true
	want.Unpriced = !rates.Covers(want.Model, want.Usage)
	want.Cost, err = rates.Price(want.Model, want.Usage)
	return err
}
