package ledger

import (
	"container/list"
	"slices"
)

// A hold is one open entry's reservation, from when it is asked for until the
// entry is settled. The ledger's lock guards it.
type hold struct {
	// entry is a copy as last posted, since the caller guards its own with another lock.
	entry    Entry
	most     Usage // that it may use itself; its calls have holds of their own
	started  bool
	terms    Terms
	accounts []*account
	state    holdState

	reserved   Money
	onEstimate bool // what it has been billed may yet shrink

	// parent is the hold of the running attempt that this work is part of. The work draws
	// on the reservations around it first, and gives back what it does not spend.
	parent *hold
	loans  []loan
	// waitingParts counts the work inside this that waits for a cap. This cannot settle
	// before that does, so its reservation is pinned.
	waitingParts int
	done         bool // it will use no more

	// While it waits:
	line    *list.List
	place   *list.Element
	decided chan struct{}

	refusal error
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
	if h.waitingParts > 0 {
		x.pinned = x.held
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
// whether that is all. A hold under other caps cannot lend: its room is not the room that h takes.
func (h *hold) borrow() (isCovered bool) {
	needs := h.reserved
	for p := h.parent; p != nil && needs > 0; p = p.parent {
		amount := min(needs, p.unspent())
		if amount > 0 && p.state == granted && slices.Equal(p.accounts, h.accounts) {
			p.change(func() { p.reserved -= amount })
			h.loans = append(h.loans, loan{lender: p, amount: amount})
			needs -= amount
		}
	}
	return needs == 0
}

// giveBack repays h's loans with what it has not spent. A lender with work that waits gets
// nothing, since that work needs the room.
func (h *hold) giveBack() {
	left := h.unspent()
	for _, l := range h.loans {
		amount := min(left, l.amount)
		if p := l.lender; p.waitingParts == 0 && !p.done {
			p.change(func() { p.reserved += amount })
			left -= amount
		}
	}
	h.loans = nil
}

// pinAncestors counts h among the waiting parts of the holds around it, or with -1 no longer.
func (h *hold) pinAncestors(by int) {
	for p := h.parent; p != nil; p = p.parent {
		p.change(func() { p.waitingParts += by })
	}
}

func (h *hold) waitIn(line *list.List) {
	if h.line == line {
		return // it keeps its place
	}
	h.leaveLine()
	h.line = line
	h.place = line.PushBack(h)
	if h.decided == nil {
		h.decided = make(chan struct{})
		h.pinAncestors(+1)
	}
}

func (h *hold) leaveLine() {
	if h.line != nil {
		h.line.Remove(h.place)
		h.line = nil
	}
}

// decide moves h to a new state, and ends its wait if it has one.
func (h *hold) decide(state holdState) {
	h.leaveLine()
	h.change(func() { h.state = state })
	if h.decided != nil {
		close(h.decided)
		h.decided = nil
		h.pinAncestors(-1)
		if state != granted {
			h.loans = nil // others may have had that room meanwhile
		}
	}
}

// updateHold follows a post of e, and releases its hold if e is settled. An attempt
// that has popped will use no more, though it may wait long for its review.
func (l *Ledger) updateHold(e *Entry, popped bool) {
	l.noteUnpriced(e)
	h := l.holds[e.Serial]
	if h == nil {
		if parent := l.holds[e.Parent]; parent != nil && e.Outcome != open { // a call that was charged by hand
			parent.change(func() { parent.reserved -= min(e.Cost, parent.unspent()) })
		}
		return
	}
	h.change(func() {
		h.started = true
		h.done = h.done || popped || e.Outcome != open
		h.entry.Usage = e.Usage
		h.entry.Metered = e.Metered
		h.entry.Cost = e.Cost
		h.onEstimate = e.Estimated && !h.done
	})
	if e.Outcome != open {
		h.decide(released)
		delete(l.holds, e.Serial)
		l.closeAccounts(h.accounts)
	}
	if h.done {
		h.giveBack()
		h.most = Usage{}
		h.change(func() { h.reserved = 0 })
	}
	l.serveAll(h.accounts)
}
