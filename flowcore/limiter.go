package flowcore

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// Limits are what a provider allows. One that is not above zero is no limit.
type Limits struct {
	// InFlight is the most attempts at once.
	InFlight          int
	RequestsPerMinute int64
	// TokensPerMinute limits input and output together.
	TokensPerMinute int64
	// InputTokensPerMinute and OutputTokensPerMinute limit them apart, as Anthropic does.
	InputTokensPerMinute, OutputTokensPerMinute int64
	// Burst is how much unused allowance is kept. The default is a minute's.
	Burst time.Duration
}

// A Limiter keeps the attempts of any number of stages and runs within one set of
// [Limits], first come, first served. Put it in [Stage.Limiter].
//
// An attempt takes a request and the tokens of its [Spec.Estimate] before it starts,
// and the tokens are corrected when it ends. If its calls go through package meter,
// each of them takes its own instead, and is counted as its provider counts it.
// When the provider refuses a call, nothing starts until the time that it gave.
type Limiter struct {
	inFlight int
	slots    quota.Semaphore
	pacer    quota.Pacer
	wakes    quota.Mailbox
}

// NewLimiter returns a limiter that has its whole allowance. It needs no closing.
func NewLimiter(limits Limits) *Limiter {
	l := &Limiter{inFlight: limits.InFlight}
	burst := cmp.Or(max(0, limits.Burst), time.Minute)
	tokens := quota.Tokens{limits.TokensPerMinute, limits.InputTokensPerMinute, limits.OutputTokensPerMinute}
	l.pacer.Init(limits.RequestsPerMinute, tokens, burst)
	return l
}

// HasRoom reports whether an attempt with an estimate of that many tokens could start now,
// with no wait. It takes nothing, so another may be first.
func (l *Limiter) HasRoom(tokens int64) bool {
	hasSlot := l.inFlight <= 0 || l.slots.HasFree(l.inFlight)
	return hasSlot && l.pacer.HasRoom(quota.Tokens{tokens})
}

// tokensOf returns what usage takes from each of a limiter's buckets.
func tokensOf(u ledger.Usage) quota.Tokens {
	return quota.Tokens{u.TotalTokens(), u.InputTokens, u.OutputTokens}
}

// defaultPause follows a refusal that does not say when to come back.
const defaultPause = time.Second

func (l *Limiter) refused(retryAfter time.Duration) {
	l.pacer.Pause(cmp.Or(max(0, retryAfter), defaultPause))
}

// checkSize refuses work that could never have its tokens.
func (l *Limiter) checkSize(tokens quota.Tokens, fix string) error {
	if l.pacer.Fits(tokens) {
		return nil
	}
	return fmt.Errorf("flowcore: an estimate of %d tokens is more than the limiter ever has; "+
		"%s, or raise Limits.TokensPerMinute or Limits.Burst", tokens[0], fix)
}

// A permit is what one attempt has taken from a limiter: a slot, and a turn under its rates.
// The run's lock guards it.
//
// An attempt yields its slot while it waits for a cap. Otherwise one tenant at its cap could take
// every slot, and the reservations that it waits for might themselves be waiting for one.
// It gets its slot back ahead of the line, where it has waited once already.
type permit struct {
	limiter *Limiter
	tokens  quota.Tokens // the attempt's estimate
	slot    *quota.Claim // nil until asked for, while it is yielded, and if the limiter has no InFlight
	turn    *quota.Turn  // nil until asked for, if none is needed, and once a call has taken its place
	wake    func()       // goes on with the attempt's admission

	yielded    bool          // it has given up its slot at some time
	slotIsBack chan struct{} // for the running job; nil unless it has had to wait for that
	capWaits   int           // the job's calls and nested runs that wait for a cap or a supervision slot
	slotUsers  int           // the job's open calls, and whatever else needs the slot now
	released   bool
}

var errLimiterHeld = errors.New(
	"flowcore: this run was started by a job that holds its limiter, and could wait for that job for ever; " +
		"join the two flows with Then, or take the limiter off the outer stage")

// check returns why the attempt could never get past the limiter, or nil.
func (p *permit) check(s *scheduler) error {
	for outer := range s.outer.andOuter {
		if outer.holdsSlot() && outer.permit.limiter == p.limiter && outer.job.valid() {
			return errLimiterHeld
		}
	}
	return p.limiter.checkSize(p.tokens, "lower it")
}

// takeSlot reports whether the attempt has its slot. If not, wake is called once it has.
func (p *permit) takeSlot(wake func()) (granted bool) {
	l := p.limiter
	switch {
	case l.inFlight <= 0:
		return true
	case p.slot != nil:
		return p.slot.Granted()
	}
	p.slot, granted = l.slots.Claim(l.inFlight, p.yielded, func() { l.wakes.Post(wake) })
	return granted
}

// takeTurn is takeSlot for the rates.
func (p *permit) takeTurn(wake func()) (granted bool) {
	if p.turn != nil {
		return p.turn.Granted()
	}
	l := p.limiter
	if l.pacer.IsIdle() {
		return true
	}
	p.turn, granted = l.pacer.Ask(p.tokens, false, func() { l.wakes.Post(wake) })
	return granted
}

// returnTurn gives the attempt's allowance back unused.
func (p *permit) returnTurn() {
	if p.turn != nil {
		p.turn.Settle(0, quota.Tokens{})
		p.turn = nil
	}
}

func (p *permit) yieldSlot() {
	if p.slot != nil {
		p.slot.Drop()
		p.slot = nil
		p.yielded = true
	}
}

// yieldSlotIfIdle is for a running job, of which some part may need the slot.
func (p *permit) yieldSlotIfIdle() {
	if p.capWaits > 0 && p.slotUsers == 0 {
		p.yieldSlot()
	}
}

// useSlot keeps the running job's slot until leaveSlot. If the job has yet to get it
// back, it returns a channel that is closed when it has.
func (p *permit) useSlot() <-chan struct{} {
	p.slotUsers++
	if p.yielded && p.slot == nil && !p.released {
		back := make(chan struct{})
		p.slotIsBack = back
		if p.takeSlot(func() { close(back) }) {
			close(back)
		}
	}
	return p.slotIsBack
}

func (p *permit) leaveSlot() {
	p.slotUsers--
	p.yieldSlotIfIdle()
}

// release ends the permit of an attempt that has used tokens, apart from its metered calls.
func (p *permit) release(tokens quota.Tokens) {
	switch {
	case p.turn != nil:
		p.turn.Settle(1, tokens)
		p.turn = nil
	case tokens != quota.Tokens{}:
		p.limiter.pacer.Spend(tokens)
	}
	if p.slot != nil {
		hadSlot := p.slot.Drop()
		if !hadSlot && p.slotIsBack != nil {
			close(p.slotIsBack) // a call that outlasts its job goes without a slot
		}
	}
	p.slot = nil
	p.slotIsBack = nil
	p.released = true
}
