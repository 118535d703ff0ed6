package report

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/measure/forecast"
	"github.com/flowbench/flowbench/bench/internal/show/forecasts"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

var curveColours = []color.RGBA{blue, orange, green, purple, sky, vermilion}

func curveColour(i int) color.RGBA { return curveColours[i%len(curveColours)] }

// loadSection draws p95 against the load, and beside it the share that p95 leaves out.
func (c *canvas) loadSection(f *forecasts.Forecast, curves forecast.Curves) plotSection {
	sec := plotSection{Title: "Latency against load"}
	if len(curves.Curves) == 0 {
		sec.Notes = []string{"There is no load to vary, as all workflows start at once. Add arrivals with a rate to the scenario."}
		return sec
	}
	var points []*forecast.Row
	for i, curve := range curves.Curves {
		sec.Key = append(sec.Key, newKeyEntry(f.Label(curve.Settings), curveColour(i)))
		points = append(points, curve.Points...)
	}
	if slices.ContainsFunc(points, func(r *forecast.Row) bool { return r.P95.Known() }) {
		sec.Figures = append(sec.Figures, c.figure("The p95 of the workflows that succeed.", latencyPlot(f.Targets, curves.Curves)))
	}
	sec.Figures = append(sec.Figures, c.figure("The share that do not succeed.", failurePlot(f.Targets, curves.Curves)))
	sec.Notes = loadNotes(f.Targets, curves)
	return sec
}

func loadNotes(targets forecast.Targets, curves forecast.Curves) []string {
	notes := []string{"A ring is a load that cannot be kept up, so a longer run would be worse."}
	if targets.Any() {
		notes = append(notes, "A dashed line is a target.")
	}
	if curves.Seeds > 0 {
		const own = "These curves are runs of their own, with %s, from a quarter of the scenario's load to twice it. " +
			"To choose the loads, add --vary arrivals.rate=A,B,C."
		notes = append(notes, fmt.Sprintf(own, table.Count(curves.Seeds, "seed")))
	}
	if curves.Shortened {
		notes = append(notes, fmt.Sprintf("Each has only the first %d arrivals.", forecast.CurveArrivals))
	}
	if curves.LeftOut > 0 {
		notes = append(notes, "For want of room, the plots leave out "+table.Count(curves.LeftOut, "curve")+".")
	}
	return notes
}

func latencyPlot(targets forecast.Targets, curves []forecast.Curve) *drawing {
	d := loadPlot(curves, func(r *forecast.Row) (float64, bool) { return r.P95.Mean, r.P95.Known() })
	if targets.P95 != nil {
		d.level(float64(*targets.P95))
	}
	fitLatencies(&d.Y)
	return d
}

func failurePlot(targets forecast.Targets, curves []forecast.Curve) *drawing {
	d := loadPlot(curves, func(r *forecast.Row) (float64, bool) { return 100 * (1 - r.Success.Mean), true })
	if targets.Success != nil {
		d.level(100 * (1 - *targets.Success))
	}
	d.Y.Label.Text = "failed, in %"
	setRange(&d.Y, 0, max(1.1*d.Y.Max, 1))
	return d
}

// loadPlot draws a figure of the curves' points, for those that have it.
func loadPlot(curves []forecast.Curve, figureOf func(*forecast.Row) (y float64, known bool)) *drawing {
	highest := 0.0
	for _, curve := range curves {
		highest = max(highest, curve.Points[len(curve.Points)-1].Load())
	}
	d := newDrawing(226)
	d.X.Label.Text = "arrivals a minute"
	minutes := 1.0
	if highest >= 60 {
		d.X.Label.Text = "arrivals a second"
		minutes = 1.0 / 60
	}

	for i, curve := range curves {
		var rows []*forecast.Row
		var points plotter.XYs
		for _, row := range curve.Points {
			if y, known := figureOf(row); known {
				rows = append(rows, row)
				points = append(points, plotter.XY{X: row.Load() * minutes, Y: y})
			}
		}
		if len(points) > 1 {
			d.line(points, draw.LineStyle{Color: curveColour(i), Width: 1.2})
		}
		for j, row := range rows {
			d.mark(row, points[j], curveColour(i))
		}
	}
	setRange(&d.X, 0, 1.05*highest*minutes)
	return d
}

// level draws a target across the plot.
func (d *drawing) level(y float64) {
	d.line(plotter.XYs{{X: d.X.Min, Y: y}, {X: d.X.Max, Y: y}}, targetLine)
}
