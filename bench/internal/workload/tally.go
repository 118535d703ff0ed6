package workload

import (
	"math"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/runners"
)

// A tally turns runs into a sample.
type tally struct {
	Sample

	wall, cpu, bytes, allocs                      mean
	value, cost, events, messages, tokens, useful mean
	lateness                                      median

	// These are kept only for Scale, where there are enough tasks for percentiles.
	atScale                                                  bool
	latencyP50, latencyP99, intakeP99, lateP99, responderCPU median

	workflows workflowTally
}

// A mean is updated with each run, and not summed, so that a constant stays
// exact however large it is.
type mean float64

// add takes in the nth value.
func (m *mean) add(x float64, n int) { *m += (mean(x) - *m) / mean(n) }

// A median keeps one time from each run.
type median []float64

func (m *median) add(d time.Duration) { *m = append(*m, float64(d)) }

func (m *median) value() float64 { return stats.Median(*m) }

func (t *tally) add(r *runners.Record) {
	t.Runs++
	t.Last = r
	if t.Warnings == nil && len(r.Warnings) > 0 {
		t.Warnings = slices.Clone(r.Warnings)
	}

	n := t.Runs
	t.wall.add(float64(r.Wall), n)
	t.cpu.add(float64(r.CPU), n)
	t.bytes.add(float64(r.Bytes), n)
	t.allocs.add(float64(r.Allocs), n)
	t.value.add(float64(r.Totals.Value), n)
	t.cost.add(float64(r.Totals.Cost), n)
	t.events.add(float64(r.Totals.Events.Total()), n)
	t.messages.add(float64(r.Totals.Usage.Messages), n)
	t.tokens.add(float64(r.Totals.Usage.TotalTokens()), n)
	t.useful.add(float64(r.Totals.Useful), n)
	if len(r.Lateness) > 0 {
		t.lateness.add(stats.Quantile(r.Lateness, 0.5))
	}
	if byWorkflow(r) {
		t.workflows.add(r, n)
	}
	if t.atScale {
		t.latencyP50.add(stats.Quantile(r.Latency, 0.5))
		t.latencyP99.add(stats.Quantile(r.Latency, 0.99))
		t.intakeP99.add(stats.Quantile(r.Intake, 0.99))
		t.lateP99.add(stats.Quantile(r.Lateness, 0.99))
		t.responderCPU.add(r.ResponderCPU)
	}
}

// finish fills in the sample's metrics. There must have been a run.
func (t *tally) finish() {
	t.Lateness = time.Duration(t.lateness.value())

	plan := t.Last.Plan // nil for Dispatch, which has no ideal time and no bill
	overhead := t.wall
	if plan != nil {
		overhead -= mean(plan.Ideal.Time)
	}
	t.reportTime(float64(t.wall), samples.Wall)
	t.reportTime(float64(overhead), samples.Overhead)
	t.reportTime(float64(t.cpu), samples.CPU)
	t.report(t.bytes, samples.Bytes)
	t.report(t.allocs, samples.Allocs)
	if t.atScale {
		t.reportLatencies()
	}
	if byWorkflow(t.Last) {
		t.reportWorkflows()
	}
	if plan != nil {
		t.reportBill(plan.Scenario.Valued(), plan.Scenario.Priced())
	} else if t.events > 0 { // not every dispatcher has events
		t.report(t.events, samples.Events)
	}
}

func (t *tally) reportLatencies() {
	t.reportTime(t.latencyP50.value(), samples.LatencyP50)
	t.reportTime(t.latencyP99.value(), samples.LatencyP99)
	t.reportTime(t.intakeP99.value(), samples.ResponderIntake)
	t.reportTime(t.lateP99.value(), samples.ResponderLate)
	t.reportTime(t.responderCPU.value(), samples.ResponderCPU)
}

// reportBill leaves out what is unknown, so that it is not taken for 0.
func (t *tally) reportBill(valued, priced bool) {
	if valued {
		t.report(t.value, samples.Value)
	}
	if priced {
		t.report(t.cost, samples.Cost)
	}
	t.report(t.events, samples.Events)
	t.report(t.messages, samples.Messages)
	t.report(t.tokens, samples.Tokens)
	if priced && t.useful > 0 {
		t.report(t.cost/t.useful, samples.CostPerUseful)
	}
}

func (t *tally) report(m mean, unit string) {
	t.Metrics = append(t.Metrics, Metric{math.Round(float64(m)), unit})
}

// reportTime never reports 0, which benchstat would put in a table of its own.
func (t *tally) reportTime(ns float64, unit string) {
	ns = math.Round(ns)
	if ns == 0 {
		ns = 1
	}
	t.Metrics = append(t.Metrics, Metric{ns, unit})
}
