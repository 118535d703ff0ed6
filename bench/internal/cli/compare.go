package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/rounds"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

type compareFlags struct {
	scenarioFlags
	roundFlags
	runners []string
	from    string
}

func (a *app) compare() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO]",
		Short: "Measure the runners side by side, in shuffled rounds",
		Long: `compare measures a scenario on each runner, through the same function as go test.
It needs no checkout and no Go toolchain.`,
		Example: `  flowbench compare
  flowbench compare mine.yaml --runners netpoll,flow-poll --speed 20 --save today
  flowbench compare --from today`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.from != "" {
				return f.repeat(a, cmd, args)
			}
			return f.run(a, cmd, args)
		},
	}
	f.scenarioFlags.add(a, cmd)
	f.roundFlags.add(cmd)
	cmd.Flags().StringSliceVar(&f.runners, "runners", nil, "the runners, as in `a,b` (default: all)")
	cmd.Flags().StringVar(&f.from, "from", "", "repeat the measurement in `SNAPSHOT`, and show the difference")
	complete(cmd, "runners", explore.RunnerNames())
	return cmd
}

// run measures a scenario.
func (f *compareFlags) run(a *app, cmd *cobra.Command, args []string) error {
	scenario, err := f.load(a, cmd, args)
	if err != nil {
		return err
	}
	plan, err := scenario.Simulate(nil)
	if err != nil {
		return err
	}
	chosen, err := f.chosenRunners()
	if err != nil {
		return err
	}
	if total := roundTime(cmd.Context(), plan, chosen) * float64(f.Rounds); total > longWait {
		a.tell("this will take about " + doc.Roughly(total) + "; --speed, --rounds and --runners shorten it" + denserArrivals(scenario))
	}
	s, set, err := f.measure(cmd.Context(), a, casesOf(scenario, chosen))
	if err != nil {
		return err
	}
	return errors.Join(f.store(a, s), a.print(rounds.Of(s, set)))
}

// chosenRunners returns each runner once, however often it was named.
func (f *compareFlags) chosenRunners() ([]runners.Runner, error) {
	if len(f.runners) == 0 {
		return runners.All(), nil
	}
	var chosen []runners.Runner
	for i, name := range f.runners {
		r, err := runners.Named(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(f.runners[:i], name) {
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

// casesOf names the benchmarks as go test does. A scenario's own name is a
// user's text, so it stays out of result lines; runs.json has it.
func casesOf(scenario *fixtures.Scenario, chosen []runners.Runner) []rounds.Case {
	benchmark := "BenchmarkScenario"
	if six, err := fixtures.Builtin("six"); err == nil && six.Hash() == scenario.Hash() {
		benchmark = "BenchmarkSix"
	}
	var cases []rounds.Case
	for _, r := range chosen {
		cases = append(cases, rounds.Case{
			Package:   rounds.BenchPackage,
			Benchmark: benchmark + "/runner=" + r.Name(),
			Runner:    r.Name(),
			Workload:  workload.Spec{Scenario: scenario},
		})
	}
	return cases
}

// measure returns a snapshot that is ready to be stored, and its samples.
func (f *compareFlags) measure(ctx context.Context, a *app, cases []rounds.Case) (*snapshot.Snapshot, *samples.Set, error) {
	if err := f.prepare(a); err != nil {
		return nil, nil, err
	}
	measurement, err := rounds.OfCases(ctx, cases, f.Options)
	if err != nil {
		return nil, nil, err
	}
	s := measurement.Snapshot()
	s.Manifest.Source = ownSource()
	if f.save != "" {
		if err := a.tabulate(ctx, s); err != nil {
			return nil, nil, err
		}
	}
	set, err := logs.Parse(snapshot.BenchFile, s.Bench)
	return s, set, err
}

// A repetition is a measurement, and how it differs from the one that it repeats.
type repetition struct {
	*rounds.Summary
	Difference *verdict.Report `json:"difference,omitempty"`
}

func (r repetition) Write(p *doc.Doc) {
	r.Summary.Write(p)
	if r.Difference != nil {
		verdict.View{Report: r.Difference}.Write(p)
	}
}

// repeat measures a snapshot's work again, and judges the difference.
func (f *compareFlags) repeat(a *app, cmd *cobra.Command, args []string) error {
	original, err := a.loadSnapshot(f.from)
	if err != nil {
		return err
	}
	if len(args) > 0 || slices.ContainsFunc([]string{"limit", "copies", "speed"}, cmd.Flags().Changed) {
		return errors.New("--from repeats the snapshot's own work; leave out SCENARIO, --limit, --copies and --speed")
	}
	if !cmd.Flags().Changed("rounds") {
		f.Rounds = original.Manifest.Rounds
	}
	f.Seed = cmp.Or(f.Seed, original.Manifest.Seed)
	cases := f.storedCases(original)
	if len(cases) == 0 {
		return fmt.Errorf("%s has no flowbench workload for these runners to repeat; "+
			"check --runners, or use flowbench rounds for other benchmarks", f.from)
	}

	s, set, err := f.measure(cmd.Context(), a, cases)
	if err != nil {
		return err
	}
	before := verdict.Side{Name: f.from, Samples: onlyCases(original.Samples, cases), Kernel: original.Manifest.Kernel}
	after := verdict.Side{Name: "this run", Samples: set, Kernel: s.Manifest.Kernel}
	difference, diffErr := verdict.Diff(before, after, verdict.Policy{Threshold: verdict.DefaultThreshold})

	// The measurement is stored and shown even if it cannot be judged.
	err = errors.Join(diffErr, f.store(a, s), a.print(repetition{rounds.Of(s, set), difference}))
	if err == nil && !difference.Passed {
		return errVerdict
	}
	return err
}

// storedCases returns the snapshot's benchmarks on the chosen runners.
func (f *compareFlags) storedCases(original *snapshot.Stored) []rounds.Case {
	pkg := rounds.BenchPackage
	if stored := original.Samples.Benchmarks; len(stored) > 0 {
		pkg = stored[0].Package
	}
	var cases []rounds.Case
	for _, run := range original.Runs.Runs {
		if len(f.runners) == 0 || slices.Contains(f.runners, run.Runner) {
			spec := original.Runs.Workloads[run.Workload]
			cases = append(cases, rounds.Case{Package: pkg, Benchmark: run.Benchmark, Runner: run.Runner, Workload: spec})
		}
	}
	return cases
}

// onlyCases leaves out the benchmarks that were not repeated, which would be judged as removed.
func onlyCases(set *samples.Set, cases []rounds.Case) *samples.Set {
	kept := *set
	kept.Benchmarks = nil
	for _, b := range set.Benchmarks {
		if slices.ContainsFunc(cases, func(c rounds.Case) bool { return c.Benchmark == set.Name(b) }) {
			kept.Benchmarks = append(kept.Benchmarks, b)
		}
	}
	return &kept
}
