package flowcore

import (
	"fmt"

	"github.com/flowbench/flowbench/ledger"
)

// Charge adds usage to the attempt's bill at once. The first charge replaces
// [Spec.Estimate]. An empty one changes nothing. A negative count is left out,
// and shows in the ledger's Err.
func (j Job) Charge(usage ledger.Usage) {
	if usage == (ledger.Usage{}) {
		return
	}
	j.bill(usage, func(a *attempt) {
		usage, _ = a.calls.claim(usage)
		valid := usage.Max(ledger.Usage{})
		total := a.entry.Usage.Add(valid)
		if valid != usage {
			// The ledger reports a negative count only if it is shown one.
			a.entry.Usage = usage
			a.postBill()
		}
		a.entry.Usage = total
	})
}

// ChargeTotal charges from a cumulative counter, such as a streaming reply's
// usage so far: only what it has grown by is added.
func (j Job) ChargeTotal(total ledger.Usage) {
	if total == (ledger.Usage{}) {
		return
	}
	j.bill(total, func(a *attempt) {
		extra := a.ensureExtra()
		highest := extra.chargedTotal.Max(total)
		a.entry.Usage = a.entry.Usage.Add(growth(extra.chargedTotal, highest))
		extra.chargedTotal = highest
		a.entry.Usage, _ = a.calls.claim(a.entry.Usage)
	})
}

// ChargeModel is [Job.Charge] for one whole call to the named model, which need not be
// [Spec.Model]. The call gets an entry of its own, at that model's prices.
func (j Job) ChargeModel(model string, usage ledger.Usage) {
	if usage == (ledger.Usage{}) {
		return
	}
	j.bill(usage, func(a *attempt) {
		if rest, claimed := a.calls.claim(usage); claimed {
			a.entry.Usage = a.entry.Usage.Add(rest)
		} else {
			a.billCall(model, usage)
		}
	})
}

func (a *attempt) billCall(model string, usage ledger.Usage) {
	s := a.sched
	call := &ledger.Entry{
		Parent:  a.entry.Serial,
		ID:      a.entry.ID,
		Attempt: 1,
		Task:    a.entry.Task,
		Agent:   a.entry.Agent,
		Model:   model,
		Labels:  a.entry.Labels,
		Call:    true,
		Metered: true,
		Usage:   usage,
	}
	trace := s.beginTrace(a.baseContext(), call)
	call.Outcome = ledger.Completed
	if book := s.config.Ledger; book != nil {
		book.Post(call)
	}
	s.endTrace(trace, call, nil)
	a.ensureCalls().add(call)
	a.calls.unpaced += call.Usage.TotalTokens()
}

func growth(from, to ledger.Usage) ledger.Usage {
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

// Waive declares that the attempt used nothing but what it has charged, as when
// the provider refuses the call. It drops [Spec.Estimate], and makes the usage
// known rather than unknown. The price for each attempt is still due.
func (j Job) Waive() { j.bill(ledger.Usage{}, func(*attempt) {}) }

// Earn states what the attempt's result is worth so far, and labels why. The
// last call stands. It counts only if the attempt completes and is not rejected.
func (j Job) Earn(label string, value int64) {
	j.sched.mu.Lock()
	if j.valid() {
		j.attempt.entry.ValueLabel = label
		j.attempt.entry.Value = value
	}
	j.sched.mu.Unlock()
}

// bill is the path of every report of real usage. It drops the estimate, lets
// addUsage change the entry, and posts it. It takes the lock itself, and does not
// schedule: the ledger wakes whatever the charge lets start.
func (j Job) bill(reported ledger.Usage, addUsage func(*attempt)) {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if !j.valid() {
		j.sched.flagLateCharge(reported)
		return
	}
	a := j.attempt
	a.dropEstimate()
	addUsage(a)
	a.postBill()
}

// flagLateCharge reports a charge that cannot be billed: the attempt is gone, and with
// it the model that would price it, and what a cumulative counter stood at.
func (s *scheduler) flagLateCharge(usage ledger.Usage) {
	if book := s.config.Ledger; book != nil && usage != (ledger.Usage{}) {
		book.Flag(fmt.Errorf("flowcore: a job charged %d tokens and %d messages after it had returned, which are not billed; "+
			"wait for its calls before it returns, or make them through package meter",
			usage.TotalTokens(), usage.Messages))
	}
}

// dropEstimate makes the attempt's usage known: it is what has been charged.
func (a *attempt) dropEstimate() {
	a.entry.Metered = true
	if !a.charged {
		a.charged = true
		a.entry.Estimated = false
		a.entry.Usage = ledger.Usage{}
	}
}

// postBill brings the ledger up to date with the attempt's entry, with no event.
func (a *attempt) postBill() {
	if book := a.sched.config.Ledger; book != nil {
		book.Post(&a.entry)
	}
}
