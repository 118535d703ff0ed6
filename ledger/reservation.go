package ledger

import (
	"container/list"
	"slices"
	"time"
)

// A reservation is money that is set aside under caps and budgets for one open entry, so that other
// work cannot spend it. It lasts from when it is asked for until the entry is settled.
// The ledger's lock guards it.
type reservation struct {
	// entry is a copy as last posted, since the caller guards its own with another lock.
	entry    Entry
	budgets  []*Budget
	accounts []*account
	state    reservationState
	refusal  error
	bound

	call       *Call // nil for an attempt
	excess     Money // the part of its bound that is for what other calls have cost beyond theirs
	most       Usage // that it may use itself; its calls have reservations of their own
	started    bool
	done       bool // it will use no more
	onEstimate bool // what it has been billed may yet shrink

	timer *time.Timer // pauses it when its time is up: see limitTime

	history      *jobHistory // of its kind, if it is an attempt with no estimate: see history.go
	declaredFree bool
	chargedCalls Money // what its job has charged by hand, in entries of their own

	// parent is the reservation of the running attempt that this work is part of. The work draws
	// on the reservations around it first, and gives back what it does not spend.
	parent *reservation
	shares []share
	// urgent says that running work may be waiting for this. That goes for any call: its caller may be reading a stream.
	urgent bool
	// pauses counts the work inside this that waits to start. A paused job cannot end by itself.
	pauses int

	// While it waits:
	list    *list.List
	place   *list.Element
	decided chan struct{}
}

// A share is an amount that has been moved from a job's reservation to that of work inside the job.
type share struct {
	from   *reservation
	amount Money
}

// A reservationState says where a reservation is in its life.
type reservationState uint8

const (
	waiting reservationState = iota
	granted
	refused
	released
)

func (r *reservation) exposure() exposure {
	if r.state != granted {
		return exposure{}
	}
	x := exposure{billed: r.entry.Cost}
	if !r.onEstimate {
		x.spent = x.billed
	}
	x.reserved = max(r.reserved, x.billed) - x.spent
	switch {
	case r.pauses > 0:
		x.paused = x.reserved
	case r.unbounded:
		x.unbounded = 1
	}
	return x
}

// change keeps the accounts in step with what apply does to r.
func (r *reservation) change(apply func()) {
	before := r.exposure()
	apply()
	after := r.exposure()
	for _, a := range r.accounts {
		a.add(before, -1)
		a.add(after, +1)
	}
}

func (r *reservation) unspent() Money { return max(0, r.reserved-r.entry.Cost) }

// takeFromParents moves what r needs from the unspent reservations of the jobs around it,
// and reports whether that was all. A nested call may use its parent's reservation only if
// both count against the same caps.
func (r *reservation) takeFromParents() (isCovered bool) {
	needs := r.needs
	isForeign := func(a *account) bool { return !slices.Contains(r.accounts, a) }
	for p := r.parent; p != nil && needs > 0; p = p.parent {
		amount := min(needs, p.unspent())
		if amount > 0 && p.history == nil && p.state == granted && !slices.ContainsFunc(p.accounts, isForeign) {
			p.change(func() { p.reserved -= amount })
			r.shares = append(r.shares, share{from: p, amount: amount})
			needs -= amount
		}
	}
	return needs == 0
}

// returnToParents returns what r has taken from the jobs around it and has not spent.
// A paused job gets nothing, since the work that it waits for needs the room.
func (r *reservation) returnToParents() {
	left := min(r.unspent(), r.needs-r.entry.Cost) - r.entry.Unreported
	for _, taken := range r.shares {
		amount := min(left, taken.amount)
		if p := taken.from; amount > 0 && p.pauses == 0 && !p.done {
			p.change(func() { p.reserved += amount })
			left -= amount
		}
	}
	r.shares = nil
}

func (r *reservation) pause(by int) { r.change(func() { r.pauses += by }) }

// pauseAncestors pauses the jobs around r, or with -1 lets them go on.
func (r *reservation) pauseAncestors(by int) {
	for p := r.parent; p != nil; p = p.parent {
		p.pause(by)
	}
}

func (r *reservation) waitIn(l *list.List) {
	if r.list == l {
		return // it keeps its place
	}
	r.leaveLine()
	r.list = l
	r.place = l.PushBack(r)
	if r.decided == nil {
		r.decided = make(chan struct{})
		r.pauseAncestors(+1)
	}
}

func (r *reservation) leaveLine() {
	if r.list != nil {
		r.list.Remove(r.place)
		r.list = nil
	}
}

// decide moves r to a new state, and ends its wait if it has one.
func (r *reservation) decide(state reservationState) {
	r.leaveLine()
	r.change(func() { r.state = state })
	if r.decided != nil {
		close(r.decided)
		r.decided = nil
		r.pauseAncestors(-1)
		if state != granted {
			r.shares = nil // others may have had that room meanwhile
		}
	}
}

// updateReservation follows a post of e, and releases its reservation if e is settled. An attempt
// that has popped will use no more, though it may wait long for its review.
func (l *Ledger) updateReservation(e *Entry, popped bool, budgets []*Budget) {
	r := l.reservations[e.Serial]
	if r == nil {
		l.followUnreserved(e, budgets)
		return
	}
	grew := e.Cost > r.entry.Cost || r.onEstimate || e.Unreported > 0
	waived := e.Metered && !r.entry.Metered && e.Usage.isZero()
	ends := !r.done && (popped || e.Outcome != open)
	r.change(func() {
		r.started = true
		r.done = r.done || ends
		r.entry.Usage = e.Usage
		r.entry.Metered = e.Metered
		r.entry.Cost = e.Cost
		r.entry.Unreported = e.Unreported
		r.onEstimate = e.Estimated && !r.done
	})
	if waived && !ends {
		l.assumeFree(r)
	}
	if ends {
		l.endReservation(r, e)
	}
	if e.Outcome != open {
		r.decide(released)
		delete(l.reservations, e.Serial)
		defer l.closeAccounts(r.accounts)
	}
	l.checkCounted(e, r.accounts, grew && !r.onEstimate)
	l.serve(r.accounts...)
}

// endReservation frees what r has not used.
func (l *Ledger) endReservation(r *reservation, e *Entry) {
	l.noteEnd(r, e)
	if counted := sum(e.Cost, e.Unreported); r.call != nil && counted > r.needs {
		for _, a := range r.accounts {
			a.overrun = max(a.overrun, counted)
			if !r.unbounded {
				a.excess = max(a.excess, e.Cost-r.reserved+r.excess)
			}
		}
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	r.returnToParents()
	r.most = Usage{}
	r.change(func() { r.bound = bound{} })
}

// followUnreserved follows a post of an entry with no reservation, such as a call that was charged by hand.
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
