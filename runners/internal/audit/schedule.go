package audit

import (
	"slices"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// checkSchedule checks that every task ended, in an order and at a concurrency
// that the scenario allows.
func (a *Auditor) checkSchedule() error {
	for step := range a.latest {
		if last := a.latestEntry(step); last == nil || last.Retried {
			return Wrong("task %q never ended", a.plan.Step(int64(step)).Name)
		}
	}
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if e.Unstarted && !a.mayCancelRunning() && !a.mayDropInTime(e) {
			return Wrong("task %q was cancelled before it started, with nothing to stop it", e.Task)
		}
		// checkSequence has put the later attempts after the first.
		if !e.Unstarted && e.Attempt == 1 {
			if err := a.checkStart(e); err != nil {
				return err
			}
		}
	}
	return a.checkLimit()
}

// mayDropInTime reports whether there was cause to cancel an attempt before it started, other than
// a deadline or an interruption.
func (a *Auditor) mayDropInTime(e *ledger.Entry) bool {
	return a.plan.Scenario.Budget > 0 || a.needFailed(e) || a.roleOf(e).lost || a.isOversized(e)
}

func (a *Auditor) needFailed(e *ledger.Entry) bool {
	return slices.ContainsFunc(a.plan.Step(e.ID).Needs, func(need int) bool {
		return a.latestEntry(need).Outcome != ledger.Completed
	})
}

// checkStart checks that an attempt started only once its task was free to.
func (a *Auditor) checkStart(e *ledger.Entry) error {
	step := a.plan.Step(e.ID)
	for _, awaited := range step.After {
		if last := a.latestEntry(awaited); last.Settled > e.Start {
			return Wrong("task %q started before %q had ended", e.Task, last.Task)
		}
	}
	for _, need := range step.Needs {
		if last := a.latestEntry(need); last.Settled > e.Start || last.Outcome != ledger.Completed {
			return Wrong("task %q started without %q, which it needs", e.Task, last.Task)
		}
	}
	return nil
}

// checkLimit goes by the responder's times, which no runner can alter.
func (a *Auditor) checkLimit() error {
	limit := a.plan.Scenario.Limit
	if limit == 0 || limit >= len(a.log) {
		return nil
	}
	a.answered = emptied(a.answered, len(a.log))
	for i := range a.log {
		if call := &a.log[i]; !a.abandoned(call) {
			a.answered = append(a.answered, call.Answered)
		}
	}
	slices.Sort(a.answered)

	// A request that has n before it needs more than n-limit of them answered.
	earlier := 0
	for i := range a.log {
		call := &a.log[i]
		if a.abandoned(call) {
			continue
		}
		if earlier >= limit && call.Received < a.answered[earlier-limit] {
			return Wrong("it had more than the limit of %d requests in flight", limit)
		}
		earlier++
	}
	return nil
}

// abandoned reports whether the runner never read a call's reply. Such a call
// stays open at the responder after its slot is free, so the limit leaves it out.
func (a *Auditor) abandoned(call *sockets.Call) bool {
	place, _ := a.record.Traffic.placeOfID(call.ID)
	return a.record.Traffic.replies[place].Status == sockets.Unanswered
}

// checkTimes checks that the runner left out no wait, and gave nothing up early.
//
// Each bound is the sum of the scenario's own durations since the start of the run. None starts
// from a measured time: a runner may be preempted between setting a timer and noting the time,
// and would then seem to be early.
func (a *Auditor) checkTimes() error {
	a.earliest = emptied(a.earliest, len(a.latest))[:len(a.latest)]
	clear(a.earliest)
	var last time.Duration
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if err := a.checkNotEarly(e); err != nil {
			return err
		}
		if e.Outcome == ledger.Cancelled && a.onlyTheDeadlineExplains(e) && e.Settled < a.plan.Scenario.Deadline {
			return Wrong("task %q was cancelled at %v, before the deadline", e.Task, e.Settled)
		}
		last = max(last, e.Settled)
	}
	// This also notices a duration that the simulator knows of, and the runner and the sums here do not.
	if a.idealIsABound() && last < a.plan.Ideal.Time {
		return Wrong("it ended after %v, and no scheduler can take less than %v", last, a.plan.Ideal.Time)
	}
	return nil
}

