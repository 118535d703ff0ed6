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
	h := l.holds[e.Serial]
	if h == nil {
		h = l.newHold(e, terms)
		l.ask(h)
	}
	return h.decided, h.refusal
}

// Holds reports whether other work may be waiting for the running attempt with that serial.
func (l *Ledger) Holds(serial int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.holds[serial]
	return h != nil && (h.habit == nil || h.unbounded || h.unspent() > 0)
}

// Pause says that a running attempt cannot end before some other work has started, until resume
// is called. That work must say [Terms.HoldsSlot]. It is then refused, and does not wait, where it
// would need the attempt's reservation. For work inside the attempt the ledger does this by itself.
func (l *Ledger) Pause(serial int64) (resume func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.holds[serial]
	if h == nil {
		return func() {}
	}
	h.pause(+1)
	l.serve(h.accounts...)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		h.pause(-1)
	}
}

func (l *Ledger) newHold(e *Entry, terms Terms) *hold {
	call := terms.call
	h := &hold{entry: *e, most: e.Usage, call: call, budgets: terms.Budgets, parent: l.holds[terms.Within]}
	h.accounts = l.openAccounts(e, h.budgets)
	h.entry.openIn = 0
	h.urgent = h.parent != nil || terms.HoldsSlot || call != nil
	if call != nil {
		h.bound = l.callBound(e, call)
		h.unbounded = h.unbounded && (l.Lists(e.Model) || l.rates.Per1KTokens > 0) // with no price it is refused, or counts as free
	} else {
		if e.Usage.isZero() {
			h.habit = l.habitOf(terms.Job, e.Model)
		}
		h.declaredFree = e.Metered
		h.bound = l.attemptBound(h)
	}
	if l.holds == nil {
		l.holds = map[int64]*hold{}
		l.hasReserved = true
	}
	l.holds[e.Serial] = h
	return h
}

// ask leaves a new hold granted, refused or waiting.
func (l *Ledger) ask(h *hold) {
	if h.call != nil && h.parent != nil {
		h.parent.most = Usage{} // its estimate was for its calls
		l.noteCall(h.parent)
	}
	isCovered := h.borrow() // if so, it asks for no room that others wait for
	l.judge(h, isCovered && !h.unbounded)
	switch h.state {
	case waiting:
		for p := h.parent; p != nil; p = p.parent { // it has borrowed from them, and paused them
			l.serve(p.accounts...)
		}
	case refused:
		h.giveBack()
	}
}

// judge grants h, refuses it, or has it wait in the line of what holds it up.
// If it is not h's turn, a line holds it up as well as a lack of room does.
func (l *Ledger) judge(h *hold, itsTurn bool) {
	if h.habit != nil && h.decided != nil {
		h.bound = l.attemptBound(h) // it has waited, and more may be known of its kind by now
	}
	if h.call != nil {
		l.allowForExcess(h)
	}
	if h.unbounded && l.hasAmpleRoom(h) {
		h.bound = bound{needs: h.needs, reserved: h.ample}
	}
	var blocking *line
	isLimited := false
	for _, a := range h.accounts {
		limit, limited := l.capOf(a)
		if !limited {
			continue
		}
		isLimited = true
		hasRoom, err := l.checkRoom(h, a, limit)
		if err != nil {
			h.refusal = err
			h.decide(refused)
			return
		}
		q := a.lineFor(h)
		mustWait := !hasRoom || !itsTurn && q.hasAhead(h)
		if mustWait && (blocking == nil || h.list == q.listFor(h)) { // it keeps its place if it can
			blocking = q
		}
	}
	if blocking != nil {
		h.waitIn(blocking.listFor(h))
		return
	}
	h.decide(granted)
	if isLimited && (h.call != nil || h.unbounded) {
		l.limitTime(h)
	}
}

// hasAmpleRoom reports whether all of h's limits have room for its ample figure, and as much again for others.
func (l *Ledger) hasAmpleRoom(h *hold) bool {
	return h.ample > 0 && !slices.ContainsFunc(h.accounts, func(a *account) bool {
		limit, limited := l.capOf(a)
		return limited && sum(sum(l.spentIn(a), a.held), times(2, h.ample)) > limit.Limit
	})
}

