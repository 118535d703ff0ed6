package prices

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// A Match is the entry of a table that prices a model.
type Match struct {
	// Provider and Model are as the table has them.
	Provider, Model string
	// Doubt, if it is not empty, says why a bill at these prices is an estimate.
	Doubt string
	// Guessed is set if the doubt is about the provider.
	Guessed bool

	listing *listing
}

// At returns the prices that were in force at a time. They are those that a scenario can hold:
// of input, output and the cache, at the standard tier of service. [Read] gives the others too.
func (m Match) At(at time.Time) (base ledger.ModelRates, tiers []ledger.Tier) {
	t := m.listing.at(at).ordinary
	return t.base, slices.Clone(t.tiers)
}

// LacksOutput reports whether the table gives no price for output at a time. [Match.At] then has 0 for it.
func (m Match) LacksOutput(at time.Time) bool { return m.listing.at(at).base.LacksOutput }

// ErrAmbiguous is in the error for a model that several providers list at different prices.
var ErrAmbiguous = errors.New("providers differ on its price")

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
	expected := expectedProviders(forms[0], recordedProvider)
	if i := slices.IndexFunc(expected, selfHosted); i >= 0 && t.format != ownFormat {
		if l := t.atProvider(expected[i], forms); l != nil {
			return l.asMatch(), nil
		}
		return Match{}, errors.New("it is self-hosted, so no seller's price applies")
	}
	if l := t.atProviders(preferred, forms); l != nil {
		return l.asMatch(), nil
	}
	match, err := t.atExpectedOrAny(expected, forms)
	if err != nil {
		return Match{}, err
	}
	// The first expected provider that the table has is the one that was paid. Another's price is a guess.
	paid := slices.IndexFunc(expected, func(name string) bool { return len(t.named(name)) > 0 })
	if paid >= 0 && t.atProvider(expected[paid], forms) == nil {
		return match.listing.asGuess("the table does not list it under %s, so this is the price at %s", expected[paid], match.Provider), nil
	}
	return match, nil
}

// expectedProviders returns those that a call may have been paid to, the likeliest first.
// A name's prefix may be the model's maker, as in OpenRouter's "openai/gpt-4o". But
// a trace says openai or anthropic for any provider that is reached with their client.
func expectedProviders(model, recorded string) []string {
	prefix, _ := splitProvider(model)
	if bedrockVendor.MatchString(bedrockRegion.ReplaceAllString(model, "")) {
		prefix = "aws"
	}
	if client := sellerOf(recorded); client == sellerOf("openai") || client == "anthropic" {
		return []string{prefix, recorded}
	}
	return []string{recorded, prefix}
}

func (l *listing) asMatch() Match {
	return Match{Provider: l.provider.id, Model: l.name, Doubt: l.doubt, listing: l}
}

func (l *listing) asGuess(format string, args ...any) Match {
	m := l.asMatch()
	m.Doubt = fmt.Sprintf(format, args...)
	m.Guessed = true
	return m
}

// atProviders returns the listing of the first named provider that has one.
func (t *Table) atProviders(names, forms []string) *listing {
	for _, name := range names {
		if l := t.atProvider(name, forms); l != nil {
			return l
		}
	}
	return nil
}

// atProvider returns a provider's listing for the most exact form of a name that it
// has at one price, or nil.
func (t *Table) atProvider(name string, forms []string) *listing {
	named := t.named(name)
	providers := slices.Clone(named)
	for _, p := range named {
		for _, fallback := range p.fallbacks {
			providers = append(providers, t.named(fallback)...)
		}
	}
	for _, form := range forms {
		for _, p := range providers {
			found, _ := closest(form, p)
			if len(found) > 0 && agree(found) {
				return found[0].sharedWith(found)
			}
		}
	}
	return nil
}

func (t *Table) atExpectedOrAny(expected, forms []string) (Match, error) {
	if l := t.atProviders(expected, forms); l != nil {
		return l.asMatch(), nil
	}
	return t.atAnyProvider(forms)
}

