package program

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/program/internal/replay"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// An outcome is the record of one run.
type outcome struct {
	workflows []replay.Workflow
	calls     []provider.Call
	bill      provider.Bill
	asked     []string // the agents that Off was asked about
	cutShort  bool     // the program was still calling when the run ended
	firstDial *dial    // nil if the program stayed off the network
	figures   figures
}

// figures are those of a run that follow from its seed.
type figures struct {
	p50, p95          time.Duration // of the workflows that succeeded
	succeeded, failed int64
	value             int64
	useful            int64 // the workflows that earned something

	calls, refused, tokens int64
	unsupported, unpriced  int64
	cost                   ledger.Money
}

func (o *outcome) sumUp() figures {
	f := figures{calls: o.bill.Calls, refused: o.bill.Refused, tokens: o.bill.Tokens, cost: o.bill.Cost}
	f.unsupported = int64(len(o.callsWhere(isUnsupported)))
	f.unpriced = o.bill.Unpriced
	var latencies []time.Duration
	for _, w := range o.workflows {
		if w.Err != nil {
			f.failed++
			continue
		}
		f.succeeded++
		f.value += w.Value
		if w.Value > 0 {
			f.useful++
		}
		latencies = append(latencies, w.Latency())
	}
	if len(latencies) > 0 {
		f.p50 = samples.Quantile(latencies, 0.5)
		f.p95 = samples.Quantile(latencies, 0.95)
	}
	return f
}

// metrics leaves out what is unknown, so that it is not taken for 0.
func (f figures) metrics(priced bool) map[string]float64 {
	metrics := map[string]float64{
		samples.Calls:      float64(f.calls),
		samples.Refused:    float64(f.refused),
		samples.Failed:     float64(f.failed),
		samples.Value:      float64(f.value),
		samples.Tokens:     float64(f.tokens),
		samples.Unmodelled: float64(f.unsupported),
	}
	if f.succeeded > 0 { // never 0, which benchstat would put in a table of its own
		metrics[samples.WorkflowP50] = float64(max(1, f.p50))
		metrics[samples.WorkflowP95] = float64(max(1, f.p95))
	}
	if priced {
		metrics[samples.Cost] = float64(f.cost)
		metrics[samples.Unmodelled] += float64(f.unpriced)
	}
	if priced && f.useful > 0 {
		metrics[samples.CostPerUseful] = math.Round(float64(f.cost) / float64(f.useful))
	}
	return metrics
}

// check returns an error for a run that measured nothing.
func (o *outcome) check() error {
	n, firstErr := o.firstFailure()
	switch {
	case o.bill.Calls == 0 && firstErr != nil:
		return fmt.Errorf("no workflow called the provider; workflow %d failed: %w", n, firstErr)
	case o.bill.Calls == 0:
		return errors.New("no workflow called the provider; give the SDK the *http.Client that start gets, in each call of start")
	case o.figures.succeeded == 0:
		return fmt.Errorf("all %d workflows failed; the first: %w", len(o.workflows), firstErr)
	}
	unsupported := o.callsWhere(isUnsupported)
	if len(unsupported) > 0 && len(o.callsWhere(isAnswered)) == 0 {
		return fmt.Errorf("the provider could answer none of the calls; the first: %s", unsupported[0].Problem)
	}
	return nil
}

func (o *outcome) firstFailure() (n int, err error) {
	for n, w := range o.workflows {
		if w.Err != nil {
			return n, w.Err
		}
	}
	return 0, nil
}

func isUnsupported(c provider.Call) bool { return c.Problem != "" }
func isUnpriced(c provider.Call) bool    { return c.Unpriced }
func isUnscripted(c provider.Call) bool  { return c.Unscripted }
func isAnswered(c provider.Call) bool    { return c.Tool == "" && c.Status == http.StatusOK }

func (o *outcome) callsWhere(test func(provider.Call) bool) []provider.Call {
	var calls []provider.Call
	for _, c := range o.calls {
		if test(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

// lacksCosts reports whether the bill is only a lower bound.
func (o *outcome) lacksCosts() bool {
	return o.cutShort || slices.ContainsFunc(o.calls, func(c provider.Call) bool { return c.Unpriced || isUnsupported(c) && c.Tool == "" })
}
