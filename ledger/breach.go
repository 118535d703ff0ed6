package ledger

import (
	"fmt"
	"slices"
)

// refuseUnpriced returns the error of work that a cannot count.
func (a *account) refuseUnpriced(cause error) error {
	if a.budget != nil {
		return fmt.Errorf("%w, for all that is known: %w", ErrBudget, cause)
	}
	return fmt.Errorf("%w on %v: %w", ErrCap, a.scope, cause)
}

// refuseFull returns the error of work for which a has too little left.
func (l *Ledger) refuseFull(a *account, left, limit, needs, pinned Money) error {
	if a.budget != nil {
		return ErrBudget
	}
	notes := l.unreportedNote(a)
	if pinned > 0 {
		notes += fmt.Sprintf("; %v is reserved by work that may be waiting for this "+
			"(close a stream before the next call, and call Waive before a nested run)", pinned)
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

// A passedError says that a cap has not held.
type passedError struct{ text string }

func (e passedError) Error() string { return e.text }
func (e passedError) Unwrap() error { return ErrCap }

// Passed returns an error that wraps [ErrCap] if a cap on the running attempt with that serial has been passed.
func (l *Ledger) Passed(serial int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h := l.holds[serial]; h != nil {
		return l.passed(h.accounts)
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
