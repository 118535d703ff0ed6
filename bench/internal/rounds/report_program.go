package rounds

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// writeProgram shows the benchmark of a user's program, and who made its calls.
func writeProgram(d *doc.Doc, group Group) {
	units := []string{
		samples.WorkflowP50, samples.WorkflowP95, samples.Failed, samples.Calls, samples.Refused,
		samples.Value, samples.Cost, samples.CostPerUseful, samples.CPU,
	}
	figures := doc.FigureTable("benchmark", "p50", "p95", "failed", "calls", "refused", "value", "cost", "per useful", "real cpu")
	callers := doc.FigureTable("agent", "model", "calls", "input tokens", "cached", "output tokens", "cost")
	for _, r := range group.Results {
		row := []string{r.Benchmark}
		for _, unit := range units {
			row = append(row, r.Figure(unit))
		}
		figures.Rows = append(figures.Rows, row)

		_, priced := r.Medians[samples.Cost]
		for _, c := range r.Raw.Callers {
			callers.Rows = append(callers.Rows, []string{
				cmp.Or(c.Agent, "(no label)"), c.Model, strconv.FormatInt(c.Answered, 10), strconv.FormatInt(c.Input, 10),
				fmt.Sprintf("%.0f%%", 100*float64(c.Cached)/float64(max(1, c.Input))), strconv.FormatInt(c.Output, 10),
				doc.Known(priced, outcome.Part(c.Cost, r.PartlyPriced)),
			})
		}
	}
	d.Table(figures, callers)
}
