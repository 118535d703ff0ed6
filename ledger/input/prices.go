package input

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// A PriceKey is the name that a file has for one price in a T. These keys and their rules are here
// because both a scenario and a price file have them, and neither's reader may import the other's.
type PriceKey[T any] struct {
	Name  string
	Field func(*T) *ledger.Money
	// LikeInput says that the price is that of input, unless the file gives it.
	LikeInput bool
	Meaning   string // for the manual and the JSON Schema
}

// TokenPrices are the keys of a model's prices, and of a tier's. Scenarios are hashed in this order.
var TokenPrices = []PriceKey[ledger.ModelRates]{
	{"input", func(r *ledger.ModelRates) *ledger.Money { return &r.Input }, false,
		"For a million input tokens."},
	{"output", func(r *ledger.ModelRates) *ledger.Money { return &r.Output }, false,
		"For a million output tokens."},
	{"cache_read", func(r *ledger.ModelRates) *ledger.Money { return &r.CacheRead }, true,
		"For a million tokens read from the cache. The default is `input`."},
	{"cache_write", func(r *ledger.ModelRates) *ledger.Money { return &r.CacheWrite }, true,
		"For a million tokens written to the cache. The default is `input`."},
}

// FlatRates are the keys under "rates", which apply whatever the model. Scenarios are hashed in this order.
var FlatRates = []PriceKey[ledger.Rates]{
	{"per_1k_tokens", func(r *ledger.Rates) *ledger.Money { return &r.Per1KTokens }, false,
		"For 1,000 `tokens`, and for the input and output of a model that has no prices."},
	{"per_message", func(r *ledger.Rates) *ledger.Money { return &r.PerMessage }, false,
		"For each message."},
	{"per_attempt", func(r *ledger.Rates) *ledger.Money { return &r.PerAttempt }, false,
		"For each attempt that starts."},
	{"push", func(r *ledger.Rates) *ledger.Money { return &r.Push }, false,
		"For each push event: an attempt joins the queue."},
	{"pull", func(r *ledger.Rates) *ledger.Money { return &r.Pull }, false,
		"For each pull event: it leaves the queue for a slot."},
	{"async", func(r *ledger.Rates) *ledger.Money { return &r.Async }, false,
		"For each async event: it starts."},
	{"pop", func(r *ledger.Rates) *ledger.Money { return &r.Pop }, false,
		"For each pop event: it gives its slot back."},
}

// PriceKeys returns the set of those keys, and of the others.
func PriceKeys[T any](keys []PriceKey[T], others ...string) *Keys {
	var names []string
	for _, key := range keys {
		names = append(names, key.Name)
	}
	return NewKeys(append(names, others...))
}

// The keys of the prices that a tier does not inherit one by one, as it does the [TokenPrices].
const (
	// HourWriteKey is for a model and for each tier. Its default is [HourWrite].
	HourWriteKey = "cache_write_1h"
	// SearchKey is for a model, and holds in all of its tiers.
	SearchKey = "per_search"
)

// HourWrite returns the usual price of tokens that are cached for an hour: twice that of input.
func HourWrite(r *ledger.ModelRates) ledger.Money { return 2 * min(r.Input, math.MaxInt64/2) }

var tierKeys = PriceKeys(TokenPrices, HourWriteKey, "above", "service")

// Prices reads the prices and the "tiers" of a model, whose mapping may have those keys. The base is
// nil if it has no price. The tiers are sorted. Each has the prices that it leaves out from the one below
// it in the same service, or else from the base.
func (f Field) Prices(keys *Keys) (base *ledger.ModelRates, tiers []ledger.Tier) {
	prices := f.givenPrices(keys)
	if len(prices) == 0 {
		for _, key := range [...]string{"tiers", HourWriteKey, SearchKey} {
			if given, ok := f.Find(keys, key); ok {
				given.Errorf("the model has %s but no prices below them; add input and output", key)
			}
		}
		return nil, nil
	}
	base = new(f.withHourWrite(keys, prices.rates()))
	if price, ok := f.Find(keys, SearchKey); ok {
		base.PerSearch = price.Money()
	}
	list, hasTiers := f.Find(keys, "tiers")
	if !hasTiers {
		return base, nil
	}
	fields := list.tierFields()
	inherited := map[string]givenPrices{} // by service
	for _, tier := range slices.SortedFunc(maps.Keys(fields), CompareTiers) {
		if inherited[tier.Service] == nil {
			inherited[tier.Service] = maps.Clone(prices)
		}
		field := fields[tier]
		maps.Copy(inherited[tier.Service], field.givenPrices(tierKeys))
		tier.ModelRates = field.withHourWrite(tierKeys, inherited[tier.Service].rates())
		tier.PerSearch = base.PerSearch
		tiers = append(tiers, tier)
	}
	return base, tiers
}

