package trend

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
)

// markColours are as in the key in page.html.
var markColours = map[Verdict]color.Color{Worse: chart.Vermilion, Better: chart.Green, Changed: chart.Purple}

// historyPlot draws a figure over its machine's snapshots, which are evenly spaced.
func historyPlot(f *Figure, snapshots []int, h *History) *chart.Chart {
	d := chart.New(190)
	xOf := func(snapshot int) float64 { return float64(slices.Index(snapshots, snapshot)) }
	low, high := historyRange(f, h.Threshold)

	var medians, spikes plotter.XYs
	for _, p := range f.Points {
		x := xOf(p.Snapshot)
		// A line through the samples keeps a long history's page small.
		extent := plotter.XYs{{X: x, Y: max(low, slices.Min(p.Samples))}, {X: x, Y: min(high, slices.Max(p.Samples))}}
		d.Line(extent, draw.LineStyle{Color: chart.Sky, Width: 1})
		medians = append(medians, plotter.XY{X: x, Y: p.Value})
		if p.Spike {
			spikes = append(spikes, plotter.XY{X: x, Y: p.Value})
		}
	}
	for _, run := range unbroken(medians) {
		d.Line(run, draw.LineStyle{Color: chart.Blue, Width: 1})
	}
	d.Dots(medians, chart.Blue, 2)
	d.Dots(spikes, chart.Grey, 3)
	for _, mark := range f.Marks {
		from := xOf(mark.From)
		to := xOf(mark.To)
		colour := markColours[mark.Verdict]
		if mark.Kind == Creep {
			d.Line(plotter.XYs{{X: from, Y: mark.Before}, {X: to, Y: mark.After}}, draw.LineStyle{Color: colour, Width: 2})
			continue
		}
		x := (from + to) / 2
		dashed := draw.LineStyle{Color: colour, Width: 1.5, Dashes: []vg.Length{4, 2}}
		d.Line(plotter.XYs{{X: x, Y: low}, {X: x, Y: high}}, dashed)
	}

	d.X.Tick.Marker = snapshotTicks(snapshots, h)
	d.Y.Tick.Marker = unitTicks{f.Unit}
	chart.SetRange(&d.X, -0.5, float64(len(snapshots))-0.5)
	chart.SetRange(&d.Y, low, high)
	return d
}

// historyRange goes by the medians, so that one slow sample cannot flatten the plot.
func historyRange(f *Figure, threshold float64) (low, high float64) {
	var values []float64
	for _, p := range f.Points {
		values = append(values, p.Value)
	}
	for _, mark := range f.Marks {
		values = append(values, mark.Before, mark.After)
	}
	low = slices.Min(values)
	high = slices.Max(values)
	margin := (high - low) / 4
	if !f.Exact {
		margin = max(margin, threshold*math.Abs(high)) // so that a change too small to count looks small
	}
	margin = cmp.Or(margin, 1)
	if low >= 0 {
		return max(0, low-margin), high + margin
	}
	return low - margin, high + margin
}

// unbroken cuts the points into runs with no snapshot missing.
func unbroken(points plotter.XYs) []plotter.XYs {
	var runs []plotter.XYs
	start := 0
	for i := 1; i <= len(points); i++ {
		if i == len(points) || points[i].X != points[i-1].X+1 {
			runs = append(runs, points[start:i])
			start = i
		}
	}
	return runs
}

// snapshotTicks labels as many snapshots as there is room for, counting back from the newest.
func snapshotTicks(snapshots []int, h *History) plot.ConstantTicks {
	const mostLabels = 4
	const mostTicks = 40 // more would merge into a bar
	every := (len(snapshots) + mostLabels - 1) / mostLabels
	var ticks plot.ConstantTicks
	for i, snapshot := range snapshots {
		tick := plot.Tick{Value: float64(i)}
		if (len(snapshots)-1-i)%every == 0 {
			tick.Label = Tick(h.Snapshots[snapshot])
		}
		if tick.Label != "" || len(snapshots) <= mostTicks {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

// unitTicks writes the labels of an axis in a benchmark unit.
type unitTicks struct{ unit string }

func (u unitTicks) Ticks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			// A tick is a round number, but for the error of floating point.
			round := doc.Significant(tick.Value, 12)
			ticks[i].Label = InFull(round, u.unit)
		}
	}
	return ticks
}