// checkNotEarly is given the entries in the order that they settled, and keeps earliest up to date.
func (a *Auditor) checkNotEarly(e *ledger.Entry) error {
	role := a.roleOf(e)
	if role.lost {
		return nil // it is checked with its sibling
	}
	step := a.plan.Step(e.ID)
	free := a.earliest[e.ID]
	pause := step.Wait
	if role.round == 1 {
		free = max(a.earliestOfAll(step.After), a.earliestOfAll(step.Needs))
	} else {
		pause = a.pauseAfter(step, e.ID, role.follows)
	}
	if e.Unstarted {
		a.earliest[e.ID] = free
		return nil
	}

	if loser := role.sibling; loser != nil && !loser.Unstarted {
		if _, err := a.checkFlight(step, loser, free+pause); err != nil {
			return err
		}
	}
	end, err := a.checkFlight(step, e, free+pause)
	if err != nil {
		return err
	}
	settled := end + a.leastInReview(step, e)
	a.earliest[e.ID] = settled
	if e.Settled < settled {
		return Wrong("task %q was decided at %v, but its review lasts until %v", e.Task, e.Settled, settled)
	}
	return nil
}

// checkFlight is given the earliest that e's round can have begun, and returns the earliest that e can have ended.
func (a *Auditor) checkFlight(step *fixtures.Step, e *ledger.Entry, start time.Duration) (time.Duration, error) {
	if a.roleOf(e).isHedge {
		start += step.Hedge
	}
	end := start + a.leastInFlight(step, e)
	switch {
	case e.Start < start:
		return 0, Wrong("attempt %d of task %q started at %v, but its waits and back-offs last until %v", e.Attempt, e.Task, e.Start, start)
	case e.End < end:
		return 0, Wrong("attempt %d of task %q ended at %v, but its delay or timeout lasts until %v", e.Attempt, e.Task, e.End, end)
	}
	return end, nil
}

func (a *Auditor) earliestOfAll(steps []int) time.Duration {
	var latest time.Duration
	for _, step := range steps {
		latest = max(latest, a.earliest[step])
	}
	return latest
}

func (a *Auditor) leastInFlight(step *fixtures.Step, e *ledger.Entry) time.Duration {
	switch status := a.statusOf(e); {
	case status == sockets.Unanswered && e.Outcome == ledger.Failed:
		return step.Timeout
	case status == sockets.Unanswered, status == sockets.Refused, a.record.WarmUp:
		return 0
	}
	return step.Attempt(e.Attempt).Delay
}

func (a *Auditor) leastInReview(step *fixtures.Step, e *ledger.Entry) time.Duration {
	review := a.plan.Scenario.Review
	if review == nil || step == a.plan.Summary || e.Outcome != ledger.Completed || review.Auto && e.Rejected {
		return 0
	}
	return review.Delay
}

// onlyTheDeadlineExplains is for a cancelled entry, which the earlier checks found to have a cause.
func (a *Auditor) onlyTheDeadlineExplains(e *ledger.Entry) bool {
	switch {
	case a.record.Interrupted:
		return false
	case e.Unstarted:
		return !a.mayDropInTime(e)
	default:
		sibling := a.roleOf(e).sibling
		return sibling == nil || a.statusOf(sibling) != sockets.OK
	}
}

// idealIsABound reports whether the run cannot beat the simulator's. Where tasks take turns it can,
// since a near-tie may give them a better order.
func (a *Auditor) idealIsABound() bool {
	s := a.plan.Scenario
	takeTurns := s.Review != nil || 0 < s.Limit && s.Limit < len(a.plan.Steps)
	return !takeTurns && !a.plan.TimingDependent && !a.record.Interrupted && !a.record.WarmUp
}
