package flowcore

import (
	"context"

	"github.com/flowbench/flowbench/ledger"
)

// Charge adds usage to the attempt's bill at once. The first charge replaces
// [Spec.Estimate]. An empty one changes nothing. A negative count is left out,
// and shows in the ledger's Err. A charge that passes a cap ends the job's
// waits and context, with [ledger.ErrCap].
func (j Job) Charge(usage ledger.Usage) { j.bill(&charge{model: j.model, usage: usage}) }

// ChargeTotal charges from a cumulative counter, such as a streaming reply's
// usage so far: only what it has grown by is added. If the job then fails, the
// counter may have been cut off, so the attempt is marked as estimated.
func (j Job) ChargeTotal(total ledger.Usage) {
	j.bill(&charge{model: j.model, usage: total, isTotal: true})
}

// ChargeModel is [Job.Charge] for one whole call to the named model, which need not be
// [Spec.Model]. The call gets an entry of its own, at that model's prices.
func (j Job) ChargeModel(model string, usage ledger.Usage) {
	j.bill(&charge{model: model, usage: usage, isCall: true})
}

// Waive declares that the attempt used nothing but what it has charged, as when
// the provider refuses the call. It drops [Spec.Estimate], and makes the usage
// known rather than unknown. The price for each attempt is still due.
func (j Job) Waive() {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if j.valid() {
		j.attempt.dropEstimate()
		j.sched.post(&j.attempt.entry)
	}
}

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

// A charge is usage that a job reports "by hand": by a call of its own, and not through package meter.
type charge struct {
	model   string
	usage   ledger.Usage
	isTotal bool // it comes from ChargeTotal
	isCall  bool // it comes from ChargeModel
}

// bill takes the lock itself, and does not schedule: the ledger wakes whatever the charge lets start.
func (j Job) bill(c *charge) {
	if c.usage == (ledger.Usage{}) {
		return
	}
	s := j.sched
	s.mu.Lock()
	defer s.mu.Unlock()
	if !j.valid() {
		j.billLate(c)
		return
	}
	a := j.attempt
	a.dropEstimate()
	switch {
	case c.isTotal:
		a.addTotal(c)
	case c.isCall:
		a.addCall(c)
	default:
		a.addUsage(c)
	}
	s.post(&a.entry)
	if book := s.config.Ledger; book != nil && book.Capped() {
		if err := book.Passed(j.serial); err != nil {
			a.interrupt(err)
		}
	}
}

func (a *attempt) addUsage(c *charge) {
	usage, _ := a.claim(c.usage)
	valid := usage.Max(ledger.Usage{})
	total := a.entry.Usage.Add(valid)
	if valid != usage {
		// The ledger reports a negative count only if it is shown one.
		a.entry.Usage = usage
		a.sched.post(&a.entry)
	}
	a.entry.Usage = total
}

func (a *attempt) addTotal(c *charge) {
	growth := a.ensureCalls().charges.raise(c.usage)
	a.entry.Usage, _ = a.claim(a.entry.Usage.Add(growth))
}

func (a *attempt) addCall(c *charge) {
	calls := a.ensureCalls()
	if rest, claimed := calls.charges.claim(c.model, c.usage); claimed {
		a.entry.Usage = a.entry.Usage.Add(rest)
		return
	}
	call := a.job().billCall(a.baseContext(), c.model, c.usage, false)
	calls.add(call)
	calls.unpaced = calls.unpaced.Add(call.Usage)
}

// billLate is for a job that has returned. Its attempt is settled, so the charge gets an entry of its own.
func (j Job) billLate(c *charge) {
	s := j.sched
	if s.config.Ledger == nil {
		return
	}
	tally := s.late.tallyOf(j)
	if c.isTotal {
		c.usage = tally.raise(c.usage)
	}
	name := c.model
	if !c.isCall {
		name = s.pricedName(name)
	}
	if rest, _ := tally.claim(name, c.usage); rest != (ledger.Usage{}) {
		j.billCall(s.ctx, c.model, rest, tally.partial)
	}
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
	s.post(call)
	s.endTrace(trace, call, nil)
	return call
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
