package prices

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A price is an amount that a table may leave out. A negative one means that it varies.
type price struct {
	amount ledger.Money
	given  bool
}

// A band is the prices that a table gives for calls above some size.
type band struct {
	input, output, cacheRead, cacheWrite, cacheWrite1h price // for a million tokens
	search, request                                    price // for one
}

// over fills the gaps in b from the band below it.
func (b band) over(below band) band {
	if b.input.given {
		// A one-hour write costs a multiple of the input, so the lower band's price would be too low.
		below.cacheWrite1h = price{}
	}
	return band{
		input:        cmp.Or(b.input, below.input),
		output:       cmp.Or(b.output, below.output),
		cacheRead:    cmp.Or(b.cacheRead, below.cacheRead),
		cacheWrite:   cmp.Or(b.cacheWrite, below.cacheWrite),
		cacheWrite1h: cmp.Or(b.cacheWrite1h, below.cacheWrite1h),
		search:       cmp.Or(b.search, below.search),
		request:      cmp.Or(b.request, below.request),
	}
}

// rates bills cached tokens as input where they have no price of their own.
// It reports false if the price of some tokens varies.
func (b band) rates() (r ledger.ModelRates, ok bool) {
	r = ledger.ModelRates{
		Input:      b.input.amount,
		Output:     b.output.amount,
		CacheRead:  cmp.Or(b.cacheRead, b.input).amount,
		CacheWrite: cmp.Or(b.cacheWrite, b.input).amount,
		PerSearch:  max(b.search.amount, 0),
		PerRequest: max(b.request.amount, 0),
	}
	// An hour that costs less than five minutes is a slip in the table, and is left with no price.
	if b.cacheWrite1h.amount >= r.CacheWrite {
		r.CacheWrite1h = b.cacheWrite1h.amount
	}
	if b.request.amount < 0 {
		r.Doubt = notApplied(requestFee)
	}
	return r, min(r.Input, r.Output, r.CacheRead, r.CacheWrite) >= 0
}

// bands holds a model's bands by the input tokens above which each applies.
// The base prices are at 0.
type bands map[int64]*band

func (bs bands) above(tokens int64) *band {
	if bs[tokens] == nil {
		bs[tokens] = new(band)
	}
	return bs[tokens]
}

func (bs bands) thresholds() []int64 { return slices.Sorted(maps.Keys(bs)) }

// filled returns the prices just above a threshold, with the gaps filled from the lower bands.
func (bs bands) filled(threshold int64) (b band) {
	for _, above := range bs.thresholds() {
		if above <= threshold {
			b = bs[above].over(b)
		}
	}
	return b
}

// tariff reports false if the model has no price for input, as one that is sold
// by the image or the second, or has one that varies.
func (bs bands) tariff() (t tariff, ok bool) {
	if !bs.above(0).input.given {
		return t, false
	}
	var current band
	for _, above := range bs.thresholds() {
		current = bs[above].over(current)
		rates, fixed := current.rates()
		if above < 0 || !fixed {
			return t, false
		}
		if above == 0 {
			t.base = rates
		} else {
			t.tiers = append(t.tiers, ledger.Tier{Above: above, ModelRates: rates})
		}
	}
	return t, true
}
