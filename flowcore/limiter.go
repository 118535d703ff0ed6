package flowcore

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
)

// Limits are what a provider allows. One that is not above zero is no limit.
type Limits struct {
	// InFlight is the most attempts at once.
	InFlight          int
	RequestsPerMinute int64
	TokensPerMinute   int64
	// Burst is how much unused allowance is kept. The default is a minute's.
	Burst time.Duration
}

// A Limiter keeps the attempts of any number of stages and runs within one set of
// [Limits], first come, first served. Put it in [Stage.Limiter].
//
// An attempt takes a request and the tokens of its [Spec.Estimate] before it starts,
// and the tokens are corrected when it ends. If its calls go through package meter,
// each of them takes its own instead. When the provider refuses a call, nothing
// starts until the time that it gave.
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
	l.pacer.Init(limits.RequestsPerMinute, limits.TokensPerMinute, burst)
	return l
}

// defaultPause follows a refusal that does not say when to come back.
const defaultPause = time.Second

func (l *Limiter) refused(retryAfter time.Duration) {
	l.pacer.Pause(cmp.Or(max(0, retryAfter), defaultPause))
}

// A permit is what one attempt has of a limiter. The run's lock guards it.
type permit struct {
	limiter *Limiter
	tokens  int64        // the attempt's estimate
	slot    *quota.Claim // nil until asked for, and if the limiter has no InFlight
	turn    *quota.Turn  // nil until asked for, and once a call has taken its place
}

var errLimiterHeld = errors.New(
	"flowcore: this run was started by a job that holds its limiter, and could wait for that job for ever; " +
		"join the two flows with Then, or take the limiter off the outer stage")

// check returns why the attempt could never get past the limiter, or nil.
func (p *permit) check(s *scheduler) error {
	if !p.limiter.pacer.Holds(p.tokens) {
		return fmt.Errorf("flowcore: an estimate of %d tokens is more than the limiter ever has; "+
			"lower it, or raise Limits.TokensPerMinute or Limits.Burst", p.tokens)
	}
	for outer := range s.outer.andOuter {
		if outer.limiter == p.limiter && p.limiter.inFlight > 0 && outer.job.valid() {
			return errLimiterHeld
		}
	}
	return nil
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
	p.slot, granted = l.slots.Claim(l.inFlight, func() { l.wakes.Post(wake) })
	return granted
}

// takeTurn is takeSlot for the rates.
func (p *permit) takeTurn(wake func()) (granted bool) {
	if p.turn != nil {
		return p.turn.Granted()
	}
	l := p.limiter
	p.turn, granted = l.pacer.Ask(p.tokens, false, func() { l.wakes.Post(wake) })
	return granted
}

// returnTurn gives the attempt's allowance back unused.
func (p *permit) returnTurn() {
	if p.turn != nil {
		p.turn.Settle(0, 0)
		p.turn = nil
	}
}

// release ends the permit of an attempt that has used tokens, apart from its metered calls.
func (p *permit) release(tokens int64) {
	switch {
	case p.turn != nil:
		p.turn.Settle(1, tokens)
	case tokens > 0:
		p.limiter.pacer.Spend(tokens)
	}
	if p.slot != nil {
		p.slot.Drop()
	}
}