// CompareTiers orders tiers by their service, the standard one first, and then by their threshold.
func CompareTiers(a, b ledger.Tier) int {
	return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Above, b.Above))
}

func (f Field) withHourWrite(keys *Keys, rates ledger.ModelRates) ledger.ModelRates {
	rates.CacheWrite1h = HourWrite(&rates)
	if price, ok := f.Find(keys, HourWriteKey); ok {
		if rates.CacheWrite1h = price.PerMillion(); rates.CacheWrite1h == 0 { // a ledger takes that for unknown
			price.Errorf("%s cannot be 0; give a price, or remove it for twice that of input", HourWriteKey)
		}
	}
	return rates
}

// DropInheritedPrices takes out of a model's tiers each price that they would get from below anyway.
// An edit to one of the model's prices then reaches them, as it would in a file that a person wrote.
func (f Field) DropInheritedPrices(keys *Keys) {
	list, hasTiers := f.Find(keys, "tiers")
	if !hasTiers {
		return
	}
	none, _ := ReadValue("", "none") // which cannot fail
	below := f.givenPrices(keys)
	for tier := range list.Items() {
		if _, ofService := tier.Find(tierKeys, "service"); ofService {
			continue
		}
		own := tier.givenPrices(tierKeys)
		for _, key := range TokenPrices {
			if price, given := own[key.Name]; given && price != *key.Field(new(below.rates())) {
				below[key.Name] = price
			} else {
				tier.Set([]string{key.Name}, none)
			}
		}
	}
}

// Services are the tiers of service that a model can have prices for.
var Services = []string{"priority", "flex", "fast"}

// tierFields returns the items of a list of tiers, each under its service and its threshold.
func (f Field) tierFields() map[ledger.Tier]Field {
	fields := map[ledger.Tier]Field{}
	for field := range f.Items() {
		field.Key = "a tier"
		var tier ledger.Tier
		if threshold, ok := field.Find(tierKeys, "above"); ok {
			tier.Above = threshold.Count()
		}
		if service, ok := field.Find(tierKeys, "service"); ok {
			tier.Service = service.Text()
			if !slices.Contains(Services, tier.Service) {
				service.Errorf("there is no service %q; %s", tier.Service, Suggest(tier.Service, Services))
			}
		}
		if _, taken := fields[tier]; taken || tier == (ledger.Tier{}) {
			field.Errorf("each tier needs a threshold of its own in input tokens, as in \"above: 200000\", or a service")
		}
		fields[tier] = field
	}
	return fields
}

// givenPrices are the prices that a file spells out, by key.
type givenPrices map[string]ledger.Money

func (f Field) givenPrices(keys *Keys) givenPrices {
	prices := givenPrices{}
	for _, key := range TokenPrices {
		if price, ok := f.Find(keys, key.Name); ok {
			prices[key.Name] = price.PerMillion()
		}
	}
	return prices
}

func (g givenPrices) rates() ledger.ModelRates {
	var rates ledger.ModelRates
	for _, key := range TokenPrices {
		price, given := g[key.Name]
		if !given && key.LikeInput {
			price = g["input"]
		}
		*key.Field(&rates) = price
	}
	return rates
}

// leastPlausible lies between the dearest real price of one token, $0.0006, and
// the cheapest of a million, $0.005.
const leastPlausible = ledger.Cent / 10

// CheckPrices returns an error for the first model whose prices look like those of one token.
func CheckPrices(models map[string]ledger.ModelRates) error {
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if dearest := max(models[name].Input, models[name].Output); dearest > 0 && dearest < leastPlausible {
			return fmt.Errorf("the prices of %q look like dollars for one token, but they are taken as dollars for a million; for %v a token write %s",
				name, dearest, strings.TrimPrefix((dearest*1_000_000).String(), "$"))
		}
	}
	return nil
}
