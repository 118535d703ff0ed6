package flowcore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// A job's context implements ledger.Job. That is how a call through package meter gets
// the job's names and its limiter. Each call has an entry of its own, so it is billed
// in the same way whether or not the job has returned by then.
//
// The methods here are called without the run's lock.

var _ ledger.Job = (*jobContext)(nil)

// Attempt is for [ledger.Job].
func (c *jobContext) Attempt(book *ledger.Ledger) ledger.Entry {
	e := c.job.newCall()
	if billed := c.billedIn(book); billed != nil {
		e.Serial = billed.job.serial
		billed.job.Waive()
	}
	return e
}

// AwaitCap is for [ledger.Job], and for the attempts of a nested run.
func (c *jobContext) AwaitCap(ctx context.Context, decided <-chan struct{}) {
	c.awaitWithoutSlots(ctx, decided, "a cap")
}

// awaitWithoutSlots has this job and those around it leave their slots at limiters to others,
// until ready is closed or ctx ends.
func (c *jobContext) awaitWithoutSlots(ctx context.Context, ready <-chan struct{}, what string) {
	for job := range c.andOuter {
		job.changePermit(func(p *permit) {
			p.capWaits++
			p.yieldSlotIfIdle()
		})
	}
	_ = c.await(ctx, ready, what) // the caller asks ctx itself

	// Slots are taken from the outside in, as they first were, or two jobs could each wait for
	// the other's. A job needs its slot back even if this one call has been given up.
	for _, job := range slices.Backward(slices.Collect(c.andOuter)) {
		if job.permit != nil {
			job.changePermit(func(p *permit) { p.capWaits-- })
			_ = job.awaitSlot(job.job.Context())
			job.changePermit((*permit).leaveSlot)
		}
	}
}

// Admit is for [ledger.Job].
func (c *jobContext) Admit(ctx context.Context, begun ledger.Entry, call *ledger.Call) (func(ledger.Entry, ledger.Reply), error) {
	var turn *quota.Turn
	err := c.awaitSlot(ctx)
	if err == nil && c.permit != nil {
		turn, err = c.awaitTurn(ctx, call)
	}
	if err != nil {
		c.changePermit((*permit).leaveSlot)
		return nil, err
	}
	s := c.job.sched
	s.mu.Lock()
	trace := s.beginTrace(ctx, &begun)
	s.scheduleAndUnlock()

	return func(settled ledger.Entry, reply ledger.Reply) {
		c.tellOuterJobs(&settled, call.Model, reply.Model)
		s.mu.Lock()
		defer s.scheduleAndUnlock()
		if turn != nil {
			if reply.Refused {
				c.permit.limiter.refused(reply.RetryAfter) // first, or what the turn gives back would be used
			}
			turn.Settle(1, tokensOf(countedOf(call, &settled)))
			c.permit.leaveSlot()
		}
		s.endTrace(trace, &settled, reply.Err)
		if c.job.valid() {
			c.job.attempt.callEnded(&settled, call.Model, &reply)
		} else if settled.Parent != 0 {
			s.late.tallyOf(c.job).addMetered(&settled, call.Model, reply.Model)
		}
	}, nil
}

// tellOuterJobs lets the jobs around a nested run know of its metered call, since they may charge it too.
func (c *jobContext) tellOuterJobs(call *ledger.Entry, asked, answered string) {
	s := c.job.sched
	for outer := range s.outer.andOuter {
		if j := outer.job; call.Parent != 0 && j.sched.config.Ledger == s.config.Ledger {
			j.sched.mu.Lock()
			if j.valid() {
				j.attempt.ensureCalls().charges.addMetered(call, asked, answered)
			}
			j.sched.mu.Unlock()
		}
	}
}

// countedOf returns what the provider's rate limit has counted for a call that has ended.
func countedOf(call *ledger.Call, settled *ledger.Entry) ledger.Usage {
	switch {
	case !settled.Metered:
		return call.Estimate
	case call.Counted != nil:
		return call.Counted(settled.Usage)
	}
	return settled.Usage
}

// changePermit does nothing if the job has no limiter.
func (c *jobContext) changePermit(change func(*permit)) {
	if c.permit != nil {
		c.job.sched.mu.Lock()
		defer c.job.sched.mu.Unlock()
		change(c.permit)
	}
}

// awaitSlot is permit.useSlot, and the wait for it. leaveSlot must follow even an error.
func (c *jobContext) awaitSlot(ctx context.Context) error {
	var back <-chan struct{}
	c.changePermit(func(p *permit) { back = p.useSlot() })
	if back == nil {
		return nil
	}
	return c.await(ctx, back, "the limiter")
}

// awaitTurn waits until the limiter's rates allow a call.
//
// The attempt's own turn may be long past, and the provider counts a call when it comes.
// So that turn goes back, and the call asks for a new one ahead of unstarted work.
func (c *jobContext) awaitTurn(ctx context.Context, call *ledger.Call) (turn *quota.Turn, err error) {
	limiter := c.permit.limiter
	least := call.Estimate
	if call.Counted != nil { // the estimate may be far too high, as for a prompt that is in the cache
		least = call.Counted(ledger.Usage{})
	}
	if err := limiter.checkSize(tokensOf(least), "lower the request's max_tokens"); err != nil {
		return nil, Permanent(err)
	}
	ready := make(chan struct{})
	granted := false
	c.changePermit(func(p *permit) {
		turn, granted = limiter.pacer.Ask(tokensOf(call.Estimate), true, func() { close(ready) })
		p.returnTurn()
	})
	if granted {
		return turn, nil
	}
	if err := c.await(ctx, ready, "the limiter"); err != nil {
		turn.Settle(0, quota.Tokens{})
		return nil, err
	}
	return turn, nil
}

// await returns once ready is closed or ctx ends. An SDK would report the second as a slow
// provider, so the attempt is told what it was waiting for.
func (c *jobContext) await(ctx context.Context, ready <-chan struct{}, what string) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
	}
	c.job.sched.mu.Lock()
	defer c.job.sched.mu.Unlock()
	if c.job.valid() {
		c.job.attempt.ensureCalls().gaveUpOn = what
	}
	return fmt.Errorf("flowcore: the call was still waiting for %s: %w", what, ctx.Err())
}

// A callTally is what an attempt has to know of the calls that it has made.
type callTally struct {
	cost       ledger.Money
	model      string    // of the last one that completed, or else of the first
	comeBack   time.Time // if the last one was refused with a time
	metered    bool      // one has gone through a meter
	lastFailed bool      // the last metered one
	permanent  bool      // the last one failed in a way that no retry can mend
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
	calls.permanent = reply.Permanent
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
