package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger/input"
)

type simulateFlags struct {
	seeds, copies int
	limit         int
	set, vary     []string
	p95, success  string
	page          pageFlag
}

func (a *app) simulate() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Show latency, failures and cost under load, and recommend a setting",
		Long: `simulate runs the scenario in simulated time, with no sockets and no waiting, once
for each seed and each combination of the --vary values. It recommends the
cheapest combination that keeps up with the load and meets --p95 and --success.
If none does, it says why, and still exits with 0. Without --success, it takes
only those that lose the least work. With no target and only the limit varied,
it goes by time, as sweep does.

A KEY is a path, such as limit, arrivals.rate, models.NAME.rpm, tasks.NAME.hedge
or agents.NAME.model. The name * is every one. The value none takes a key out.

SCENARIO is a file, or one of these:
  ` + strings.Join(fixtures.Builtins(), " "),
		Example: `  flowbench simulate mine.yaml --vary limit=16,24,32 --p95 20s --success 99%
  flowbench simulate mine.yaml --set arrivals.rate=5/s --vary 'tasks.*.hedge=none,4s'
  flowbench simulate mine.yaml --vary arrivals.rate=1/s,2/s,4/s -o load.html`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.FixedCompletions(fixtures.Builtins(), cobra.ShellCompDirectiveDefault),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.seeds, "seeds", 10, fmt.Sprintf("run each row with `N` seeds, at most %d", explore.MaxSeeds))
	flags.StringArrayVar(&f.set, "set", nil, "change a key for all rows, as in `KEY=VALUE`; can be repeated")
	flags.StringArrayVar(&f.vary, "vary", nil, fmt.Sprintf("make a row for each value of `KEY=A,B,C`; can be repeated, up to %d rows", explore.MaxRows))
	flags.StringVar(&f.p95, "p95", "", "the longest `DURATION` that p95 may be, as in 20s")
	flags.StringVar(&f.success, "success", "", "the least `SHARE` of the workflows that must succeed, as in 99%")
	flags.IntVar(&f.limit, "limit", 0, "the same as --set limit=`N`")
	flags.IntVar(&f.copies, "copies", 1, "run `N` copies side by side, of a scenario with no arrivals")
	f.page.add(cmd)
	a.formatFlag(cmd, formatBench, formatHTML)
	return cmd
}

func (f *simulateFlags) run(a *app, cmd *cobra.Command, name string) error {
	ctx := cmd.Context()
	targets, err := f.targets(cmd)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("limit") {
		f.set = append(f.set, fmt.Sprintf("limit=%d", f.limit))
	}
	grid, err := explore.ParseGrid(f.set, f.vary)
	if err != nil {
		return err
	}
	scenario, err := f.load(name)
	if err != nil {
		return err
	}
	forecast, err := explore.NewForecast(ctx, scenario, grid, f.seeds, targets)
	if err != nil {
		return err
	}
	if err := f.page.check(a, name); err != nil {
		return err
	}

	if err := forecast.Run(ctx, a.progress("simulating")); err != nil {
		return err
	}
	a.warnOf(forecast.Warnings())
	return f.write(ctx, a, forecast)
}

func (f *simulateFlags) targets(cmd *cobra.Command) (explore.Targets, error) {
	var targets explore.Targets
	if cmd.Flags().Changed("p95") {
		p95, err := explore.ParseP95(f.p95)
		if err != nil {
			return targets, err
		}
		targets.P95 = &p95
	}
	if cmd.Flags().Changed("success") {
		success, err := input.Parse("--success", f.success, input.Field.Share)
		if err != nil {
			return targets, err
		}
		targets.Success = &success
	}
	return targets, nil
}

func (f *simulateFlags) load(name string) (*fixtures.Scenario, error) {
	if f.copies < 1 {
		return nil, fmt.Errorf("--copies is %d; use 1 or more", f.copies)
	}
	if name == "" {
		return nil, errors.New("the scenario's name is empty; give a file, or the name of a built-in one")
	}
	return loadCopies(name, f.copies)
}

// write prints before it draws, so that a page that cannot be written does not cost the result.
func (f *simulateFlags) write(ctx context.Context, a *app, result *explore.Forecast) error {
	var err error
	switch a.format {
	case formatHTML:
	case formatBench:
		_, err = a.stdout.Write(result.Bench())
	default:
		err = a.print(result)
	}
	if err != nil || f.page.path == "" && a.format != formatHTML {
		return err
	}

	page, err := result.Page(ctx, a.progress("drawing"))
	if err != nil {
		return err
	}
	if f.page.path != "" {
		return a.writeFile(f.page.path, page)
	}
	_, err = a.stdout.Write(page)
	return err
}
