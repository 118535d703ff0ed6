package ledger

import "container/list"

// An account sums the holds within one scope, and keeps those in line that wait
// for its cap. What is settled is not here but in the ledger's totals and groups,
// so a rollover or a restore leaves accounts as they are.
type account struct {
	scope scope
	holds int // that name it, waiting or granted
	exposure

	// Work that running work waits for goes first. Behind the rest, it could wait
	// for the very reservation that it keeps from settling.
	nested, unnested list.List // of *hold
}

// An exposure is what granted holds mean for a cap.
type exposure struct {
	billed Money // so far, estimates included
	spent  Money // the part of billed that is no estimate, and so will stay
	held   Money // how much more the holds can come to
	pinned Money // the part of held that cannot settle before some waiting work does
}

func (x *exposure) add(y exposure, sign Money) {
	x.billed += sign * y.billed
	x.spent += sign * y.spent
	x.held += sign * y.held
	x.pinned += sign * y.pinned
}

func (a *account) lineFor(h *hold) *list.List {
	if h.parent != nil {
		return &a.nested
	}
	return &a.unnested
}

// hasLineFor reports whether other work is waiting that goes before h.
func (a *account) hasLineFor(h *hold) bool { return a.nested.Len() > 0 || a.lineFor(h).Len() > 0 }

// firstInLine returns nil if nothing waits.
func (a *account) firstInLine() *hold {
	first := a.nested.Front()
	if first == nil {
		first = a.unnested.Front()
	}
	if first == nil {
		return nil
	}
	h, _ := first.Value.(*hold)
	return h
}

// openAccounts returns the accounts of all the scopes that e is in, the whole ledger first.
func (l *Ledger) openAccounts(e *Entry) []*account {
	accounts := make([]*account, 1, 1+len(l.capKeys))
	accounts[0] = &l.whole
	for _, key := range l.capKeys {
		accounts = append(accounts, l.openAccount(key, e))
	}
	return accounts
}

func (l *Ledger) openAccount(key string, e *Entry) *account {
	s := scope{key: key, label: e.label(key)}
	a := l.accounts[s]
	if a == nil {
		a = &account{scope: s}
		if l.accounts == nil {
			l.accounts = map[scope]*account{}
		}
		l.accounts[s] = a
	}
	a.holds++
	return a
}

// closeAccounts undoes openAccounts.
func (l *Ledger) closeAccounts(accounts []*account) {
	for _, a := range accounts[1:] {
		a.holds--
		if a.holds == 0 {
			delete(l.accounts, a.scope)
		}
	}
}

// spentIn returns what is gone for good in a's scope, whatever becomes of its holds.
func (l *Ledger) spentIn(a *account) Money {
	if a != &l.whole {
		return sum(l.groups[a.scope.key][a.scope.label].Cost, a.spent)
	}
	spent := l.spent()
	if spent == saturated {
		return saturated
	}
	return spent - a.billed + a.spent
}
