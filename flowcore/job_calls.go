package flowcore

import (
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A callTally is what an attempt has to know of the calls that it has made.
type callTally struct {
	cost       ledger.Money
	model      string    // of the last one that completed, or else of the first
	comeBack   time.Time // if the last one was refused with a time
	metered    bool      // one has gone through a meter
	lastFailed bool      // the last metered one
	hopeless   bool      // the last one failed in a way that no retry can mend
	gaveUpOn   string    // what one was waiting for when its context ended, if any was
	// unpaced is the usage of ChargeModel, which took no turn at the limiter.
	unpaced ledger.Usage
	charges *chargeTally
}

func (a *attempt) ensureCalls() *callTally {
	if a.calls == nil {
		a.calls = &callTally{charges: new(chargeTally)}
	}
	return a.calls
}

func (c *callTally) add(call *ledger.Entry) {
	c.cost += call.Cost
	if call.Outcome == ledger.Completed || c.model == "" {
		c.model = call.Model
	}
}

// callEnded takes a metered call. asked is the model of its request.
func (a *attempt) callEnded(call *ledger.Entry, asked string, reply *ledger.Reply) {
	calls := a.ensureCalls()
	calls.metered = true
	calls.lastFailed = reply.Err != nil
	calls.hopeless = reply.Permanent
	calls.comeBack = time.Time{}
	if reply.RetryAfter > 0 {
		calls.comeBack = time.Now().Add(reply.RetryAfter)
	}
	if call.Parent == 0 {
		return // it is billed in another ledger
	}
	calls.add(call)
	calls.charges.addMetered(call, asked, reply.Model)
	if rest, claimed := a.claim(a.entry.Usage); claimed { // the job charged it while it was still open
		a.entry.Usage = rest
		a.sched.post(&a.entry)
	}
}

// claim is [chargeTally.claim] for usage at the attempt's own model.
func (a *attempt) claim(usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	if a.calls == nil {
		return usage, false
	}
	return a.calls.charges.claim(a.sched.pricedName(a.entry.Model), usage)
}

// closeTally is called as the job returns.
func (a *attempt) closeTally() {
	charges := a.calls.charges
	if a.sched.config.Ledger != nil {
		a.sched.late.keep(a.job(), charges)
	}
	// A counter that an error has cut off may not have come to its end.
	if a.err != nil && charges.total != (ledger.Usage{}) && a.entry.Usage != (ledger.Usage{}) {
		a.entry.Estimated = true
	}
}

// cost returns what the attempt has been billed, with its calls.
func (a *attempt) cost() ledger.Money {
	if a.calls == nil {
		return a.entry.Cost
	}
	return a.entry.Cost + a.calls.cost
}

// finishCalls is called when the attempt gives its slot back.
func (a *attempt) finishCalls() {
	if a.calls != nil || a.permit != nil { // apart from the rest, so that it is inlined
		a.settleCalls()
	}
}

func (a *attempt) settleCalls() {
	usage := a.entry.Usage
	if calls := a.calls; calls != nil {
		if usage.TotalTokens() == 0 && calls.model != "" {
			a.entry.Model = calls.model // so that its value counts for the model that answered
		}
		usage = usage.Add(calls.unpaced)
	}
	if a.permit != nil {
		a.permit.release(tokensOf(usage))
	}
}
