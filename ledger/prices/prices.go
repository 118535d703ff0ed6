// Package prices reads published tables of LLM prices as [ledger.Rates].
//
// It reads the tables of LiteLLM (and tokencost), genai-prices, OpenRouter and
// models.dev, and flowbench's own price file. The content tells which it is.
//
// A model is found under its own name, or else without a provider's prefix, or
// else without its date. Nothing else is cut off, so gpt-4o-mini never gets the
// price of gpt-4o. A model that the table does not settle has no price, which a
// ledger counts in [ledger.Totals.Unpriced].
//
// One-hour cache writes, web searches, tiers of service and fees for a request are priced
// where the table has them. A charge that rates cannot hold, or a price that may be another
// provider's, is a [ledger.ModelRates.Doubt], and the bill is then marked as estimated.
// Audio and images are not priced; package meter marks the calls that have them.
package prices

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// maxSize is some twenty times the largest published table.
const maxSize = 64 << 20

// errNotPublic is the error for a file that is none of the published tables. It may be flowbench's own.
var errNotPublic = errors.New("this is no price table of LiteLLM, tokencost, genai-prices, OpenRouter or models.dev")

// Read returns a table's prices as rates. If providers are given, only their
// prices count, and the first that lists a model prices it. With none, a name
// that providers price differently has a price only if the table says whose
// model it is, and that price has a doubt.
//
// A price that changes with the date or the hour is taken when a call is billed: see [Now].
//
// LiteLLM, tokencost and OpenRouter have the prices of one-hour cache writes, searches and requests,
// and a model's Window and MaxOutput. genai-prices lacks MaxOutput, and models.dev has only those two
// limits. LiteLLM, tokencost and models.dev have tiers of service.
//
// To add what a table lacks, or to accept a price by clearing its Doubt, get the model from the rates'
// Catalog, change it, and put it in their Models and Tiers before [ledger.New]. It then holds for exactly
// that name, at any date. A tier replaces all of the base prices, so change each tier too.
func Read(r io.Reader, providers ...string) (ledger.Rates, error) {
	table, err := Parse("prices", r)
	if err != nil {
		return ledger.Rates{}, err
	}
	if err := table.CheckProviders(providers...); err != nil {
		return ledger.Rates{}, err
	}
	return table.rates(providers), nil
}

// Parse is the first half of [Read]: it returns the table itself, for pricing calls that were made
// in the past or at several providers. The file name is for messages.
func Parse(filename string, r io.Reader) (*Table, error) {
	data, err := input.ReadText(r, maxSize)
	if errors.Is(err, input.ErrTooLarge) {
		err = fmt.Errorf("%w; keep only the providers that you use", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	table, err := parsePublic(data)
	if errors.Is(err, errNotPublic) {
		rates, fault := readOwn(filename, data)
		if fault != nil {
			return nil, fmt.Errorf("%w\n%w, so it was read as flowbench's own", fault, errNotPublic)
		}
		table, err = ownTable(rates)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	return table, nil
}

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
	rates := t.flat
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

const ownFormat = "flowbench"

// ownTable returns a table of what flowbench's own file has, so that its models are found under
// dated and prefixed names too. It refuses prices that look like those of one token.
func ownTable(rates ledger.Rates) (*Table, error) {
	if err := input.CheckPrices(rates.Models); err != nil {
		return nil, err
	}
	t := &Table{format: ownFormat, flat: rates}
	t.flat.Models = nil
	t.flat.Tiers = nil
	p := t.provider("")
	for _, name := range slices.Sorted(maps.Keys(rates.Models)) {
		always := newPeriod(tariff{rates.Models[name], rates.Tiers[name]})
		p.add(&listing{name: name, periods: []period{always}})
	}
	return t, nil
}

// FlatRates returns the prices that apply whatever the model. Only flowbench's own file has any.
func (t *Table) FlatRates() ledger.Rates { return t.flat }

// The keys of flowbench's own file: those of a scenario that are about prices.
var (
	fileKeys  = input.NewKeys([]string{"version", "models", "rates"})
	modelKeys = input.PriceKeys(input.TokenPrices, input.HourWriteKey, input.SearchKey, "tiers").WithHint(onlyPrices)
	rateKeys  = input.PriceKeys(input.FlatRates)
)

const onlyPrices = " (a price file holds only prices, so limits and times go in the scenario)"

// readOwn reads a scenario's models block, alone or under "models" and beside "rates".
func readOwn(filename string, data []byte) (ledger.Rates, error) {
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{}, Tiers: map[string][]ledger.Tier{}}
	doc, err := input.ReadYAML(filename, bytes.NewReader(data), maxSize)
	if err != nil {
		return rates, err
	}
	top := doc.Top("the price file")
	models := top
	if slices.ContainsFunc(top.Fields(nil), func(f input.Field) bool { return strings.EqualFold(f.Key, "models") }) {
		models, _ = top.Find(fileKeys, "models")
		if flat, ok := top.Find(fileKeys, "rates"); ok {
			readFlatRates(flat, &rates)
		}
	}
	names := map[string]string{} // by their lower case, in which they are looked up
	for _, model := range models.Fields(nil) {
		name := model.Key
		model.Key = fmt.Sprintf("model %q", name)
		base, tiers := model.Prices(modelKeys)
		if base == nil {
			continue
		}
		// An output price that is left out is not known, as in a public table. A cap must not take it for free.
		_, hasOutput := model.Find(modelKeys, "output")
		base.LacksOutput = !hasOutput
		for i := range tiers {
			tiers[i].LacksOutput = !hasOutput
		}
		if other, taken := names[strings.ToLower(name)]; taken && rates.Models[other] != *base {
			model.Errorf("%q and %q are looked up as one model, but have different prices; keep one of them", other, name)
		}
		names[strings.ToLower(name)] = name
		rates.Models[name] = *base
		rates.Tiers[name] = tiers
	}
	if len(rates.Models) == 0 {
		top.Errorf("there are no prices; add some, as in \"my-model: {input: 3, output: 15}\"")
	}
	return rates, doc.Err()
}

func readFlatRates(mapping input.Field, rates *ledger.Rates) {
	for _, key := range input.FlatRates {
		if rate, ok := mapping.Find(rateKeys, key.Name); ok {
			*key.Field(rates) = rate.Money()
		}
	}
}
