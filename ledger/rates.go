package ledger

import (
	"errors"
	"math"
	"math/bits"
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

	// Models prices input and output tokens. Those of a model that neither it
	// nor Catalog knows cost Per1KTokens.
	Models map[string]ModelRates `json:"models,omitempty"`
	// Tiers holds the long-context prices of models in Models.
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
	ModelRates
}

// ModelRates are one model's prices for a million tokens. Zero means free,
// so set the cache prices to Input if the provider gives no discount.
type ModelRates struct {
	Input      Money `json:"input_nanousd"`
	Output     Money `json:"output_nanousd"`
	CacheRead  Money `json:"cache_read_nanousd"`
	CacheWrite Money `json:"cache_write_nanousd"`
}

// Price returns what one started attempt costs: its usage plus PerAttempt,
// rounded half up to a nano-dollar once.
//
// Cached tokens are billed at their own price in place of the input price.
// If they exceed the input count, no input remains to be billed.
func (r *Rates) Price(model string, u Usage) (Money, error) {
	if u.bits() < 0 {
		return 0, ErrNegative
	}
	var x exact
	x.add(1, r.PerAttempt, million)
	x.add(u.Messages, r.PerMessage, million)
	x.add(u.Tokens, r.Per1KTokens, 1000)
	if m, ok := r.forCall(model, u.InputTokens); ok {
		x.add(max(0, u.InputTokens-sum(u.CacheReadTokens, u.CacheWriteTokens)), m.Input, 1)
		x.add(u.CacheReadTokens, m.CacheRead, 1)
		x.add(u.CacheWriteTokens, m.CacheWrite, 1)
		x.add(u.OutputTokens, m.Output, 1)
	} else {
		x.add(sum(u.InputTokens, u.OutputTokens), r.Per1KTokens, 1000)
	}
	return x.round()
}

// Covers reports whether there is a rate for all the tokens of u.
func (r *Rates) Covers(model string, u Usage) bool {
	if r.Per1KTokens != 0 || u.TotalTokens() == 0 {
		return true
	}
	_, listed := r.forCall(model, u.InputTokens)
	return listed && u.Tokens == 0
}

// forCall returns the prices of a call with that many input tokens.
func (r *Rates) forCall(model string, input int64) (ModelRates, bool) {
	prices, ok := r.Models[model]
	var tiers []Tier
	if ok {
		tiers = r.Tiers[model]
	} else if r.Catalog != nil {
		prices, tiers, ok = r.Catalog.Lookup(model)
	}
	var reached int64
	for _, tier := range tiers {
		if input > tier.Above && tier.Above >= reached {
			prices = tier.ModelRates
			reached = tier.Above
		}
	}
	return prices, ok
}

const million = 1_000_000

// exact is an unrounded price in millionths of a nano-dollar.
type exact struct {
	hi, lo uint64
	err    error
}

func (x *exact) add(count int64, rate Money, scale uint64) {
	if count == 0 {
		return
	}
	if rate < 0 {
		x.err = ErrNegative
		return
	}
	top, product := bits.Mul64(uint64(count), uint64(rate))
	if top >= million {
		x.err = ErrOverflow
		return
	}
	hi, lo := bits.Mul64(product, scale)
	var carry uint64
	x.lo, carry = bits.Add64(x.lo, lo, 0)
	x.hi += top*scale + hi + carry
}

func (x *exact) round() (Money, error) {
	if errors.Is(x.err, ErrNegative) {
		return 0, x.err
	}
	lo, carry := bits.Add64(x.lo, million/2, 0)
	hi := x.hi + carry
	if x.err != nil || hi >= million/2 {
		return math.MaxInt64, ErrOverflow
	}
	q, _ := bits.Div64(hi, lo, million)
	return Money(q), nil
}
