package bench

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/runners"
)

// A Sample is one line of benchmark results: the mean of one or more runs.
type Sample struct {
	Runs int
	// Metrics leave out what is unknown: the value of a scenario with no values,
	// the cost of one with no prices, and the cost of a useful outcome without one.
	Metrics []Metric
	// Last is the record of the last run.
	Last *runners.Record
	// Lateness is the responder's median over all the runs.
	Lateness time.Duration
	// Warnings are those of the first run that had any.
	Warnings []string
}

// A Metric is a figure with its benchmark unit, such as "ns/op".
type Metric struct {
	Value float64
	Unit  string
}

// Measure sets the runner up, warms it, and runs the workload for as long as
// more returns true; (*testing.B).Loop fits. Only the runs themselves are timed.
// Each is audited, and the first that fails is the error. That is a
// [runners.SkipError] if the runner cannot take part.
func Measure(ctx context.Context, w Workload, r runners.Runner, more func() bool) (*Sample, error) {
	measured, err := workload.Measure(ctx, w.spec, r, more)
	if measured == nil {
		return nil, err
	}
	sample := &Sample{Runs: measured.Runs, Last: measured.Last, Lateness: measured.Lateness, Warnings: measured.Warnings}
	for _, m := range measured.Metrics {
		sample.Metrics = append(sample.Metrics, Metric(m))
	}
	return sample, err // closing the runner can fail after the sample is taken
}
