package prices

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A price is an amount for a million tokens, which a table may leave out.
type price struct {
	amount ledger.Money
	given  bool
}

// A band is the prices that a table gives for calls above some size.
type band struct{ input, output, cacheRead, cacheWrite price }

// over fills the gaps in b from the band below it.
func (b band) over(below band) band {
	return band{
		input:      cmp.Or(b.input, below.input),
		output:     cmp.Or(b.output, below.output),
		cacheRead:  cmp.Or(b.cacheRead, below.cacheRead),
		cacheWrite: cmp.Or(b.cacheWrite, below.cacheWrite),
	}
}

// rates bills cached tokens as input where they have no price of their own.
func (b band) rates() ledger.ModelRates {
	return ledger.ModelRates{
		Input:      b.input.amount,
		Output:     b.output.amount,
		CacheRead:  cmp.Or(b.cacheRead, b.input).amount,
		CacheWrite: cmp.Or(b.cacheWrite, b.input).amount,
	}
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

// tariff reports false if the model has no price for input, as one that is sold
// by the image or the second, or has a negative one, which means that it varies.
func (bs bands) tariff() (t tariff, ok bool) {
	current := *bs.above(0)
	if !current.input.given {
		return t, false
	}
	for _, above := range slices.Sorted(maps.Keys(bs)) {
		current = bs[above].over(current)
		rates := current.rates()
		if above < 0 || min(rates.Input, rates.Output, rates.CacheRead, rates.CacheWrite) < 0 {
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

// addFlat lists a model whose prices do not depend on the time, if it has any.
func (p *provider) addFlat(l *listing, bs bands, otherNames ...string) {
	if t, ok := bs.tariff(); ok {
		l.periods = []period{{tariff: t}}
		p.add(l, otherNames...)
	}
}
