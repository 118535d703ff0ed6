package bench

import (
	"errors"
	"fmt"
	"net/url"
	"sync"
	"testing"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/runners"
)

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
