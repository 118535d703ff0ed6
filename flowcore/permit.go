package flowcore

import (
	"errors"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
)

// A permit is what one attempt has of a limiter. The run's lock guards it.
//
// Nothing keeps a slot while it waits for a cap. Otherwise one tenant at its cap could take
// every slot, and the reservations that it waits for might themselves be waiting for one.
// It gets its slot back ahead of the line, where it has had its turn already.
type permit struct {
	limiter *Limiter
	tokens  quota.Tokens // the attempt's estimate
	slot    *quota.Claim // nil until asked for, while it stands aside, and if the limiter has no InFlight
	turn    *quota.Turn  // nil until asked for, if none is needed, and once a call has taken its place
	wake    func()       // goes on with the attempt's admission

	stoodAside bool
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
	p.slot, granted = l.slots.Claim(l.inFlight, p.stoodAside, func() { l.wakes.Post(wake) })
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

func (p *permit) standAside() {
	if p.slot != nil {
		p.slot.Drop()
		p.slot = nil
		p.stoodAside = true
	}
}

// standAsideIfIdle is for a running job, of which some part may need the slot.
func (p *permit) standAsideIfIdle() {
	if p.capWaits > 0 && p.slotUsers == 0 {
		p.standAside()
	}
}

// useSlot keeps the running job's slot until leaveSlot. If the job has yet to get it
// back, it returns a channel that is closed when it has.
func (p *permit) useSlot() <-chan struct{} {
	p.slotUsers++
	if p.stoodAside && p.slot == nil && !p.released {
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
	p.standAsideIfIdle()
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
