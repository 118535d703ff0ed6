package flowcore

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A chargeTally keeps a job's charges from billing the same tokens twice.
type chargeTally struct {
	total     ledger.Usage  // the highest that ChargeTotal has been given
	unclaimed []meteredCall // those that the job has not charged by hand too, oldest first
	// partial says that the tally may lack what the job did before it returned.
	partial bool
}

// A meteredCall is what tells one from a charge for another call.
type meteredCall struct {
	asked, answered string // its model's names
	input, output   int64
}

// mostUnclaimed bounds the memory of a job that makes calls for ever.
const mostUnclaimed = 4096

func (c *chargeTally) addMetered(call *ledger.Entry, asked, answered string) {
	u := &call.Usage
	if u.InputTokens == 0 && u.OutputTokens == 0 {
		return
	}
	if len(c.unclaimed) == mostUnclaimed {
		c.unclaimed = c.unclaimed[1:]
	}
	c.unclaimed = append(c.unclaimed, meteredCall{asked: asked, answered: answered, input: u.InputTokens, output: u.OutputTokens})
}

// claim reports whether a charge is for a metered call: it has that call's counts, and its model
// if it names one. It must then not be billed again, and rest is what is left to bill.
func (c *chargeTally) claim(model string, usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	isUnsplit := usage.Tokens > 0 && usage.Tokens == usage.TotalTokens()
	for i, call := range slices.Backward(c.unclaimed) {
		switch {
		case model != "" && model != call.asked && model != call.answered:
			continue
		case call.input == usage.InputTokens && call.output == usage.OutputTokens:
			rest = ledger.Usage{Tokens: usage.Tokens, Messages: usage.Messages}
		case isUnsplit && call.input+call.output == usage.Tokens:
			rest = ledger.Usage{Messages: usage.Messages}
		default:
			continue
		}
		c.unclaimed = slices.Delete(c.unclaimed, i, i+1)
		return rest, true
	}
	return c.claimAll(model, usage)
}

// claimAll is claim for a job that has added up all its calls.
func (c *chargeTally) claimAll(model string, usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	if len(c.unclaimed) < 2 {
		return usage, false
	}
	all := c.unclaimed[0]
	for _, call := range c.unclaimed[1:] {
		all.input += call.input
		all.output += call.output
	}
	asOne := chargeTally{unclaimed: []meteredCall{all}}
	if rest, claimed = asOne.claim(model, usage); claimed {
		c.unclaimed = nil
	}
	return rest, claimed
}

// pricedName returns a [Spec.Model] that has prices of its own, and else "". One that has
// none is only the user's name for the work, and may stand for any model.
func (s *scheduler) pricedName(model string) string {
	if book := s.config.Ledger; book != nil && book.Lists(model) {
		return model
	}
	return ""
}

// raise returns what a cumulative counter has grown by.
func (c *chargeTally) raise(total ledger.Usage) ledger.Usage {
	from := c.total
	to := from.Max(total)
	c.total = to
	return ledger.Usage{
		Tokens:             to.Tokens - from.Tokens,
		Messages:           to.Messages - from.Messages,
		InputTokens:        to.InputTokens - from.InputTokens,
		OutputTokens:       to.OutputTokens - from.OutputTokens,
		CacheReadTokens:    to.CacheReadTokens - from.CacheReadTokens,
		CacheWriteTokens:   to.CacheWriteTokens - from.CacheWriteTokens,
		CacheWrite1hTokens: to.CacheWrite1hTokens - from.CacheWrite1hTokens,
		Searches:           to.Searches - from.Searches,
	}
}

// lateCharges keeps the tallies of a run's jobs that have returned, since they may yet charge.
// It keeps only the latest, so that a run's memory does not grow with its attempts.
type lateCharges struct {
	recent, older map[jobCall]*chargeTally
	forgotten     int64 // the highest serial of those that are gone
}

// A jobCall is one call of a job or an error job.
type jobCall struct {
	serial     int64
	generation uint64
}

const lateTallies = 4096 // in each of the two maps

func (l *lateCharges) keep(j Job, tally *chargeTally) {
	if len(l.recent) >= lateTallies {
		for call := range l.older {
			l.forgotten = max(l.forgotten, call.serial)
		}
		l.older = l.recent
		l.recent = nil
	}
	if l.recent == nil {
		l.recent = map[jobCall]*chargeTally{}
	}
	l.recent[jobCall{j.serial, j.generation}] = tally
}

func (l *lateCharges) tallyOf(j Job) *chargeTally {
	call := jobCall{j.serial, j.generation}
	tally := cmp.Or(l.recent[call], l.older[call])
	if tally == nil {
		tally = &chargeTally{partial: j.serial <= l.forgotten}
		l.keep(j, tally)
	}
	return tally
}
