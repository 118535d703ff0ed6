package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Snapshot is a consistent copy of a ledger. It marshals to JSON.
type Snapshot struct {
	Opened time.Time `json:"opened"`
	Totals Totals    `json:"totals"`
	// Entries are in the order they were settled.
	Entries []Entry `json:"entries,omitempty"`
	// Groups has a totals-only ledger's totals, by key and label.
	Groups map[string]map[string]Totals `json:"groups,omitempty"`
	// InFlight lists the work that has started with a reservation, oldest first. Usage is the
	// most that it may use, and Cost is what Totals has of it so far.
	InFlight []Entry `json:"in_flight,omitempty"`
	// LastSerial is the highest serial given out.
	LastSerial int64 `json:"last_serial,omitempty"`
	// Err is the text of [Ledger.Err].
	Err string `json:"error,omitempty"`
}

// Snapshot copies the ledger.
func (l *Ledger) Snapshot() Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.snapshot()
	for _, r := range l.reservations {
		if r.started {
			e := r.entry
			e.Usage = e.Usage.Max(r.most)
			e.Unreported = l.unreportedIfLost(r)
			s.InFlight = append(s.InFlight, e)
		}
	}
	slices.SortFunc(s.InFlight, func(a, b Entry) int { return cmp.Compare(a.Serial, b.Serial) })
	return s
}

// unreportedIfLost returns what a call in flight could cost beyond the price of its Most.
func (l *Ledger) unreportedIfLost(r *reservation) Money {
	if r.call == nil || !l.Capped() {
		return 0
	}
	billed, _ := l.rates.price(new(l.rates.tariff(r.entry.Model, "", r.most.InputTokens)), &r.most, l.rates.fixedPrice(&r.entry))
	return max(0, l.mostCharged(&r.entry, r.call, false)-billed)
}

// snapshot leaves out InFlight.
func (l *Ledger) snapshot() Snapshot {
	s := Snapshot{
		Opened:     l.opened,
		Totals:     l.totalsWithFees(),
		Entries:    l.entries.appendTo(nil),
		LastSerial: l.lastSerial,
	}
	if l.totalsOnly {
		s.Groups = cloneGroups(l.groups)
	}
	if l.err != nil {
		s.Err = l.err.Error()
	}
	return s
}

func cloneGroups(groups map[string]group) map[string]group {
	clone := maps.Clone(groups)
	for key, g := range groups {
		clone[key] = group{} // never nil, as one read from JSON can be
		maps.Copy(clone[key], g)
	}
	return clone
}

// AppendEntries appends the settled entries to dst, in the order they settled.
func (l *Ledger) AppendEntries(dst []Entry) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries.appendTo(dst)
}

// Restore makes a new ledger go on from a snapshot, as after a restart. What was
// billed keeps its price, whatever the rates are now, and counts against the caps.
// Nobody saw the work in flight end, so it is settled as cancelled, at the most
// that it could use, and marked as estimated.
//
// A ledger cannot take a snapshot that lacks the entries or groups that it keeps.
func (l *Ledger) Restore(s Snapshot) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.checkRestore(&s); err != nil {
		return fmt.Errorf("ledger: cannot restore: %w", err)
	}
	l.opened = s.Opened
	for event, count := range s.Totals.Events.fields() {
		l.events[event] = *count
	}
	l.restoredFees = s.Totals.Fees - l.rates.fees(&l.events)
	l.totals = s.Totals
	l.totals.Cost -= s.Totals.Fees
	if s.Err != "" {
		l.err = errors.New(s.Err)
	}
	l.lastSerial = s.LastSerial
	l.restoreEntries(&s)
	for _, e := range s.InFlight {
		e.Outcome = Cancelled
		e.Estimated = !e.Usage.isZero()
		l.openCost += e.Cost
		_ = l.bill(&e)   // kept for Err
		_ = l.settle(&e) // kept for Err
	}
	return nil
}

func (l *Ledger) checkRestore(s *Snapshot) error {
	t := &s.Totals
	switch {
	case l.lastSerial > 0 || l.events != eventCounts{}:
		return errors.New("this ledger is in use already; restore into a new one")
	case t.Fees < 0 || t.Cost < t.Fees || t.Value < 0 || t.Unreported < 0 || t.Usage.hasNegative():
		return fmt.Errorf("the snapshot is damaged: %w", ErrNegative)
	case len(s.Entries) > 0 || !t.hasEntries():
		return nil
	case !l.totalsOnly:
		return errors.New("the snapshot has totals and no entries; restore it into a ledger from NewTotalsOnly")
	}
	for _, key := range slices.Sorted(maps.Keys(l.groups)) {
		if _, kept := s.Groups[key]; !kept {
			return fmt.Errorf("the snapshot has no totals by %q; keep or cap that key only after the next Rollover", key)
		}
	}
	return nil
}

func (l *Ledger) restoreEntries(s *Snapshot) {
	if l.totalsOnly && len(s.Entries) == 0 && s.Totals.hasEntries() {
		l.groups = cloneGroups(s.Groups) // checkRestore has found all of the ledger's own keys there
	}
	for _, e := range s.Entries {
		if e.Serial == 0 { // the snapshot is older than serials
			l.lastSerial++
			e.Serial = l.lastSerial
		}
		if !l.totalsOnly {
			l.entries.add(&e)
		}
		l.addToGroups(&e)
	}
}
