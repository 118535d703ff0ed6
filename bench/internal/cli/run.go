package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/explore"
)

type runFlags struct {
	scenarioFlags
	command commandFlags
	page    pageFlag
	name    string
	kept    roundFlags // only for --save
	runner  string
	without []string
	by      []string
}

func (a *app) run() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO] [-- COMMAND [ARG...]]",
		Short: "Run a scenario once, and show who cost and earned what",
		Long: `run makes one run and prints its scoreboard. For tasks, Ctrl-C prints the bill so far.
With arrivals or several workflows, it also shows their latency.

--by also splits success and cost by model, agent, task, workflow, or any of the tasks' labels,
such as tools, context, prompt and policy. With several keys, it says which one explains the
failures, if the figures show that clearly.

With a COMMAND, it runs that once for each arrival, in virtual time, against the scenario's
simulated provider. FLOWBENCH_ARRIVAL counts the arrivals from 0. Exit code 0 is a success,
and a line "flowbench-value: N" gives its value. FLOWBENCH_TRANSCRIPT=0 shows the first one's calls.
The bill is split by agent and part. -o writes a page with a workflow's timeline and its transcript.`,
		Example: `  flowbench run thanks
  flowbench run thanks --without thanks --runner flow-go
  flowbench run stale --by model,context
  flowbench run mine.yaml --copies 20 --limit 8 --format json
  flowbench run flowbench.yaml -- node agent.js`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(a, cmd, formatBench)
	f.command.add(cmd)
	f.kept.addSave(cmd)
	f.page.add(cmd)
	a.promptsFlag(cmd)
	cmd.Flags().StringVar(&f.name, "name", "", "call COMMAND's benchmark BenchmarkProgram/`NAME` (default: after the scenario's file)")
	runnerFlag(cmd, &f.runner, defaultRunner)
	cmd.Flags().StringArrayVar(&f.without, "without", nil, "leave out `AGENT`, and the tasks that need it; may be repeated")
	cmd.Flags().StringSliceVar(&f.by, "by", nil, "split success and cost by `KEY`; give several, or repeat the flag, to cross them")
	complete(cmd, "by", []string{"model", "agent", "task", "workflow", "tools", "context", "prompt", "policy"})
	return cmd
}

func (f *runFlags) run(a *app, cmd *cobra.Command, args []string) error {
	if has, err := a.hasCommand(cmd); err != nil {
		return err
	} else if has {
		return f.runCommand(a, cmd, args)
	}
	experiment, err := f.experiment(a, cmd, args, f.runner)
	if err != nil {
		return err
	}
	experiment, err = experiment.Without(f.without)
	if err != nil {
		return err
	}
	if err := f.page.check(a, args...); err != nil {
		return err
	}
	var keys []string
	if cmd.Flags().Changed("by") {
		keys, err = explore.CheckKeys(experiment.Scenario, f.by)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
	}
	a.tellIfLong(experiment.Scenario, experiment.RealTime(cmd.Context(), experiment.Scenario.Limit), shortenRun)
	run, err := experiment.Run(cmd.Context(), keys...)
	if run == nil {
		return err
	}
	a.warnOf(run.Warnings)
	return errors.Join(err, a.print(run), f.page.write(a, "flowbench run", run.WritePage))
}
