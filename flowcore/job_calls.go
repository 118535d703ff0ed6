package flowcore

import (
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A callTally is what an attempt has to know of the calls that it has made.
type callTally struct {
	cost     ledger.Money
	model    string    // of the last one that completed, or else of the first
	comeBack time.Time // if the last one was refused with a time
	gaveUpOn string    // what one was waiting for when its context ended, if any was
	// unclaimed counts the metered calls that the job has not charged by hand too.
	unclaimed map[tokenCounts]int
	// unpaced are the tokens of ChargeModel, which took no turn at the limiter.
	unpaced int64
}

type tokenCounts struct{ input, output int64 }

func countsOf(u ledger.Usage) tokenCounts { return tokenCounts{u.InputTokens, u.OutputTokens} }

func (a *attempt) ensureCalls() *callTally {
	if a.calls == nil {
		a.calls = &callTally{unclaimed: map[tokenCounts]int{}}
	}
	return a.calls
}

func (c *callTally) add(call *ledger.Entry) {
	c.cost += call.Cost
	if call.Outcome == ledger.Completed || c.model == "" {
		c.model = call.Model
	}
}

// claim reports whether the usage that a job charges is that of a metered call, to the
// token. It is then the same call, and must not be billed again. rest is what is left to bill.
func (c *callTally) claim(usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	if c == nil {
		return usage, false
	}
	if counts := countsOf(usage); c.unclaimed[counts] > 0 {
		c.unclaimed[counts]--
		return ledger.Usage{Tokens: usage.Tokens, Messages: usage.Messages}, true
	}
	if usage.Tokens == 0 || usage.Tokens != usage.TotalTokens() {
		return usage, false
	}
	for counts, calls := range c.unclaimed { // the job has charged a total that is not split
		if calls > 0 && counts.input+counts.output == usage.Tokens {
			c.unclaimed[counts]--
			return ledger.Usage{Messages: usage.Messages}, true
		}
	}
	return usage, false
}

func (a *attempt) callEnded(call *ledger.Entry, retryAfter time.Duration) {
	calls := a.ensureCalls()
	calls.comeBack = time.Time{}
	if retryAfter > 0 {
		calls.comeBack = time.Now().Add(retryAfter)
	}
	if call.Parent == 0 {
		return // it is billed in another ledger
	}
	calls.add(call)
	if counts := countsOf(call.Usage); counts != (tokenCounts{}) {
		calls.unclaimed[counts]++
	}
	if rest, claimed := calls.claim(a.entry.Usage); claimed { // the job charged it while it was still open
		a.entry.Usage = rest
		a.postBill()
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
	tokens := a.entry.Usage.TotalTokens()
	if calls := a.calls; calls != nil {
		if tokens == 0 && calls.model != "" {
			a.entry.Model = calls.model // so that its value counts for the model that answered
		}
		tokens += calls.unpaced
	}
	if a.permit != nil {
		a.permit.release(tokens)
	}
}
