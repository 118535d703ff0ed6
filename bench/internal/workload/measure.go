package workload

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// A Sample is one line of benchmark results: the mean of one or more runs.
type Sample struct {
	Runs     int
	Metrics  []samples.Metric // without those that are unknown
	Last     *runners.Record  // of the last run
	Lateness time.Duration    // the responder's: the median of the runs' medians
	Warnings []string         // of the first run that had any
}

// Measure sets the runner up, warms it, and runs the workload for as long as
// more returns true. It stops at the first run that fails.
func Measure(ctx context.Context, spec Spec, r runners.Runner, more func() bool) (_ *Sample, err error) {
	session, err := spec.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	if err := session.WarmUp(ctx); err != nil {
		return nil, err
	}

	t := newTally(spec)
	for more() {
		record, err := session.Run(ctx)
		if err != nil {
			return nil, err
		}
		t.add(record)
	}
	if t.Runs == 0 {
		return nil, errors.New("bench: nothing was measured, as more returned false at once")
	}
	t.finish()
	return &t.Sample, nil
}

// FiguresOf returns those of a real run of a plan.
func FiguresOf(r *runners.Record, scope outcome.Scope) outcome.Figures {
	run := fixtures.Ideal{Time: r.Plan.Ideal.Time, Totals: r.Totals, Refused: r.Refused}
	if scope.ByWorkflow {
		run.Latency = r.Plan.LatencyOf(r.Attempts)
	}
	figures := scope.Figures(run)
	figures.Wall = r.Wall
	return figures
}

// A tally turns runs into a sample.
type tally struct {
	Sample
	atScale bool // only Scale has enough tasks for percentiles
	scope   outcome.Scope

	means    map[string]mean      // by unit
	medians  map[string][]float64 // by unit, from each run that has the figure
	useful   mean
	lateness []float64
}

func newTally(spec Spec) *tally {
	return &tally{atScale: spec.Generated == Scale, means: map[string]mean{}, medians: map[string][]float64{}}
}

// A mean is updated with each run, and not summed, so that a constant stays
// exact however large it is.
type mean float64

// with returns the mean after the nth value.
func (m mean) with(x float64, n int) mean { return m + (mean(x)-m)/mean(n) }

// medianUnits are those in which one slow run should not move the sample.
var medianUnits = []string{
	samples.WorkflowP50, samples.WorkflowP95, samples.WorkflowP99, samples.LatencyP50, samples.LatencyP99,
	samples.ResponderIntake, samples.ResponderLate, samples.ResponderCPU,
}

func (t *tally) add(r *runners.Record) {
	if t.Runs == 0 && r.Plan != nil {
		t.scope = outcome.ScopeOf(r.Plan.Scenario)
	}
	t.Runs++
	t.Last = r
	if t.Warnings == nil && len(r.Warnings) > 0 {
		t.Warnings = slices.Clone(r.Warnings)
	}
	if len(r.Lateness) > 0 {
		t.lateness = append(t.lateness, float64(stats.Quantile(r.Lateness, 0.5)))
	}
	t.useful = t.useful.with(float64(r.Totals.Useful), t.Runs)
	for unit, value := range t.metricsOf(r) {
		if slices.Contains(medianUnits, unit) {
			t.medians[unit] = append(t.medians[unit], value)
		} else {
			t.means[unit] = t.means[unit].with(value, t.Runs)
		}
	}
}

// metricsOf adds what only a real run has to the metrics of its figures.
func (t *tally) metricsOf(r *runners.Record) map[string]float64 {
	metrics := map[string]float64{samples.Wall: float64(r.Wall), samples.Overhead: float64(r.Wall)}
	if r.Plan != nil {
		metrics = t.scope.Metrics(FiguresOf(r, t.scope))
		metrics[samples.Overhead] = float64(r.Wall - r.Plan.Ideal.Time)
	} else if events := r.Totals.Events.Total(); events > 0 { // Dispatch has no bill, and not every dispatcher has events
		metrics[samples.Events] = float64(events)
	}
	metrics[samples.CPU] = float64(r.CPU)
	metrics[samples.Bytes] = float64(r.Bytes)
	metrics[samples.Allocs] = float64(r.Allocs)
	if t.atScale {
		metrics[samples.LatencyP50] = float64(stats.Quantile(r.Latency, 0.5))
		metrics[samples.LatencyP99] = float64(stats.Quantile(r.Latency, 0.99))
		metrics[samples.ResponderIntake] = float64(stats.Quantile(r.Intake, 0.99))
		metrics[samples.ResponderLate] = float64(stats.Quantile(r.Lateness, 0.99))
		metrics[samples.ResponderCPU] = float64(r.ResponderCPU)
	}
	return metrics
}

// finish fills in the sample's metrics.
func (t *tally) finish() {
	values := map[string]float64{}
	for unit, m := range t.means {
		values[unit] = float64(m)
	}
	for unit, all := range t.medians {
		values[unit] = stats.Median(all)
	}
	if _, known := values[samples.CostPerUseful]; known { // so that what a run with no useful outcome spent counts
		values[samples.CostPerUseful] = values[samples.Cost] / float64(t.useful)
	}
	t.Metrics = samples.Select(values, samples.RunnerUnits)
	t.Lateness = time.Duration(stats.Median(t.lateness))
}
