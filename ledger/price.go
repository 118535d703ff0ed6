package ledger

import (
	"errors"
	"math/bits"
)

// Price returns what one started attempt costs: its usage plus PerAttempt,
// rounded half up to a nano-dollar once.
//
// Cached tokens are billed at their own price in place of the input price.
// If they exceed the input count, no input remains to be billed.
func (r *Rates) Price(model string, u Usage) (Money, error) { return r.price(model, u, r.PerAttempt) }

// fixedPrice returns what e costs whatever it uses. A call leaves that to its attempt.
func (r *Rates) fixedPrice(e *Entry) Money {
	if e.Parent != 0 {
		return 0
	}
	return r.PerAttempt
}

func (r *Rates) price(model string, u Usage, fixed Money) (Money, error) {
	if u.hasNegative() {
		return 0, ErrNegative
	}
	var price exactPrice
	price.add(1, fixed, perOne)
	price.add(u.Messages, r.PerMessage, perOne)
	price.add(u.Tokens, r.Per1KTokens, perThousand)

	rates, listed := r.modelRates(model, u.InputTokens)
	if !listed {
		price.add(sum(u.InputTokens, u.OutputTokens), r.Per1KTokens, perThousand)
		return price.round()
	}
	cached := sum(u.CacheReadTokens, u.CacheWriteTokens)
	price.add(max(0, u.InputTokens-cached), rates.Input, perMillion)
	price.add(u.CacheReadTokens, rates.CacheRead, perMillion)
	price.add(u.CacheWriteTokens, rates.CacheWrite, perMillion)
	price.add(u.OutputTokens, rates.Output, perMillion)
	return price.round()
}

// Covers reports whether there is a rate for all the tokens of u.
func (r *Rates) Covers(model string, u Usage) bool {
	if r.Per1KTokens != 0 || u.TotalTokens() == 0 {
		return true
	}
	_, listed := r.modelRates(model, u.InputTokens)
	return listed && u.Tokens == 0 // a model has no rate for tokens that are not split
}

// misses reports whether u has tokens that ought to have a price and have none.
// A card that bills by attempt or by message alone has left tokens out on purpose.
func (r *Rates) misses(model string, u Usage) bool {
	hasModels := len(r.Models) > 0 || r.Catalog != nil
	billsOtherwise := r.PerAttempt > 0 || r.PerMessage > 0
	return (hasModels || !billsOtherwise) && !r.Covers(model, u)
}

// modelRates returns the prices of a call with that many input tokens.
func (r *Rates) modelRates(model string, inputTokens int64) (rates ModelRates, listed bool) {
	var tiers []Tier
	rates, listed = r.Models[model]
	if listed {
		tiers = r.Tiers[model]
	} else if r.Catalog != nil {
		rates, tiers, listed = r.Catalog.Lookup(model)
	}
	var highest int64 // tiers may come in any order
	for _, tier := range tiers {
		if inputTokens > tier.Above && tier.Above >= highest {
			rates = tier.ModelRates
			highest = tier.Above
		}
	}
	return rates, listed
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
