package prices

import (
	"cmp"
	"slices"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Table is a parsed price table. It is safe for concurrent use.
//
// It has providers, each with a listing for each model that it sells. A listing has a tariff
// for each period, and a tariff is the base prices with the tiers for long calls and of service.
type Table struct {
	format    string
	providers []*provider // in the table's order
	// flat is what flowbench's own file says besides the prices of models.
	flat ledger.Rates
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
	doubt   string // that of its [Match]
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
	// ordinary is the part of the tariff that a scenario can hold, and on which providers have to agree.
	ordinary tariff

	since time.Time
	// from and until are times of day in UTC. If they are equal, all day.
	from, until time.Duration
}

func newPeriod(t tariff) period {
	t.tiers = slices.Clip(t.tiers) // a user may append to them
	return period{tariff: t, ordinary: tariff{ordinaryRates(t.base), t.ordinaryTiers("")}}
}

func (p *period) inForce(at time.Time) bool {
	clock := sinceMidnight(at)
	switch {
	case at.Before(p.since):
		return false
	case p.from < p.until:
		return p.from <= clock && clock < p.until
	}
	return clock >= p.from || clock < p.until // over midnight, or all day
}

// sinceMidnight returns the time of day in UTC.
func sinceMidnight(t time.Time) time.Duration { return t.Sub(t.Truncate(24 * time.Hour)) }

func (l *listing) at(at time.Time) *period {
	for i := len(l.periods) - 1; i > 0; i-- {
		if l.periods[i].inForce(at) {
			return &l.periods[i]
		}
	}
	return &l.periods[0]
}

// changed returns a copy of l with a new tariff for each period. The ordinary prices must stay.
func (l *listing) changed(tariffOf func(period int) tariff) *listing {
	c := *l
	c.periods = slices.Clone(l.periods)
	for i := range c.periods {
		c.periods[i].tariff = tariffOf(i)
		c.periods[i].tiers = slices.Clip(c.periods[i].tiers)
	}
	return &c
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

// add lists a model under its names, and under each shorter form of those.
// Each further name counts as one more cut, so that it loses to a listing's own.
func (p *provider) add(l *listing, otherNames ...string) {
	l.provider = p
	p.listings = append(p.listings, l)
	if l.match != nil {
		p.ruled = append(p.ruled, l)
	}
	for rank, name := range append([]string{l.name}, otherNames...) {
		for cuts, form := range withoutPrefixes(name) {
			spelled := spelling(form)
			p.byName[spelled] = append(p.byName[spelled], alias{l, rank + cuts})
		}
	}
}

func (t *Table) empty() bool {
	return !slices.ContainsFunc(t.providers, func(p *provider) bool { return len(p.listings) > 0 })
}

// A tariff is a model's prices at one time. Listings and ledgers share its tiers,
// so a change makes a copy.
type tariff struct {
	base  ledger.ModelRates
	tiers []ledger.Tier // by service, and then by threshold
}

func (t tariff) equal(u tariff) bool { return t.base == u.base && slices.Equal(t.tiers, u.tiers) }

// changed returns t with a change made to the base prices and to those of every tier.
func (t tariff) changed(change func(*ledger.ModelRates)) tariff {
	t.tiers = slices.Clone(t.tiers)
	change(&t.base)
	for i := range t.tiers {
		change(&t.tiers[i].ModelRates)
	}
	return t
}

// withDoubt gives a doubt to the prices that have none yet.
func (t tariff) withDoubt(doubt string) tariff {
	return t.changed(func(r *ledger.ModelRates) { r.Doubt = cmp.Or(r.Doubt, doubt) })
}

// ordinaryRates keeps the prices of input, output and the cache, which every table has.
func ordinaryRates(r ledger.ModelRates) ledger.ModelRates {
	return ledger.ModelRates{Input: r.Input, Output: r.Output, CacheRead: r.CacheRead, CacheWrite: r.CacheWrite}
}

// ordinaryTiers returns the tiers of one service, with only their [ordinaryRates].
func (t tariff) ordinaryTiers(service string) (tiers []ledger.Tier) {
	for _, tier := range t.tiers {
		if tier.Service == service {
			tier.ModelRates = ordinaryRates(tier.ModelRates)
			tiers = append(tiers, tier)
		}
	}
	return tiers
}

// common returns a tariff that is safe for a call that was paid at either t or u, whose
// standard tiers have the same [ordinaryRates]. A service on which they differ is left out.
func (t tariff) common(u tariff) tariff {
	both := tariff{base: commonRates(t.base, u.base)}
	for _, tier := range t.tiers {
		if !slices.Equal(t.ordinaryTiers(tier.Service), u.ordinaryTiers(tier.Service)) {
			continue
		}
		i := slices.IndexFunc(u.tiers, func(other ledger.Tier) bool { return other.Service == tier.Service && other.Above == tier.Above })
		tier.ModelRates = commonRates(tier.ModelRates, u.tiers[i].ModelRates)
		both.tiers = append(both.tiers, tier)
	}
	return both
}

// commonRates leaves out a price that only some calls need if a and b differ on it,
// so that only those calls are marked.
func commonRates(a, b ledger.ModelRates) ledger.ModelRates {
	if a.CacheWrite1h != b.CacheWrite1h {
		a.CacheWrite1h = 0
	}
	if a.PerSearch != b.PerSearch {
		a.PerSearch = 0
	}
	a.LacksOutput = a.LacksOutput || b.LacksOutput
	a.Doubt = cmp.Or(a.Doubt, b.Doubt)
	if a.PerRequest != b.PerRequest {
		a.PerRequest = max(a.PerRequest, b.PerRequest)
		a.Doubt = cmp.Or(a.Doubt, "providers differ on its fee for each request, and this is the highest")
	}
	a.Window = max(a.Window, b.Window)
	a.MaxOutput = max(a.MaxOutput, b.MaxOutput)
	return a
}
