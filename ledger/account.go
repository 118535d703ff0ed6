package ledger

import (
	"cmp"
	"container/list"
	"fmt"
	"slices"
)

// An account sums the reservations under one cap or budget, and keeps those in line that wait
// for it. What is settled under a cap is not here but in the ledger's totals and groups,
// so a rollover or a restore leaves accounts as they are.
type account struct {
	scope        scope
	budget       *Budget // nil for a cap's account
	reservations int     // that name it, waiting or granted, if it is a label's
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

// An exposure is what granted reservations add to an account: what is billed, and what may yet be.
type exposure struct {
	billed    Money // so far, estimates included
	spent     Money // the part of billed that is no estimate, and so will stay
	reserved  Money // how much more is set aside for them
	paused    Money // the part of reserved that paused jobs have
	unbounded int   // how many are running with no bound
}

func (x *exposure) add(y exposure, sign Money) {
	x.billed += sign * y.billed
	x.spent += sign * y.spent
	x.reserved += sign * y.reserved
	x.paused += sign * y.paused
	x.unbounded += int(sign) * y.unbounded
}

// A line is a queue of work that waits for room. It is first come, first served, except that urgent
// work goes first. A running job may be waiting for that work, and so could never free the room that
// the others need.
type line struct {
	urgent, ordinary list.List // of *reservation
}

func (q *line) listFor(r *reservation) *list.List {
	if r.urgent {
		return &q.urgent
	}
	return &q.ordinary
}

// hasAhead reports whether other work is waiting that would go before r.
func (q *line) hasAhead(r *reservation) bool { return q.urgent.Len() > 0 || q.listFor(r).Len() > 0 }

// first returns nil if nothing waits.
func (q *line) first() (r *reservation) {
	if first := cmp.Or(q.urgent.Front(), q.ordinary.Front()); first != nil {
		r, _ = first.Value.(*reservation)
	}
	return r
}

func (a *account) lineFor(r *reservation) *line {
	if r.unbounded {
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
	s := scope{key: key, label: e.Label(key)}
	a := l.accounts[s]
	if a == nil {
		a = &account{scope: s}
		if l.accounts == nil {
			l.accounts = map[scope]*account{}
		}
		l.accounts[s] = a
	}
	a.reservations++
	return a
}

// closeAccounts undoes openAccounts.
func (l *Ledger) closeAccounts(accounts []*account) {
	for _, a := range accounts {
		if a.scope.key != "" {
			a.reservations--
			l.dropIfIdle(a)
		}
	}
}

func (l *Ledger) dropIfIdle(a *account) {
	if a.reservations == 0 && a.closed == nil && a.overrun == 0 {
		delete(l.accounts, a.scope)
	}
}

// spentIn returns what is gone for good in a, whatever becomes of its reservations.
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

// refuseUnpriced returns the error of work that a cannot count.
func (a *account) refuseUnpriced(cause error) error {
	if a.budget != nil {
		return fmt.Errorf("%w, for all that is known: %w", ErrBudget, cause)
	}
	return fmt.Errorf("%w on %v: %w", ErrCap, a.scope, cause)
}

// refuseFull returns the error of work for which a has too little left.
func (l *Ledger) refuseFull(a *account, left, limit, needs, paused Money) error {
	if a.budget != nil {
		return ErrBudget
	}
	notes := l.unreportedNote(a)
	if paused > 0 {
		notes += fmt.Sprintf("; %v is reserved by work that may be waiting for this "+
			"(close a stream before the next call, and call Waive before a nested run)", paused)
	}
	return fmt.Errorf("%w: %v has %v left of %v, and this can cost %v%s", ErrCap, a.scope, max(0, left), limit, needs, notes)
}

// unreportedNote explains why a cap counts more than the bill shows, if it does.
func (l *Ledger) unreportedNote(a *account) string {
	unreported := l.totals.Unreported
	if a != &l.whole {
		unreported = l.groups[a.scope.key][a.scope.label].Unreported
	}
	if unreported == 0 {
		return ""
	}
	return fmt.Sprintf("; beyond the bill, it counts %v that calls with no final usage may have cost "+
		"(set max_tokens, and ask for the usage of streams)", unreported)
}

// A passedError says that spending has gone over a cap.
type passedError struct{ text string }

func (e passedError) Error() string { return e.text }
func (e passedError) Unwrap() error { return ErrCap }

// Passed returns an error that wraps [ErrCap] if a cap on the running attempt with that serial has been passed.
func (l *Ledger) Passed(serial int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.reservations[serial]; r != nil {
		return l.passed(r.accounts)
	}
	return nil
}

func (l *Ledger) passed(accounts []*account) error {
	for _, a := range accounts {
		limit, limited := l.capOf(a)
		if !limited || a.budget != nil {
			continue
		}
		if spent := l.spentIn(a); spent > limit.Limit {
			return passedError{fmt.Sprintf("ledger: %v has passed its cap of %v, and was then at %v%s", a.scope, limit.Limit, spent, l.unreportedNote(a))}
		}
	}
	return nil
}

// flagSpentBudgets keeps an error for Err if an attempt that was taken to be free has charged
// under a budget that was spent already. Many such attempts may have started together.
func (l *Ledger) flagSpentBudgets(e *Entry, budgets []*Budget, charged Money) {
	for _, b := range budgets {
		if b.settled-charged >= b.cap.Limit {
			_ = l.keepError(e, fmt.Errorf("%w, and jobs with no estimate went on to charge by hand; set Spec.Estimate", ErrBudget))
		}
	}
}

// checkCounted follows a post of e. It keeps an error for Err if e has passed a cap, or has usage
// that its limits cannot count. grew says that e counts for more than it did.
func (l *Ledger) checkCounted(e *Entry, accounts []*account, grew bool) {
	if grew && l.err == nil {
		l.err = l.passed(accounts)
	}
	if e.Stated || e.Usage.isZero() || !slices.ContainsFunc(accounts, l.needsPrices) {
		return
	}
	if cause := l.rates.whyUncounted(e.Model, e.serviceTier(), e.Usage); cause != nil {
		l.closeCaps(e, accounts, cause)
	}
}

func (l *Ledger) needsPrices(a *account) bool {
	limit, limited := l.capOf(a)
	return limited && !limit.AllowUnpriced
}

// closeCaps refuses all further work in e's accounts, since nobody knows what e has left of them.
func (l *Ledger) closeCaps(e *Entry, accounts []*account, cause error) {
	// A tenant that has a cap answers for its own work, so that it cannot shut out the others.
	hasTenant := slices.ContainsFunc(accounts, func(a *account) bool { return a.scope.key == Tenant && l.needsPrices(a) })
	for _, a := range accounts {
		if a.closed == nil && l.needsPrices(a) && (a.scope.key == Tenant || !hasTenant) {
			a.closed = l.keepError(e, cause)
		}
	}
}
