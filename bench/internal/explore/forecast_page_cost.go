package explore

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// writeCostPlot draws each row's cost against its p95.
func writeCostPlot(d *doc.Doc, f *Forecast) {
	d.Title("Cost against p95")
	rows := slices.DeleteFunc(slices.Clone(f.Rows), func(r *Row) bool { return !r.Scenario.Priced() || !r.P95.Known() })
	if len(rows) < len(f.Rows) {
		d.Note("A row is not drawn if its prices are missing, or if none of its workflows succeeds.")
	}
	if len(rows) == 0 {
		return
	}
	// The chosen row goes first, so that it is sure to get its name.
	if i := slices.Index(rows, f.Choice.Row); i >= 0 {
		rows = slices.Insert(slices.Delete(rows, i, i+1), 0, f.Choice.Row)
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

func costPlot(f *Forecast, rows []*Row) *chart.Chart {
	d := chart.New(226)
	for _, row := range slices.Backward(rows) { // the first goes on top
		mark(d, row, costPoint(row), standingColour(f, row))
	}
	d.Y.Label.Text = "simulated dollars for a run"
	if slices.ContainsFunc(rows, func(r *Row) bool { return r.Scenario.Coverage().LowerBound }) {
		d.Y.Label.Text += ", at least"
	}
	chart.SetRange(&d.Y, 0, cmp.Or(1.15*d.Y.Max, 1))
	if f.Targets.P95 != nil {
		target := float64(*f.Targets.P95)
		d.Line(plotter.XYs{{X: target, Y: 0}, {X: target, Y: d.Y.Max}}, chart.Dashed)
	}
	fitLatencies(&d.X)

	var names plotter.XYLabels
	for _, row := range rows {
		point := costPoint(row)
		if !slices.ContainsFunc(names.XYs, func(named plotter.XY) bool { return d.NamesCollide(named, point) }) {
			names.XYs = append(names.XYs, point)
			names.Labels = append(names.Labels, chart.Label(f.Label(row.Varied)))
		}
	}
	d.LabelsAt(vg.Point{X: -3, Y: 6}, names) // above, as rows that cost the same stand side by side
	return d
}

func costPoint(row *Row) plotter.XY {
	return plotter.XY{X: row.P95.Mean, Y: row.Cost.Mean / float64(ledger.Dollar)}
}

func standingColour(f *Forecast, row *Row) color.Color {
	switch {
	case row == f.Choice.Row:
		return chart.Green
	case f.Targets.MetBy(row):
		return chart.Blue
	}
	return chart.Vermilion
}
