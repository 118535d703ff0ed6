package flowcore

import (
	"context"
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// A job's context is a ledger.Sponsor. That is how a call through package meter gets
// the job's names and its limiter. Each call has an entry of its own, so it is billed
// in the same way whether or not the job has returned by then.
//
// The methods here are called without the run's lock.

var _ ledger.Sponsor = (*jobContext)(nil)

// Attempt is for [ledger.Sponsor].
func (c *jobContext) Attempt(book *ledger.Ledger) ledger.Entry {
	e := c.job.newCall()
	if billed := c.billedIn(book); billed != nil {
		e.Serial = billed.job.serial
		billed.job.Waive()
	}
	return e
}

// AwaitCap is for [ledger.Sponsor], and for the attempts of a nested run.
func (c *jobContext) AwaitCap(ctx context.Context, decided <-chan struct{}) {
	c.awaitWithoutSlots(ctx, decided, "a cap")
}

// awaitWithoutSlots has this job and those around it leave their slots at limiters to others,
// until ready is closed or ctx ends.
func (c *jobContext) awaitWithoutSlots(ctx context.Context, ready <-chan struct{}, what string) {
	for job := range c.andOuter {
		job.changePermit(func(p *permit) {
			p.capWaits++
			p.standAsideIfIdle()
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

// Admit is for [ledger.Sponsor].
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
