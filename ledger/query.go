package ledger

import (
	"fmt"
	"maps"
)

// Totals sums the ledger. Cost includes what running attempts have been billed
// so far; the rest of an attempt counts once it is settled.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totalsWithFees()
}

func (l *Ledger) totalsWithFees() Totals {
	t := l.totals
	t.Events = l.events.byName()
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
	for e := range l.entries.all() {
		addToGroup(g, key, e)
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
