package ledger

import (
	"cmp"
	"fmt"
)

// A bound is what is known of the cost of work before it starts.
type bound struct {
	// needs is the room without which a cap refuses the work. It is the most that the work
	// can cost as it was asked for, or a guess if there is no most.
	needs Money
	// reserved is the room that is kept from other work. It is above needs if a dearer model may answer.
	reserved Money
	// unbounded says that the work can cost any amount.
	unbounded bool
	// ample is far more than such work is ever likely to cost, or 0 if nothing says what that is.
	// Where there is room to reserve it, the work need not run alone.
	ample Money
}

// Hardly any model takes or writes more than this. The figures bound no call beforehand.
// They stand for what a call with no bound has used, where its usage was not reported.
const (
	widestWindow  = 2_000_000
	longestOutput = 400_000
)

// ampleCalls is how many of the largest calls an ample reservation pays for.
const ampleCalls = 5

// shortCard is the most models in a rate card that lists only those in use.
const shortCard = 50

// mostUsage fills in what a call leaves open from the limits of its model. If the model lacks
// one that is needed, that of defaults is used, and isBound is false.
func (r *Rates) mostUsage(call *Call, defaults ModelRates) (most Usage, isBound bool) {
	var model tariff
	r.lookUp(&model, call.Model)
	most = call.Most
	isBound = !call.Unbounded
	if call.OpenInput || call.Unbounded {
		most.InputTokens = max(most.InputTokens, cmp.Or(model.Window, defaults.Window))
		isBound = isBound && model.Window > 0
	}
	if call.OpenAnswers > 0 {
		all := int64(times(call.OpenAnswers, Money(max(0, cmp.Or(model.MaxOutput, defaults.MaxOutput)))))
		if model.MaxOutput > 0 {
			most.OutputTokens = 0 // it was only a guess
		}
		most.OutputTokens = max(most.OutputTokens, all)
		isBound = isBound && model.MaxOutput > 0
	}
	return most, isBound || !r.pricesUsage()
}

// pricesUsage is false for a card under which work costs the same whatever it uses.
func (r *Rates) pricesUsage() bool { return r.hasModels() || r.Per1KTokens > 0 || r.PerMessage > 0 }

func (r *Rates) hasModels() bool { return len(r.Models) > 0 || r.Catalog != nil }

// mostPrice prices all input at the dearest rate that it can have, since it is the provider
// that decides what to cache. An hour's cache that has no price is taken to cost twice the
// input, which is Anthropic's rule.
func (r *Rates) mostPrice(t tariff, u Usage, fixed Money) Money {
	if u.CacheWrite1hTokens > 0 {
		t.CacheWrite = max(t.CacheWrite, cmp.Or(t.CacheWrite1h, sum(t.Input, t.Input)))
	}
	t.Input = max(t.Input, t.CacheWrite)
	u.CacheReadTokens = 0
	u.CacheWriteTokens = 0
	price, _ := r.price(&t, &u, fixed) // a bad figure shows when it is billed
	return price
}

// callBound returns the bound of a call whose entry is e.
func (l *Ledger) callBound(e *Entry, call *Call) bound {
	most, isBound := l.rates.mostUsage(call, ModelRates{})
	if !isBound {
		most = call.Most // a part of a bound would only refuse the call sooner
	}
	fixed := l.rates.fixedPrice(e)
	t := l.rates.tariff(call.Model, call.ServiceTier, most.InputTokens)
	b := bound{needs: l.rates.mostPrice(t, most, fixed), unbounded: !isBound}
	b.reserved = max(b.needs, l.substitutePrice(call, most, fixed))
	if b.unbounded {
		b.ample = times(ampleCalls, l.mostCharged(e, call, false)-fixed)
	}
	return b
}

// substitutePrice returns the most that a call costs if another model or tier answers it, or 0 if none can.
func (l *Ledger) substitutePrice(call *Call, most Usage, fixed Money) Money {
	if !call.Rerouted {
		return 0
	}
	return l.rates.mostPrice(tariff{ModelRates: l.rates.dearest(call.Model, l.substitute), listed: true}, most, fixed)
}

// mostCharged returns what the provider may have charged for a call whose usage was not
// reported. e is its entry, and named says that the reply said which model answered.
func (l *Ledger) mostCharged(e *Entry, call *Call, named bool) Money {
	r := &l.rates
	most, _ := r.mostUsage(call, ModelRates{Window: widestWindow, MaxOutput: longestOutput})
	most = most.Max(e.Usage)
	fixed := r.fixedPrice(e)
	asked := r.mostPrice(r.tariff(call.Model, call.ServiceTier, most.InputTokens), most, fixed)
	if !named {
		return max(asked, l.substitutePrice(call, most, fixed))
	}
	return max(asked, r.mostPrice(r.tariff(e.Model, e.serviceTier(), most.InputTokens), most, fixed))
}

// dearest raises each price in sofar to the highest that the model has in any tier.
func (r *Rates) dearest(model string, sofar ModelRates) ModelRates {
	raise := func(m *ModelRates) {
		sofar.Input = max(sofar.Input, m.Input)
		sofar.Output = max(sofar.Output, m.Output)
		sofar.CacheWrite = max(sofar.CacheWrite, m.CacheWrite)
		sofar.CacheWrite1h = max(sofar.CacheWrite1h, m.CacheWrite1h)
		sofar.PerSearch = max(sofar.PerSearch, m.PerSearch)
		sofar.PerRequest = max(sofar.PerRequest, m.PerRequest)
	}
	var base tariff
	tiers := r.lookUp(&base, model)
	raise(&base.ModelRates)
	for i := range tiers {
		raise(&tiers[i].ModelRates)
	}
	return sofar
}

// firstSubstitute returns the prices of the dearest model that may answer in place of another, before
// any has. A public table says nothing of that: it lists models at a thousand times the usual price.
func (r *Rates) firstSubstitute() (substitute ModelRates) {
	if len(r.Models) <= shortCard {
		for model := range r.Models {
			substitute = r.dearest(model, substitute)
		}
	}
	return substitute
}

// whyUncounted returns why a cap could not count that usage, or nil. Some prices may be missing
// because others bound them: an hour's cache, and the tiers of service that are discounts.
func (r *Rates) whyUncounted(model, service string, u Usage) error {
	if !r.hasModels() && (r.PerAttempt > 0 || r.PerMessage > 0) {
		return nil // the card has left tokens out on purpose
	}
	t := r.tariff(model, service, u.InputTokens)
	covered := r.coversTokens(&t, &u)
	switch {
	case !covered && u.Tokens > 0:
		return fmt.Errorf("%w for tokens that are not split into input and output; set Rates.Per1KTokens", ErrUnpriced)
	case !covered && model == "":
		return fmt.Errorf("%w for tokens that name no model; name it (in flowcore, with Spec.Model), or set Rates.Per1KTokens", ErrUnpriced)
	case !covered && t.listed:
		return fmt.Errorf("%w for the output of the model %q; set it in Rates.Models", ErrUnpriced, model)
	case !covered:
		return fmt.Errorf("%w for the model %q; add it to Rates.Models", ErrUnpriced, model)
	case u.Searches > 0 && t.PerSearch == 0:
		return fmt.Errorf("%w for a search by the model %q; set its PerSearch", ErrUnpriced, model)
	case t.lacksService && !u.isZero() && service != "flex" && service != "batch":
		return fmt.Errorf("%w for the model %q at the tier %q; add a Tier with that Service to Rates.Tiers", ErrUnpriced, model, service)
	}
	return nil
}
