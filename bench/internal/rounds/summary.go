package rounds

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/ledger"
)

// A Summary is a measurement's medians, and what they mean. It is the output of compare and rounds,
// and the start of the HTML report.
type Summary struct {
	Rounds     int                `json:"rounds"`
	Results    []Result           `json:"results"`
	Skipped    []snapshot.Skipped `json:"skipped"`
	Lateness   snapshot.Lateness  `json:"responder_lateness"`
	Conclusion string             `json:"conclusion"`
	// Benchstat is benchstat's tables. It appears only in the JSON of rounds.
	Benchstat string `json:"benchstat,omitempty"`

	// Groups holds the same results, by benchmark.
	Groups []Group `json:"-"`
}

// A Group is one benchmark's results, one for each runner.
type Group struct {
	Title   string
	Package string
	Results []Result
}

// A Result is the medians of one benchmark on one runner, by unit.
type Result struct {
	Benchmark string             `json:"benchmark"`
	Runner    string             `json:"runner,omitempty"`
	Backend   string             `json:"backend,omitempty"`
	Ideal     time.Duration      `json:"ideal_ns"`
	Medians   map[string]float64 `json:"medians"`
	// Samples are the wall times in nanoseconds, as taken.
	Samples []float64 `json:"wall_samples_ns"`
	outcome.Coverage

	// Raw has the samples in every unit.
	Raw *samples.Benchmark `json:"-"`
	// label names its row: by its runner, or else by its benchmark.
	label string
}

// Summarize returns the summary of a snapshot.
func Summarize(s *snapshot.Snapshot) *Summary {
	set := s.Samples
	runs := map[string]workload.Run{} // empty, unless the benchmarks are flowbench workloads
	for _, run := range s.Runs.Runs {
		runs[run.Benchmark] = run
	}
	coverage := map[string]outcome.Coverage{}
	for hash, spec := range s.Runs.Workloads {
		coverage[hash] = outcome.CoverageOf(spec.Scenario)
	}

	summary := &Summary{Rounds: s.Manifest.Rounds, Skipped: s.Manifest.Skipped, Lateness: s.Manifest.Lateness}
	for _, benchmarks := range set.Groups() {
		first := benchmarks[0]
		_, name := samples.Key(set.Name(first), "runner")
		spec := s.Runs.Workloads[runs[set.Name(first)].Workload]
		group := Group{Title: title(name, spec), Package: first.Package}
		for _, b := range benchmarks {
			runner, _ := samples.Key(set.Name(b), "runner")
			run := runs[set.Name(b)]
			covered := coverage[run.Workload]
			covered.LowerBound = covered.LowerBound || b.Certainty.LowerBound // a program has no run to say so
			group.Results = append(group.Results, Result{
				Benchmark: set.Name(b),
				Runner:    runner,
				Backend:   run.Backend,
				Ideal:     run.Ideal,
				Medians:   mediansOf(b),
				Samples:   b.Values[samples.Wall],
				Coverage:  covered,
				Raw:       b,
				label:     doc.Runner(cmp.Or(runner, group.Title), run.Backend),
			})
		}
		summary.Groups = append(summary.Groups, group)
		summary.Results = append(summary.Results, group.Results...)
	}
	summary.Conclusion = strings.Join(summary.conclusions(), " ")
	return summary
}

// title adds the name of a user's scenario, which is kept out of benchmark names.
func title(benchmark string, spec workload.Spec) string {
	name := samples.ShortName(benchmark)
	if name == "Scenario" && spec.Scenario != nil {
		return name + " " + cmp.Or(spec.Scenario.Name, "scenario")
	}
	return name
}

func mediansOf(b *samples.Benchmark) map[string]float64 {
	medians := map[string]float64{}
	for unit, values := range b.Values {
		medians[unit] = stats.Median(values)
	}
	return medians
}

func (r Result) has(unit string) bool {
	_, ok := r.Medians[unit]
	return ok
}

// ranScenario tells a scenario from Dispatch and from a user's own benchmarks,
// which have no ideal time and no bill.
func (r Result) ranScenario() bool {
	return r.Raw.Hash != "" && r.has(samples.Tokens) && !r.ranProgram()
}

func (r Result) ranProgram() bool { return r.Raw.Program }

// figure writes the median in a unit, or says that it is unknown.
func (r Result) figure(unit string) string {
	median, known := r.Medians[unit]
	if unit == samples.Cost {
		return doc.Known(known, outcome.FormatCost(ledger.Money(math.Round(median)), r.Certainty))
	}
	return doc.Known(known, samples.Format(median, unit))
}

// roundsForInterval is the fewest samples that give a median a 95% interval.
const roundsForInterval = 6

// interval returns the 95% interval of the median in a unit, if there are enough samples.
func (r Result) interval(unit string) (low, high float64, ok bool) {
	values := r.Raw.Values[unit]
	if len(values) < roundsForInterval {
		return 0, 0, false
	}
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds) // it sorts its argument
	interval := benchmath.AssumeNothing.Summary(sample, 0.95)
	return interval.Lo, interval.Hi, true
}

// A Repetition is a measurement, and how it differs from the stored one that it repeats.
type Repetition struct {
	*Summary
	Difference *verdict.Report `json:"difference,omitempty"`
}

// Repeat judges the second snapshot against the first. If it cannot, the repetition has only its summary.
func Repeat(original *snapshot.Stored, again *snapshot.Snapshot) (Repetition, error) {
	// A benchmark that was not repeated would be judged as removed.
	repeated := *original.Samples
	repeated.Benchmarks = slices.DeleteFunc(slices.Clone(repeated.Benchmarks), func(b *samples.Benchmark) bool {
		return again.Manifest.Workloads[repeated.Name(b)] == ""
	})
	before := verdict.Side{Name: original.Dir, Samples: &repeated, Kernel: original.Manifest.Kernel}
	after := verdict.Side{Name: "this run", Samples: again.Samples, Kernel: again.Manifest.Kernel}
	difference, err := verdict.Diff(before, after, verdict.Policy{Threshold: verdict.DefaultThreshold})
	return Repetition{Summarize(again), difference}, err
}

// Write adds the summary, and then the verdict.
func (r Repetition) Write(d *doc.Doc) {
	r.Summary.Write(d)
	if r.Difference != nil {
		verdict.View{Report: r.Difference}.Write(d)
	}
}
