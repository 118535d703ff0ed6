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
	"github.com/flowbench/flowbench/bench/internal/rounds"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/workload"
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
	plan, err := scenario.Plan()
	if err != nil {
		return err
	}
	chosen, err := f.chosenRunners()
	if err != nil {
		return err
	}
	a.tellIfLong(scenario, float64(f.Rounds)*workload.RoundTime(cmd.Context(), plan, chosen...), shortenRounds)
	s, err := f.measure(cmd.Context(), a, rounds.CasesOf(scenario, chosen))
	if err != nil {
		return err
	}
	return errors.Join(f.store(a, s), a.print(rounds.Summarize(s)))
}

// chosenRunners returns each runner once, however often it was named.
func (f *compareFlags) chosenRunners() ([]runners.Runner, error) {
	if len(f.runners) == 0 {
		return runners.All(), nil
	}
	var chosen []runners.Runner
	for _, name := range doc.Distinct(f.runners) {
		r, err := runners.Named(name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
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
	cases := rounds.StoredCases(&original.Snapshot, f.runners)
	if len(cases) == 0 {
		return fmt.Errorf("%s has no flowbench workload for these runners to repeat; "+
			"check --runners, or use flowbench rounds for other benchmarks", f.from)
	}

	s, err := f.measure(cmd.Context(), a, cases)
	if err != nil {
		return err
	}
	repetition, diffErr := rounds.Repeat(original, s)

	// The measurement is stored and shown even if it cannot be judged.
	err = errors.Join(diffErr, f.store(a, s), a.print(repetition))
	if err == nil && !repetition.Difference.Passed {
		return errVerdict
	}
	return err
}

// measure returns a snapshot that is ready to be stored.
func (f *compareFlags) measure(ctx context.Context, a *app, cases []rounds.Case) (*snapshot.Snapshot, error) {
	if err := f.prepare(a); err != nil {
		return nil, err
	}
	s, err := rounds.OfCases(ctx, cases, f.Options)
	if err != nil || f.save == "" {
		return s, err
	}
	s.Manifest.Source = ownSource()
	return s, a.tabulate(ctx, s)
}
