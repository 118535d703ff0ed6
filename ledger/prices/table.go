package prices

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Table is a parsed price table. It is safe for concurrent use.
type Table struct {
	format    string
	providers []*provider // in the table's order
	// base is what flowbench's own file says besides the prices of models.
	base ledger.Rates
}

// A provider is one seller's part of a table.
type provider struct {
	id       string // empty in flowbench's own file, which holds for any seller
	seller   string // id, as by sellerOf
	listings []*listing
	byName   map[string][]alias // by spelling

	// These are for tables that have rules.
	ruled     []*listing
	knownAs   *rule    // the other names of the provider
	makes     *rule    // the models that are its own
	fallbacks []string // providers whose prices it charges for what it does not list
}

// A listing is one model at one provider.
type listing struct {
	provider *provider
	name     string
	match    *rule
	// periods is never empty. The last that is in force applies, or else the first.
	periods []period
	// omits names a charge of this model that rates cannot hold.
	omits string
}

// An alias is a name by which a listing is found.
type alias struct {
	*listing
	// cuts counts the parts of the listed name that the alias leaves out.
	// The listing that loses the fewest is the best match.
	cuts int
}

// A period is a tariff with the times at which it is in force.
type period struct {
	tariff
	since time.Time
	// from and until are times of day in UTC. If they are equal, all day.
	from, until time.Duration
}

// A tariff is a model's prices at one time.
type tariff struct {
	base  ledger.ModelRates
	tiers []ledger.Tier // by threshold
}

func (t tariff) equal(u tariff) bool { return t.base == u.base && slices.Equal(t.tiers, u.tiers) }

func (p *period) inForce(at time.Time) bool {
	clock := at.Sub(at.Truncate(24 * time.Hour))
	switch {
	case at.Before(p.since):
		return false
	case p.from < p.until:
		return p.from <= clock && clock < p.until
	}
	return clock >= p.from || clock < p.until // over midnight
}

func (l *listing) at(at time.Time) tariff {
	for i := len(l.periods) - 1; i > 0; i-- {
		if l.periods[i].inForce(at) {
			return l.periods[i].tariff
		}
	}
	return l.periods[0].tariff
}

// Format names the table's publisher, such as "LiteLLM".
func (t *Table) Format() string { return t.format }

// provider returns the provider with that id, and adds it if it is new.
func (t *Table) provider(id string) *provider {
	if i := slices.IndexFunc(t.providers, func(p *provider) bool { return p.id == id }); i >= 0 {
		return t.providers[i]
	}
	p := &provider{id: id, seller: sellerOf(id), byName: map[string][]alias{}}
	t.providers = append(t.providers, p)
	return p
}

// add lists a model under its name, and under each shorter form of that.
func (p *provider) add(l *listing, otherNames ...string) {
	l.provider = p
	p.listings = append(p.listings, l)
	if l.match != nil {
		p.ruled = append(p.ruled, l)
	}
	for rank, name := range append([]string{l.name}, otherNames...) {
		for cuts, form := range listedForms(name) {
			p.byName[form] = append(p.byName[form], alias{l, rank + cuts})
		}
	}
}

func (t *Table) empty() bool {
	return !slices.ContainsFunc(t.providers, func(p *provider) bool { return len(p.listings) > 0 })
}

// CheckProviders refuses a name that is none of the table's providers.
func (t *Table) CheckProviders(names []string) error {
	for _, name := range names {
		if t.format == ownFormat || len(t.named(name)) > 0 {
			continue
		}
		var ids []string
		for _, p := range t.providers {
			ids = append(ids, p.id)
		}
		slices.Sort(ids)
		const most = 30
		alike := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.HasPrefix(id, fmt.Sprintf("%.2s", strings.ToLower(name))) })
		if len(ids) > most && len(alike) > 0 {
			ids = alike
		}
		return fmt.Errorf("the %s table has no provider %q; use one of %s", t.format, name, strings.Join(ids, ", "))
	}
	return nil
}

// named returns the providers that go by a name, the likeliest first. Tables
// and traces spell one provider in many ways, and a table may split it in several.
func (t *Table) named(name string) (found []*provider) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "" {
		return nil
	}
	seller := sellerOf(name)
	for _, matches := range []func(p *provider) bool{
		func(p *provider) bool { return strings.EqualFold(p.id, name) },
		func(p *provider) bool { return p.seller == seller },
		func(p *provider) bool { return p.id != "" && p.seller == sisterSellers[seller] },
	} {
		for _, p := range t.providers {
			if matches(p) && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	// The table's own rules come last, as "contains openai" also fits Azure's name.
	if i := slices.IndexFunc(t.providers, func(p *provider) bool { return p.knownAs.matches(name) }); i >= 0 && found == nil {
		found = append(found, t.providers[i])
	}
	return found
}

// A price is an amount for a million tokens, which a table may leave out.
type price struct {
	amount ledger.Money
	given  bool
}

// A band is the prices that a table gives for calls above some size.
type band struct{ input, output, cacheRead, cacheWrite price }

// over fills the gaps in b from the band below it.
func (b band) over(below band) band {
	return band{
		input:      cmp.Or(b.input, below.input),
		output:     cmp.Or(b.output, below.output),
		cacheRead:  cmp.Or(b.cacheRead, below.cacheRead),
		cacheWrite: cmp.Or(b.cacheWrite, below.cacheWrite),
	}
}

// rates bills cached tokens as input where they have no price of their own.
func (b band) rates() ledger.ModelRates {
	return ledger.ModelRates{
		Input:      b.input.amount,
		Output:     b.output.amount,
		CacheRead:  cmp.Or(b.cacheRead, b.input).amount,
		CacheWrite: cmp.Or(b.cacheWrite, b.input).amount,
	}
}

// bands holds a model's bands by the input tokens above which each applies.
// The base prices are at 0.
type bands map[int64]*band

func (bs bands) above(tokens int64) *band {
	if bs[tokens] == nil {
		bs[tokens] = new(band)
	}
	return bs[tokens]
}

// tariff reports false if the model has no price for input, as one that is sold
// by the image or the second, or has a negative one, which means that it varies.
func (bs bands) tariff() (t tariff, ok bool) {
	current := *bs.above(0)
	if !current.input.given {
		return t, false
	}
	for _, above := range slices.Sorted(maps.Keys(bs)) {
		current = bs[above].over(current)
		rates := current.rates()
		if above < 0 || min(rates.Input, rates.Output, rates.CacheRead, rates.CacheWrite) < 0 {
			return t, false
		}
		if above == 0 {
			t.base = rates
		} else {
			t.tiers = append(t.tiers, ledger.Tier{Above: above, ModelRates: rates})
		}
	}
	return t, true
}

// addFlat lists a model whose prices do not depend on the time, if it has any.
func (p *provider) addFlat(l *listing, bs bands, otherNames ...string) {
	if t, ok := bs.tariff(); ok {
		l.periods = []period{{tariff: t}}
		p.add(l, otherNames...)
	}
}
