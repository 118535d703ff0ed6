package ledger

import (
	"cmp"
	"errors"
	"fmt"
)

// Terms are what a scheduler adds to the caps in [Ledger.Reserve].
type Terms struct {
	// Budget, if above zero, is a soft limit on the whole ledger: work starts while
	// all that is spent or reserved is below it, whatever its own price.
	Budget Money
	// AllowUnpriced lets Budget count tokens that have no price as free.
	AllowUnpriced bool
	// Within is the Serial of a running attempt that waits for this work, or 0.
	Within int64
}

var errBudget = errors.New("ledger: the budget is spent")

// Reserve is how a scheduler asks whether an attempt may start. It reserves the
// price of e's usage until [Ledger.Post] settles e, which must follow in any case.
//
// If it returns a channel, the attempt has to wait: ask again once that is closed.
// An error that does not wrap [ErrCap] comes from the budget. With no budget and no
// [Ledger.Capped], there is no need to ask.
func (l *Ledger) Reserve(e *Entry, terms Terms) (wait <-chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.openIn == 0 {
		l.openEntry(e)
	}
	h := l.holds[e.Serial]
	if h == nil {
		h = l.newHold(e, terms)
	}
	return h.decided, h.refusal
}

// newHold asks for a reservation. The hold is granted, refused or waiting on return.
func (l *Ledger) newHold(e *Entry, terms Terms) *hold {
	h := &hold{entry: *e, most: e.Usage, terms: terms, accounts: l.openAccounts(e), parent: l.holds[terms.Within]}
	h.entry.openIn = 0
	h.reserved = l.mostThatItCosts(e)
	if l.holds == nil {
		l.holds = map[int64]*hold{}
		l.hasReserved = true
	}
	l.holds[e.Serial] = h

	if e.Call && h.parent != nil {
		h.parent.most = Usage{} // its estimate was for its calls
	}
	isCovered := h.borrow() // if so, it asks for no room that others wait for
	l.judge(h, isCovered)
	switch h.state {
	case waiting:
		for p := h.parent; p != nil; p = p.parent { // it has borrowed from them, and pinned them
			l.serveAll(p.accounts)
		}
	case refused:
		h.giveBack()
	}
	return h
}

// mostThatItCosts prices e's usage at the dearer of input and cache writes, since
// it is the provider that decides what to cache.
func (l *Ledger) mostThatItCosts(e *Entry) Money {
	fixed := l.rates.fixedPrice(e)
	most := e.Usage
	t := l.rates.tariff(e.Model, "", most.InputTokens)
	price, _ := l.rates.price(&t, &most, fixed) // a bad figure shows when it is billed
	if e.Call {
		most.CacheWriteTokens = most.InputTokens
		written, _ := l.rates.price(&t, &most, fixed)
		price = max(price, written)
	}
	return price
}

// judge grants h, refuses it, or has it wait in the line of what holds it up.
// If it is not h's turn, a line holds it up as well as a lack of room does.
func (l *Ledger) judge(h *hold, itsTurn bool) {
	fullAccount, capErr := l.checkCaps(h, itsTurn)
	budgetIsHeld, budgetErr := l.checkBudget(h)
	switch {
	case capErr != nil || budgetErr != nil:
		h.refusal = cmp.Or(capErr, budgetErr)
		h.decide(refused)
	case fullAccount != nil:
		h.waitIn(fullAccount.lineFor(h))
	case budgetIsHeld:
		h.waitIn(l.budgetLines(h.terms.Budget).lineFor(h))
	default:
		h.decide(granted)
	}
}

// checkCaps returns an account that h has to wait for, or why h can never start.
func (l *Ledger) checkCaps(h *hold, itsTurn bool) (full *account, err error) {
	for _, a := range h.accounts {
		limit, capped := l.limitOf(a.scope)
		if !capped {
			continue
		}
		if err := l.checkPriced(h); err != nil {
			return nil, fmt.Errorf("%w on %v: %w", ErrCap, a.scope, err)
		}
		spent := l.spentIn(a)
		gone := sum(spent, h.pinnedIn(a))
		if spent >= limit || sum(gone, h.reserved) > limit {
			return nil, fmt.Errorf("%w: %v has %v left of %v, and this can cost %v",
				ErrCap, a.scope, max(0, limit-gone), limit, h.reserved)
		}
		hasRoom := h.reserved == 0 || sum(sum(spent, a.held), h.reserved) <= limit
		mustWait := !hasRoom || !itsTurn && a.hasLineFor(h)
		if mustWait && (full == nil || h.line == a.lineFor(h)) { // it keeps its place if it can
			full = a
		}
	}
	return full, nil
}

// pinnedIn returns what h cannot wait for in a.
func (h *hold) pinnedIn(a *account) Money {
	if h.parent == nil {
		return 0
	}
	return a.pinned
}

// checkBudget reports whether h has to wait for its budget, or why it can never start.
func (l *Ledger) checkBudget(h *hold) (mustWait bool, err error) {
	if l.needsPrices(&h.entry) {
		if err := l.checkPriced(h); err != nil {
			return false, err
		}
	}
	budget := h.terms.Budget
	if budget <= 0 {
		return false, nil
	}
	spent := l.spentIn(&l.whole)
	if sum(spent, h.pinnedIn(&l.whole)) >= budget {
		return false, errBudget
	}
	return sum(spent, l.whole.held) >= budget, nil
}

// checkPriced refuses work that would spend an unknown amount, or comes after some did.
func (l *Ledger) checkPriced(h *hold) error {
	if l.unpriced != nil {
		return l.unpriced
	}
	model := h.entry.Model
	usage := h.entry.Usage
	if model != "" && usage.TotalTokens() == 0 {
		usage.InputTokens = 1 // work that names a model will use it, with or without an estimate
	}
	if l.rates.misses(model, usage) {
		return unpricedError(model, usage)
	}
	return nil
}

// serve judges a's line from the front, until a hold has to go on waiting there.
func (l *Ledger) serve(a *account) {
	for h := a.firstInLine(); h != nil; h = a.firstInLine() {
		l.judge(h, true)
		if h == a.firstInLine() {
			return
		}
	}
}

// serveAll is for when something has changed in those accounts, of which the whole ledger is one.
func (l *Ledger) serveAll(accounts []*account) {
	for _, a := range accounts {
		l.serve(a)
	}
	for budget, lines := range l.overBudget {
		l.serve(lines)
		if lines.firstInLine() == nil {
			delete(l.overBudget, budget)
		}
	}
}

func (l *Ledger) budgetLines(budget Money) *account {
	if l.overBudget[budget] == nil {
		if l.overBudget == nil {
			l.overBudget = map[Money]*account{}
		}
		l.overBudget[budget] = new(account)
	}
	return l.overBudget[budget]
}
