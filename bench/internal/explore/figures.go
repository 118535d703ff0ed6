package explore

import (
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// Figures are a run's totals.
type Figures struct {
	Ideal     time.Duration `json:"ideal_ns"`
	Value     int64         `json:"value"`
	Cost      ledger.Money  `json:"cost_nanousd"`
	Fees      ledger.Money  `json:"fees_nanousd"`
	Tokens    int64         `json:"tokens"`
	Messages  int64         `json:"messages"`
	Completed int64         `json:"completed"`
	Failed    int64         `json:"failed"`
	Cancelled int64         `json:"cancelled"`
	Useful    int64         `json:"useful"`
	// These are null where they are undefined, or the scenario has no prices.
	CostPerSuccess *ledger.Money `json:"cost_per_success_nanousd"`
	CostPerUseful  *ledger.Money `json:"cost_per_useful_nanousd"`
	// Latency is nil unless the scenario is [fixtures.Scenario.ByWorkflow].
	Latency *Latency `json:"latency,omitempty"`
}

// Figures returns the run's figures.
func (r *Result) Figures() Figures {
	figures := newFigures(r.Plan.Ideal.Time, r.Totals, r.Plan.Scenario.Priced())
	if r.Plan.Scenario.ByWorkflow() {
		figures.Latency = NewLatency(r.Latency)
	}
	return figures
}

func newFigures(ideal time.Duration, t ledger.Totals, priced bool) Figures {
	f := Figures{
		Ideal:     ideal,
		Value:     t.Value,
		Cost:      t.Cost,
		Fees:      t.Fees,
		Tokens:    t.Usage.TotalTokens(),
		Messages:  t.Usage.Messages,
		Completed: t.Completed,
		Failed:    t.Failed,
		Cancelled: t.Cancelled,
		Useful:    t.Useful,
	}
	if cost, ok := t.CostPerSuccess(); ok && priced {
		f.CostPerSuccess = &cost
	}
	if cost, ok := t.CostPerUseful(); ok && priced {
		f.CostPerUseful = &cost
	}
	return f
}
