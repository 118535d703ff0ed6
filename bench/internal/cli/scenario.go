package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// scenarioFlags are shared by the commands that take a SCENARIO.
type scenarioFlags struct {
	limit, copies int
	speed         float64
}

func (f *scenarioFlags) add(a *app, cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.limit, "limit", 0, "most tasks in flight, 0 for no limit (default: the scenario's)")
	cmd.Flags().IntVar(&f.copies, "copies", 1, "run `N` copies of the tasks side by side")
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "divide every duration by `X`; this magnifies the runners' relative overhead")
	a.formatFlag(cmd)
	cmd.Args = arguments(0, 1)
	cmd.Long += "\n\nSCENARIO is a file, or one of these (default six):\n  " + strings.Join(fixtures.Builtins(), " ")
	cmd.ValidArgsFunction = cobra.FixedCompletions(fixtures.Builtins(), cobra.ShellCompDirectiveDefault)
}

func (f *scenarioFlags) load(a *app, cmd *cobra.Command, args []string) (*fixtures.Scenario, error) {
	if f.limit < 0 || f.copies < 1 {
		return nil, fmt.Errorf("--limit is %d and --copies is %d; use a limit of 0 or more, and 1 copy or more", f.limit, f.copies)
	}
	s, err := fixtures.Load(cmp.Or(append(args, "six")...))
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("limit") {
		s.Limit = f.limit
	}
	if f.copies > 1 {
		s.Copies = f.copies
	}
	if f.speed > 1 {
		a.tell(fmt.Sprintf("--speed %g shortens the waits but not the runners' overhead, which so looks %[1]g times as large", f.speed))
	}
	a.warnOf(s.Warnings())
	return s.Faster(f.speed)
}

func runnerNames() (names []string) {
	for _, r := range runners.All() {
		names = append(names, r.Name())
	}
	return names
}

// defaultRunner supports every scenario, and has the finer timers.
const defaultRunner = "flow-poll"

func runnerFlag(cmd *cobra.Command, name *string, fallback, usage string) {
	cmd.Flags().StringVar(name, "runner", fallback, usage+": "+strings.Join(runnerNames(), ", "))
	complete(cmd, "runner", runnerNames())
}
