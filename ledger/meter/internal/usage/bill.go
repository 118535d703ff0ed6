package usage

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// The provider's own message is left out, since it may quote the prompt.
var errInReply = errors.New("meter: the provider reported an error in its reply")

// Bill returns what to bill for the reply as far as it has come. cut is why no more of
// it will be seen. That is the call's error unless the answer is whole.
func (r *Reply) Bill(cut error) ledger.Reply {
	bill := ledger.Reply{Model: r.model, Usage: r.usage()}
	switch {
	case r.failed:
		bill.Err = errInReply
		bill.Permanent = r.failure.permanent
		bill.Refused = r.failure.refused && !bill.Permanent
		bill.RetryAfter = r.failure.wait
	case !r.answered:
		bill.Err = cut
	}
	textBytes := r.textBytes + r.event.textBytes
	if (bill.Refused || bill.Permanent) && bill.Usage == (ledger.Usage{}) && textBytes == 0 && !r.unpriced {
		return bill // it was turned away, as by a status
	}

	bill.ServiceTier = r.service.or(r.request.service).pricedTier()
	tierUnconfirmed := bill.ServiceTier != r.pricedTier()
	bill.Unpriced = r.unpriced || r.request.feeIsUnreported
	if r.request.mustSearch {
		bill.Usage.Searches = max(bill.Usage.Searches, 1)
	}
	isFinal := r.final && !r.queued
	if cost, ok := r.charge.total(); ok && isFinal {
		bill.Stated, bill.Cost = true, cost
		return bill
	}
	hasCounts := bill.Usage.TotalTokens() > 0
	// No real call has no input, so a usage that has something else is not whole.
	lacksInput := bill.Usage.InputTokens == 0 && (hasCounts || r.hasUnknown)
	if isFinal && !r.hasBadCount && !lacksInput {
		bill.Unmetered = !hasCounts
		bill.Estimated = hasCounts && (r.ofOneChoice || tierUnconfirmed)
		bill.Doubtful = hasCounts && (r.hasUnknown || r.counts.isAmbiguous() || r.charge.isGiven)
		bill.Stated = hasCounts && r.isFreeRefusal() // its tokens still count for a rate limit
		return bill
	}
	// A provider writes the whole of a plain reply before it sends any, so the part
	// that came says little about its length.
	unseen := r.queued || !r.Streamed() && !r.over
	bill.Usage = r.request.estimate(bill.Usage, textBytes, unseen)
	bill.Estimated = true
	return bill
}

// Unanswered returns the bill for a request that was sent and got no reply. A provider
// may well finish a plain call when its client goes, and a stream had yet to begin.
func (r *Request) Unanswered(err error) ledger.Reply { return r.estimatedBill(err, !r.stream) }

// Unreadable returns the bill for a reply in an encoding that the meter cannot read.
func (r *Reply) Unreadable(err error) ledger.Reply { return r.request.estimatedBill(err, true) }

func (r *Request) estimatedBill(err error, unseen bool) ledger.Reply {
	usage := r.estimate(ledger.Usage{}, 0, unseen)
	return ledger.Reply{ServiceTier: r.pricedTier(), Usage: usage, Estimated: true, Err: err}
}

// estimate fills out what was reported, and lowers none of it. unseen says that the answer may have
// been longer than the answerBytes that came. Reasoning that is not streamed cannot be seen, so an
// estimate can be far too low. A cap therefore counts such a call at all that it reserved.
func (r *Request) estimate(reported ledger.Usage, answerBytes int64, unseen bool) ledger.Usage {
	u := reported
	if u.InputTokens == 0 {
		u.InputTokens = tokensIn(r.textBytes)
	}
	output := tokensIn(answerBytes)
	if unseen {
		output = max(output, unseenOutput)
	}
	if !r.limitOmitsThinking {
		output = min(output, r.outputLimit(math.MaxInt32))
	}
	u.OutputTokens = max(u.OutputTokens, output)
	return u
}

// maxDollars is far above the cost of any real call.
const maxDollars = 1_000_000

// A charge is what a usage object says that the call cost.
type charge struct {
	isGiven bool
	dollars float64
	// With the caller's own key (BYOK), dollars is only the gateway's fee, and the model's
	// vendor bills upstream (OpenRouter, "Usage Accounting").
	upstream       float64
	ownKey, hasKey bool // is_byok, and whether it was given
}

