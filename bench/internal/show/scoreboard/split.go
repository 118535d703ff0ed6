package scoreboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/measure/attribute"
	"github.com/flowbench/flowbench/bench/internal/measure/experiment"
	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/ledger"
)

// writeSplit adds the table that --by asks for. It comes last, so that its conclusion does.
func (r *Run) writeSplit(p *table.Page) {
	split := r.By
	var headings []string
	for _, key := range split.Keys {
		headings = append(headings, plainHeading.Replace(key))
	}
	headings = append(headings, ">tasks|>failed|>cancelled|>attempts|>success|>cost|>per success|>value")
	named := func(name string) []string {
		cells := make([]string, len(split.Keys))
		cells[0] = name
		return cells
	}

	var rows [][]string
	shown, rest := costliestGroups(split.Groups)
	for _, g := range shown {
		var cells []string
		for _, key := range split.Keys {
			cells = append(cells, labelOrNone(g.Labels[key]))
		}
		rows = append(rows, append(cells, r.groupCells(g)...))
	}
	if len(rest) > 0 {
		rows = append(rows, append(named(fmt.Sprintf("(%d more)", len(rest))), costOnly(r.costOfAll(rest))...))
	}
	if split.Fees > 0 {
		rows = append(rows, append(named("(event fees)"), costOnly(split.Fees.String())...))
	}
	rows = append(rows, append(named("(total)"), r.groupCells(&split.Total)...))
	p.Table(strings.Join(headings, "|"), rows)

	lines := splitNotes(split)
	if len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("Only the %d groups that cost most are shown; --format json has all.", mostRows))
	}
	if split.Cause != nil {
		lines = append(lines, CauseSentence(split.Cause))
	}
	p.Say(lines...)
}

// plainHeading keeps a user's key from being read as the marks that [table.Page.Table] takes.
var plainHeading = strings.NewReplacer("|", "¦", ">", "›")

func labelOrNone(label string) string { return cmp.Or(label, "(none)") }

func costOnly(cost string) []string { return []string{"", "", "", "", "", cost} }

// costliestGroups keeps the table to one screen, and the groups in their order.
func costliestGroups(groups []*experiment.Group) (shown, rest []*experiment.Group) {
	costly, _ := costliest(groups, func(g *experiment.Group) ledger.Money { return g.Cost })
	for _, g := range groups {
		if slices.Contains(costly, g) {
			shown = append(shown, g)
		} else {
			rest = append(rest, g)
		}
	}
	return shown, rest
}

func (r *Run) groupCells(g *experiment.Group) []string {
	success := "undefined"
	if g.Success != nil {
		success = share(*g.Success)
	}
	perSuccess := "unknown"
	switch {
	case g.CostPerSuccess != nil:
		perSuccess = r.groupCost(g, *g.CostPerSuccess)
	case g.Succeeded == 0 && r.Priced:
		perSuccess = "undefined"
	}
	return []string{
		number(g.Tasks), number(g.Failed + g.Rejected), number(g.Cancelled), number(g.Attempts), success,
		r.groupCost(g, g.Cost), perSuccess, table.Known(g.Valued, g.Value),
	}
}

// groupCost writes a cost as no more certain than the group's bill is.
func (r *Run) groupCost(g *experiment.Group, cost ledger.Money) string {
	known := r.Priced && (g.Cost > 0 || !g.PartlyPriced)
	return table.Known(known, table.Total(cost, table.Coverage{PartlyPriced: g.PartlyPriced, Estimated: g.Estimated}))
}

func (r *Run) costOfAll(groups []*experiment.Group) string {
	var all experiment.Group
	for _, g := range groups {
		all.Cost += g.Cost
		all.PartlyPriced = all.PartlyPriced || g.PartlyPriced
		all.Estimated = all.Estimated || g.Estimated
	}
	return r.groupCost(&all, all.Cost)
}

// splitNotes explains the figures that would otherwise seem not to add up.
func splitNotes(split *experiment.Split) (lines []string) {
	var tasks, cancelled int64
	for _, g := range split.Groups {
		tasks += g.Tasks
		cancelled += g.Cancelled
	}
	if split.Total.Rejected > 0 {
		lines = append(lines, fmt.Sprintf("This table counts %s as failed.", table.Count(split.Total.Rejected, "rejected result")))
	}
	if cancelled > 0 {
		lines = append(lines, "The share of success leaves out cancelled tasks; the costs include them.")
	}
	if tasks > split.Total.Tasks {
		lines = append(lines, "A task that went from one model to another counts for each, and once in the total.")
	}
	return lines
}

// CauseSentence says which key explains the failures, for run and for route.
func CauseSentence(c *attribute.Cause) string {
	sentence := fmt.Sprintf("%s explains the failures: %s fail with %s and %s with %s",
		c.Key, share(c.Worst.Share()), labelOrNone(c.Worst.Label), share(c.Best.Share()), labelOrNone(c.Best.Label))
	others := slices.Concat(makes(c.Cleared, "no clear difference"), makes(c.Lesser, "a much smaller difference"))
	if len(others) == 0 {
		return sentence + "."
	}
	return fmt.Sprintf("%s, and with the same %s, %s.", sentence, c.Key, strings.Join(others, ", and "))
}

func makes(keys []string, what string) []string {
	switch len(keys) {
	case 0:
		return nil
	case 1:
		return []string{keys[0] + " makes " + what}
	}
	return []string{table.List(keys, " and ") + " make " + what}
}
