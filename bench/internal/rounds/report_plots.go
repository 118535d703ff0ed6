package rounds

import (
	"cmp"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// samplePlot draws each sample's overhead as a dot, on its runner's row.
func samplePlot(group Group) *chart.Chart {
	d := chart.New(vg.Length(50 + 22*len(group.Results)))
	var names []string
	for row, r := range group.Results {
		values := r.Raw.Values[overheadUnit(r)]
		y := chart.RowY(row)
		var points plotter.XYs
		for i, x := range values {
			offset := 0.08 * float64(i%5-2) // so that equal samples do not hide each other
			points = append(points, plotter.XY{X: x, Y: y + offset})
		}
		d.Dots(points, chart.Blue, 1.8)
		median := stats.Median(values)
		d.Line(plotter.XYs{{X: median, Y: y - 0.35}, {X: median, Y: y + 0.35}}, draw.LineStyle{Color: chart.Vermilion, Width: 1.5})
		names = append(names, chart.Label(cmp.Or(r.Runner, group.Title)))
	}
	d.MarkIdeal(0, len(names))
	d.NameRows(names)
	d.X.Label.Text = "time over the ideal"
	d.X.Tick.Marker = chart.TimeTicks{Ticker: plot.DefaultTicks{}}
	return d
}

// agentPlot draws value against cost, for the agents whose value is known.
func agentPlot(agents []*outcome.Agent) *chart.Chart {
	d := chart.New(226)
	var names plotter.XYLabels
	var most plotter.XY
	for _, a := range agents {
		if !a.Valued {
			continue
		}
		point := plotter.XY{X: float64(a.Cost) / float64(ledger.Dollar), Y: float64(a.Value)}
		colour := chart.Blue
		if a.Value == 0 {
			colour = chart.Orange
		}
		d.Dots(plotter.XYs{point}, colour, 3.5)
		most = plotter.XY{X: max(most.X, point.X), Y: max(most.Y, point.Y)}
		names.XYs = append(names.XYs, point)
		names.Labels = append(names.Labels, chart.Label(a.Label()))
	}
	d.Labels(names)
	d.X.Label.Text = "cost in simulated dollars"
	d.Y.Label.Text = "value"
	chart.SetRange(&d.X, 0, cmp.Or(most.X*1.1, 1))
	chart.SetRange(&d.Y, 0, cmp.Or(most.Y*1.1, 1))
	return d
}
