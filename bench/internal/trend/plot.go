package trend

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

const sparklineKey = "In a history, ↑ and ↓ are steps, and · is a snapshot that lacks the figure."

// mostCells bounds a sparkline. In a longer history, a cell is the median of several snapshots.
const mostCells = 16

var bars = []rune("▁▂▃▄▅▆▇█")

// sparkline draws a figure over its machine's snapshots.
func sparkline(f *figure, snapshots []int, threshold float64) string {
	cells := min(len(snapshots), mostCells)
	cellOf := func(snapshot int) int { return slices.Index(snapshots, snapshot) * cells / len(snapshots) }
	values := make([][]float64, cells)
	for _, p := range f.Points {
		cell := cellOf(p.Snapshot)
		values[cell] = append(values[cell], p.Value)
	}
	low := slices.Min(slices.Concat(values...))
	high := slices.Max(slices.Concat(values...))
	if !f.Exact {
		high = max(high, low+2*threshold*math.Abs(low)) // so that a change too small to count looks small
	}
	arrows := make([]string, cells)
	for _, mark := range f.Marks {
		switch {
		case mark.Kind != step:
		case mark.rose():
			arrows[cellOf(mark.To)] = "↑"
		default:
			arrows[cellOf(mark.To)] = "↓"
		}
	}

	var line strings.Builder
	for cell := range cells {
		line.WriteString(arrows[cell])
		line.WriteRune(bar(values[cell], low, high))
	}
	return line.String()
}

func bar(values []float64, low, high float64) rune {
	if len(values) == 0 {
		return '·'
	}
	height := (stats.Median(values) - low) / (high - low)
	if math.IsNaN(height) { // all the values are equal
		return bars[0]
	}
	return bars[int(math.Round(height*float64(len(bars)-1)))]
}

// mostHistoryPlots bounds the plots of one machine.
const mostHistoryPlots = 24

// historyKey says what the colours of a history's plots mean.
var historyKey = []doc.Swatch{
	{Meaning: "median", Colour: chart.Blue},
	{Meaning: "range of the samples, as far as it fits", Colour: chart.Sky},
	{Meaning: "worse", Colour: chart.Vermilion},
	{Meaning: "better", Colour: chart.Green},
	{Meaning: "changed", Colour: chart.Purple},
	{Meaning: "spike", Colour: chart.Grey},
}

// markColours are as in historyKey.
var markColours = map[verdict]color.Color{worse: chart.Vermilion, better: chart.Green, changed: chart.Purple}

// writePlots adds a plot for each figure, and returns a note if it has left some out.
func (m machineView) writePlots(d *doc.Doc) (notes []string) {
	figures := slices.DeleteFunc(slices.Clone(m.Figures), hasNothingToDraw)
	if len(figures) > mostHistoryPlots {
		const note = "Only the first %d of %d plots are drawn; flowbench trend --all lists every figure."
		notes = append(notes, fmt.Sprintf(note, mostHistoryPlots, len(figures)))
		figures = figures[:mostHistoryPlots]
	}
	gallery := doc.Gallery{Key: historyKey, Small: true}
	for _, f := range figures {
		gallery.Add(m.label(f)+", "+describeVerdict(f), historyPlot(f, m.Snapshots, m.view.History))
	}
	d.Gallery(gallery)
	return notes
}

// hasNothingToDraw is true of a single point, and of a constant other than the wall time.
func hasNothingToDraw(f *figure) bool {
	varies := slices.ContainsFunc(f.Points, func(p point) bool { return p.Value != f.Points[0].Value })
	return len(f.Points) < 2 || !varies && f.Unit != samples.Wall
}

// historyPlot draws a figure over its machine's snapshots, which are evenly spaced.
func historyPlot(f *figure, snapshots []int, h *History) *chart.Chart {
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
		if mark.Kind == creep {
			d.Line(plotter.XYs{{X: from, Y: mark.Before}, {X: to, Y: mark.After}}, draw.LineStyle{Color: colour, Width: 2})
			continue
		}
		x := (from + to) / 2
		dashed := draw.LineStyle{Color: colour, Width: 1.5, Dashes: []vg.Length{4, 2}}
		d.Line(plotter.XYs{{X: x, Y: low}, {X: x, Y: high}}, dashed)
	}

	d.X.Tick.Marker = snapshotTicks(snapshots, h)
	d.Y.Tick.Marker = chart.Relabel(plot.DefaultTicks{}, func(y float64) string {
		// A tick is a round number, but for the error of floating point.
		return formatValue(doc.Significant(y, 12), f.Unit, true)
	})
	chart.SetRange(&d.X, -0.5, float64(len(snapshots))-0.5)
	chart.SetRange(&d.Y, low, high)
	return d
}

// historyRange goes by the medians, so that one slow sample cannot flatten the plot.
func historyRange(f *figure, threshold float64) (low, high float64) {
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
			tick.Label = tickLabel(h.Snapshots[snapshot])
		}
		if tick.Label != "" || len(snapshots) <= mostTicks {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

// tickLabel names a snapshot on the axis of a plot.
func tickLabel(s snapshotInfo) string {
	if hasCommit(s) {
		return shortHash(s.Commit)
	}
	return s.Time.UTC().Format("Jan 2")
}
