package workload

import (
	"context"
	"errors"
	"time"

	"github.com/flowbench/flowbench/runners"
)

// A Sample is one line of benchmark results: the mean of one or more runs.
type Sample struct {
	Runs     int
	Metrics  []Metric        // without those that are unknown
	Last     *runners.Record // of the last run
	Lateness time.Duration   // the responder's: the median of the runs' medians
	Warnings []string        // of the first run that had any
}

// A Metric is a figure with its benchmark unit, such as "ns/op".
type Metric struct {
	Value float64
	Unit  string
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

	t := tally{atScale: spec.Generated == Scale}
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
