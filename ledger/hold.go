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

	// parent is the hold of the running attempt that this work is part of. The work
	// draws on that reservation first, and gives back what it does not spend.
	parent   *hold
	borrowed Money
	pinned   bool // work of which this is a part has had to wait for a cap

	// While it waits:
	line    *list.List
	place   *list.Element
	decided chan struct{}

	refusal error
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
	if h.pinned {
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

// borrow moves as much of the parent's unspent reservation to h as h needs. A
// parent under other caps cannot lend: its room is not the room that h takes.
func (h *hold) borrow() {
	parent := h.parent
	if parent == nil || !slices.Equal(parent.accounts, h.accounts) {
		return
	}
	h.borrowed = min(h.reserved, max(0, parent.reserved-parent.entry.Cost))
	parent.change(func() { parent.reserved -= h.borrowed })
}

// giveBack returns what h has borrowed and not spent. A pinned parent gets nothing:
// the room is needed by the work that waits, and others may have had it meanwhile.
func (h *hold) giveBack() {
	unspent := h.borrowed - h.entry.Cost
	h.borrowed = 0
	if unspent > 0 && !h.parent.pinned {
		h.parent.change(func() { h.parent.reserved += unspent })
	}
}

func (h *hold) waitIn(line *list.List) {
	h.leaveLine()
	h.line = line
	h.place = line.PushBack(h)
	if h.decided == nil {
		h.decided = make(chan struct{})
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
	}
}

// updateHold follows a post of e, and releases its hold if e is settled. An attempt
// that is done will use no more, though it may wait long for its review.
func (l *Ledger) updateHold(e *Entry, done bool) {
	l.noteUnpriced(e)
	h := l.holds[e.Serial]
	if h == nil {
		return
	}
	h.change(func() {
		h.started = true
		h.entry.Usage = e.Usage
		h.entry.Metered = e.Metered
		h.entry.Cost = e.Cost
		h.onEstimate = e.Estimated && !done
		if done {
			h.most = Usage{}
			h.reserved = 0
			h.pinned = true // so that a late call gives nothing back
		}
	})
	if e.Outcome != open {
		l.release(h)
	}
	for _, a := range h.accounts {
		l.serve(a)
	}
	l.serveBudgets()
}

func (l *Ledger) release(h *hold) {
	h.decide(released)
	h.giveBack()
	delete(l.holds, h.entry.Serial)
	l.closeAccounts(h.accounts)
}
