package program

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/bench/program/internal/sandbox"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// An outcome is the record of one run.
type record struct {
	workflows    []outcome.Workflow
	calls        []provider.Call
	bill         provider.Bill
	asked        []string         // the agents that Off was asked about
	firstOutputs []*time.Duration // by arrival; nil where none was marked
	unsent       int64            // calls whose context had ended before they were made
	ending
	escapes  sandbox.Escapes
	realWait time.Duration // in which virtual time stood still
	figures  figures
}

// figures are those of a run that follow from its seed.
type figures struct {
	// These are of the workflows that succeeded. firstOutput is the p95, if any of them marked one.
	p50, p95, mean, firstOutput time.Duration
	succeeded, failed           int64
	value                       int64
	useful                      int64 // the workflows that earned something

	calls, refused, tokens          int64
	unmodelled, abandoned, unclosed int64
	cost                            ledger.Money
}

func (s *subject) sumUp(o *record) figures {
	f := figures{calls: o.bill.Calls, refused: o.bill.Refused, tokens: o.bill.Tokens, cost: o.bill.Cost, abandoned: o.unsent}
	// A scenario with no price or no time at all gives no such figure, and so none to leave a call out of.
	priced := s.priced()
	timed := s.timed()
	for _, c := range o.calls {
		f.unmodelled += oneIf(isUnsupported(c) || priced && s.lacksPrice(c) || timed && s.isUntimed(c))
		f.abandoned += oneIf(c.Abandoned)
		f.unclosed += oneIf(c.Unclosed)
	}
	var latencies, firstOutputs []time.Duration
	total := 0.0 // a sum of durations could overflow
	for n, w := range o.workflows {
		if w.Err != nil {
			f.failed++
			continue
		}
		f.succeeded++
		f.value += w.Value
		f.useful += oneIf(w.Value > 0)
		latencies = append(latencies, w.Latency())
		total += float64(w.Latency())
		// One that marked no output has shown nothing before its end.
		firstOutputs = append(firstOutputs, *cmp.Or(o.firstOutputs[n], &w.Ended)-w.Arrived)
	}
	if len(latencies) > 0 {
		f.p50 = stats.Quantile(latencies, 0.5)
		f.p95 = stats.Quantile(latencies, 0.95)
		f.mean = time.Duration(total / float64(len(latencies)))
	}
	if len(latencies) > 0 && cmp.Or(o.firstOutputs...) != nil {
		f.firstOutput = max(1, stats.Quantile(firstOutputs, 0.95))
	}
	return f
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// metrics leaves out what is unknown, so that it is not taken for 0.
func (f figures) metrics(priced bool) map[string]float64 {
	metrics := map[string]float64{
		samples.Calls:      float64(f.calls),
		samples.Refused:    float64(f.refused),
		samples.Failed:     float64(f.failed),
		samples.Value:      float64(f.value),
		samples.Tokens:     float64(f.tokens),
		samples.Unmodelled: float64(f.unmodelled),
		samples.Abandoned:  float64(f.abandoned),
		samples.Unclosed:   float64(f.unclosed),
	}
	if f.succeeded > 0 { // never 0, which benchstat would put in a table of its own
		metrics[samples.WorkflowP50] = float64(max(1, f.p50))
		metrics[samples.WorkflowP95] = float64(max(1, f.p95))
		metrics[samples.WorkflowMean] = float64(max(1, f.mean))
	}
	if f.firstOutput > 0 {
		metrics[samples.FirstOutputP95] = float64(f.firstOutput)
	}
	if priced {
		metrics[samples.Cost] = float64(f.cost)
	}
	if priced && f.useful > 0 {
		metrics[samples.CostPerUseful] = math.Round(float64(f.cost) / float64(f.useful))
	}
	return metrics
}

// check returns an error for a run that measured nothing.
func (o *record) check() error {
	n, firstErr := o.firstFailure()
	switch {
	case o.escapes.Blocked.Count > 0 && (o.bill.Calls == 0 || o.figures.succeeded == 0):
		gap := blockedGap(o.escapes.Blocked)
		return errors.New("nothing was measured, as " + gap.What + "; " + gap.Fix)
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

func (o *record) firstFailure() (n int, err error) {
	for n, w := range o.workflows {
		if w.Err != nil {
			return n, w.Err
		}
	}
	return 0, nil
}

func isUnsupported(c provider.Call) bool { return c.Problem != "" }
func isAnswered(c provider.Call) bool    { return c.Tool == "" && c.Status == http.StatusOK }

// isUntimed reports whether a call was answered by a model that has no time.
func (s *subject) isUntimed(c provider.Call) bool {
	return isAnswered(c) && !s.scenario.Models[c.Model].Timed()
}

func (o *record) callsWhere(test func(provider.Call) bool) []provider.Call {
	var calls []provider.Call
	for _, c := range o.calls {
		if test(c) {
			calls = append(calls, c)
		}
	}
	return calls
}

// lacksCosts reports whether the bill is only a lower bound.
func (s *subject) lacksCosts(o *record) bool {
	return o.cutShort || o.escapes.Blocked.Count > 0 ||
		slices.ContainsFunc(o.calls, func(c provider.Call) bool { return s.lacksPrice(c) || isUnsupported(c) && c.Tool == "" })
}
