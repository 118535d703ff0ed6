package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Caps and budgets follow one rule. Work starts if all that it can cost fits beside what is spent
// and reserved. Work that may cost more than is left starts only if it has the room that it needs,
// and nothing else with no bound is running. So only one piece of work can pass a limit.
//
// Work waits if running work may yet make room, and is refused if not. A job is paused while work
// inside it waits to start. Nothing that such a job could be waiting for waits for it in turn.

// Terms are what a scheduler says of an attempt in [Ledger.Reserve].
type Terms struct {
	// Budgets are those that cover it.
	Budgets []*Budget
	// Within is the Serial of a running attempt that waits for it, or 0.
	Within int64
	// HoldsSlot says that it keeps something while it waits that running attempts may need.
	HoldsSlot bool
	Job       JobKind

	call *Call // set by Begin, for a call and not an attempt
}

// Reserve is how a scheduler asks whether an attempt may start. It reserves the
// price of e's usage until [Ledger.PostUnder] settles e, which must follow in any case.
//
// If it returns a channel, the attempt has to wait: ask again once that is closed. An error
// wraps [ErrCap] or [ErrBudget]. With no budget and no [Ledger.Capped], there is no need to ask.
func (l *Ledger) Reserve(e *Entry, terms Terms) (wait <-chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.openIn == 0 {
		l.openEntry(e)
	}
	r := l.reservations[e.Serial]
	if r == nil {
		r = l.newReservation(e, terms)
		l.ask(r)
	}
	return r.decided, r.refusal
}

// MayBlock reports whether other work may be waiting for the running attempt with that serial.
func (l *Ledger) MayBlock(serial int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.reservations[serial]
	return r != nil && (r.history == nil || r.unbounded || r.unspent() > 0)
}

// Pause says that a running attempt cannot end before some other work has started, until resume
// is called. That work must say [Terms.HoldsSlot]. It is then refused, and does not wait, where it
// would need the attempt's reservation. For work inside the attempt the ledger does this by itself.
func (l *Ledger) Pause(serial int64) (resume func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.reservations[serial]
	if r == nil {
		return func() {}
	}
	r.pause(+1)
	l.serve(r.accounts...)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		r.pause(-1)
	}
}

func (l *Ledger) newReservation(e *Entry, terms Terms) *reservation {
	call := terms.call
	r := &reservation{entry: *e, most: e.Usage, call: call, budgets: terms.Budgets, parent: l.reservations[terms.Within]}
	r.accounts = l.openAccounts(e, r.budgets)
	r.entry.openIn = 0
	r.urgent = r.parent != nil || terms.HoldsSlot || call != nil
	if call != nil {
		r.bound = l.callBound(e, call)
		r.unbounded = r.unbounded && (l.Lists(e.Model) || l.rates.Per1KTokens > 0) // with no price it is refused, or counts as free
	} else {
		if e.Usage.isZero() {
			r.history = l.historyOf(terms.Job, e.Model)
		}
		r.declaredFree = e.Metered
		r.bound = l.attemptBound(r)
	}
	if l.reservations == nil {
		l.reservations = map[int64]*reservation{}
		l.hasReserved = true
	}
	l.reservations[e.Serial] = r
	return r
}

// ask leaves a new reservation granted, refused or waiting.
func (l *Ledger) ask(r *reservation) {
	if r.call != nil && r.parent != nil {
		r.parent.most = Usage{} // its estimate was for its calls
		l.noteCall(r.parent)
	}
	isCovered := r.takeFromParents() // if so, it asks for no room that others wait for
	l.judge(r, isCovered && !r.unbounded)
	switch r.state {
	case waiting:
		for p := r.parent; p != nil; p = p.parent { // it has taken from their reservations, and paused them
			l.serve(p.accounts...)
		}
	case refused:
		r.returnToParents()
	}
}

// judge grants r, refuses it, or has it wait in the line of what holds it up.
// If it is not r's turn, a line holds it up as well as a lack of room does.
func (l *Ledger) judge(r *reservation, itsTurn bool) {
	if r.history != nil && r.decided != nil {
		r.bound = l.attemptBound(r) // it has waited, and more may be known of its kind by now
	}
	if r.call != nil {
		l.allowForExcess(r)
	}
	if r.unbounded && l.hasAmpleRoom(r) {
		r.bound = bound{needs: r.needs, reserved: r.ample}
	}
	var blocking *line
	isLimited := false
	for _, a := range r.accounts {
		limit, limited := l.capOf(a)
		if !limited {
			continue
		}
		isLimited = true
		hasRoom, err := l.checkRoom(r, a, limit)
		if err != nil {
			r.refusal = err
			r.decide(refused)
			return
		}
		q := a.lineFor(r)
		mustWait := !hasRoom || !itsTurn && q.hasAhead(r)
		if mustWait && (blocking == nil || r.list == q.listFor(r)) { // it keeps its place if it can
			blocking = q
		}
	}
	if blocking != nil {
		r.waitIn(blocking.listFor(r))
		return
	}
	r.decide(granted)
	if isLimited && (r.call != nil || r.unbounded) {
		l.limitTime(r)
	}
}

