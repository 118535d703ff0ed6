package rounds

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// benchPackage is where go test has the same benchmarks. Cases take its name, so
// that their results can be compared with those of go test.
const benchPackage = "github.com/flowbench/flowbench/bench"

// A Case is one benchmark to measure in this process.
type Case struct {
	Package   string
	Benchmark string
	Runner    string
	Workload  workload.Spec
}

// CasesOf names the benchmarks as go test does. A scenario's own name is a
// user's text, so it stays out of result lines; runs.json has it.
func CasesOf(scenario *fixtures.Scenario, chosen []runners.Runner) []Case {
	benchmark := "BenchmarkScenario"
	if six, err := fixtures.Builtin("six"); err == nil && six.Hash() == scenario.Hash() {
		benchmark = "BenchmarkSix"
	}
	var cases []Case
	for _, r := range chosen {
		cases = append(cases, Case{benchPackage, benchmark + "/runner=" + r.Name(), r.Name(), workload.Spec{Scenario: scenario}})
	}
	return cases
}

// StoredCases returns the snapshot's benchmarks on the named runners, or on all if none is named.
func StoredCases(s *snapshot.Snapshot, named []string) []Case {
	pkg := benchPackage
	if len(s.Samples.Benchmarks) > 0 {
		pkg = s.Samples.Benchmarks[0].Package
	}
	var cases []Case
	for _, run := range s.Runs.Runs {
		if len(named) == 0 || slices.Contains(named, run.Runner) {
			cases = append(cases, Case{pkg, run.Benchmark, run.Runner, s.Runs.Workloads[run.Workload]})
		}
	}
	return cases
}

// OfCases measures in this process, so it needs no checkout and no toolchain.
func OfCases(ctx context.Context, cases []Case, o Options) (*snapshot.Snapshot, error) {
	m := &measurement{GoVersion: runtime.Version()}
	m.Log.Machine = map[string]string{"goos": runtime.GOOS, "goarch": runtime.GOARCH, "cpu": machine.CPU()}
	m.Log.Units = samples.OwnUnits()
	for _, c := range cases {
		b := m.add(c.Package, c.Benchmark)
		b.takeSample = func(ctx context.Context) error { return c.sampleInto(ctx, b, o.Benchtime) }
	}
	return m.run(ctx, o)
}

func (c Case) sampleInto(ctx context.Context, b *entry, benchtime time.Duration) error {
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
