package ledger

import (
	"cmp"
	"errors"
	"maps"
	"math/bits"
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

// Price returns what one started attempt costs: its usage plus PerAttempt,
// rounded half up to a nano-dollar once.
//
// Cached tokens are billed at their own price in place of the input price.
// If they exceed the input count, no input remains to be billed.
func (r *Rates) Price(model string, u Usage) (Money, error) {
	var t tariff
	r.findTariff(&t, model, "", u.InputTokens)
	return r.price(&t, &u, r.PerAttempt)
}

// Quote returns what a call costs in a tier of service, such as "priority", and how far that can be
// trusted. The standard tier is "". A price that overflows is the largest there is.
func (r *Rates) Quote(model, service string, u Usage) (Money, Certainty) {
	t := r.tariff(model, service, u.InputTokens)
	price, _ := r.price(&t, &u, 0)
	certainty := Certainty{Estimated: t.Doubt != "" || t.lacksService}
	t.lacksService = false // another tier's price may be too high as well as too low
	certainty.LowerBound = !r.covers(&t, &u)
	return price, certainty
}

// Covers reports whether there is a rate for all of u.
func (r *Rates) Covers(model string, u Usage) bool {
	t := r.tariff(model, "", u.InputTokens)
	return r.covers(&t, &u)
}

// A tariff is the prices that apply to one call: those of its model, at its length and tier of service.
type tariff struct {
	ModelRates
	listed bool // the model has prices of its own
	// lacksService says that these are the standard prices, for want of those of the call's tier of service.
	lacksService bool
}

// tariff returns the prices of a call with that many input tokens.
func (r *Rates) tariff(model, service string, inputTokens int64) (t tariff) {
	r.findTariff(&t, model, service, inputTokens)
	return t
}

// findTariff fills in a zero tariff. Every post needs one, so it and what it calls copy little and
// keep small stack frames. Larger ones make each short-lived goroutine that posts grow its stack.
func (r *Rates) findTariff(t *tariff, model, service string, inputTokens int64) {
	t.lacksService = service != ""
	if tiers := r.lookUp(t, model); len(tiers) > 0 {
		t.applyTiers(tiers, service, inputTokens)
	}
}

// lookUp gives t the base prices of a model, from Models or else from the catalog, and returns its tiers.
func (r *Rates) lookUp(t *tariff, model string) []Tier {
	switch {
	case len(r.Models) > 0 && t.takeFrom(r.Models, model):
		return r.Tiers[model]
	case r.Catalog != nil:
		return t.ask(r.Catalog, model)
	}
	return nil
}

//go:noinline
func (t *tariff) takeFrom(models map[string]ModelRates, model string) bool {
	t.ModelRates, t.listed = models[model]
	return t.listed
}

//go:noinline
func (t *tariff) ask(catalog Catalog, model string) (tiers []Tier) {
	t.ModelRates, tiers, t.listed = catalog.Lookup(model)
	return tiers
}

func (t *tariff) applyTiers(tiers []Tier, service string, inputTokens int64) {
	var highest int64 // tiers may come in any order
	for _, wanted := range [...]string{"", service} {
		for i := range tiers {
			tier := &tiers[i]
			// A service's price for short calls does not hold where the standard price has a higher tier.
			if tier.Service == wanted && max(inputTokens, 1) > tier.Above && tier.Above >= highest {
				t.ModelRates = tier.ModelRates
				t.lacksService = wanted != service
				highest = tier.Above
			}
		}
	}
}

// fixedPrice returns what e costs whatever it uses. A call leaves that to its attempt.
func (r *Rates) fixedPrice(e *Entry) Money {
	if e.Parent != 0 {
		return 0
	}
	return r.PerAttempt
}

func (r *Rates) price(t *tariff, u *Usage, fixed Money) (Money, error) {
	if u.hasNegative() {
		return 0, ErrNegative
	}
	var price exactPrice
	price.add(1, fixed, perOne)
	price.add(u.Messages, r.PerMessage, perOne)
	price.add(u.Tokens, r.Per1KTokens, perThousand)
	if !t.listed {
		price.add(sum(u.InputTokens, u.OutputTokens), r.Per1KTokens, perThousand)
		return price.round()
	}
	cached := sum(u.CacheReadTokens, u.CacheWriteTokens)
	forAnHour := min(u.CacheWrite1hTokens, u.CacheWriteTokens)
	price.add(max(0, u.InputTokens-cached), t.Input, perMillion)
	price.add(u.CacheReadTokens, t.CacheRead, perMillion)
	price.add(u.CacheWriteTokens-forAnHour, t.CacheWrite, perMillion)
	price.add(forAnHour, cmp.Or(t.CacheWrite1h, t.CacheWrite), perMillion)
	price.add(u.OutputTokens, t.Output, perMillion)
	price.add(u.Searches, t.PerSearch, perOne)
	if u.InputTokens > 0 || u.OutputTokens > 0 { // a call that was refused has no fee
		price.add(1, t.PerRequest, perOne)
	}
	return price.round()
}

func (r *Rates) covers(t *tariff, u *Usage) bool {
	lacksHour := u.CacheWrite1hTokens > 0 && t.CacheWrite1h == 0
	lacksSearch := u.Searches > 0 && t.PerSearch == 0
	return r.coversTokens(t, u) && !lacksHour && !lacksSearch && (!t.lacksService || u.isZero())
}

func (r *Rates) coversTokens(t *tariff, u *Usage) bool {
	if t.LacksOutput && t.Output == 0 && u.OutputTokens > 0 {
		return false // the flat rate is only for a model that has no prices at all
	}
	return r.Per1KTokens != 0 || u.TotalTokens() == 0 || t.listed && u.Tokens == 0 // a model has no rate for tokens that are not split
}

// fees returns what the events cost. A negative fee counts as none.
func (r *Rates) fees(counts *eventCounts) Money {
	var total Money
	for event, fee := range [...]Money{Push: r.Push, Pull: r.Pull, Async: r.Async, Pop: r.Pop} {
		total = sum(total, times(counts[event], max(fee, 0)))
	}
	return total
}

const million = 1_000_000

// A scale says how many things a rate pays for. Its value turns count times
// rate into millionths of a nano-dollar.
type scale uint64

const (
	perOne      scale = million
	perThousand scale = million / 1000
	perMillion  scale = 1
)

// An exactPrice is a 128-bit sum in millionths of a nano-dollar, the unit in
// which every term of a price is a whole number.
type exactPrice struct {
	hi, lo uint64
	err    error
}

// add adds count things at the rate. The count must not be negative.
func (p *exactPrice) add(count int64, rate Money, per scale) {
	if count == 0 {
		return
	}
	if rate < 0 {
		p.err = ErrNegative
		return
	}
	productHi, productLo := bits.Mul64(uint64(count), uint64(rate))
	if productHi >= million { // too much at any scale; and below this, hi cannot wrap
		p.err = ErrOverflow
		return
	}
	scaledHi, scaledLo := bits.Mul64(productLo, uint64(per))
	lo, carry := bits.Add64(p.lo, scaledLo, 0)
	p.lo = lo
	p.hi += productHi*uint64(per) + scaledHi + carry
}

// round returns the price in nano-dollars, rounded half up.
func (p *exactPrice) round() (Money, error) {
	if errors.Is(p.err, ErrNegative) {
		return 0, p.err
	}
	lo, carry := bits.Add64(p.lo, million/2, 0)
	hi := p.hi + carry
	if p.err != nil || hi >= million/2 { // the quotient would need more than 63 bits
		return saturated, ErrOverflow
	}
	nanos, _ := bits.Div64(hi, lo, million)
	return Money(nanos), nil
}
