package ledger

import (
	"errors"
	"maps"
	"slices"
)

// ErrNegative reports a usage count, a rate or a value below zero.
var ErrNegative = errors.New("usage, rates and value must not be negative")

// Rates is a rate card. The zero value prices everything at nothing.
type Rates struct {
	Per1KTokens Money `json:"per_1k_tokens_nanousd,omitempty"`
	PerMessage  Money `json:"per_message_nanousd,omitempty"`
	PerAttempt  Money `json:"per_attempt_nanousd,omitempty"`

	// Fees for each scheduler event of that name.
	Push  Money `json:"push_nanousd,omitempty"`
	Pull  Money `json:"pull_nanousd,omitempty"`
	Async Money `json:"async_nanousd,omitempty"`
	Pop   Money `json:"pop_nanousd,omitempty"`

	// Models prices input and output tokens, by model. If a model is neither
	// here nor in Catalog, its tokens cost Per1KTokens.
	Models map[string]ModelRates `json:"models,omitempty"`
	// Tiers holds the other prices of models in Models: for long calls, and for tiers of service.
	Tiers map[string][]Tier `json:"tiers,omitempty"`
	// Catalog, if set, is asked for a model that is not in Models. It is not
	// part of the JSON.
	Catalog Catalog `json:"-"`
}

// A Catalog prices what a map of names cannot: models that are found by rule,
// and prices that depend on the time. Package prices makes one from a public table.
type Catalog interface {
	// Lookup returns a model's prices as they are now. It must be quick, and
	// safe for concurrent use.
	Lookup(model string) (base ModelRates, tiers []Tier, ok bool)
}

// A Tier replaces a model's prices for the whole of a call that has more than
// Above input tokens, cached ones included. The highest tier that fits applies.
type Tier struct {
	Above int64 `json:"above_input_tokens"`
	// Service is the tier of service that these prices are for, such as "priority" or
	// "flex". Empty is the standard one.
	Service string `json:"service,omitempty"`
	ModelRates
}

// ModelRates are one model's prices for a million tokens. Zero means free,
// so set the cache prices to Input if the provider gives no discount.
type ModelRates struct {
	Input      Money `json:"input_nanousd"`
	Output     Money `json:"output_nanousd"`
	CacheRead  Money `json:"cache_read_nanousd"`
	CacheWrite Money `json:"cache_write_nanousd"`

	// For the next two, zero means that the price is not known. A call that needs it is
	// marked as unpriced.

	// CacheWrite1h is for a million tokens that are cached for an hour.
	CacheWrite1h Money `json:"cache_write_1h_nanousd,omitempty"`
	// PerSearch is for one web search.
	PerSearch Money `json:"per_search_nanousd,omitempty"`

	// PerRequest is a fee for each call, on top of its tokens.
	PerRequest Money `json:"per_request_nanousd,omitempty"`
	// LacksOutput says that an Output of zero is not known, and not free. A call that has output is marked as unpriced.
	LacksOutput bool `json:"lacks_output,omitempty"`
	// Doubt, if set, says why these prices may not be the whole charge. What is billed
	// at them is marked as estimated.
	Doubt string `json:"doubt,omitempty"`

	// Window and MaxOutput are the most tokens of input and of output that one call can
	// have, or zero if that is not known. A cap reserves them for a request that has no
	// bound of its own. A tier's are not read.
	Window    int64 `json:"window,omitempty"`
	MaxOutput int64 `json:"max_output,omitempty"`
}

// clone returns rates that later changes to r's maps do not reach.
func (r *Rates) clone() Rates {
	c := *r
	c.Models = maps.Clone(r.Models)
	c.Tiers = maps.Clone(r.Tiers)
	for model, tiers := range c.Tiers {
		c.Tiers[model] = slices.Clone(tiers)
	}
	return c
}
