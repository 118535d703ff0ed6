package ledger

import (
	"container/list"
	"slices"
	"time"
)

// A hold is one open entry's reservation, from when it is asked for until the
// entry is settled. The ledger's lock guards it.
type hold struct {
	// entry is a copy as last posted, since the caller guards its own with another lock.
	entry    Entry
	budgets  []*Budget
	accounts []*account
	state    holdState
	refusal  error
	bound

	call       *Call // nil for an attempt
	excess     Money // the part of its bound that is for what other calls have cost beyond theirs
	most       Usage // that it may use itself; its calls have holds of their own
	started    bool
	done       bool // it will use no more
	onEstimate bool // what it has been billed may yet shrink

	lapse *time.Timer // see limitTime

	habit        *habit // of its kind, if it is an attempt with no estimate: see byhand.go
	declaredFree bool
	chargedCalls Money // what its job has charged by hand, in entries of their own

	// parent is the hold of the running attempt that this work is part of. The work draws
	// on the reservations around it first, and gives back what it does not spend.
	parent *hold
	loans  []loan
	// urgent says that running work may be waiting for this. That goes for any call: its caller may be reading a stream.
	urgent bool
	// pauses counts the work inside this that waits to start. A paused job cannot end by itself.
	pauses int

	// While it waits:
	list    *list.List
	place   *list.Element
	decided chan struct{}
}

// A loan is part of a reservation that has been moved to work inside it.
type loan struct {
	lender *hold
	amount Money
}

type holdState uint8

const (
	waiting holdState = iota
	granted
	refused
	released
)

func (h *hold) exposure() exposure {
	if h.state != granted {
		return exposure{}
	}
	x := exposure{billed: h.entry.Cost}
	if !h.onEstimate {
		x.spent = x.billed
	}
	x.held = max(h.reserved, x.billed) - x.spent
	switch {
	case h.pauses > 0:
		x.pinned = x.held
	case h.unbounded:
		x.unbounded = 1
	}
	return x
}

// change keeps the accounts in step with what apply does to h.
func (h *hold) change(apply func()) {
	before := h.exposure()
	apply()
	after := h.exposure()
	for _, a := range h.accounts {
		a.add(before, -1)
		a.add(after, +1)
	}
}

func (h *hold) unspent() Money { return max(0, h.reserved-h.entry.Cost) }

// borrow moves as much of the unspent reservations around h to it as it needs, and reports
// whether that is all. A job lends only to work that counts against all the same caps.
func (h *hold) borrow() (isCovered bool) {
	needs := h.needs
	isForeign := func(a *account) bool { return !slices.Contains(h.accounts, a) }
	for p := h.parent; p != nil && needs > 0; p = p.parent {
		amount := min(needs, p.unspent())
		if amount > 0 && p.habit == nil && p.state == granted && !slices.ContainsFunc(p.accounts, isForeign) {
			p.change(func() { p.reserved -= amount })
			h.loans = append(h.loans, loan{lender: p, amount: amount})
			needs -= amount
		}
	}
	return needs == 0
}

// giveBack repays h's loans with what it has not spent. A paused lender gets
// nothing, since the work that it waits for needs the room.
func (h *hold) giveBack() {
	left := min(h.unspent(), h.needs-h.entry.Cost) - h.entry.Unreported
	for _, l := range h.loans {
		amount := min(left, l.amount)
		if p := l.lender; amount > 0 && p.pauses == 0 && !p.done {
			p.change(func() { p.reserved += amount })
			left -= amount
		}
	}
	h.loans = nil
}

func (h *hold) pause(by int) { h.change(func() { h.pauses += by }) }

// pauseAncestors pauses the jobs around h, or with -1 lets them go on.
func (h *hold) pauseAncestors(by int) {
	for p := h.parent; p != nil; p = p.parent {
		p.pause(by)
	}
}

func (h *hold) waitIn(l *list.List) {
	if h.list == l {
		return // it keeps its place
	}
	h.leaveLine()
	h.list = l
	h.place = l.PushBack(h)
	if h.decided == nil {
		h.decided = make(chan struct{})
		h.pauseAncestors(+1)
	}
}

func (h *hold) leaveLine() {
	if h.list != nil {
		h.list.Remove(h.place)
		h.list = nil
	}
}

// decide moves h to a new state, and ends its wait if it has one.
func (h *hold) decide(state holdState) {
	h.leaveLine()
	h.change(func() { h.state = state })
	if h.decided != nil {
		close(h.decided)
		h.decided = nil
		h.pauseAncestors(-1)
		if state != granted {
			h.loans = nil // others may have had that room meanwhile
		}
	}
}

// updateHold follows a post of e, and releases its hold if e is settled. An attempt
// that has popped will use no more, though it may wait long for its review.
func (l *Ledger) updateHold(e *Entry, popped bool, budgets []*Budget) {
	h := l.holds[e.Serial]
	if h == nil {
		l.followUnreserved(e, budgets)
		return
	}
	grew := e.Cost > h.entry.Cost || h.onEstimate || e.Unreported > 0
	waived := e.Metered && !h.entry.Metered && e.Usage.isZero()
	ends := !h.done && (popped || e.Outcome != open)
	h.change(func() {
		h.started = true
		h.done = h.done || ends
		h.entry.Usage = e.Usage
		h.entry.Metered = e.Metered
		h.entry.Cost = e.Cost
		h.entry.Unreported = e.Unreported
		h.onEstimate = e.Estimated && !h.done
	})
	if waived && !ends {
		l.trust(h)
	}
	if ends {
		l.endHold(h, e)
	}
	if e.Outcome != open {
		h.decide(released)
		delete(l.holds, e.Serial)
		defer l.closeAccounts(h.accounts)
	}
	l.checkCounted(e, h.accounts, grew && !h.onEstimate)
	l.serve(h.accounts...)
}

// endHold frees what h has not used.
func (l *Ledger) endHold(h *hold, e *Entry) {
	l.noteEnd(h, e)
	if counted := sum(e.Cost, e.Unreported); h.call != nil && counted > h.needs {
		for _, a := range h.accounts {
			a.overrun = max(a.overrun, counted)
			if !h.unbounded {
				a.excess = max(a.excess, e.Cost-h.reserved+h.excess)
			}
		}
	}
	if h.lapse != nil {
		h.lapse.Stop()
	}
	h.giveBack()
	h.most = Usage{}
	h.change(func() { h.bound = bound{} })
}

// followUnreserved is updateHold for an entry with no hold, such as a call that was charged by hand.
func (l *Ledger) followUnreserved(e *Entry, budgets []*Budget) {
	if e.Cost == 0 && e.Usage.isZero() {
		return
	}
	accounts := l.openAccounts(e, budgets)
	l.checkCounted(e, accounts, e.Cost > 0)
	if e.Outcome != open {
		l.noteCharge(e)
	}
	l.serve(accounts...)
	l.closeAccounts(accounts)
}
