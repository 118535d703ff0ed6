package ledger

import (
	"sync"
	"time"
)

// A Ledger bills attempts at one rate card. It is safe for concurrent use.
// The zero value keeps entries and prices everything at nothing.
type Ledger struct {
	// mu guards the fields below, and unexported methods expect it to be held.
	// A scheduler posts with its own lock held, so the ledger must never call one.
	mu sync.Mutex

	totalsOnly  bool
	hasReserved bool // it has had a cap or a hold; if not, a post need not look for either
	events      eventCounts
	// totals leaves out Events and Fees. They are worked out from events when
	// asked for, so that posting an event costs one increment.
	totals     Totals
	openCost   Money           // the part of totals.Cost that belongs to open entries
	lastSerial int64           // never starts again, so that serials are unique across periods
	period     uint32          // how many have ended
	holds      map[int64]*hold // by the serial of their entry

	rates Rates
	// restoredFees makes up for fees that a restored snapshot had at other rates.
	restoredFees Money
	opened       time.Time // what the entries' times count from
	entries      entryLog  // empty if totalsOnly
	// groups totals the settled entries by key: the keys of the caps, and those
	// that a totals-only ledger was told to keep. It is nil if there are none.
	groups map[string]group
	err    error // the first of this period

	capState
}

// New returns a ledger that keeps every entry.
func New(rates Rates) *Ledger {
	l := &Ledger{rates: rates.clone()}
	l.standIn = l.rates.firstStandIn()
	l.Reset()
	return l
}

// NewTotalsOnly returns a ledger that neither keeps nor times entries, so its
// memory does not grow with attempts. [Ledger.By] answers for the keys given
// here, at the cost of one total for each distinct label.
func NewTotalsOnly(rates Rates, keys ...string) *Ledger {
	l := New(rates)
	l.totalsOnly = true
	for _, key := range keys {
		l.keepGroup(key)
	}
	return l
}

// Reset empties the ledger and restarts its clock, keeping its memory and its
// caps. Work in flight stays, with all that it has been billed.
func (l *Ledger) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.startPeriod()
}

// Rollover ends a period, such as a day or a month, and returns its bill. It is
// [Ledger.Snapshot] and [Ledger.Reset] in one step, so every cap starts afresh.
// Work in flight is left out of the snapshot and billed whole in the new period.
func (l *Ledger) Rollover() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	ended := l.snapshot()
	if ended.Totals.Cost != saturated {
		ended.Totals.Cost -= l.openCost
	}
	l.startPeriod()
	return ended
}

func (l *Ledger) startPeriod() {
	l.period++
	l.events = eventCounts{}
	l.totals = Totals{Cost: l.openCost}
	if l.openCost < 0 { // it has overflowed
		l.totals.Cost = saturated
	}
	l.restoredFees = 0
	l.entries.reset()
	for _, g := range l.groups {
		clear(g)
	}
	l.err = nil
	if r := &l.rates; min(r.PerAttempt, r.Push, r.Pull, r.Async, r.Pop) < 0 { // Price checks the other rates as it uses them
		l.err = ErrNegative
	}
	l.opened = time.Now()
	l.reconsiderCaps()
}
