package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

type ablateFlags struct {
	scenarioFlags
	runner string
	failOn []string
}

var failingVerdicts = []string{outcome.NoValue, outcome.Unvalued, outcome.Enabler}

func (a *app) ablate() *cobra.Command {
	var f ablateFlags
	cmd := &cobra.Command{
		Use:   "ablate [SCENARIO]",
		Short: "Show what each agent adds: the run with it, minus the run without",
		Long: `ablate takes each agent out in turn, and gives it a verdict:
  valuable  it earns value, and the run earns less without it
  enabler   it earns nothing, but the run earns less without it
  no-value  the run earns as much without it, or more
  unvalued  none of its tasks declares a value or did_work: false

With arrivals or several workflows, it also shows what each agent does to their
latency, and to the share that succeeds.`,
		Example: `  flowbench ablate thanks
  flowbench ablate mine.yaml --fail-on no-value`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(a, cmd)
	runnerFlag(cmd, &f.runner, explore.SimulatorName)
	cmd.Flags().StringSliceVar(&f.failOn, "fail-on", nil, "exit 1 if an agent gets this `VERDICT`: "+strings.Join(failingVerdicts, ", "))
	complete(cmd, "fail-on", failingVerdicts)
	return cmd
}

func (f *ablateFlags) run(a *app, cmd *cobra.Command, args []string) error {
	for _, verdict := range f.failOn {
		if !slices.Contains(failingVerdicts, verdict) {
			return fmt.Errorf("--fail-on is %q; use %s", verdict, strings.Join(failingVerdicts, ", "))
		}
	}
	experiment, err := f.experiment(a, cmd, args, cmp.Or(f.runner, explore.SimulatorName))
	if err != nil {
		return err
	}
	scenario := experiment.Scenario
	runs := 1 + len(scenario.Agents())
	a.tellIfLong(scenario, float64(runs)*experiment.RealTime(cmd.Context(), scenario.Limit), shortenRun)
	ablation, err := experiment.Ablate(cmd.Context(), a.progress("ablating"))
	if ablation == nil {
		return err
	}
	if err := errors.Join(err, a.print(ablation)); err != nil {
		return err
	}
	unvalued := len(ablation.Judged(outcome.Unvalued))
	if unvalued > 0 && len(f.failOn) > 0 && !slices.Contains(f.failOn, outcome.Unvalued) {
		a.warn(fmt.Sprintf("--fail-on could not judge %s with no declared value; give the tasks a value, "+
			"and add unvalued to --fail-on to fail on this", doc.Count(unvalued, "agent")))
	}
	for _, verdict := range f.failOn {
		if len(ablation.Judged(verdict)) > 0 {
			return errVerdict
		}
	}
	return nil
}
