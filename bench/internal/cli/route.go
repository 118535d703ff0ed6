package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/route"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

type routeFlags struct {
	floor, checkCost         string
	falseAccept, falseReject string
	policy, by, columns      []string
	depth, online            int
	seed                     uint64
	output                   string
}

func (a *app) route() *cobra.Command {
	var f routeFlags
	cmd := &cobra.Command{
		Use:   "route OUTCOMES.csv",
		Short: "Find the order of models that costs least for a success, from recorded outcomes",
		Long: `route replays recorded tries under every policy: an order of models, tried until a
checker accepts an answer. The best is the one that costs least for a success,
among those that solve the share of tasks that --floor asks for. If none does,
it names the one that comes nearest, and still exits with 0.

The file has a row for each try, with the columns task, model, success and cost
(in dollars), and perhaps seconds and others. If yours have other names, say which
is which with --column. The file - is standard input.`,
		Example: `  flowbench route outcomes.csv --floor 95% -o route.html
  flowbench route outcomes.csv --policy small,large --check-cost 0.01
  flowbench route outcomes.csv --floor 95% --online 5000
  flowbench route outcomes.csv --by model,index
  flowbench route runs.csv --column task=task_id,cost=total_cost`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.floor, "floor", "0", "the least `SHARE` of the tasks to solve, as in 95% or 0.95")
	flags.IntVar(&f.depth, "depth", 3, fmt.Sprintf("search policies of up to `N` models, at most %d", route.MaxDepth))
	flags.StringVar(&f.checkCost, "check-cost", "0", "what checking an answer costs in `DOLLARS`; paid on every try")
	flags.StringArrayVar(&f.policy, "policy", nil, "report the policy `A,B,C` in place of the best; quote a name with a comma as in CSV")
	flags.StringVar(&f.falseAccept, "false-accept", "0", "show a checker that accepts this `SHARE` of the wrong answers")
	flags.StringVar(&f.falseReject, "false-reject", "0", "show a checker that rejects this `SHARE` of the right answers")
	flags.IntVar(&f.online, "online", 0, fmt.Sprintf("also run the router from a cold start on `N` drawn tasks, at most %d", route.MaxDraws))
	flags.Uint64Var(&f.seed, "seed", 1, "the seed `N` of the folds, the draws and the router")
	flags.StringArrayVar(&f.by, "by", nil, "split the rows by `COLUMN`; to cross several, write A,B or repeat it")
	flags.StringArrayVar(&f.columns, "column", nil, "`MEANING=NAME` reads the task, model, success, cost or seconds from the column NAME; may be repeated")
	flags.StringVarP(&f.output, "output", "o", "", "also write a page to `FILE`.html, or its plot to FILE.svg")
	a.formatFlag(cmd, formatHTML)
	return cmd
}

func (f *routeFlags) run(a *app, cmd *cobra.Command, file string) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	pairs, err := nameList("--column", f.columns)
	if err != nil {
		return err
	}
	mapping, err := route.ParseMapping(pairs)
	if err != nil {
		return err
	}
	if err := f.checkOutput(a, file); err != nil {
		return err
	}
	table, err := a.readOutcomes(file, mapping)
	if err != nil {
		return err
	}
	result, err := route.Replay(cmd.Context(), table, options)
	if err != nil {
		return err
	}
	return f.write(a, result)
}

func (f *routeFlags) options(cmd *cobra.Command) (o route.Options, err error) {
	o = route.Options{Depth: f.depth, Draws: f.online, Seed: f.seed}
	if f.depth < 1 || f.depth > route.MaxDepth {
		return o, fmt.Errorf("--depth is %d; use from 1 to %d", f.depth, route.MaxDepth)
	}
	if cmd.Flags().Changed("depth") { // the default only keeps the search small
		o.Tries = f.depth
	}
	if cmd.Flags().Changed("online") && (f.online < 1 || f.online > route.MaxDraws) {
		return o, fmt.Errorf("--online is %d; use from 1 to %d draws", f.online, route.MaxDraws)
	}
	o.Floor, err = input.Parse("--floor", f.floor, input.Field.Share)
	if err != nil {
		return o, err
	}
	o.CheckCost, err = ledger.ParseMoney(f.checkCost)
	if err != nil {
		return o, fmt.Errorf("--check-cost: %w", err)
	}
	if o.CheckCost < 0 || o.CheckCost > route.MaxCheckCost {
		return o, fmt.Errorf("--check-cost is %s; use from $0 to %s", o.CheckCost, route.MaxCheckCost)
	}
	o.Policy, err = nameList("--policy", f.policy)
	if err != nil {
		return o, err
	}
	o.By, err = nameList("--by", f.by)
	if err != nil {
		return o, err
	}
	o.ErrorRates, err = f.errorRates(cmd)
	return o, err
}

func (f *routeFlags) errorRates(cmd *cobra.Command) ([]route.ErrorRates, error) {
	if !cmd.Flags().Changed("false-accept") && !cmd.Flags().Changed("false-reject") {
		return route.UsualErrorRates, nil
	}
	accept, err := input.Parse("--false-accept", f.falseAccept, input.Field.Share)
	if err != nil {
		return nil, err
	}
	reject, err := input.Parse("--false-reject", f.falseReject, input.Field.Share)
	if err != nil {
		return nil, err
	}
	return slices.Compact([]route.ErrorRates{{}, {FalseAccept: accept, FalseReject: reject}}), nil
}

// nameList reads a flag's values as rows of CSV. pflag can too, but it takes an empty value for
// none, and refuses a space before a quote.
func nameList(flag string, values []string) (names []string, err error) {
	for _, value := range values {
		reader := csv.NewReader(strings.NewReader(value))
		reader.TrimLeadingSpace = true
		record, err := reader.Read()
		if err != nil || slices.Contains(record, "") {
			return nil, fmt.Errorf(`%s is %q; write names with commas between them, and quote one that holds a comma, as in '"a, b",c'`, flag, value)
		}
		names = append(names, record...)
	}
	return names, nil
}

func (a *app) readOutcomes(path string, mapping route.Mapping) (*route.Table, error) {
	if path == "-" {
		return route.Read("standard input", a.stdin, mapping)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %q; give a CSV file with the columns task, model, success and cost", path)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return route.Read(path, file, mapping)
}

func (f *routeFlags) checkOutput(a *app, input string) error {
	if f.output == "" {
		return nil
	}
	if err := refuseToOverwrite(f.output, input); err != nil {
		return err
	}
	switch strings.ToLower(filepath.Ext(f.output)) {
	case "", ".html", ".htm", ".svg":
		return a.checkWritable(f.output)
	}
	return fmt.Errorf("-o writes a page or a plot, and %s is not named .html or .svg; for another format use --format and > FILE", f.output)
}

// write prints before it saves, so that a file that cannot be written does not cost the result.
func (f *routeFlags) write(a *app, result *route.Result) error {
	if err := a.printRoutes(result); err != nil || f.output == "" {
		return err
	}
	draw := result.HTML
	if strings.EqualFold(filepath.Ext(f.output), ".svg") {
		draw = result.SVG
	}
	drawn, err := draw()
	if err != nil {
		return err
	}
	return a.writeFile(f.output, drawn)
}

func (a *app) printRoutes(result *route.Result) error {
	if a.format != formatHTML {
		return a.print(result)
	}
	page, err := result.HTML()
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(page)
	return err
}
