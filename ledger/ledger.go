package ledger

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// A Ledger bills attempts at one rate card. It is safe for concurrent use.
// The zero value keeps entries and prices everything at nothing.
type Ledger struct {
	mu         sync.Mutex
	totalsOnly bool
	events     [Cancel + 1]int64
	totals     Totals // without events and fees, which are derived from the counts
	rates      Rates
	opened     time.Time
	entries    []Entry
	groups     map[string]map[string]Totals // in totals-only mode, by key and label
	err        error
}

// New returns a ledger that keeps every entry.
func New(rates Rates) *Ledger {
	rates.Models = maps.Clone(rates.Models)
	rates.Tiers = maps.Clone(rates.Tiers)
	for model, tiers := range rates.Tiers {
		rates.Tiers[model] = slices.Clone(tiers)
	}
	l := &Ledger{rates: rates}
	l.Reset()
	return l
}

// NewTotalsOnly returns a ledger that keeps no entries and reads no clock, so
// its memory does not grow with attempts. [Ledger.By] answers for the keys
// given here, at the cost of one total for each distinct label.
func NewTotalsOnly(rates Rates, keys ...string) *Ledger {
	l := New(rates)
	l.totalsOnly = true
	for _, key := range keys {
		if l.groups == nil {
			l.groups = map[string]map[string]Totals{}
		}
		l.groups[key] = map[string]Totals{}
	}
	return l
}

// Reset empties the ledger and restarts its clock, keeping its memory.
// No attempt may be open.
func (l *Ledger) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events, l.totals, l.entries, l.err = [Cancel + 1]int64{}, Totals{}, l.entries[:0], nil
	for _, group := range l.groups {
		clear(group)
	}
	if r := &l.rates; min(r.PerAttempt, r.Push, r.Pull, r.Async, r.Pop) < 0 {
		l.err = ErrNegative
	}
	l.opened = time.Now()
}

// Record bills and files an attempt that has ended, and returns its price.
// It keeps the entry's times as given. Trouble is also kept for [Ledger.Err].
func (l *Ledger) Record(e Entry) (Money, error) {
	if e.Outcome < Completed || e.Outcome > Cancelled {
		return 0, errors.New("ledger: the entry has no outcome; set Completed, Failed or Cancelled")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Cost = 0
	err := errors.Join(l.bill(&e), l.file(&e))
	return e.Cost, err
}

// Post is how a scheduler reports as it goes. It counts the events, and brings
// the bill for e up to date with its usage, so that spending shows while an
// attempt still runs. Once e has an outcome it is filed, and must not be
// posted again. The ledger maintains e's Cost and times; e may be nil.
func (l *Ledger) Post(e *Entry, events ...Event) {
	l.mu.Lock()
	for _, event := range events {
		l.events[event]++
	}
	if e != nil {
		if !l.totalsOnly {
			l.stamp(e, events)
		}
		if e.Usage.bits() != 0 || e.Unstarted {
			_ = l.bill(e) // kept for Err
		} else {
			l.reprice(e, l.rates.PerAttempt)
		}
		if e.Outcome != 0 {
			_ = l.file(e)
		}
	}
	l.mu.Unlock()
}

func (l *Ledger) stamp(e *Entry, events []Event) {
	if len(events) == 0 && e.Outcome == 0 {
		return
	}
	if l.opened.IsZero() {
		l.opened = time.Now()
	}
	now := time.Since(l.opened)
	if e.Unstarted || slices.Contains(events, Async) {
		e.Start = now
	}
	if len(events) > 0 {
		e.End = now
	}
	e.Settled = now
}

// bill charges the difference between e's price and what it has paid.
// Pricing the whole usage each time is what rounds it only once.
func (l *Ledger) bill(e *Entry) (err error) {
	price := l.rates.PerAttempt
	switch {
	case e.Unstarted:
		price, e.Usage = 0, Usage{}
	case e.Usage.bits() != 0:
		e.Metered = true
		if price, err = l.rates.Price(e.Model, e.Usage); err != nil {
			err = l.fail(e, err)
			price, e.Usage = max(price, e.Cost), e.Usage.Max(Usage{})
		}
	}
	l.reprice(e, price)
	return err
}

func (l *Ledger) reprice(e *Entry, price Money) {
	if l.totals.Cost != math.MaxInt64 {
		l.totals.Cost = sum(l.totals.Cost, price-e.Cost)
	}
	e.Cost = price
}

func (l *Ledger) file(e *Entry) (err error) {
	if e.Value < 0 {
		err = l.fail(e, ErrNegative)
	}
	if e.Value < 0 || e.Outcome != Completed || e.Rejected {
		e.Value = 0
	}
	e.Unpriced = e.Metered && !l.rates.Covers(e.Model, e.Usage)
	l.totals.count(e)
	if !l.totalsOnly {
		l.entries = append(l.entries, *e)
	} else if l.groups != nil {
		for key, group := range l.groups {
			addTo(group, key, e)
		}
	}
	return err
}

func (l *Ledger) fail(e *Entry, cause error) error {
	err := fmt.Errorf("ledger: task %q: %w", e.Task, cause)
	if l.err == nil {
		l.err = err
	}
	return err
}

func addTo(group map[string]Totals, key string, e *Entry) {
	label := e.label(key)
	t := group[label]
	t.Add(e)
	group[label] = t
}
