package input

import (
	"fmt"
	"maps"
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

var tierKeys = PriceKeys(TokenPrices, "above")

// Prices reads the [TokenPrices] and the "tiers" of a model, whose mapping may have those keys.
// The base is nil if it has no price. The tiers are sorted, and each has the prices that it leaves
// out from the one below.
func (f Field) Prices(keys *Keys) (base *ledger.ModelRates, tiers []ledger.Tier) {
	prices := f.givenPrices(keys)
	if len(prices) > 0 {
		base = new(prices.rates())
	}
	list, hasTiers := f.Find(keys, "tiers")
	if !hasTiers {
		return base, nil
	}
	if base == nil {
		list.Errorf("the model has tiers but no prices below them; add input and output")
	}
	byThreshold := list.tierPrices()
	for _, above := range slices.Sorted(maps.Keys(byThreshold)) {
		maps.Copy(prices, byThreshold[above])
		tiers = append(tiers, ledger.Tier{Above: above, ModelRates: prices.rates()})
	}
	return base, tiers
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

// tierPrices reads a list of tiers, and returns their prices by threshold.
func (f Field) tierPrices() map[int64]givenPrices {
	byThreshold := map[int64]givenPrices{}
	for tier := range f.Items() {
		tier.Key = "a tier"
		var above int64
		if threshold, ok := tier.Find(tierKeys, "above"); ok {
			above = threshold.Count()
		}
		if above == 0 || byThreshold[above] != nil {
			tier.Errorf("each tier needs a threshold of its own in input tokens, as in \"above: 200000\"")
		}
		byThreshold[above] = tier.givenPrices(tierKeys)
	}
	return byThreshold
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
