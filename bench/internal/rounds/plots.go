package rounds

import (
	"cmp"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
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
	d.NameRows(names, 0)
	d.X.Label.Text = "time over the ideal"
	chart.LabelTimes(&d.X)
	return d
}

// agentPlot draws value against cost, for the agents whose value is known.
func agentPlot(agents []*outcome.Agent) *chart.Chart {
	d := chart.New(226)
	var names []chart.Name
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
		names = append(names, chart.Name{Point: point, Text: a.Label()})
	}
	d.NameAll(vg.Point{X: 6, Y: -2}, names)
	d.X.Label.Text = "cost in simulated dollars"
	d.Y.Label.Text = "value"
	chart.SetRange(&d.X, 0, cmp.Or(1.1*max(0, d.X.Max), 1))
	chart.SetRange(&d.Y, 0, cmp.Or(1.1*max(0, d.Y.Max), 1))
	return d
}

// A quantity is a time that is drawn against the number of tasks.
type quantity struct {
	unit    string
	label   string
	perTask bool
}

var scalingQuantities = []quantity{
	{unit: samples.CPU, label: "CPU a task", perTask: true},
	{unit: samples.Overhead, label: "overhead"},
	{unit: samples.LatencyP99, label: "99th percentile of reply to task"},
}

// scalingPlots draws the benchmarks that differ only in a tasks= part against it.
func scalingPlots(groups []Group) doc.Gallery {
	families := map[string][]Group{}
	for _, g := range groups {
		if tasks, family := samples.Key(g.Title, "tasks"); tasks != "" {
			families[family] = append(families[family], g)
		}
	}
	plots := doc.Gallery{Small: true}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		for _, q := range scalingQuantities {
			if points, ticks := scalingPoints(families[family], q); len(ticks) > 1 {
				plots.Add(family+": "+q.label+", against the tasks in flight.", scalingPlot(points, ticks))
			}
		}
	}
	return plots
}

// A scalingPoint is one runner's quantity at one number of tasks.
type scalingPoint struct {
	plotter.XY
	runner string
}

// scalingPoints also returns a tick for each number of tasks that has a point.
func scalingPoints(family []Group, q quantity) (points []scalingPoint, ticks plot.ConstantTicks) {
	for _, g := range family {
		text, _ := samples.Key(g.Title, "tasks")
		tasks, _ := strconv.Atoi(text)
		for _, r := range g.Results {
			point := plotter.XY{X: float64(tasks), Y: r.Medians[q.unit]}
			if point.X <= 0 || point.Y <= 0 { // a log scale has no place for it
				continue
			}
			if q.perTask {
				point.Y /= point.X
			}
			points = append(points, scalingPoint{point, r.Runner})
			if tick := (plot.Tick{Value: point.X, Label: text}); !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
	}
	return points, ticks
}

// scalingPlot draws a curve for each runner.
func scalingPlot(points []scalingPoint, ticks plot.ConstantTicks) *chart.Chart {
	d := chart.New(250)
	palette := []color.Color{chart.Grey, chart.Purple, chart.Black, chart.Green, chart.Orange, chart.Sky, chart.Blue, chart.Vermilion}
	for i, ofRunner := range stats.GroupBy(points, func(p scalingPoint) string { return p.runner }) {
		var curve plotter.XYs
		for _, p := range ofRunner {
			curve = append(curve, p.XY)
		}
		colour := palette[i%len(palette)]
		d.Dots(curve, colour, 2)
		line := d.Line(curve, draw.LineStyle{Color: colour, Width: 1.2})
		d.Legend.Add(chart.Label(ofRunner[0].runner), line)
	}
	d.Legend.Top = true

	d.X.Label.Text = "tasks"
	d.X.Scale = plot.LogScale{}
	d.X.Tick.Marker = ticks
	d.X.Max *= math.Pow(d.X.Max/d.X.Min, 0.35) // room for the legend

	d.Y.Scale = plot.LogScale{}
	d.Y.Tick.Marker = plot.LogTicks{}
	chart.LabelTimes(&d.Y)
	chart.SetRange(&d.Y, chart.DecadeBelow(d.Y.Min), 10*chart.DecadeBelow(d.Y.Max)) // only powers of ten get a label
	return d
}
