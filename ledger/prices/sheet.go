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
