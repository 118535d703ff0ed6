package flowcore

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// A job's context is a ledger.Sponsor. That is how a call through package meter gets
// the job's names and its limiter. Each call has an entry of its own, so it is billed
// in the same way whether or not the job has returned by then.

// A callTally is what an attempt has to know of the calls that it has made.
type callTally struct {
	cost     ledger.Money
	model    string    // of the last one that completed
	comeBack time.Time // if the last one was refused with a time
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
	if call.Outcome == ledger.Completed {
		c.model = call.Model
	}
}

// claim reports whether the usage that a job charges is that of a metered call, to
// the token. It is then the same call, and must not be billed again.
func (c *callTally) claim(usage ledger.Usage) bool {
	counts := countsOf(usage)
	if c == nil || c.unclaimed[counts] == 0 {
		return false
	}
	c.unclaimed[counts]--
	return true
}

// withoutCallTokens returns what is left of a charge once its call is billed elsewhere.
func withoutCallTokens(u ledger.Usage) ledger.Usage {
	return ledger.Usage{Tokens: u.Tokens, Messages: u.Messages}
}

// Attempt is for [ledger.Sponsor].
func (c *jobContext) Attempt(book *ledger.Ledger) ledger.Entry {
	e := ledger.Entry{ID: c.packet, Task: c.task, Agent: c.agent, Labels: c.labels}
	if payer := c.billedIn(book); payer != nil {
		e.Serial = payer.serial
		payer.job.Waive()
	}
	return e
}

// Admit is for [ledger.Sponsor].
func (c *jobContext) Admit(ctx context.Context, call ledger.Entry) (func(ledger.Entry, ledger.Reply), error) {
	turn, tokens, err := c.awaitTurn(ctx, call.Usage.TotalTokens())
	if err != nil {
		return nil, err
	}
	s := c.job.sched
	s.mu.Lock()
	trace := s.beginTrace(ctx, &call)
	s.scheduleAndUnlock()

	return func(settled ledger.Entry, reply ledger.Reply) {
		if turn != nil {
			if reply.Refused {
				c.limiter.refused(reply.RetryAfter) // first, or what the turn gives back would be used
			}
			if settled.Metered {
				tokens = settled.Usage.TotalTokens()
			}
			turn.Settle(1, tokens)
		}
		s.mu.Lock()
		defer s.scheduleAndUnlock()
		s.endTrace(trace, &settled, reply.Err)
		if c.job.valid() {
			c.job.attempt.callEnded(&settled, reply.RetryAfter)
		}
	}, nil
}

// awaitTurn waits until the job's limiter, if it has one, allows a call. It returns the
// tokens that it took: the meter's guess, or the job's estimate if that is lower.
//
// The attempt's own turn may be long past, and the provider counts a call when it comes.
// So that turn goes back, and the call asks for a new one ahead of unstarted work.
func (c *jobContext) awaitTurn(ctx context.Context, guess int64) (turn *quota.Turn, tokens int64, err error) {
	if c.limiter == nil {
		return nil, 0, nil
	}
	ready := make(chan struct{})
	s := c.job.sched
	s.mu.Lock()
	permit := &permit{}
	if c.job.valid() {
		permit = c.job.attempt.permit
	}
	tokens = guess
	if permit.tokens > 0 {
		tokens = min(guess, permit.tokens)
	}
	turn, granted := c.limiter.pacer.Ask(tokens, true, func() { close(ready) })
	permit.returnTurn()
	s.mu.Unlock()
	if granted {
		return turn, tokens, nil
	}
	select {
	case <-ready:
		return turn, tokens, nil
	case <-ctx.Done():
		turn.Settle(0, 0)
		return nil, 0, ctx.Err()
	}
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
	if calls.claim(a.entry.Usage) { // the job charged it while it was still open
		a.entry.Usage = withoutCallTokens(a.entry.Usage)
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
