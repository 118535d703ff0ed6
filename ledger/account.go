package ledger

import (
	"cmp"
	"container/list"
)

// An account sums the holds under one cap or budget, and keeps those in line that wait
// for it. What is settled under a cap is not here but in the ledger's totals and groups,
// so a rollover or a restore leaves accounts as they are.
type account struct {
	scope  scope
	budget *Budget // nil for a cap's account
	holds  int     // that name it, waiting or granted, if it is a label's
	exposure

	// Work with no bound waits apart, so that it holds up no other work.
	boundedLine, unboundedLine line

	// closed is set once work was billed that the account cannot count. What is left is then unknown.
	closed error
	// overrun is the most that a call has counted for where that was more than it needed to start.
	overrun Money
	// excess is the most by which a call has cost more than its bound, as with a fee that the rates lack.
	excess Money
}

// An exposure is what granted holds mean for an account.
type exposure struct {
	billed    Money // so far, estimates included
	spent     Money // the part of billed that is no estimate, and so will stay
	held      Money // how much more the holds have reserved
	pinned    Money // the part of held that is of paused jobs
	unbounded int   // how many are running with no bound
}

func (x *exposure) add(y exposure, sign Money) {
	x.billed += sign * y.billed
	x.spent += sign * y.spent
	x.held += sign * y.held
	x.pinned += sign * y.pinned
	x.unbounded += int(sign) * y.unbounded
}

// A line serves work first come, first served, except that urgent work goes first. Behind
// the rest, that could wait for the very reservation that it keeps from settling.
type line struct {
	urgent, ordinary list.List // of *hold
}

func (q *line) listFor(h *hold) *list.List {
	if h.urgent {
		return &q.urgent
	}
	return &q.ordinary
}

// hasAhead reports whether other work is waiting that would go before h.
func (q *line) hasAhead(h *hold) bool { return q.urgent.Len() > 0 || q.listFor(h).Len() > 0 }

// first returns nil if nothing waits.
func (q *line) first() (h *hold) {
	if first := cmp.Or(q.urgent.Front(), q.ordinary.Front()); first != nil {
		h, _ = first.Value.(*hold)
	}
	return h
}

func (a *account) lineFor(h *hold) *line {
	if h.unbounded {
		return &a.unboundedLine
	}
	return &a.boundedLine
}

// openAccounts returns the accounts of all the scopes that e is in, and of its budgets.
func (l *Ledger) openAccounts(e *Entry, budgets []*Budget) []*account {
	accounts := make([]*account, 1, 1+len(l.capKeys)+len(budgets))
	accounts[0] = &l.whole
	for _, key := range l.capKeys {
		accounts = append(accounts, l.openAccount(key, e))
	}
	for _, b := range budgets {
		accounts = append(accounts, &b.account)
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
	for _, a := range accounts {
		if a.scope.key != "" {
			a.holds--
			l.dropIfIdle(a)
		}
	}
}

func (l *Ledger) dropIfIdle(a *account) {
	if a.holds == 0 && a.closed == nil && a.overrun == 0 {
		delete(l.accounts, a.scope)
	}
}

// spentIn returns what is gone for good in a, whatever becomes of its holds.
func (l *Ledger) spentIn(a *account) Money {
	switch {
	case a.budget != nil:
		return sum(a.budget.settled, a.spent)
	case a != &l.whole:
		settled := l.groups[a.scope.key][a.scope.label]
		return sum(sum(settled.Cost, settled.Unreported), a.spent)
	}
	spent := sum(l.spent(), l.totals.Unreported)
	if spent == saturated {
		return saturated
	}
	return spent - a.billed + a.spent
}
