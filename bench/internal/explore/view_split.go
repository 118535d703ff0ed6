package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/ledger"
)

// writeSplit adds the table that --by asks for. It comes last, so that its conclusion does.
func (r *RunView) writeSplit(p *doc.Doc) {
	split := r.By
	table := doc.NewTable(
		doc.Name.Columns(split.Keys...),
		doc.Figure.Columns("tasks", "failed", "cancelled", "attempts", "success", "cost", "per success", "value"),
	)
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
	table.Rows = rows
	p.Table(table)

	lines := splitNotes(split)
	if len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("Only the %d groups that cost most are shown; --format json has all.", mostRows))
	}
	if split.Cause != nil {
		lines = append(lines, split.Cause.Sentence())
	}
	p.Say(lines...)
}

func labelOrNone(label string) string { return cmp.Or(label, "(none)") }

func costOnly(cost string) []string { return []string{"", "", "", "", "", cost} }

// costliestGroups keeps the table to one screen, and the groups in their order.
func costliestGroups(groups []*Group) (shown, rest []*Group) {
	costly, _ := costliest(groups, func(g *Group) ledger.Money { return g.Cost })
	for _, g := range groups {
		if slices.Contains(costly, g) {
			shown = append(shown, g)
		} else {
			rest = append(rest, g)
		}
	}
	return shown, rest
}

func (r *RunView) groupCells(g *Group) []string {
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
		r.groupCost(g, g.Cost), perSuccess, doc.Known(g.Valued, g.Value),
	}
}

// groupCost writes a cost as no more certain than the group's bill is.
func (r *RunView) groupCost(g *Group, cost ledger.Money) string {
	known := r.Priced && (g.Cost > 0 || !g.PartlyPriced)
	return doc.Known(known, outcome.Total(cost, outcome.Coverage{PartlyPriced: g.PartlyPriced, Estimated: g.Estimated}))
}

func (r *RunView) costOfAll(groups []*Group) string {
	var all Group
	for _, g := range groups {
		all.Cost += g.Cost
		all.PartlyPriced = all.PartlyPriced || g.PartlyPriced
		all.Estimated = all.Estimated || g.Estimated
	}
	return r.groupCost(&all, all.Cost)
}

// splitNotes explains the figures that would otherwise seem not to add up.
func splitNotes(split *Split) (lines []string) {
	var tasks, cancelled int64
	for _, g := range split.Groups {
		tasks += g.Tasks
		cancelled += g.Cancelled
	}
	if split.Total.Rejected > 0 {
		lines = append(lines, fmt.Sprintf("This table counts %s as failed.", doc.Count(split.Total.Rejected, "rejected result")))
	}
	if cancelled > 0 {
		lines = append(lines, "The share of success leaves out cancelled tasks; the costs include them.")
	}
	if tasks > split.Total.Tasks {
		lines = append(lines, "A task that went from one model to another counts for each, and once in the total.")
	}
	return lines
}
