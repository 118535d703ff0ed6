package explore

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
)

var curveColours = []color.RGBA{chart.Blue, chart.Orange, chart.Green, chart.Purple, chart.Sky, chart.Vermilion}

func curveColour(i int) color.RGBA { return curveColours[i%len(curveColours)] }

// writeLoadPlots draws p95 against the load, and beside it the share that p95 leaves out.
func writeLoadPlots(d *doc.Doc, f *Forecast, curves Curves) {
	d.Title("Latency against load")
	if len(curves.Curves) == 0 {
		d.Note("There is no load to vary, as all workflows start at once. Add arrivals with a rate to the scenario.")
		return
	}
	var gallery doc.Gallery
	var points []*Row
	for i, curve := range curves.Curves {
		gallery.Key = append(gallery.Key, doc.Swatch{Meaning: f.Label(curve.Settings), Colour: curveColour(i)})
		points = append(points, curve.Points...)
	}
	if slices.ContainsFunc(points, func(r *Row) bool { return r.P95.Known() }) {
		gallery.Add("The p95 of the workflows that succeed.", latencyPlot(f.Targets, curves.Curves))
	}
	gallery.Add("The share that do not succeed.", failurePlot(f.Targets, curves.Curves))
	d.Gallery(gallery)
	d.Note(loadNotes(f.Targets, curves)...)
}

func loadNotes(targets Targets, curves Curves) []string {
	notes := []string{"A ring is a load that cannot be kept up, so a longer run would be worse."}
	if targets.Any() {
		notes = append(notes, "A dashed line is a target.")
	}
	if curves.Seeds > 0 {
		const own = "These curves are runs of their own, with %s, from a quarter of the scenario's load to twice it. " +
			"To choose the loads, add --vary arrivals.rate=A,B,C."
		notes = append(notes, fmt.Sprintf(own, doc.Count(curves.Seeds, "seed")))
	}
	if curves.Shortened {
		notes = append(notes, fmt.Sprintf("Each has only the first %d arrivals.", CurveArrivals))
	}
	if curves.LeftOut > 0 {
		notes = append(notes, "For want of room, the plots leave out "+doc.Count(curves.LeftOut, "curve")+".")
	}
	return notes
}

func latencyPlot(targets Targets, curves []Curve) *chart.Chart {
	d := loadPlot(curves, func(r *Row) (float64, bool) { return r.P95.Mean, r.P95.Known() })
	if targets.P95 != nil {
		d.Level(float64(*targets.P95))
	}
	fitLatencies(&d.Y)
	return d
}

func failurePlot(targets Targets, curves []Curve) *chart.Chart {
	d := loadPlot(curves, func(r *Row) (float64, bool) { return 100 * (1 - r.Success.Mean), true })
	if targets.Success != nil {
		d.Level(100 * (1 - *targets.Success))
	}
	d.Y.Label.Text = "failed, in %"
	chart.SetRange(&d.Y, 0, max(1.1*d.Y.Max, 1))
	return d
}

// loadPlot draws a figure of the curves' points, for those that have it.
func loadPlot(curves []Curve, figureOf func(*Row) (y float64, known bool)) *chart.Chart {
	highest := 0.0
	for _, curve := range curves {
		highest = max(highest, curve.Points[len(curve.Points)-1].Load())
	}
	d := chart.New(226)
	d.X.Label.Text = "arrivals a minute"
	minutes := 1.0
	if highest >= 60 {
		d.X.Label.Text = "arrivals a second"
		minutes = 1.0 / 60
	}

	for i, curve := range curves {
		var rows []*Row
		var points plotter.XYs
		for _, row := range curve.Points {
			if y, known := figureOf(row); known {
				rows = append(rows, row)
				points = append(points, plotter.XY{X: row.Load() * minutes, Y: y})
			}
		}
		if len(points) > 1 {
			d.Line(points, draw.LineStyle{Color: curveColour(i), Width: 1.2})
		}
		for j, row := range rows {
			mark(d, row, points[j], curveColour(i))
		}
	}
	chart.SetRange(&d.X, 0, 1.05*highest*minutes)
	return d
}
