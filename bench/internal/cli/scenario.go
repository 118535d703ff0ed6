package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/fixtures"
)

// scenarioFlags are shared by the commands that take a SCENARIO.
type scenarioFlags struct {
	limit, copies int
	speed         float64
}

func (f *scenarioFlags) add(a *app, cmd *cobra.Command, formats ...string) {
	cmd.Flags().IntVar(&f.limit, "limit", 0, "most tasks in flight, 0 for no limit (default: the scenario's)")
	cmd.Flags().IntVar(&f.copies, "copies", 1, "run `N` copies of the tasks side by side")
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "divide every duration by `X`; this magnifies the runners' relative overhead")
	a.formatFlag(cmd, formats...)
	cmd.Args = arguments(0, 1)
	cmd.Long += "\n\nSCENARIO is a file, or one of these (default six):\n  " + strings.Join(fixtures.Builtins(), " ")
	cmd.ValidArgsFunction = cobra.FixedCompletions(fixtures.Builtins(), cobra.ShellCompDirectiveDefault)
}

// load returns the scenario that the arguments name, with the flags applied.
func (f *scenarioFlags) load(a *app, cmd *cobra.Command, args []string) (*fixtures.Scenario, error) {
	if f.limit < 0 || f.copies < 1 {
		return nil, fmt.Errorf("--limit is %d and --copies is %d; use a limit of 0 or more, and 1 copy or more", f.limit, f.copies)
	}
	s, err := loadCopies(scenarioArgument(args), f.copies)
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("limit") {
		s.Limit = f.limit
	}
	if f.speed > 1 {
		a.tell(fmt.Sprintf("--speed %g shortens the waits but not the runners' overhead, so the overhead looks %[1]g times as large", f.speed))
	}
	a.warnOf(s.Warnings())
	return s.Faster(f.speed)
}

func loadCopies(name string, copies int) (*fixtures.Scenario, error) {
	s, err := fixtures.Load(name)
	if err == nil && copies > 1 {
		s.Copies = copies
	}
	return s, err
}

// experiment returns that scenario with the engine of that name.
func (f *scenarioFlags) experiment(a *app, cmd *cobra.Command, args []string, runner string) (explore.Experiment, error) {
	engine, err := explore.Named(runner)
	if err != nil {
		return explore.Experiment{}, err
	}
	scenario, err := f.load(a, cmd, args)
	return explore.Experiment{Engine: engine, Scenario: scenario, Speed: f.speed, File: shellLine(scenarioArgument(args))}, err
}

// scenarioArgument returns the file or the built-in scenario that the arguments name.
func scenarioArgument(args []string) string {
	const fallback = "six"
	if len(args) == 0 {
		return fallback
	}
	return cmp.Or(args[0], fallback)
}

// defaultRunner supports every scenario, and has finer timers than flow-go.
const defaultRunner = "flow-poll"

func runnerFlag(cmd *cobra.Command, name *string, fallback string) {
	cmd.Flags().StringVar(name, "runner", fallback, "what makes the runs: "+strings.Join(explore.Names(), ", "))
	complete(cmd, "runner", explore.Names())
}
