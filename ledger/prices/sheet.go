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
// as the price of a search, or not at all, and their replies need not count one.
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
	if !s.standard[0].output.given {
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
	if b.input.given && standard.input.amount > 0 {
		factor = float64(b.input.amount) / float64(standard.input.amount)
	}
	fill := func(own *price, usual price) {
		if !own.given && usual.given {
			*own = usual.times(factor)
			guessed = guessed || usual.amount > 0
		}
	}
	fill(&b.input, standard.input)
	fill(&b.output, standard.output)
	fill(&b.cacheRead, standard.cacheRead)
	fill(&b.cacheWrite, standard.cacheWrite)
	b.search = cmp.Or(b.search, standard.search)
	b.request = cmp.Or(b.request, standard.request)
	return b, guessed
}

// addMultiple adds a tier of service whose tokens all cost a multiple of the standard price.
func (s *sheet) addMultiple(service string, factor float64) {
	for above := range s.standard {
		b := s.standard.filled(above)
		for _, p := range []*price{&b.input, &b.output, &b.cacheRead, &b.cacheWrite, &b.cacheWrite1h} {
			*p = p.times(factor)
		}
		s.service(service)[above] = &b
	}
}

// addFlat lists a model whose prices do not depend on the time, if it has any.
func (p *provider) addFlat(l *listing, s *sheet, otherNames ...string) {
	if always, ok := s.period(l.name); ok {
		l.periods = []period{always}
		p.add(l, otherNames...)
	}
}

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
