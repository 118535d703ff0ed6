package flowcore

import (
	"context"

	"github.com/flowbench/flowbench/ledger"
)

// Charge adds usage to the attempt's bill at once. The first charge replaces
// [Spec.Estimate]. An empty one changes nothing. A negative count is left out,
// and shows in the ledger's Err. A charge that passes a cap ends the job's
// waits and context, with [ledger.ErrCap].
func (j Job) Charge(usage ledger.Usage) {
	if usage == (ledger.Usage{}) {
		return
	}
	j.bill(func(a *attempt) {
		usage, _ = a.claim(usage)
		valid := usage.Max(ledger.Usage{})
		total := a.entry.Usage.Add(valid)
		if valid != usage {
			// The ledger reports a negative count only if it is shown one.
			a.entry.Usage = usage
			a.postBill()
		}
		a.entry.Usage = total
	}, func(tally *chargeTally) (string, ledger.Usage) {
		rest, _ := tally.claim(j.sched.pricedName(j.model), usage)
		return j.model, rest
	})
}

// ChargeTotal charges from a cumulative counter, such as a streaming reply's
// usage so far: only what it has grown by is added. If the job then fails, the
// counter may have been cut off, so the attempt is marked as estimated.
func (j Job) ChargeTotal(total ledger.Usage) {
	if total == (ledger.Usage{}) {
		return
	}
	j.bill(func(a *attempt) {
		growth := a.ensureCalls().charges.raise(total)
		a.entry.Usage, _ = a.claim(a.entry.Usage.Add(growth))
	}, func(tally *chargeTally) (string, ledger.Usage) {
		rest, _ := tally.claim(j.sched.pricedName(j.model), tally.raise(total))
		return j.model, rest
	})
}

// ChargeModel is [Job.Charge] for one whole call to the named model, which need not be
// [Spec.Model]. The call gets an entry of its own, at that model's prices.
func (j Job) ChargeModel(model string, usage ledger.Usage) {
	if usage == (ledger.Usage{}) {
		return
	}
	j.bill(func(a *attempt) {
		calls := a.ensureCalls()
		if rest, claimed := calls.charges.claim(model, usage); claimed {
			a.entry.Usage = a.entry.Usage.Add(rest)
			return
		}
		call := j.billCall(a.baseContext(), model, usage, false)
		calls.add(call)
		calls.unpaced = calls.unpaced.Add(call.Usage)
	}, func(tally *chargeTally) (string, ledger.Usage) {
		rest, _ := tally.claim(model, usage)
		return model, rest
	})
}

// billCall settles a call that was charged by hand, in an entry of its own.
func (j Job) billCall(ctx context.Context, model string, usage ledger.Usage, estimated bool) *ledger.Entry {
	s := j.sched
	call := new(j.newCall())
	call.Parent = j.serial
	call.Attempt = 1
	call.Model = model
	call.Call = true
	call.Metered = true
	call.Usage = usage
	call.Estimated = estimated
	trace := s.beginTrace(ctx, call)
	call.Outcome = ledger.Completed
	if book := s.config.Ledger; book != nil {
		book.PostUnder(s.budgets, call)
	}
	s.endTrace(trace, call, nil)
	return call
}

// Waive declares that the attempt used nothing but what it has charged, as when
// the provider refuses the call. It drops [Spec.Estimate], and makes the usage
// known rather than unknown. The price for each attempt is still due.
func (j Job) Waive() { j.bill(nil, nil) }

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

// bill is the path of every report of real usage. It drops the estimate, lets addUsage change
// the entry, and posts it. If the job has returned, its entry is settled, so what lateUsage
// returns gets an entry of its own. Both are nil for a report of no usage.
//
// It takes the lock itself, and does not schedule: the ledger wakes whatever the charge lets start.
func (j Job) bill(addUsage func(*attempt), lateUsage func(*chargeTally) (model string, _ ledger.Usage)) {
	s := j.sched
	s.mu.Lock()
	defer s.mu.Unlock()
	if !j.valid() {
		if lateUsage != nil && s.config.Ledger != nil {
			j.billLate(lateUsage)
		}
		return
	}
	a := j.attempt
	a.dropEstimate()
	if addUsage == nil {
		a.postBill()
		return
	}
	addUsage(a)
	a.postBill()
	if book := s.config.Ledger; book != nil && book.Capped() {
		if err := book.Passed(j.serial); err != nil {
			a.interrupt(err)
		}
	}
}

func (j Job) billLate(lateUsage func(*chargeTally) (model string, _ ledger.Usage)) {
	tally := j.sched.late.tallyOf(j)
	if model, usage := lateUsage(tally); usage != (ledger.Usage{}) {
		j.billCall(j.sched.ctx, model, usage, tally.partial)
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
		book.PostUnder(a.sched.budgets, &a.entry)
	}
}
