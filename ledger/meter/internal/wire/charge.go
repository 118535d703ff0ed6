package wire

import (
	"math"
	"strconv"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// maxDollars is far above the cost of any real call.
const maxDollars = 1_000_000

// A charge is what a usage object says that the call cost.
type charge struct {
	isGiven bool
	dollars float64
	// With the caller's own key (BYOK), dollars is only the gateway's fee, and the model's
	// maker bills upstream (OpenRouter, "Usage Accounting").
	upstream       float64
	ownKey, hasKey bool // is_byok, and whether it was given
}

var chargePaths = replyPaths{
	"cost":              chargeIn(1),    // OpenRouter's
	"cost.total_cost":   chargeIn(1),    // Perplexity's
	"cost_in_usd_ticks": chargeIn(1e10), // xAI's
	"cost.*":            ignore,
	"cost_details.*":    ignore,

	"cost_details.upstream_inference_cost": func(r *Reply, v value) { r.row.charge.upstream, _ = r.dollars(v, 1) },
	"is_byok": func(r *Reply, v value) {
		r.row.charge.ownKey = v.Is("true")
		r.row.charge.hasKey = v.Kind == jsonscan.Literal
	},
}

func chargeIn(perDollar float64) func(*Reply, value) {
	return func(r *Reply, v value) {
		if dollars, ok := r.dollars(v, perDollar); ok {
			r.row.charge.dollars, r.row.charge.isGiven = dollars, true
		}
	}
}

// dollars reads an amount, and notes if it cannot be one.
func (r *Reply) dollars(v value, perDollar float64) (dollars float64, ok bool) {
	if v.Kind != jsonscan.Literal && v.Kind != jsonscan.String {
		return 0, false
	}
	amount, err := strconv.ParseFloat(string(v.Text), 64)
	if dollars = amount / perDollar; err == nil && dollars >= 0 && dollars <= maxDollars {
		return dollars, true
	}
	r.doubted = true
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
