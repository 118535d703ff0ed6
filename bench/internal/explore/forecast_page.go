package explore

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
)

// ForecastPage returns the HTML page of a forecast.
func ForecastPage(f *Forecast, curves Curves) ([]byte, error) {
	var d doc.Doc
	d.Say(f.Conclusions()...)
	d.Warn(f.Warnings()...)
	d.Note(append([]string{f.Title() + "."}, f.Premises()...)...)
	d.Table(f.LatencyTable())
	writeLoadPlots(&d, f, curves)
	writeCostPlot(&d, f)
	d.Title("Money and time")
	d.Table(f.BillTable(), f.TimeTable())
	d.Note(f.Caveats()...)
	return d.HTML("flowbench simulate")
}

// mark draws a row's point: as a ring if the row does not keep up, since its figures then
// depend on how long the run is.
func mark(d *chart.Chart, row *Row, point plotter.XY, colour color.Color) {
	const radius = 3
	d.Dots(plotter.XYs{point}, colour, radius)
	if !row.KeepsUp() {
		d.Dots(plotter.XYs{point}, color.White, radius-1)
	}
}

// fitLatencies sets up an axis once its points are drawn. The scale is logarithmic if the times
// are so far apart that one long queue would flatten all the others.
func fitLatencies(axis *plot.Axis) {
	axis.Label.Text = "p95"
	if axis.Min <= 0 || axis.Max < 20*axis.Min {
		axis.Tick.Marker = chart.TimeTicks{Ticker: plot.DefaultTicks{}}
		chart.SetRange(axis, 0, max(1.1*axis.Max, 1))
		return
	}
	axis.Label.Text += ", on a log scale"
	axis.Scale = plot.LogScale{}
	axis.Tick.Marker = chart.TimeTicks{Ticker: plot.LogTicks{}}
	chart.SetRange(axis, chart.DecadeBelow(axis.Min), 1.5*axis.Max)
}
