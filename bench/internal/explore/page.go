package explore

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// Page returns the HTML page. If the grid does not vary the load, that takes more runs.
func (f *Forecast) Page(ctx context.Context, progress Progress) ([]byte, error) {
	curves, notes, err := f.loadCurves(ctx, progress)
	if err != nil {
		return nil, fmt.Errorf("the page's runs at other loads failed: %w\nchoose the loads with --vary arrivals.rate=A,B,C", err)
	}
	var d doc.Doc
	d.Say(f.conclusions()...)
	d.Warn(f.Warnings()...)
	d.Note(append([]string{f.title() + "."}, f.premises()...)...)
	d.Table(f.latencyTable())
	writeLoadPlots(&d, f, curves, notes)
	writeCostPlot(&d, f)
	d.Title("Money and time")
	d.Table(f.billTable(), f.timeTable())
	d.Note(f.caveats()...)
	return d.HTML("flowbench simulate")
}

// mark draws a row's point: as a ring if the row does not keep up, since its figures then
// depend on how long the run is.
func mark(d *chart.Chart, row *gridRow, point plotter.XY, colour color.Color) {
	const radius = 3
	d.Dots(plotter.XYs{point}, colour, radius)
	if !row.keepsUp() {
		d.Dots(plotter.XYs{point}, color.White, radius-1)
	}
}

// fitLatencies sets up an axis once its points are drawn. The scale is logarithmic if the times
// are so far apart that one long queue would flatten all the others.
func fitLatencies(axis *plot.Axis) {
	shortest := axis.Min
	if chart.FitAxis(axis, "p95") {
		axis.Min = chart.DecadeBelow(shortest) // only powers of ten get a label
	}
	chart.LabelTimes(axis)
}

// writeCostPlot draws each row's cost against its p95.
func writeCostPlot(d *doc.Doc, f *Forecast) {
	d.Title("Cost against p95")
	rows := stats.Filter(f.rows, func(r *gridRow) bool { return r.Priced && r.P95.Known() })
	if len(rows) < len(f.rows) {
		d.Note("A row is not drawn if its prices are missing, or if none of its workflows succeeds.")
	}
	if len(rows) == 0 {
		return
	}
	// The chosen row goes first, so that it is sure to get its name.
	if i := slices.Index(rows, f.choice.Row); i >= 0 {
		rows = slices.Insert(slices.Delete(rows, i, i+1), 0, f.choice.Row)
	}
	gallery := doc.Gallery{Key: []doc.Swatch{
		{Meaning: "recommended", Colour: chart.Green},
		{Meaning: "meets the targets", Colour: chart.Blue},
		{Meaning: "does not", Colour: chart.Vermilion},
	}}
	const caption = "Low and to the left is better, but a row can be cheap and quick by failing: see the table. " +
		"Where rows are close together, only one is named."
	gallery.Add(caption, costPlot(f, rows))
	d.Gallery(gallery)
}

func costPlot(f *Forecast, rows []*gridRow) *chart.Chart {
	d := chart.New(226)
	for _, row := range slices.Backward(rows) { // the first goes on top
		mark(d, row, costPoint(row), standingColour(f, row))
	}
	d.Y.Label.Text = "simulated dollars for a run"
	if slices.ContainsFunc(rows, func(r *gridRow) bool { return r.LowerBound }) {
		d.Y.Label.Text += ", at least"
	}
	chart.SetRange(&d.Y, 0, cmp.Or(1.15*d.Y.Max, 1))
	if f.targets.P95 != nil {
		target := float64(*f.targets.P95)
		d.Line(plotter.XYs{{X: target, Y: 0}, {X: target, Y: d.Y.Max}}, chart.Dashed)
	}
	fitLatencies(&d.X)

	var names []chart.Name
	for _, row := range rows {
		names = append(names, chart.Name{Point: costPoint(row), Text: f.rowLabel(row)})
	}
	d.NamePoints(vg.Point{X: -3, Y: 6}, names) // above, as rows that cost the same stand side by side
	return d
}

func costPoint(row *gridRow) plotter.XY {
	return plotter.XY{X: row.P95.Mean, Y: row.Cost.Mean / float64(ledger.Dollar)}
}

func standingColour(f *Forecast, row *gridRow) color.Color {
	switch {
	case row == f.choice.Row:
		return chart.Green
	case f.targets.metBy(row):
		return chart.Blue
	}
	return chart.Vermilion
}
