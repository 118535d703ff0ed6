package prices

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A sheet is what a published table says of one model at one time. The reader of each
// format fills one in, and the rules that make prices and doubts of it are here.
type sheet struct {
	standard bands
	services map[string]bands // by [ledger.Tier.Service]

	window, maxOutput tokens
	// omits names a charge that rates cannot hold, and that any call may incur. Audio and images
	// are not such charges: the meter marks the calls that have them, and the others are exact.
	omits string
	// ordinaryOmits is the same for the ordinary prices, which are all that a scenario can hold.
	// A fee for each request need not be named here: see [listing.noteOmitted].
	ordinaryOmits string
}

// service returns the bands of a tier of service, and adds them if they are new. "" is the standard one.
func (s *sheet) service(name string) bands {
	if name == "" {
		return s.standard
	}
	if s.services == nil {
		s.services = map[string]bands{}
	}
	if s.services[name] == nil {
		s.services[name] = bands{}
	}
	return s.services[name]
}

// searchModel matches the models that search the web on every call. The tables give their fee
// as the price of a search, or not at all, and their replies need not count one. The meter knows
// such models too, in readModelName, since it may import no table of prices.
var searchModel = regexp.MustCompile(`sonar|-search-(preview|api)|[-:]online$`)

// period reports false if the model has no fixed price for its tokens.
func (s *sheet) period(model string) (period, bool) {
	t, ok := s.standard.tariff()
	if !ok {
		return period{}, false
	}
	t.base.MaxOutput = int64(s.maxOutput)
	// Prices for calls that are longer than the window show that it is not the real bound.
	if len(t.tiers) == 0 || t.tiers[len(t.tiers)-1].Above < int64(s.window) {
		t.base.Window = int64(s.window)
	}
	t.tiers = append(t.tiers, s.serviceTiers()...)

	if s.omits != "" {
		t = t.withDoubt(notApplied(s.omits))
	}
	if !s.standard[0][outputTokens].given {
		t = t.changed(func(r *ledger.ModelRates) { r.LacksOutput = true })
	}
	if t.base.PerRequest == 0 && searchModel.MatchString(model) {
		t = t.changed(func(r *ledger.ModelRates) { r.PerRequest = r.PerSearch })
		t = t.withDoubt("it searches on every call, and the table does not say what that costs")
	}
	return newPeriod(t), true
}

// serviceTiers returns the prices of the tiers of service. A size of call for which a
// service has no band gets no tier, and the ledger marks such a call as unpriced.
func (s *sheet) serviceTiers() (tiers []ledger.Tier) {
	for _, service := range slices.Sorted(maps.Keys(s.services)) {
		bs := s.services[service]
		for _, above := range bs.thresholds() {
			b, guessed := bs[above].beside(s.standard.filled(above))
			rates, fixed := b.rates()
			if guessed {
				rates.Doubt = "the table has only some of the prices of " + service + " service"
			}
			if fixed {
				tiers = append(tiers, ledger.Tier{Above: above, Service: service, ModelRates: rates})
			}
		}
	}
	return tiers
}

// beside fills the gaps in a service's band from the standard one. Fees are the same. A missing
// price of tokens is a guess: it is the standard one, raised or lowered as that of the input is.
func (b band) beside(standard band) (_ band, guessed bool) {
	factor := 1.0
	if b[inputTokens].given && standard[inputTokens].amount > 0 {
		factor = float64(b[inputTokens].amount) / float64(standard[inputTokens].amount)
	}
	for _, u := range []unit{inputTokens, outputTokens, cacheReads, cacheWrites} {
		if usual := standard[u]; !b[u].given && usual.given {
			b[u] = usual.times(factor)
			guessed = guessed || usual.amount > 0
		}
	}
	b[searches] = cmp.Or(b[searches], standard[searches])
	b[requests] = cmp.Or(b[requests], standard[requests])
	return b, guessed
}

// addMultiple adds a tier of service whose tokens all cost a multiple of the standard price.
func (s *sheet) addMultiple(service string, factor float64) {
	for above := range s.standard {
		b := s.standard.filled(above)
		for u := range tokenUnits {
			b[u] = b[u].times(factor)
		}
		s.service(service)[above] = &b
	}
}

// addFlat lists a model whose prices do not depend on the time, if it has any.
func (p *provider) addFlat(name string, s *sheet, otherNames ...string) {
	if always, ok := s.period(name); ok {
		l := &listing{name: name, periods: []period{always}}
		l.noteOmitted(s)
		p.add(l, otherNames...)
	}
}

// noteOmitted gives the listing a doubt if a bill at the sheet's ordinary prices would lack a charge.
func (l *listing) noteOmitted(s *sheet) {
	switch {
	case s.standard[0][requests].amount > 0:
		l.doubt = notApplied(requestFee)
	case s.ordinaryOmits != "":
		l.doubt = notApplied(s.ordinaryOmits)
	}
}

// A price is an amount that a table may leave out. A negative one means that it varies.
type price struct {
	amount ledger.Money
	given  bool
}

// A unit is something that a table gives a price for.
type unit int

// The price of tokens is for a million, and that of a search or a request for one.
const (
	inputTokens unit = iota
	outputTokens
	cacheReads
	cacheWrites
	hourWrites // to a cache that keeps them for an hour
	searches
	requests

	tokenUnits = searches // how many of the units are tokens, which come first
)

// A band is the prices that a table gives for calls above some size, by unit.
type band [requests + 1]price

// over fills the gaps in b from the band below it.
func (b band) over(below band) band {
	if b[inputTokens].given {
		// A one-hour write costs a multiple of the input, so the lower band's price would be too low.
		below[hourWrites] = price{}
	}
	for u := range b {
		b[u] = cmp.Or(b[u], below[u])
	}
	return b
}

// rates bills cached tokens as input where they have no price of their own.
// It reports false if the price of some tokens varies.
func (b band) rates() (r ledger.ModelRates, ok bool) {
	r = ledger.ModelRates{
		Input:      b[inputTokens].amount,
		Output:     b[outputTokens].amount,
		CacheRead:  cmp.Or(b[cacheReads], b[inputTokens]).amount,
		CacheWrite: cmp.Or(b[cacheWrites], b[inputTokens]).amount,
		PerSearch:  max(b[searches].amount, 0),
		PerRequest: max(b[requests].amount, 0),
	}
	// An hour that costs less than five minutes is a slip in the table, and is left with no price.
	if b[hourWrites].amount >= r.CacheWrite {
		r.CacheWrite1h = b[hourWrites].amount
	}
	if b[requests].amount < 0 {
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
	if !bs.above(0)[inputTokens].given {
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