// hasAmpleRoom reports whether all of r's limits have room for its ample figure, and as much again for others.
func (l *Ledger) hasAmpleRoom(r *reservation) bool {
	return r.ample > 0 && !slices.ContainsFunc(r.accounts, func(a *account) bool {
		limit, limited := l.capOf(a)
		return limited && sum(sum(l.spentIn(a), a.reserved), times(2, r.ample)) > limit.Limit
	})
}

// Work keeps others waiting for no longer than this, since it may be waiting for one of them in a
// way that the ledger cannot see. The longer time is the SDKs' own timeout for a call.
const (
	longestUnknownJob = time.Minute
	longestCall       = 10 * time.Minute
)

// limitTime is called as r is granted. When its time is up, it counts as paused.
func (l *Ledger) limitTime(r *reservation) {
	longest := longestCall
	if r.history != nil && !r.history.charges() {
		longest = longestUnknownJob
	}
	r.timer = time.AfterFunc(longest, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		r.pause(+1)
		l.serve(r.accounts...)
	})
}

// allowForExcess raises the bound of a waiting call by the largest excess in its accounts.
func (l *Ledger) allowForExcess(r *reservation) {
	for _, a := range r.accounts {
		if _, limited := l.capOf(a); a.excess > r.excess && limited {
			r.needs = sum(r.needs, a.excess-r.excess)
			r.reserved = sum(r.reserved, a.excess-r.excess)
			r.excess = a.excess
		}
	}
}

// checkRoom reports whether r may start under one limit now, or why it never can.
func (l *Ledger) checkRoom(r *reservation, a *account, limit Cap) (hasRoom bool, err error) {
	if !limit.AllowUnpriced {
		if err := cmp.Or(a.closed, l.checkPriced(r)); err != nil {
			return false, a.refuseUnpriced(err)
		}
	}
	spent := l.spentIn(a)
	gone := spent // for as long as r waits
	reserved := a.reserved
	switch {
	case !r.urgent:
	case a.budget != nil: // it lets running jobs finish, so what they have reserved stops none of their work
		reserved -= a.paused
	default:
		gone = sum(gone, a.paused)
	}
	needs := r.needsIn(a)
	isFreeJob := r.history != nil && r.bound == bound{} // it may finish what has been paid for
	if gone >= limit.Limit && !isFreeJob || sum(gone, needs) > limit.Limit {
		return false, l.refuseFull(a, limit.Limit-gone, limit.Limit, needs, gone-spent)
	}
	if a.budget == nil && sum(gone, r.reserved) <= limit.Limit {
		needs = max(needs, r.reserved) // it can wait until it cannot pass the cap
	}
	free := limit.Limit - sum(spent, reserved)
	mayPass := r.unbounded || r.reserved > max(0, free)
	return needs <= max(0, free) && (!mayPass || a.unbounded == 0 && free >= 0), nil
}

// needsIn returns the room without which r cannot start in a.
func (r *reservation) needsIn(a *account) Money {
	switch {
	case a.budget != nil:
		return NanoDollar
	case r.call == nil:
		return min(max(r.needs, NanoDollar), r.reserved) // its model's limits stand for a call, which is not free
	case r.unbounded:
		return max(r.needs, a.overrun) // what a call has cost once, the next may well cost again
	}
	return min(max(r.needs, a.overrun), r.reserved)
}

// checkPriced refuses work that would spend an amount that cannot be counted.
func (l *Ledger) checkPriced(r *reservation) error {
	model := r.entry.Model
	usage := r.entry.Usage
	if model != "" || usage.InputTokens > 0 {
		usage.InputTokens = 1 // work that names a model will use it, with or without an estimate
	}
	if r.call == nil {
		return l.rates.whyUncounted(model, "", usage)
	}
	if r.call.Unpriced != "" {
		return fmt.Errorf("%w for %s", ErrUnpriced, r.call.Unpriced)
	}
	return l.rates.whyUncounted(model, r.call.ServiceTier, usage)
}

// serve is for when something has changed in those accounts. It judges each of their
// lines from the front, until a reservation has to go on waiting there.
func (l *Ledger) serve(accounts ...*account) {
	for _, a := range accounts {
		for _, q := range [...]*line{&a.boundedLine, &a.unboundedLine} {
			for r := q.first(); r != nil; r = q.first() {
				l.judge(r, true)
				if r == q.first() {
					break
				}
			}
		}
	}
}
