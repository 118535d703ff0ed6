package audit

import (
	"slices"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// checkSchedule checks that every task ended, in an order and at a concurrency
// that the scenario allows.
func (a *auditor) checkSchedule() error {
	for step := range a.latest {
		if last := a.latestEntry(step); last == nil || last.Retried {
			return Wrong("task %q never ended", a.plan.Step(int64(step)).Name)
		}
	}
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if e.Unstarted && !a.mayDrop(e) {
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

// mayDrop reports whether there was cause to cancel an attempt before it started.
func (a *auditor) mayDrop(e *ledger.Entry) bool {
	return a.mayCancelRunning() || a.mayDropInTime(e)
}

// mayDropInTime is mayDrop for the causes that need no deadline or interruption.
func (a *auditor) mayDropInTime(e *ledger.Entry) bool {
	return a.plan.Scenario.Budget > 0 || a.needFailed(e) || a.roleOf(e).lost || a.isOversized(e)
}

func (a *auditor) needFailed(e *ledger.Entry) bool {
	return slices.ContainsFunc(a.plan.Step(e.ID).Needs, func(need int) bool {
		return a.latestEntry(need).Outcome != ledger.Completed
	})
}

// checkStart checks that an attempt started only once its task was free to.
func (a *auditor) checkStart(e *ledger.Entry) error {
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
func (a *auditor) checkLimit() error {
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
func (a *auditor) abandoned(call *sockets.Call) bool {
	place, _ := a.record.Traffic.placeOfID(call.ID)
	return a.record.Traffic.replies[place].Status == sockets.Unanswered
}
