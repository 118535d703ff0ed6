package audit

import (
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// A task's attempts come in rounds. A round is one attempt, or two siblings: an attempt and its
// hedge, which has the next number. One sibling decides the round, and is held to the same rules as
// an attempt that has no hedge. The other is the loser, and may settle before or after it.

// A role is an attempt's part in its task.
type role struct {
	round   int // from 1
	follows int // the attempt that decided the round before, or 0

	// The rest is set only for a task with a hedge.
	entry     *ledger.Entry
	settledAs int           // the entry's index in the record
	sibling   *ledger.Entry // or nil
	isHedge   bool
	lost      bool
}

func (a *Auditor) roleOf(e *ledger.Entry) role {
	if a.plan.Step(e.ID).Hedge > 0 {
		return a.roles[a.placeOf(e)]
	}
	return role{round: e.Attempt, follows: e.Attempt - 1}
}

// checkHedges puts the entries of the tasks that have a hedge in rounds, and fills in roles.
func (a *Auditor) checkHedges() error {
	a.roles = a.roles[:0]
	for i := range a.record.Attempts {
		if err := a.fileHedged(i); err != nil {
			return err
		}
	}
	if len(a.roles) == 0 {
		return nil
	}
	for id := range a.plan.Steps {
		if a.plan.Steps[id].Hedge == 0 {
			continue
		}
		if err := a.checkRounds(id); err != nil {
			return err
		}
	}
	return nil
}

// fileHedged gives the entry with that index its place in roles, if its task has a hedge.
func (a *Auditor) fileHedged(index int) error {
	e := &a.record.Attempts[index]
	step := a.plan.Step(e.ID)
	if step.Hedge == 0 {
		return nil
	}
	if len(a.roles) == 0 { // so that a plan with no hedge needs no memory for them
		places := len(a.record.Traffic.replies)
		a.roles = emptied(a.roles, places)[:places]
		clear(a.roles)
	}
	if e.Attempt < 1 || e.Attempt > step.MaxAttempts {
		return Wrong("task %q has attempt %d, and can have only 1 to %d", step.Name, e.Attempt, step.MaxAttempts)
	}
	r := &a.roles[a.placeOf(e)]
	if r.entry != nil {
		return Wrong("task %q has attempt %d twice", step.Name, e.Attempt)
	}
	r.entry = e
	r.settledAs = index
	return nil
}

// checkRounds is checkSequence for all the entries of a task with a hedge.
func (a *Auditor) checkRounds(id int) error {
	step := &a.plan.Steps[id]
	roles := a.roles[a.record.Traffic.Place(id, 1):][:step.MaxAttempts]
	previous := &ledger.Entry{Retried: true} // as if an attempt 0 had ended at time 0
	due := 1
	for round := 1; len(roles) > 0 && roles[0].entry != nil; round++ {
		size := 1
		if len(roles) > 1 && areSiblings(&roles[0], &roles[1]) {
			size = 2
		}
		for i := range size {
			roles[i].round = round
			roles[i].follows = previous.Attempt
			if err := checkFollows(step, previous, roles[i].entry); err != nil {
				return err
			}
		}
		previous = roles[0].entry
		if size == 2 {
			decider, err := a.checkSiblings(step, &roles[0], &roles[1])
			if err != nil {
				return err
			}
			previous = decider
		}
		roles = roles[size:]
		due += size
	}
	for _, r := range roles {
		if r.entry != nil {
			return Wrong("task %q has attempt %d where attempt %d is due", step.Name, r.entry.Attempt, due)
		}
	}
	return nil
}

// areSiblings tells a hedge from a retry, which neither starts nor settles before the attempt
// that it follows has settled.
func areSiblings(first, next *role) bool {
	if next.entry == nil {
		return false
	}
	return next.settledAs < first.settledAs || next.entry.Start < first.entry.Settled
}

// checkSiblings returns the entry that decides the round.
func (a *Auditor) checkSiblings(step *fixtures.Step, first, hedge *role) (*ledger.Entry, error) {
	hedge.isHedge = true
	hedge.sibling = first.entry
	first.sibling = hedge.entry
	// This bound can start from a measured time: flowcore notes the start, and then sets the timer.
	if due := first.entry.Start + step.Hedge; first.entry.Unstarted || hedge.entry.Start < due {
		return nil, Wrong("task %q was hedged at %v, before attempt %d had run for %v",
			step.Name, hedge.entry.Start, first.entry.Attempt, step.Hedge)
	}
	if !first.entry.Retried && !hedge.entry.Retried {
		return nil, Wrong("task %q ended twice", step.Name)
	}

	loser := loserOf(first, hedge)
	loser.lost = true
	if !a.hadCauseToLose(loser, loser.sibling) {
		return nil, Wrong("attempt %d of task %q lost to attempt %d, which had not succeeded before it",
			loser.entry.Attempt, step.Name, loser.sibling.Attempt)
	}
	return loser.sibling, nil
}

// loserOf is for siblings of which at least one is marked as retried. If both are, then both
// have failed and a retry follows, and the one that failed last decided that.
func loserOf(first, hedge *role) *role {
	switch {
	case !first.entry.Retried:
		return hedge
	case !hedge.entry.Retried:
		return first
	case hedge.settledAs < first.settledAs:
		return hedge
	default:
		return first
	}
}

func (a *Auditor) hadCauseToLose(loser *role, decider *ledger.Entry) bool {
	e := loser.entry
	beaten := a.statusOf(decider) == sockets.OK && decider.End <= e.End
	switch {
	case decider.Unstarted:
		return false
	case beaten, e.Unstarted: // a hedge that has no slot yet is dropped however its sibling ends
		return true
	case e.Outcome == ledger.Failed:
		return e.End <= decider.End
	default:
		return e.Outcome == ledger.Cancelled && a.mayCancelRunning()
	}
}
