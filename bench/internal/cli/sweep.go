package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/runners"
)

type sweepFlags struct {
	scenarioFlags
	runner string
	limits []int
}

func (a *app) sweep() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO]",
		Short: "Show time, value and cost against the limit, and recommend one",
		Long: `sweep runs the scenario once at each limit. Of the limits that earn the most
value, it recommends the smallest whose time is within 5% of the best.
With arrivals it goes by the workflows' p95 instead, and simulate says more.`,
		Example: `  flowbench sweep overload --copies 64 --limits 4,8,16,64
  flowbench sweep mine.yaml --copies 200 --runner simulator`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(a, cmd)
	runnerFlag(cmd, &f.runner, defaultRunner)
	cmd.Flags().IntSliceVar(&f.limits, "limits", nil, "the limits, as in `1,2,4`; 0 is none (default: doubling from 1)")
	return cmd
}

func (f *sweepFlags) run(a *app, cmd *cobra.Command, args []string) error {
	limits := f.limits
	if cmd.Flags().Changed("limit") {
		limits = append(limits, f.limit)
	}
	if len(limits) > 0 && slices.Min(limits) < 0 {
		return errors.New("a limit must not be negative; use 0 for none")
	}
	experiment, err := f.experiment(a, cmd, args, f.runner)
	if err != nil {
		return err
	}
	runner, isReal := experiment.Engine.(explore.Runner)
	if _, serial := runner.Runner.(runners.Serial); serial {
		return errors.New("the sequential runner always has a limit of 1; sweep another")
	}
	scenario := experiment.Scenario
	if len(limits) == 0 {
		limits, err = explore.DefaultLimits(scenario)
		if err != nil {
			return err
		}
	}
	simulate, err := simulateCommand(scenarioArgument(args), scenario, f.speed)
	if err != nil {
		return err
	}

	a.tellIfLong(cmd.Context(), experiment.Engine, scenario, limits, 1)
	if isReal {
		defer machine.Announce(a.warn).Close()
	}
	sweep, err := experiment.Sweep(cmd.Context(), limits, a.progress("sweeping"))
	if sweep == nil {
		return err
	}
	// A batch's limit says nothing about a load, and 0 is no limit.
	if scenario.Arrivals != nil && sweep.Recommended != nil && *sweep.Recommended > 0 {
		simulate = simulateLimits(scenarioArgument(args), scenario, limitsAround(*sweep.Recommended))
	}
	sweep.Simulate = simulate
	a.warnOf(sweep.Warnings)
	return errors.Join(err, a.print(sweep))
}
