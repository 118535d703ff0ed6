// Package bench measures runners, and holds flowbench's Benchmark functions.
//
// To benchmark a runner or a scenario of your own, call [Run] from a _test.go
// file. [Measure] does the same without the testing package.
package bench

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"testing"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// A Workload is what a runner is measured on.
type Workload struct{ spec workload.Spec }

// Scenario returns the workload that runs s.
func Scenario(s *fixtures.Scenario) Workload {
	return Workload{workload.Spec{Scenario: s}}
}

// Exchange returns the six tasks, repeated to that many and with no delay: the
// pure cost of a socket exchange.
func Exchange(tasks int) Workload {
	return Workload{workload.Spec{Generated: workload.Exchange, Tasks: tasks}}
}

// Scale returns the six tasks, repeated to that many and all in flight. Its
// samples add the time from a reply being written to its task seeing it, and
// the responder's own figures.
func Scale(tasks int) Workload {
	return Workload{workload.Spec{Generated: workload.Scale, Tasks: tasks}}
}

// Dispatch returns that many trivial jobs under a limit, with no I/O: pure
// scheduling. Only a runners.Dispatcher takes part.
func Dispatch(jobs, limit int) Workload {
	return Workload{workload.Spec{Generated: workload.Dispatch, Tasks: jobs, Limit: limit}}
}

// A Sample is one line of benchmark results: the mean of one or more runs. It has their number
// (Runs), their Metrics, the record of the Last, the responder's median Lateness, and any Warnings.
type Sample = workload.Sample

// A Metric is a Value with its benchmark Unit, such as "ns/op". A sample has none for what
// is unknown, such as the cost of a scenario with no prices.
type Metric = samples.Metric

// Measure sets the runner up, warms it, and runs the workload for as long as
// more returns true; (*testing.B).Loop fits. Only the runs themselves are timed.
// Each is audited, and the first that fails is the error. That is a
// [runners.SkipError] if the runner cannot take part.
func Measure(ctx context.Context, w Workload, r runners.Runner, more func() bool) (*Sample, error) {
	return workload.Measure(ctx, w.spec, r, more)
}

// Run benchmarks the workload on each runner, as sub-benchmarks named
// runner=NAME, and reports all of flowbench's units. A runner that gets the work
// wrong fails, and one that cannot take part is skipped with its reason.
func Run(b *testing.B, w Workload, contestants ...runners.Runner) {
	b.Helper()
	for _, r := range contestants {
		b.Run("runner="+url.PathEscape(r.Name()), func(b *testing.B) { runOne(b, w.spec, r) })
	}
}

func runOne(b *testing.B, spec workload.Spec, r runners.Runner) {
	note := workload.Note{Benchmark: b.Name(), Runner: r.Name(), Workload: spec}
	sample, err := workload.Measure(b.Context(), spec, r, b.Loop)
	if skip, ok := errors.AsType[*runners.SkipError](err); ok {
		note.Skipped = skip.Reason
		announce(b, &note)
		b.Skip(skip.Reason)
	}
	if errors.Is(err, runners.ErrWrongWork) {
		// A test binary's exit code is the same for every failure, so the note tells them apart.
		note.WrongWork = true
		err = errors.Join(err, note.Send())
	}
	if err != nil {
		b.Fatal(err)
	}

	note.Describe(sample)
	announce(b, &note)
	b.ReportAllocs()
	for _, m := range sample.Metrics {
		// These replace testing's own figures, which include the audits.
		b.ReportMetric(m.Value, m.Unit)
	}
}

var (
	declareUnits sync.Once
	announced    sync.Map // the names of the benchmarks that have run
)

// announce prints and sends the note, on a benchmark's first run only. On later
// runs, testing has begun the result line already, and printing would corrupt it.
func announce(b *testing.B, note *workload.Note) {
	_, again := announced.LoadOrStore(note.Benchmark, true)
	if again {
		return
	}
	declareUnits.Do(func() { fmt.Print(samples.UnitLines) })
	fmt.Print(note.Comments())
	if err := note.Send(); err != nil {
		b.Fatal(err)
	}
}
