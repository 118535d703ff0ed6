package ledger

import (
	"slices"
	"time"
)

// An attempt with no estimate may charge any amount by hand, and so has no bound. But most such
// attempts charge nothing: their calls go through a meter and reserve for themselves, or they
// call no model. Only running the job shows which. So a ledger takes each kind of job to charge
// by hand until it has seen otherwise.

// A jobKind is the attempts that run the same code, for the same model.
type jobKind struct{ job, model string }

const (
	// proofAfterACharge is how many attempts in a row must charge nothing by hand, once one of
	// their kind has, before the kind is taken to charge nothing. For a new kind, one is enough.
	proofAfterACharge = 100
	// mostKinds bounds the memory that ever new names can take.
	mostKinds = 4096

	// An attempt keeps others from starting for no longer than this, since it may be waiting for
	// one of them by a way that the ledger cannot see. The first is for a new kind.
	firstTimeAlone   = time.Minute
	longestTimeAlone = 10 * time.Minute
	// lateChargeTime is how long the charge of an attempt that was interrupted is waited for.
	lateChargeTime = time.Minute
)

// proofNeeded returns how many more attempts of h's kind must charge nothing by hand.
func (l *Ledger) proofNeeded(h *hold) int {
	needed, seen := l.proofs[h.kind]
	if !seen && !h.declaredFree {
		return 1
	}
	return needed
}

func (l *Ledger) setProofNeeded(h *hold, needed int) {
	if l.proofs == nil || len(l.proofs) >= mostKinds {
		l.proofs = map[jobKind]int{}
	}
	l.proofs[h.kind] = needed
}

// attemptBound returns the bound of an attempt: its estimate, or else one whole call to its model.
func (l *Ledger) attemptBound(h *hold) bound {
	e := &h.entry
	price, _ := l.rates.Price(e.Model, e.Usage) // a bad figure shows when it is billed
	b := bound{needs: price, reserved: price}
	if h.noEstimate && l.proofNeeded(h) > 0 {
		oneCall := l.callBound(e, &Call{Model: e.Model, OpenInput: true, OpenAnswers: 1})
		b.reserved = oneCall.reserved
		b.unbounded = oneCall.unbounded
	}
	return b
}

// limitTimeAlone is called as an attempt with no bound is granted.
func (l *Ledger) limitTimeAlone(h *hold) {
	longest := firstTimeAlone
	if l.proofNeeded(h) > 1 {
		longest = longestTimeAlone
	}
	h.lapse = time.AfterFunc(longest, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		h.change(func() { h.unbounded = false })
		l.serveAll(h.accounts)
	})
}

// trust stops keeping room for h's charges by hand, unless its kind is known to make them.
func (l *Ledger) trust(h *hold) (trusted bool) {
	if !h.noEstimate || h.chargedCalls || l.proofNeeded(h) > 1 {
		return false
	}
	h.change(func() {
		h.unbounded = false
		h.reserved = min(h.reserved, h.needs)
	})
	return true
}

// noteCall is told that a call reserves for itself inside h. So h and the jobs around it need not.
func (l *Ledger) noteCall(h *hold) {
	for ; h != nil; h = h.parent {
		if l.proofNeeded(h) == 1 && l.trust(h) {
			l.setProofNeeded(h, 0)
			l.serveAll(h.accounts)
		}
	}
}

// noteEnd learns from an attempt whose job has returned. A failure that charged
// nothing proves nothing, as it may not have come as far as its call.
func (l *Ledger) noteEnd(h *hold, outcome Outcome) {
	switch {
	case !h.noEstimate:
	case h.chargedCalls || h.entry.Cost > l.rates.PerAttempt:
		l.setProofNeeded(h, proofAfterACharge)
	case outcome != Failed && outcome != Cancelled && l.proofNeeded(h) > 0:
		l.setProofNeeded(h, l.proofNeeded(h)-1)
	}
}

// ExpectCharge says that the job of a running attempt has returned after an interruption, and has
// reported nothing. It may have left a call behind, which it charges later. So if the attempt has
// no estimate to stand for that call, its room is kept until the charge comes, or for a minute.
func (l *Ledger) ExpectCharge(serial int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.holds[serial]
	if h == nil || !h.noEstimate || !h.unbounded && h.reserved == h.needs || l.expected[serial] != nil {
		return
	}
	kept := &hold{kind: h.kind, accounts: slices.Clone(h.accounts), bound: h.bound}
	for _, a := range kept.accounts {
		if a.scope.key != "" {
			a.holds++
		}
	}
	kept.decide(granted)
	kept.lapse = time.AfterFunc(lateChargeTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stopExpecting(serial)
	})
	if l.expected == nil {
		l.expected = map[int64]*hold{}
	}
	l.expected[serial] = kept
}

func (l *Ledger) stopExpecting(serial int64) {
	kept := l.expected[serial]
	if kept == nil {
		return
	}
	delete(l.expected, serial)
	kept.lapse.Stop()
	kept.decide(released)
	l.serveAll(kept.accounts)
	l.closeAccounts(kept.accounts)
}

// noteCharge learns from a call that was charged by hand, and takes it from its attempt's reservation.
func (l *Ledger) noteCharge(call *Entry) {
	if parent := l.holds[call.Parent]; parent != nil {
		parent.chargedCalls = true
		parent.change(func() { parent.reserved -= min(call.Cost, parent.unspent()) })
	}
	if kept := l.expected[call.Parent]; kept != nil {
		l.setProofNeeded(kept, proofAfterACharge)
		l.stopExpecting(call.Parent)
	}
}
