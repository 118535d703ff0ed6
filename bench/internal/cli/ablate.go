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
	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
)

type ablateFlags struct {
	scenarioFlags
	command commandFlags
	page    pageFlag
	runner  string
	failOn  []string
}

var failingVerdicts = []string{outcome.NoValue, outcome.Unvalued, outcome.Enabler}

var failures = slices.Concat(failingVerdicts, findings.Kinds)

func (a *app) ablate() *cobra.Command {
	var f ablateFlags
	cmd := &cobra.Command{
		Use:   "ablate [SCENARIO] [-- COMMAND [ARG...]]",
		Short: "Show what each agent adds: the run with it, minus the run without",
		Long: `ablate takes each agent out in turn, and gives it a verdict:
  valuable  it earns value, and the run earns less without it
  enabler   it earns nothing, but the run earns less without it
  no-value  the run earns as much without it, or more
  unvalued  none of its tasks declares a value or did_work: false

With arrivals or several workflows, it also shows what each agent does to their
latency, and to the share that succeeds.

With a COMMAND, it runs that as flowbench run does. An agent is then taken out by
answering its calls at once, for nothing, with made-up text. It also splits the
bill by part, and changes replies to find waste, with what mending it saves:
  unread       nothing changes with an agent's reply, or that reply never varies
  duplicate    a workflow pays twice for one request
  cache-break  a small part that varies stands before a long one that does not
  uncached     a long prefix repeats, and has no breakpoint
  serial       a call waits for a reply that its request does not depend on
  unused-tool  a schema is in every call, and no recorded reply uses it
If --fail-on names a kind that could not be tested, the exit code is 2.`,
		Example: `  flowbench ablate thanks
  flowbench ablate mine.yaml --fail-on no-value
  flowbench ablate flowbench.yaml -o page.html -- node agent.js
  flowbench ablate flowbench.yaml --fail-on unread,duplicate -- node agent.js`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(a, cmd)
	f.command.add(cmd)
	runnerFlag(cmd, &f.runner, explore.SimulatorName)
	cmd.Flags().StringSliceVar(&f.failOn, "fail-on", nil, "exit 1 on this `VERDICT` or kind of finding: "+strings.Join(failures, ", "))
	complete(cmd, "fail-on", failures)
	f.page.add(cmd)
	a.promptsFlag(cmd)
	return cmd
}

func (f *ablateFlags) run(a *app, cmd *cobra.Command, args []string) error {
	for _, verdict := range f.failOn {
		if !slices.Contains(failures, verdict) {
			return fmt.Errorf("--fail-on is %q; use %s", verdict, strings.Join(failures, ", "))
		}
		if slices.Contains(findings.Kinds, verdict) && cmd.ArgsLenAtDash() < 0 {
			return fmt.Errorf("--fail-on %s is for a command; add one, as in: -- node agent.js", verdict)
		}
	}
	if has, err := a.hasCommand(cmd); err != nil {
		return err
	} else if has {
		return f.ablateCommand(a, cmd, args)
	}
	experiment, err := f.experiment(a, cmd, args, cmp.Or(f.runner, explore.SimulatorName))
	if err != nil {
		return err
	}
	if err := f.page.check(a, args...); err != nil {
		return err
	}
	scenario := experiment.Scenario
	runs := 1 + len(scenario.Agents())
	a.tellIfLong(scenario, float64(runs)*experiment.RealTime(cmd.Context(), scenario.Limit), shortenRun)
	ablation, err := experiment.Ablate(cmd.Context(), a.progress("ablating"))
	if ablation == nil {
		return err
	}
	if err := errors.Join(err, a.print(ablation), f.page.write(a, "flowbench ablate", ablation.Write)); err != nil {
		return err
	}
	return f.judge(a, &ablation.Ablation, "give the tasks a value")
}

func isVerdict(name string) bool { return slices.Contains(failingVerdicts, name) }

// judge applies --fail-on. The remedy is for agents with no value.
func (f *ablateFlags) judge(a *app, ablation *outcome.Ablation, remedy string) error {
	unvalued := len(ablation.Judged(outcome.Unvalued))
	if unvalued > 0 && slices.ContainsFunc(f.failOn, isVerdict) && !slices.Contains(f.failOn, outcome.Unvalued) {
		a.warn(fmt.Sprintf("--fail-on could not judge %s with no declared value; %s, "+
			"and add unvalued to --fail-on to fail on this", doc.Count(unvalued, "agent"), remedy))
	}
	for _, verdict := range f.failOn {
		if len(ablation.Judged(verdict)) > 0 {
			return errVerdict
		}
	}
	return nil
}
