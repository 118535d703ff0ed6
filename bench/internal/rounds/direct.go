package rounds

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/runners"
)

// BenchPackage is where go test has the same benchmarks. Cases take its name, so
// that their results can be compared with those of go test.
const BenchPackage = "github.com/flowbench/flowbench/bench"

// A Case is one benchmark to measure in this process.
type Case struct {
	Package   string
	Benchmark string
	Runner    string
	Workload  workload.Spec
}

// OfCases measures in this process, so it needs no checkout and no toolchain.
func OfCases(ctx context.Context, cases []Case, o Options) (*Measurement, error) {
	m := &Measurement{GoVersion: runtime.Version()}
	m.Log.Machine = map[string]string{"goos": runtime.GOOS, "goarch": runtime.GOARCH, "cpu": machine.CPU()}
	m.Log.Units = samples.OwnUnits()
	for _, c := range cases {
		b := m.add(c.Package, c.Benchmark)
		b.takeSample = func(ctx context.Context) error { return c.sampleInto(ctx, b, o.Benchtime) }
	}
	if err := m.run(ctx, o); err != nil {
		return nil, err
	}
	return m, nil
}

func (c Case) sampleInto(ctx context.Context, b *Benchmark, benchtime time.Duration) error {
	note := workload.Note{Benchmark: c.Benchmark, Runner: c.Runner, Workload: c.Workload}
	sample, err := c.measure(ctx, benchtime)

	// A skip after the first round is an error, as it would leave too few samples.
	if skip, ok := errors.AsType[*runners.SkipError](err); ok && len(b.Notes) == 0 {
		b.Skipped = skip.Reason
		b.Notes = append(b.Notes, note)
		return nil
	}
	if err != nil {
		return err
	}

	note.Describe(sample)
	b.Notes = append(b.Notes, note)
	result := &samples.Benchmark{
		Name:     c.Benchmark + samples.ProcsSuffix(runtime.GOMAXPROCS(0)),
		Runs:     sample.Runs,
		Workload: note.Identity(),
	}
	for _, metric := range sample.Metrics {
		result.Add(metric.Unit, metric.Value)
	}
	b.Add(result)
	return nil
}

func (c Case) measure(ctx context.Context, benchtime time.Duration) (*workload.Sample, error) {
	r, err := runners.Named(c.Runner)
	if err != nil { // a snapshot that is repeated may name another module's runner
		return nil, runners.Skip("this program has no runner %q", c.Runner)
	}
	runtime.GC() // so that no sample collects another's garbage
	return workload.Measure(ctx, c.Workload, r, loopFor(benchtime))
}

// loopFor returns a function that is true on its first call, and until d after it.
// So set-up does not count against d, and there is always one run.
func loopFor(d time.Duration) func() bool {
	var end time.Time
	return func() bool {
		if end.IsZero() {
			end = time.Now().Add(d)
			return true
		}
		return time.Now().Before(end)
	}
}
