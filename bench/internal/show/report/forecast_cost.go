package report

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flowbench/flowbench/bench/internal/measure/forecast"
	"github.com/flowbench/flowbench/bench/internal/show/forecasts"
	"github.com/flowbench/flowbench/ledger"
)

// costSection draws each row's cost against its p95.
func (c *canvas) costSection(f *forecasts.Forecast) plotSection {
	sec := plotSection{Title: "Cost against p95"}
	rows := slices.DeleteFunc(slices.Clone(f.Rows), func(r *forecast.Row) bool { return !r.Scenario.Priced() || !r.P95.Known() })
	if len(rows) < len(f.Rows) {
		sec.Notes = []string{"A row is not drawn if its prices are missing, or if none of its workflows succeeds."}
	}
	if len(rows) == 0 {
		return sec
	}
	// The chosen row goes first, so that it is sure to get its name.
	if i := slices.Index(rows, f.Choice.Row); i >= 0 {
		rows = slices.Insert(slices.Delete(rows, i, i+1), 0, f.Choice.Row)
	}
	sec.Key = []keyEntry{newKeyEntry("recommended", green), newKeyEntry("meets the targets", blue), newKeyEntry("does not", vermilion)}
	const caption = "Low and to the left is better, but a row can be cheap and quick by failing: see the table. " +
		"Where rows are close together, only one is named."
	sec.Figures = []figure{c.figure(caption, costPlot(f, rows))}
	return sec
}

func costPlot(f *forecasts.Forecast, rows []*forecast.Row) *drawing {
	d := newDrawing(226)
	for _, row := range slices.Backward(rows) { // the first goes on top
		d.mark(row, costPoint(row), standingColour(f, row))
	}
	d.Y.Label.Text = "simulated dollars for a run"
	if slices.ContainsFunc(rows, func(r *forecast.Row) bool { return r.Scenario.Coverage().PartlyPriced }) {
		d.Y.Label.Text += ", at least"
	}
	setRange(&d.Y, 0, cmp.Or(1.15*d.Y.Max, 1))
	if f.Targets.P95 != nil {
		target := float64(*f.Targets.P95)
		d.line(plotter.XYs{{X: target, Y: 0}, {X: target, Y: d.Y.Max}}, targetLine)
	}
	fitLatencies(&d.X)

	var names plotter.XYLabels
	for _, row := range rows {
		point := costPoint(row)
		if !slices.ContainsFunc(names.XYs, func(named plotter.XY) bool { return d.namesCollide(named, point) }) {
			names.XYs = append(names.XYs, point)
			names.Labels = append(names.Labels, label(f.Label(row.Varied)))
		}
	}
	d.labelsAt(vg.Point{X: -3, Y: 6}, names) // above, as rows that cost the same stand side by side
	return d
}

func costPoint(row *forecast.Row) plotter.XY {
	return plotter.XY{X: row.P95.Mean, Y: row.Cost.Mean / float64(ledger.Dollar)}
}

func standingColour(f *forecasts.Forecast, row *forecast.Row) color.Color {
	switch {
	case row == f.Choice.Row:
		return green
	case f.Targets.MetBy(row):
		return blue
	}
	return vermilion
}

// namesCollide reports whether names at the two points could overlap. The axes must have their ranges.
func (d *drawing) namesCollide(a, b plotter.XY) bool {
	// These are shares of the axes.
	const nameWidth = 0.4
	const nameHeight = 0.06
	across := math.Abs(d.X.Norm(a.X) - d.X.Norm(b.X))
	up := math.Abs(d.Y.Norm(a.Y) - d.Y.Norm(b.Y))
	return across < nameWidth && up < nameHeight
}
