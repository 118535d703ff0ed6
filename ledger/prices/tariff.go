package prices

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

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
