package route

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// Page returns the HTML page of a replay.
func Page(r *Routes) ([]byte, error) {
	const caption = "High and to the left is better. A dashed line is the floor. Where models are close together, not all are named."
	var d doc.Doc
	d.Say(r.Conclusions()...)
	d.Note(append([]string{r.Title() + "."}, r.Caveats()...)...)
	d.Title("Success against cost")
	d.Gallery(doc.Gallery{Plots: []doc.Plot{{Caption: caption, Image: routePlot(r)}}})
	for _, section := range r.Sections() {
		d.Title(section.Title)
		d.Table(section.Grids...)
		d.Note(section.Notes...)
	}
	return d.HTML("flowbench route")
}

// Plot returns the page's plot alone, as SVG.
func Plot(r *Routes) ([]byte, error) { return chart.SideBySide(routePlot(r)) }

// routePlot has its key inside, so that it can stand alone.
func routePlot(r *Routes) *chart.Chart {
	d := chart.New(280)
	singles := slices.DeleteFunc(slices.Clone(r.Singles), func(p *Policy) bool { return !r.JudgedEnough(p) })
	keyedDots(d, "a model alone", policyPoints(singles), chart.Grey, 2.5)
	frontier := policyPoints(r.Frontier)
	if len(frontier) > 1 {
		d.Line(frontier, draw.LineStyle{Color: chart.Blue, Width: 1})
	}
	keyedDots(d, "the frontier", frontier, chart.Blue, 1.5)
	if r.Best != nil && r.Best.Thin == nil {
		keyedDots(d, "the choice", plotter.XYs{routePoint(r.Best.Totals)}, chart.Green, 4)
	}
	if r.Unseen != nil && r.Unseen.Count > 0 && len(r.Policy) == 0 {
		keyedDots(d, "choosing, on unseen tasks", plotter.XYs{routePoint(r.Unseen.Totals)}, chart.Orange, 2.5)
	}
	if r.Online != nil {
		keyedDots(d, "the router", plotter.XYs{routePoint(r.Online.Totals)}, chart.Vermilion, 2.5)
	}
	if math.IsInf(d.X.Min, 0) { // no policy could be judged
		chart.SetRange(&d.X, 0, 1)
		chart.SetRange(&d.Y, 0, 100)
	}

	fitCosts(&d.X)
	if r.Floor > 0 {
		d.Level(100 * r.Floor)
	}
	d.Legend.Padding = 2
	d.Y.Label.Text = "solved, in %"
	d.Y.Tick.Marker = plot.TickerFunc(percentTicks)
	const roomForKey = 0.4 // of the points' range, below them
	chart.SetRange(&d.Y, max(0, d.Y.Min-max(5, roomForKey*(d.Y.Max-d.Y.Min))), min(102, d.Y.Max+4))
	nameModels(d, singles)
	return d
}

func routePoint(t Totals) plotter.XY {
	rates := t.Rates()
	return plotter.XY{X: rates.Cost / float64(ledger.Dollar), Y: 100 * rates.Solved}
}

func policyPoints(policies []*Policy) (points plotter.XYs) {
	for _, p := range policies {
		points = append(points, routePoint(p.Totals))
	}
	return points
}

func keyedDots(d *chart.Chart, name string, points plotter.XYs, colour color.Color, radius vg.Length) {
	if len(points) == 0 {
		return
	}
	d.Dots(points, colour, radius)
	d.Legend.Add(name, &plotter.Scatter{GlyphStyle: draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}})
}

// fitCosts sets up an axis once its points are drawn. Prices are often so far apart that on an
// even scale the cheap models would be one blot.
func fitCosts(axis *plot.Axis) {
	axis.Label.Text = "dollars a task"
	if axis.Min <= 0 || axis.Max < 20*axis.Min {
		chart.SetRange(axis, 0, cmp.Or(1.1*axis.Max, 1))
		return
	}
	axis.Label.Text += ", on a log scale"
	axis.Scale = plot.LogScale{}
	axis.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := plot.LogTicks{}.Ticks(low, high)
		for i, tick := range ticks {
			if !tick.IsMinor() {
				ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 3, 64)
			}
		}
		return ticks
	})
	chart.SetRange(axis, axis.Min/1.5, 1.5*axis.Max)
}

func percentTicks(low, high float64) (ticks []plot.Tick) {
	step := 10
	if high-low < 30 {
		step = 2
	}
	for value := 0; value <= 100; value += step {
		if low <= float64(value) && float64(value) <= high {
			ticks = append(ticks, plot.Tick{Value: float64(value), Label: strconv.Itoa(value)})
		}
	}
	return ticks
}

// nameModels starts with the strongest, so that it is sure to get its name.
func nameModels(d *chart.Chart, singles []*Policy) {
	slices.SortStableFunc(singles, func(a, b *Policy) int { return cmp.Compare(b.Share(), a.Share()) })
	points := policyPoints(singles)
	var names plotter.XYLabels
	for i, p := range singles {
		point := points[i]
		hidesDot := slices.ContainsFunc(points, func(other plotter.XY) bool { return other.X > point.X && d.NamesCollide(other, point) })
		hidesName := slices.ContainsFunc(names.XYs, func(named plotter.XY) bool { return d.NamesCollide(named, point) })
		if !hidesName && (i == 0 || !hidesDot) {
			names.XYs = append(names.XYs, point)
			names.Labels = append(names.Labels, chart.Label(p.Models[0]))
		}
	}
	if len(names.XYs) > 0 {
		d.LabelsAt(vg.Point{X: 5, Y: 0}, names)
	}
}