// Work keeps others waiting for no longer than this, since it may be waiting for one of them in a
// way that the ledger cannot see. The longer time is the SDKs' own timeout for a call.
const (
	longestUnknownJob = time.Minute
	longestCall       = 10 * time.Minute
)

// limitTime is called as h is granted. When its time is up, it counts as paused.
func (l *Ledger) limitTime(h *hold) {
	longest := longestCall
	if h.habit != nil && !h.habit.charges() {
		longest = longestUnknownJob
	}
	h.lapse = time.AfterFunc(longest, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		h.pause(+1)
		l.serve(h.accounts...)
	})
}

// allowForExcess raises the bound of a waiting call by the most that one under its limits has passed its own.
func (l *Ledger) allowForExcess(h *hold) {
	for _, a := range h.accounts {
		if _, limited := l.capOf(a); a.excess > h.excess && limited {
			h.needs = sum(h.needs, a.excess-h.excess)
			h.reserved = sum(h.reserved, a.excess-h.excess)
			h.excess = a.excess
		}
	}
}

// checkRoom reports whether h may start under one limit now, or why it never can.
func (l *Ledger) checkRoom(h *hold, a *account, limit Cap) (hasRoom bool, err error) {
	if !limit.AllowUnpriced {
		if err := cmp.Or(a.closed, l.checkPriced(h)); err != nil {
			return false, a.refuseUnpriced(err)
		}
	}
	spent := l.spentIn(a)
	gone := spent // for as long as h waits
	held := a.held
	switch {
	case !h.urgent:
	case a.budget != nil: // it lets running jobs finish, so what they have reserved stops none of their work
		held -= a.pinned
	default:
		gone = sum(gone, a.pinned)
	}
	needs := h.needsIn(a)
	isFreeJob := h.habit != nil && h.bound == bound{} // it may finish what has been paid for
	if gone >= limit.Limit && !isFreeJob || sum(gone, needs) > limit.Limit {
		return false, l.refuseFull(a, limit.Limit-gone, limit.Limit, needs, gone-spent)
	}
	if a.budget == nil && sum(gone, h.reserved) <= limit.Limit {
		needs = max(needs, h.reserved) // it can wait until it cannot pass the cap
	}
	free := limit.Limit - sum(spent, held)
	mayPass := h.unbounded || h.reserved > max(0, free)
	return needs <= max(0, free) && (!mayPass || a.unbounded == 0 && free >= 0), nil
}

// needsIn returns the room without which h cannot start in a.
func (h *hold) needsIn(a *account) Money {
	switch {
	case a.budget != nil:
		return NanoDollar
	case h.call == nil:
		return min(max(h.needs, NanoDollar), h.reserved) // its model's limits stand for a call, which is not free
	case h.unbounded:
		return max(h.needs, a.overrun) // what a call has cost once, the next may well cost again
	}
	return min(max(h.needs, a.overrun), h.reserved)
}

// checkPriced refuses work that would spend an amount that cannot be counted.
func (l *Ledger) checkPriced(h *hold) error {
	model := h.entry.Model
	usage := h.entry.Usage
	if model != "" || usage.InputTokens > 0 {
		usage.InputTokens = 1 // work that names a model will use it, with or without an estimate
	}
	if h.call == nil {
		return l.rates.whyUncounted(model, "", usage)
	}
	if h.call.Unpriced != "" {
		return fmt.Errorf("%w for %s", ErrUnpriced, h.call.Unpriced)
	}
	return l.rates.whyUncounted(model, h.call.ServiceTier, usage)
}

// serve is for when something has changed in those accounts. It judges each of their
// queues from the front, until a hold has to go on waiting there.
func (l *Ledger) serve(accounts ...*account) {
	for _, a := range accounts {
		for _, q := range [...]*line{&a.boundedLine, &a.unboundedLine} {
			for h := q.first(); h != nil; h = q.first() {
				l.judge(h, true)
				if h == q.first() {
					break
				}
			}
		}
	}
}