// atAnyProvider goes by the most exact form of the name that any provider lists.
func (t *Table) atAnyProvider(forms []string) (Match, error) {
	for i, form := range forms {
		found, cuts := closest(form, t.providers...)
		if len(found) == 0 {
			continue
		}
		maker := slices.IndexFunc(found, func(l *listing) bool { return l.provider.makes.matches(form) })
		switch {
		case maker >= 0 && agree(found):
			return found[maker].sharedWith(found).asMatch(), nil
		case maker >= 0:
			return found[maker].asGuess("%v, and this is its maker's", disagreement(found)), nil
		case !agree(found):
			return Match{}, disagreement(found)
		case len(t.providers) > 1 && (cuts > 0 || t.onlyResold(found, forms[i+1:])):
			// A name that is listed only with a prefix is a reseller's.
			return found[0].sharedWith(found).asGuess("no provider is known, so this is the price at %s", found[0].provider.id), nil
		}
		return found[0].sharedWith(found).asMatch(), nil
	}
	return Match{}, errNotListed
}

// onlyResold reports whether other providers price a less exact form of the name
// differently. A reseller may be alone in listing a model under its date.
func (t *Table) onlyResold(found []*listing, looserForms []string) bool {
	return slices.ContainsFunc(looserForms, func(form string) bool {
		others, cuts := closest(form, t.providers...)
		alsoThere := slices.ContainsFunc(others, func(l *listing) bool { return l.provider == found[0].provider })
		return cuts == 0 && !alsoThere && !agree(append(others, found[0]))
	})
}

// closest returns the listings that fit one form of a name best: those with the fewest [alias.cuts].
func closest(form string, providers ...*provider) (found []*listing, fewestCuts int) {
	fewestCuts = longestName
	spelled := spelling(form)
	for _, p := range providers {
		for _, a := range p.aliases(form, spelled) {
			if a.cuts < fewestCuts {
				found = found[:0]
				fewestCuts = a.cuts
			}
			if a.cuts == fewestCuts {
				found = append(found, a.listing)
			}
		}
	}
	return found, fewestCuts
}

// aliases returns the provider's listings for one form of a name, which is also given as by [spelling].
// The first of the table's own rules that matches decides, and then a name that is exactly the form.
func (p *provider) aliases(form, spelled string) []alias {
	for _, l := range p.ruled {
		// A rule for the start of a name also fits its free variant, which must not get the paid price.
		freeAsPaid := strings.HasSuffix(form, ":free") && !strings.HasSuffix(l.name, ":free")
		if !freeAsPaid && l.match.matches(form) {
			return []alias{{listing: l}}
		}
	}
	aliases := p.byName[spelled]
	if i := slices.IndexFunc(aliases, func(a alias) bool { return strings.EqualFold(a.name, form) }); i >= 0 {
		return aliases[i : i+1]
	}
	return aliases
}

// agree reports whether the listings have the same ordinary prices at all times.
func agree(listings []*listing) bool {
	same := func(a, b period) bool {
		return a.ordinary.equal(b.ordinary) && a.since.Equal(b.since) && a.from == b.from && a.until == b.until
	}
	return !slices.ContainsFunc(listings, func(l *listing) bool { return !slices.EqualFunc(l.periods, listings[0].periods, same) })
}

// sharedWith returns l with the prices and bounds that are safe whichever of the listings was paid.
// They must [agree].
func (l *listing) sharedWith(listings []*listing) *listing {
	if len(listings) == 1 {
		return l
	}
	return l.changed(func(period int) tariff {
		t := l.periods[period].tariff
		for _, other := range listings {
			t = t.common(other.periods[period].tariff)
		}
		return t
	})
}

// disagreement returns the error for listings that differ. It is [ErrAmbiguous] only
// if naming a provider would help.
func disagreement(listings []*listing) error {
	const shown = 8
	var providers, names []string
	for _, l := range listings {
		providers = append(providers, l.provider.id)
		names = append(names, l.name)
	}
	providers = slices.Compact(providers)
	if len(providers) == 1 {
		return fmt.Errorf("it fits several entries with different prices (%s)", input.Join(names, shown))
	}
	return fmt.Errorf("%w (%s)", ErrAmbiguous, input.Join(providers, shown))
}
