package report

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/measure/forecast"
	"github.com/flowbench/flowbench/bench/internal/show/forecasts"
)

// A forecastPage is what forecast.html shows.
type forecastPage struct {
	*forecasts.Forecast
	Plots []plotSection
}

// A plotSection is some figures that share a key.
type plotSection struct {
	Title   string
	Key     []keyEntry
	Figures []figure
	Notes   []string
}

type keyEntry struct{ Name, Colour string }

func newKeyEntry(name string, c color.RGBA) keyEntry {
	return keyEntry{Name: name, Colour: fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)}
}

// Forecast returns the page of a forecast.
func Forecast(f *forecasts.Forecast, curves forecast.Curves) ([]byte, error) {
	var c canvas
	p := forecastPage{Forecast: f, Plots: []plotSection{c.loadSection(f, curves), c.costSection(f)}}
	if c.err != nil {
		return nil, c.err
	}
	return fill("forecast.html", p)
}

var targetLine = draw.LineStyle{Color: black, Width: 0.7, Dashes: []vg.Length{3, 2}}

// mark draws a row's point: as a ring if the row does not keep up, since its figures then
// depend on how long the run is.
func (d *drawing) mark(row *forecast.Row, point plotter.XY, colour color.Color) {
	const radius = 3
	d.dots(plotter.XYs{point}, colour, radius)
	if !row.KeepsUp() {
		d.dots(plotter.XYs{point}, color.White, radius-1)
	}
}

// fitLatencies sets up an axis once its points are drawn. The scale is logarithmic if the times
// are so far apart that one long queue would flatten all the others.
func fitLatencies(axis *plot.Axis) {
	axis.Label.Text = "p95"
	if axis.Min <= 0 || axis.Max < 20*axis.Min {
		axis.Tick.Marker = timeTicks{plot.DefaultTicks{}}
		setRange(axis, 0, max(1.1*axis.Max, 1))
		return
	}
	axis.Label.Text += ", on a log scale"
	axis.Scale = plot.LogScale{}
	axis.Tick.Marker = timeTicks{plot.LogTicks{}}
	setRange(axis, decadeBelow(axis.Min), 1.5*axis.Max)
}
