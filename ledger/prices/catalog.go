package prices

import (
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A catalog is a table as a ledger sees it: at fixed providers, and always now.
type catalog struct {
	table     *Table
	providers []string

	mu    sync.Mutex
	found map[string]*listing // nil for a model with no price
}

// mostRemembered bounds the memory that callers with ever new names can take.
const mostRemembered = 4096

// startDay is the real date. A package is initialized outside any bubble of testing/synctest.
var startDay = time.Now().Truncate(24 * time.Hour)

// Now returns the time whose prices apply to a call that is made now. That is [time.Now], but never
// on a day before the program started: the clock of testing/synctest starts in the year 2000, which
// would select the oldest prices. The time of day stays the clock's, so that a test repeats.
func Now() time.Time {
	now := time.Now()
	if now.Before(startDay) {
		return startDay.Add(sinceMidnight(now))
	}
	return now
}

// Lookup implements [ledger.Catalog].
func (c *catalog) Lookup(model string) (ledger.ModelRates, []ledger.Tier, bool) {
	if len(model) > longestName {
		return ledger.ModelRates{}, nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l, known := c.found[model]
	if !known {
		if len(c.found) >= mostRemembered {
			clear(c.found)
		}
		l = c.find(model)
		c.found[model] = l
	}
	if l == nil {
		return ledger.ModelRates{}, nil, false
	}
	t := l.periods[0].tariff
	if len(l.periods) > 1 { // most have one, and need no clock
		t = l.at(Now()).tariff
	}
	return t.base, t.tiers, true
}

// find returns nil for a model with no price. Unlike [Table.Find], it looks no further than the given providers.
func (c *catalog) find(model string) *listing {
	if len(c.providers) > 0 {
		forms := soughtForms(model)
		if prefix, _ := splitProvider(forms[0]); selfHosted(prefix) {
			return nil
		}
		return c.table.atProviders(c.providers, forms)
	}
	match, _ := c.table.Find(model, "")
	l := match.listing
	if match.Guessed {
		return l.changed(func(period int) tariff { return l.periods[period].withDoubt(match.Doubt) })
	}
	return l
}

// rates puts the table's own names in Models, where they can be read and changed.
// The catalog has the other spellings, and the prices that depend on the time.
func (t *Table) rates(providers []string) ledger.Rates {
	if t.format == ownFormat {
		providers = nil // its prices hold for any seller
	}
	c := &catalog{table: t, providers: providers, found: map[string]*listing{}}
	rates := t.base
	rates.Catalog = c
	rates.Models = map[string]ledger.ModelRates{}
	rates.Tiers = map[string][]ledger.Tier{}
	for name := range t.listedNames(providers) {
		found := c.find(name)
		if found == nil || len(found.periods) > 1 {
			continue
		}
		fixed := found.periods[0]
		rates.Models[name] = fixed.base
		if len(fixed.tiers) > 0 {
			rates.Tiers[name] = fixed.tiers
		}
	}
	return rates
}

// listedNames returns the set of models that the named providers list, or that any does if none is named.
func (t *Table) listedNames(providers []string) map[string]bool {
	chosen := t.providers
	if len(providers) > 0 {
		chosen = nil
		for _, name := range providers {
			chosen = append(chosen, t.named(name)...)
		}
	}
	names := map[string]bool{}
	for _, p := range chosen {
		for _, l := range p.listings {
			names[l.name] = true
		}
	}
	return names
}
