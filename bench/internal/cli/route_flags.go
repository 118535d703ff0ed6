package cli

import (
	"encoding/csv"
	"fmt"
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

func (f *routeFlags) add(cmd *cobra.Command) {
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
	o.Mistakes, err = f.mistakes(cmd)
	return o, err
}

func (f *routeFlags) mapping() (route.Mapping, error) {
	pairs, err := nameList("--column", f.columns)
	if err != nil {
		return nil, err
	}
	return route.ParseMapping(pairs)
}

func (f *routeFlags) mistakes(cmd *cobra.Command) ([]route.Mistakes, error) {
	if !cmd.Flags().Changed("false-accept") && !cmd.Flags().Changed("false-reject") {
		return route.UsualMistakes, nil
	}
	accept, err := input.Parse("--false-accept", f.falseAccept, input.Field.Share)
	if err != nil {
		return nil, err
	}
	reject, err := input.Parse("--false-reject", f.falseReject, input.Field.Share)
	if err != nil {
		return nil, err
	}
	return slices.Compact([]route.Mistakes{{}, {FalseAccept: accept, FalseReject: reject}}), nil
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
