package explore

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
)

// A loadCurve is one combination of settings under a rising load.
type loadCurve struct {
	Settings []fixtures.Setting // without the load
	Points   []*gridRow
}

// These bound the work of a page, and keep its plots readable.
const (
	mostCurves = 6
	curveSeeds = 3
	// curveArrivals is the most arrivals in a run that is made only for a curve.
	curveArrivals = 20_000
)

// loadFactors multiply a row's own load.
var loadFactors = []float64{0.25, 0.5, 0.75, 1, 1.25, 1.5, 2}

// loadCurves takes the curves from the rows if the grid varies the load, and otherwise runs some of the
// rows at other loads. The chosen row, if any, is always on a curve. The notes say how they were made.
func (f *Forecast) loadCurves(ctx context.Context, progress Progress) (curves []loadCurve, notes []string, err error) {
	all := curvesOf(f.rows)
	curves = sample(all, f.choice.Row)
	if len(all) > len(curves) {
		notes = append(notes, "For want of room, the plots leave out "+doc.Count(len(all)-len(curves), "curve")+".")
	}
	if f.grid.loadAxis() >= 0 {
		return curves, notes, nil
	}

	seeds := min(f.seeds, curveSeeds)
	const own = "These curves are runs of their own, with %s, from a quarter of the scenario's load to twice it. " +
		"To choose the loads, add --vary arrivals.rate=A,B,C."
	notes = append(notes, fmt.Sprintf(own, doc.Count(seeds, "seed")))
	var points []*gridRow
	for i := range curves {
		curve := &curves[i]
		row := curve.Points[0]
		if arrivalCount(row.Scenario.Arrivals) > curveArrivals {
			notes = append(notes, fmt.Sprintf("Each has only the first %d arrivals.", curveArrivals))
		}
		curve.Points = nil
		for _, factor := range loadFactors {
			curve.Points = append(curve.Points, atLoad(row, factor*row.load()))
		}
		points = append(points, curve.Points...)
	}
	return curves, doc.Distinct(notes), runRows(ctx, simulator{}, points, seeds, 0, progress)
}

// curvesOf puts the rows that differ only in their load on one curve. It leaves out those with no load.
func curvesOf(rows []*gridRow) (curves []loadCurve) {
	loaded := stats.Filter(rows, func(r *gridRow) bool { return r.load() > 0 })
	for _, points := range stats.GroupBy(loaded, func(r *gridRow) string { return fmt.Sprintf("%q", withoutLoad(r)) }) {
		slices.SortStableFunc(points, func(a, b *gridRow) int { return cmp.Compare(a.load(), b.load()) })
		curves = append(curves, loadCurve{Settings: withoutLoad(points[0]), Points: points})
	}
	return curves
}

// sample returns curves that are evenly spread from the first to the last. The chosen row's
// takes the place of the nearest.
func sample(curves []loadCurve, chosen *gridRow) []loadCurve {
	if len(curves) <= mostCurves {
		return curves
	}
	last := len(curves) - 1
	sampled := make([]loadCurve, mostCurves)
	for i := range sampled {
		sampled[i] = curves[i*last/(mostCurves-1)]
	}
	hasChosen := func(c loadCurve) bool { return slices.Contains(c.Points, chosen) }
	if i := slices.IndexFunc(curves, hasChosen); i >= 0 && !slices.ContainsFunc(sampled, hasChosen) {
		sampled[(i*(mostCurves-1)+last/2)/last] = curves[i]
	}
	return sampled
}

func atLoad(row *gridRow, perMinute float64) *gridRow {
	arrivals := *row.Scenario.Arrivals
	arrivals.PerMinute = perMinute
	arrivals.Count = min(arrivalCount(&arrivals), curveArrivals)
	scenario := *row.Scenario
	scenario.Arrivals = &arrivals
	return &gridRow{Varied: row.Varied, Scenario: &scenario}
}

var curveColours = [mostCurves]color.RGBA{chart.Blue, chart.Orange, chart.Green, chart.Purple, chart.Sky, chart.Vermilion}

// writeLoadPlots draws p95 against the load, and beside it the share that p95 leaves out.
func writeLoadPlots(d *doc.Doc, f *Forecast, curves []loadCurve, notes []string) {
	d.Title("Latency against load")
	if len(curves) == 0 {
		d.Note("There is no load to vary, as all workflows start at once. Add arrivals with a rate to the scenario.")
		return
	}
	var gallery doc.Gallery
	var points []*gridRow
	for i, curve := range curves {
		gallery.Key = append(gallery.Key, doc.Swatch{Meaning: f.label(curve.Settings), Colour: curveColours[i]})
		points = append(points, curve.Points...)
	}
	if slices.ContainsFunc(points, func(r *gridRow) bool { return r.P95.Known() }) {
		gallery.Add("The p95 of the workflows that succeed.", latencyPlot(f.targets, curves))
	}
	gallery.Add("The share that do not succeed.", failurePlot(f.targets, curves))
	d.Gallery(gallery)
	key := []string{"A ring is a load that cannot be kept up, so a longer run would be worse."}
	if f.targets.given() {
		key = append(key, "A dashed line is a target.")
	}
	d.Note(append(key, notes...)...)
}

func latencyPlot(targets Targets, curves []loadCurve) *chart.Chart {
	d := loadPlot(curves, func(r *gridRow) (float64, bool) { return r.P95.Mean, r.P95.Known() })
	if targets.P95 != nil {
		d.Level(float64(*targets.P95))
	}
	fitLatencies(&d.Y)
	return d
}

func failurePlot(targets Targets, curves []loadCurve) *chart.Chart {
	d := loadPlot(curves, func(r *gridRow) (float64, bool) { return 100 * (1 - r.Success.Mean), true })
	if targets.Success != nil {
		d.Level(100 * (1 - *targets.Success))
	}
	d.Y.Label.Text = "failed, in %"
	chart.SetRange(&d.Y, 0, max(1.1*d.Y.Max, 1))
	return d
}

// loadPlot draws a figure of the curves' points, for those that have it.
func loadPlot(curves []loadCurve, figureOf func(*gridRow) (y float64, known bool)) *chart.Chart {
	highest := 0.0
	for _, curve := range curves {
		highest = max(highest, curve.Points[len(curve.Points)-1].load())
	}
	d := chart.New(226)
	d.X.Label.Text = "arrivals a minute"
	minutes := 1.0
	if highest >= 60 {
		d.X.Label.Text = "arrivals a second"
		minutes = 1.0 / 60
	}

	for i, curve := range curves {
		var rows []*gridRow
		var points plotter.XYs
		for _, row := range curve.Points {
			if y, known := figureOf(row); known {
				rows = append(rows, row)
				points = append(points, plotter.XY{X: row.load() * minutes, Y: y})
			}
		}
		if len(points) > 1 {
			d.Line(points, draw.LineStyle{Color: curveColours[i], Width: 1.2})
		}
		for j, row := range rows {
			mark(d, row, points[j], curveColours[i])
		}
	}
	chart.SetRange(&d.X, 0, 1.05*highest*minutes)
	return d
}
