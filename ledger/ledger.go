package ledger

import (
	"fmt"
	"maps"
	"slices"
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
	hasReserved bool // it has had a cap or a reservation; if not, a post need not look for either
	events      eventCounts
	// totals leaves out Events and Fees. They are worked out from events when
	// asked for, so that posting an event costs one increment.
	totals       Totals
	openCost     Money                  // the part of totals.Cost that belongs to open entries
	lastSerial   int64                  // never starts again, so that serials are unique across periods
	period       uint32                 // how many have ended
	reservations map[int64]*reservation // by the serial of their entry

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

// New returns a ledger that keeps every entry, at a little over 200 bytes each.
func New(rates Rates) *Ledger {
	l := &Ledger{rates: rates.clone()}
	l.substitute = l.rates.firstSubstitute()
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
	// These can be billed without a call of Price, which checks the other rates as it uses them.
	if r := &l.rates; min(r.PerAttempt, r.Push, r.Pull, r.Async, r.Pop) < 0 {
		l.err = ErrNegative
	}
	l.opened = time.Now()
	l.reconsiderCaps()
}

// Totals sums the ledger. Cost includes what running attempts have been billed
// so far; the rest of an attempt counts once it is settled.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totalsWithFees()
}

func (l *Ledger) totalsWithFees() Totals {
	t := l.totals
	for event, count := range t.Events.fields() {
		*count = l.events[event]
	}
	t.Fees = l.fees()
	t.Cost = sum(t.Cost, t.Fees)
	return t
}

// Quote returns what one attempt with that usage would cost at the ledger's rates, and bills
// nothing. Tokens that have no price count as free.
func (l *Ledger) Quote(model string, u Usage) Money {
	price, _ := l.rates.Price(model, u) // the rates are never written; a price that overflows is the largest there is
	return price
}

// Lists reports whether the ledger's rates have prices for that model by name.
func (l *Ledger) Lists(model string) bool {
	var t tariff
	l.rates.lookUp(&t, model) // the rates are never written
	return t.listed
}

// Spent returns the Cost of [Ledger.Totals].
func (l *Ledger) Spent() Money {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spent()
}

func (l *Ledger) spent() Money { return sum(l.totals.Cost, l.fees()) }
func (l *Ledger) fees() Money  { return sum(l.rates.fees(&l.events), l.restoredFees) }

// By totals the settled entries by the label with the given key. Entries that
// lack it fall under "". A totals-only ledger returns nil for a key that it
// was not told to keep.
func (l *Ledger) By(key string) map[string]Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.totalsOnly {
		return maps.Clone(l.groups[key])
	}
	return l.groupEntries(key)
}

func (l *Ledger) groupEntries(key string) group {
	g := group{}
	for _, block := range l.entries.used() {
		for i := range block {
			addToGroup(g, key, &block[i])
		}
	}
	return g
}

// Err says why the totals cannot be trusted, if so. It wraps [ErrNegative], [ErrOverflow] or [ErrUnpriced],
// or [ErrCap] or [ErrBudget] for a limit that was passed. A sum that overflowed stays at its largest value.
func (l *Ledger) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	if l.spent() == saturated || l.totals.Value == saturated || l.totals.Usage.overflowed() {
		return fmt.Errorf("ledger: %w", ErrOverflow)
	}
	return nil
}

// Blocks double in size, so that a small ledger stays small, up to a size at
// which the unused end of the last one does not matter.
const (
	firstBlockSize   = 8
	largestBlockSize = 4096
)

// An entryLog holds entries in the order they were added. It grows by a block
// at a time and never moves an entry. One slice would be copied as it grew,
// and need several times the memory of its entries at the peak.
//
// The zero value is empty.
type entryLog struct {
	// The first inUse blocks hold the entries, and all but the last of those are
	// full. The others are left from before a reset, and wait to be used again.
	blocks [][]Entry
	inUse  int
}

func (l *entryLog) add(e *Entry) {
	if l.inUse == 0 || isFull(l.blocks[l.inUse-1]) {
		l.startBlock()
	}
	last := &l.blocks[l.inUse-1]
	*last = append(*last, *e)
}

func isFull(block []Entry) bool { return len(block) == cap(block) }

// startBlock puts one more block in use, and allocates only if none is spare.
func (l *entryLog) startBlock() {
	if l.inUse == len(l.blocks) {
		size := firstBlockSize
		if l.inUse > 0 {
			size = min(2*cap(l.blocks[l.inUse-1]), largestBlockSize)
		}
		l.blocks = append(l.blocks, make([]Entry, 0, size))
	}
	l.blocks[l.inUse] = l.blocks[l.inUse][:0]
	l.inUse++
}

// reset empties the log and keeps its blocks.
func (l *entryLog) reset() { l.inUse = 0 }

func (l *entryLog) used() [][]Entry { return l.blocks[:l.inUse] }

// appendTo copies the entries to the end of dst, which it grows at most once.
func (l *entryLog) appendTo(dst []Entry) []Entry {
	count := 0
	for _, block := range l.used() {
		count += len(block)
	}
	dst = slices.Grow(dst, count)
	for _, block := range l.used() {
		dst = append(dst, block...)
	}
	return dst
}
