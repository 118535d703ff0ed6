package prices

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Match is the entry of a table that prices a model.
type Match struct {
	// Provider and Model are as the table has them.
	Provider, Model string
	// Doubt, if it is not empty, says why a bill at these prices is an estimate.
	Doubt string

	listing *listing
}

// At returns the prices that were in force at a time.
func (m Match) At(at time.Time) (base ledger.ModelRates, tiers []ledger.Tier) {
	t := m.listing.at(at)
	return t.base, slices.Clone(t.tiers)
}

// errNotListed is the usual reason for having no price.
var errNotListed = errors.New("the table has no token prices for it")

// longestName bounds the work of a look-up. No model's name comes near it.
const longestName = 512

// Find returns the entry for a model, or says why there is none.
//
// The preferred providers are tried first, then the one that the call was
// recorded with, and then all. If those differ on the price, the model's maker is
// taken where the table names one, and the match has a doubt.
func (t *Table) Find(model, recordedProvider string, preferred ...string) (Match, error) {
	if model == "" || len(model) > longestName {
		return Match{}, errNotListed
	}
	forms := soughtForms(model)
	if l := t.atProviders(preferred, forms); l != nil {
		return l.matchWith(""), nil
	}
	// "openai/gpt-4o" is a model of OpenRouter's. Where the recorded provider has
	// no such name, the prefix is the provider.
	prefix, _ := splitProvider(forms[0])
	if bedrockVendor.MatchString(bedrockRegion.ReplaceAllString(forms[0], "")) {
		prefix = "aws"
	}
	if l := t.atProviders([]string{recordedProvider}, forms[:1]); l != nil {
		return l.matchWith(""), nil
	}
	if l := t.atProviders([]string{prefix, recordedProvider}, forms); l != nil {
		return l.matchWith(""), nil
	}
	if t.format != ownFormat && (selfHosted(recordedProvider) || selfHosted(prefix)) {
		return Match{}, errors.New("it is self-hosted, so no seller's price applies")
	}
	match, err := t.atAnyProvider(forms)
	for _, expected := range []string{prefix, recordedProvider} {
		if err == nil && match.Doubt == "" && len(t.named(expected)) > 0 {
			match.Doubt = fmt.Sprintf("the table does not list it under %s, so this is the price at %s", expected, match.Provider)
		}
	}
	return match, err
}

func (l *listing) matchWith(doubt string) Match {
	if doubt == "" && l.omits != "" {
		doubt = "the table also has " + l.omits + ", which is not applied"
	}
	return Match{Provider: l.provider.id, Model: l.name, Doubt: doubt, listing: l}
}

// atProviders returns the listing of the first named provider that has one.
func (t *Table) atProviders(names, forms []string) *listing {
	for _, name := range names {
		providers := t.named(name)
		for _, p := range slices.Clone(providers) {
			for _, fallback := range p.fallbacks {
				providers = append(providers, t.named(fallback)...)
			}
		}
		for _, form := range forms {
			for _, p := range providers {
				if found := closest(form, p); len(found) > 0 && agree(found) {
					return found[0]
				}
			}
		}
	}
	return nil
}

func (t *Table) atAnyProvider(forms []string) (Match, error) {
	for _, form := range forms {
		found := closest(form, t.providers...)
		if len(found) == 0 {
			continue
		}
		own := slices.IndexFunc(found, func(l *listing) bool { return l.provider.makes.matches(form) })
		switch {
		case agree(found):
			return found[max(0, own)].matchWith(""), nil
		case own >= 0:
			return found[own].matchWith(disagreement(found) + ", and this is its maker's"), nil
		}
		return Match{}, errors.New(disagreement(found))
	}
	return Match{}, errNotListed
}

// closest returns the listings that fit one form of a name best.
func closest(form string, providers ...*provider) (found []*listing) {
	fewestCuts := longestName
	for _, p := range providers {
		for _, a := range p.aliases(form) {
			if a.cuts < fewestCuts {
				found = found[:0]
				fewestCuts = a.cuts
			}
			if a.cuts == fewestCuts {
				found = append(found, a.listing)
			}
		}
	}
	return found
}

// aliases goes by the table's own rules first, of which the first that matches counts.
func (p *provider) aliases(form string) []alias {
	for _, l := range p.ruled {
		if l.match.matches(form) {
			return []alias{{listing: l}}
		}
	}
	aliases := p.byName[spelling(form)]
	if i := slices.IndexFunc(aliases, func(a alias) bool { return strings.EqualFold(a.name, form) }); i >= 0 {
		return aliases[i : i+1]
	}
	return aliases
}

// agree reports whether the listings have the same prices at all times.
func agree(listings []*listing) bool {
	same := func(a, b period) bool {
		return a.equal(b.tariff) && a.since.Equal(b.since) && a.from == b.from && a.until == b.until
	}
	return !slices.ContainsFunc(listings, func(l *listing) bool { return !slices.EqualFunc(l.periods, listings[0].periods, same) })
}

func disagreement(listings []*listing) string {
	const most = 8
	var providers, names []string
	for _, l := range listings {
		providers = append(providers, l.provider.id)
		names = append(names, l.name)
	}
	subject := "providers"
	list := slices.Compact(providers)
	if len(list) == 1 {
		subject = "entries"
		list = names
	}
	if len(list) > most {
		list = append(list[:most], "...")
	}
	return fmt.Sprintf("%s differ on its price (%s)", subject, strings.Join(list, ", "))
}
