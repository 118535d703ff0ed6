package ledger

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"
)

// A Snapshot is a consistent copy of a ledger. It marshals to JSON.
type Snapshot struct {
	Opened time.Time `json:"opened"`
	Totals Totals    `json:"totals"`
	// Entries are in the order they were settled.
	Entries []Entry `json:"entries,omitempty"`
	// Groups holds a totals-only ledger's totals, by key and label.
	Groups map[string]map[string]Totals `json:"groups,omitempty"`
}

// Snapshot copies the ledger.
func (l *Ledger) Snapshot() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Snapshot{Opened: l.opened, Totals: l.total(), Entries: slices.Clone(l.entries), Groups: maps.Clone(l.groups)}
	for key, group := range s.Groups {
		s.Groups[key] = maps.Clone(group)
	}
	return s
}

// AppendEntries appends the settled entries to dst, in the order they settled.
func (l *Ledger) AppendEntries(dst []Entry) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append(dst, l.entries...)
}

// Totals sums the ledger. Cost includes what running attempts have been billed
// so far; the rest of an attempt counts once it is settled.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total()
}

// Spent returns the Cost of [Ledger.Totals].
func (l *Ledger) Spent() Money {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sum(l.totals.Cost, l.fees())
}

// By totals the settled entries by the label with the given key. Entries that
// lack it fall under "". A totals-only ledger returns nil for a key that it
// was not told to keep.
func (l *Ledger) By(key string) map[string]Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.totalsOnly {
		return maps.Clone(l.groups[key])
	}
	group := map[string]Totals{}
	for i := range l.entries {
		addTo(group, key, &l.entries[i])
	}
	return group
}

// Err says why the totals cannot be trusted, if so: it wraps [ErrNegative] or
// [ErrOverflow]. A sum that overflowed stays at its largest value.
func (l *Ledger) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.total(); l.err == nil && (t.Cost == math.MaxInt64 || t.Value == math.MaxInt64 || t.Usage.saturated()) {
		return fmt.Errorf("ledger: %w", ErrOverflow)
	}
	return l.err
}

func (l *Ledger) total() Totals {
	t, n := l.totals, &l.events
	t.Events = Events{n[Push], n[Pull], n[Async], n[Pop], n[Complete], n[Error], n[Cancel]}
	t.Fees = l.fees()
	t.Cost = sum(t.Cost, t.Fees)
	return t
}

func (l *Ledger) fees() (total Money) {
	for event, fee := range [...]Money{Push: l.rates.Push, Pull: l.rates.Pull, Async: l.rates.Async, Pop: l.rates.Pop} {
		hi, lo := bits.Mul64(uint64(l.events[event]), uint64(max(fee, 0)))
		if hi != 0 || lo > math.MaxInt64 {
			return math.MaxInt64
		}
		total = sum(total, Money(lo))
	}
	return total
}
