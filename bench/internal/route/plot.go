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
	"github.com/flowbench/flowbench/ledger"
)

// SVG returns the page's plot alone.
func (r *Result) SVG() ([]byte, error) { return r.plot().SVG() }

// plot draws the share solved against the cost for a task. Its key is inside, so that it can stand alone.
func (r *Result) plot() *chart.Chart {
	d := chart.New(280)
	dots := func(name string, colour color.Color, radius vg.Length, points ...plotter.XY) {
		if len(points) > 0 {
			d.Legend.Add(name, d.Dots(points, colour, radius))
		}
	}
	singles := slices.DeleteFunc(slices.Clone(r.Singles), func(p *policy) bool { return caveatMark(p) != "" })
	dots("a model alone", chart.Grey, 2.5, policyPoints(singles)...)
	frontier := policyPoints(r.Frontier)
	if len(frontier) > 1 {
		d.Line(frontier, draw.LineStyle{Color: chart.Blue, Width: 1})
	}
	dots("the frontier", chart.Blue, 1.5, frontier...)
	if r.bestHasFigures() {
		dots("the choice", chart.Green, 4, r.Best.point())
	}
	if r.Unseen != nil && r.Unseen.Count > 0 && len(r.Policy) == 0 {
		dots("choosing, on unseen tasks", chart.Orange, 2.5, r.Unseen.point())
	}
	if r.Online != nil {
		dots("the router", chart.Vermilion, 2.5, r.Online.point())
	}
	if math.IsInf(d.X.Min, 0) { // no policy could be judged
		chart.SetRange(&d.X, 0, 1)
		chart.SetRange(&d.Y, 0, 100)
	}

	if chart.FitAxis(&d.X, "dollars a task") {
		d.X.Tick.Marker = chart.Relabel(d.X.Tick.Marker, func(x float64) string { return strconv.FormatFloat(x, 'g', 3, 64) })
	}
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

func (t totals) point() plotter.XY {
	means := t.rates()
	return plotter.XY{X: means.Cost / float64(ledger.Dollar), Y: 100 * means.Solved}
}

func policyPoints(policies []*policy) (points plotter.XYs) {
	for _, p := range policies {
		points = append(points, p.point())
	}
	return points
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

// nameModels always names the strongest, and another if its name would cover no dot.
func nameModels(d *chart.Chart, singles []*policy) {
	slices.SortStableFunc(singles, func(a, b *policy) int { return cmp.Compare(share(b.Solved, b.Count), share(a.Solved, a.Count)) })
	points := policyPoints(singles)
	var names []chart.Name
	for i, point := range points {
		hidesDot := slices.ContainsFunc(points, func(other plotter.XY) bool { return other.X > point.X && d.NamesCollide(other, point) })
		if i == 0 || !hidesDot {
			names = append(names, chart.Name{Point: point, Text: singles[i].Models[0]})
		}
	}
	d.NamePoints(vg.Point{X: 5, Y: 0}, names)
}
