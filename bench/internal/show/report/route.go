package report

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

	"github.com/flowbench/flowbench/bench/internal/measure/cascade"
	"github.com/flowbench/flowbench/bench/internal/show/routes"
	"github.com/flowbench/flowbench/ledger"
)

// A routePage is what route.html shows.
type routePage struct {
	*routes.Routes
	Plot figure
}

// Route returns the page of a replay.
func Route(r *routes.Routes) ([]byte, error) {
	const caption = "High and to the left is better. A dashed line is the floor. Where models are close together, not all are named."
	var c canvas
	p := routePage{Routes: r, Plot: c.figure(caption, routePlot(r))}
	if c.err != nil {
		return nil, c.err
	}
	return fill("route.html", p)
}

// RoutePlot returns the page's plot alone, as SVG.
func RoutePlot(r *routes.Routes) ([]byte, error) { return svg(routePlot(r)) }

// routePlot has its key inside, so that it can stand alone.
func routePlot(r *routes.Routes) *drawing {
	d := newDrawing(280)
	singles := slices.DeleteFunc(slices.Clone(r.Singles), func(p *cascade.Policy) bool { return !r.JudgedEnough(p) })
	d.keyedDots("a model alone", policyPoints(singles), grey, 2.5)
	frontier := policyPoints(r.Frontier)
	if len(frontier) > 1 {
		d.line(frontier, draw.LineStyle{Color: blue, Width: 1})
	}
	d.keyedDots("the frontier", frontier, blue, 1.5)
	if r.Best != nil && r.Best.Thin == nil {
		d.keyedDots("the choice", plotter.XYs{routePoint(r.Best.Totals)}, green, 4)
	}
	if r.Unseen != nil && r.Unseen.Count > 0 && len(r.Policy) == 0 {
		d.keyedDots("choosing, on unseen tasks", plotter.XYs{routePoint(r.Unseen.Totals)}, orange, 2.5)
	}
	if r.Online != nil {
		d.keyedDots("the router", plotter.XYs{routePoint(r.Online.Totals)}, vermilion, 2.5)
	}
	if math.IsInf(d.X.Min, 0) { // no policy could be judged
		setRange(&d.X, 0, 1)
		setRange(&d.Y, 0, 100)
	}

	fitCosts(&d.X)
	if r.Floor > 0 {
		d.level(100 * r.Floor)
	}
	d.Legend.Padding = 2
	d.Y.Label.Text = "solved, in %"
	d.Y.Tick.Marker = plot.TickerFunc(percentTicks)
	const roomForKey = 0.4 // of the points' range, below them
	setRange(&d.Y, max(0, d.Y.Min-max(5, roomForKey*(d.Y.Max-d.Y.Min))), min(102, d.Y.Max+4))
	d.nameModels(singles)
	return d
}

func routePoint(t cascade.Totals) plotter.XY {
	rates := t.Rates()
	return plotter.XY{X: rates.Cost / float64(ledger.Dollar), Y: 100 * rates.Solved}
}

func policyPoints(policies []*cascade.Policy) (points plotter.XYs) {
	for _, p := range policies {
		points = append(points, routePoint(p.Totals))
	}
	return points
}

func (d *drawing) keyedDots(name string, points plotter.XYs, colour color.Color, radius vg.Length) {
	if len(points) == 0 {
		return
	}
	d.dots(points, colour, radius)
	d.Legend.Add(name, &plotter.Scatter{GlyphStyle: draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}})
}

// fitCosts sets up an axis once its points are drawn. Prices are often so far apart that on an
// even scale the cheap models would be one blot.
func fitCosts(axis *plot.Axis) {
	axis.Label.Text = "dollars a task"
	if axis.Min <= 0 || axis.Max < 20*axis.Min {
		setRange(axis, 0, cmp.Or(1.1*axis.Max, 1))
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
	setRange(axis, axis.Min/1.5, 1.5*axis.Max)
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
func (d *drawing) nameModels(singles []*cascade.Policy) {
	slices.SortStableFunc(singles, func(a, b *cascade.Policy) int { return cmp.Compare(b.Share(), a.Share()) })
	points := policyPoints(singles)
	var names plotter.XYLabels
	for i, p := range singles {
		point := points[i]
		hidesDot := slices.ContainsFunc(points, func(other plotter.XY) bool { return other.X > point.X && d.namesCollide(other, point) })
		hidesName := slices.ContainsFunc(names.XYs, func(named plotter.XY) bool { return d.namesCollide(named, point) })
		if !hidesName && (i == 0 || !hidesDot) {
			names.XYs = append(names.XYs, point)
			names.Labels = append(names.Labels, label(p.Models[0]))
		}
	}
	if len(names.XYs) > 0 {
		d.labelsAt(vg.Point{X: 5, Y: 0}, names)
	}
}