var chargePaths = replyPaths{
	"cost":              chargeIn(1),    // OpenRouter's
	"cost.total_cost":   chargeIn(1),    // Perplexity's
	"cost_in_usd_ticks": chargeIn(1e10), // xAI's
	"cost.*":            ignore,
	"cost_details.*":    ignore,

	"cost_details.upstream_inference_cost": func(r *Reply, v value) { r.report.charge.upstream, _ = r.dollars(v, 1) },
	"is_byok": func(r *Reply, v value) {
		r.report.charge.ownKey = v.Is("true")
		r.report.charge.hasKey = v.Kind == scan.Literal
	},
}

func chargeIn(perDollar float64) func(*Reply, value) {
	return func(r *Reply, v value) {
		if dollars, ok := r.dollars(v, perDollar); ok {
			r.report.charge.dollars, r.report.charge.isGiven = dollars, true
		}
	}
}

// dollars reads an amount, and notes if it cannot be one.
func (r *Reply) dollars(v value, perDollar float64) (dollars float64, ok bool) {
	if v.Kind != scan.Literal && v.Kind != scan.String {
		return 0, false
	}
	amount, err := strconv.ParseFloat(string(v.Text), 64)
	if dollars = amount / perDollar; err == nil && dollars >= 0 && dollars <= maxDollars {
		return dollars, true
	}
	r.hasUnknown = true
	return 0, false
}

// total returns the whole cost, if the charge tells it.
func (c charge) total() (cost ledger.Money, ok bool) {
	dollars := c.dollars
	switch {
	case c.ownKey || !c.hasKey && c.upstream > c.dollars:
		dollars += c.upstream
		ok = c.upstream > 0
	case c.hasKey:
		ok = true
	default:
		// A proxy may write 0 for a model that it has no price for. To believe that
		// would let every such call past a cap.
		ok = dollars > 0
	}
	return ledger.Money(math.Round(dollars * float64(ledger.Dollar))), ok && c.isGiven
}

// A service is a tier of service as a request or a reply gives it. A field is empty if
// it was not given.
type service struct {
	tier  string
	speed string // Anthropic's fast mode or Bedrock's optimized latency, which outranks the tier
}

const standard = "standard"

// tierNames has each spelling in the SDKs, and the name that the ledger prices it under.
// The common ones come first, since a chat stream repeats its tier in each event.
var tierNames = [...]struct{ spelling, name string }{
	{"default", standard}, {"standard", standard}, {"standard_only", standard}, {"on_demand", standard},
	{"auto", ""}, {"unspecified", ""}, {"traffic_type_unspecified", ""},
	{"priority", "priority"}, {"on_demand_priority", "priority"},
	{"flex", "flex"}, {"on_demand_flex", "flex"},
	{"fast", "fast"}, {"ultrafast", "ultrafast"}, {"optimized", "optimized"}, {"performance", "performance"},
	{"batch", "batch"}, {"deferred", "deferred"}, {"on_demand_offpeak", "offpeak"},
	{"scale", "scale"}, {"reserved", "reserved"}, {"provisioned_throughput", "provisioned"},
}

// tierName calls any tier that it does not know "other". The name becomes a label, and
// a server must not be able to make any number of those.
func tierName(spelling []byte) string {
	if len(spelling) == 0 || string(spelling) == "null" {
		return ""
	}
	for _, known := range &tierNames {
		if bytes.EqualFold(spelling, []byte(known.spelling)) {
			return known.name
		}
	}
	return "other"
}

func (s *service) setTier(v value) {
	name := tierName(v.Text)
	if name == "fast" { // OpenAI's other name for it (openai-go, ResponseNewParams.ServiceTier)
		name = "priority"
	}
	s.tier = cmp.Or(name, s.tier)
}

func (s *service) setSpeed(v value) { s.speed = cmp.Or(tierName(v.Text), s.speed) }

// or fills in what s does not give.
func (s service) or(other service) service {
	return service{tier: cmp.Or(s.tier, other.tier), speed: cmp.Or(s.speed, other.speed)}
}

// pricedTier returns the tier as a ledger takes it, which is empty for the standard one.
func (s service) pricedTier() string {
	for _, name := range [...]string{s.speed, s.tier} {
		if name != "" && name != standard {
			return name
		}
	}
	return ""
}
