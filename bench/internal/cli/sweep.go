package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/machine"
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
	limits, err = experiment.Limits(limits)
	if err != nil {
		return err
	}

	a.tellIfLong(experiment.Scenario, experiment.RealTime(cmd.Context(), limits...), shortenRun)
	if f.runner != explore.SimulatorName {
		defer machine.Announce(a.warn).Close()
	}
	sweep, err := experiment.Sweep(cmd.Context(), limits, a.progress("sweeping"))
	if sweep == nil {
		return err
	}
	a.warnOf(sweep.Warnings)
	return errors.Join(err, a.print(sweep))
}
