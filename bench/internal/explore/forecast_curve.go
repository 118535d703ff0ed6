package explore

import (
	"cmp"
	"context"
	"slices"

	"github.com/flowbench/flowbench/fixtures"
)

// A Curve is one combination of settings under a rising load.
type Curve struct {
	Settings []fixtures.Setting // without the load
	Points   []*Row
}

// Curves shows how latency follows the load.
type Curves struct {
	Curves  []Curve
	LeftOut int // curves, for want of room
	// Seeds is set if the points are runs of their own, and not the grid's rows.
	// Shortened is set if those have only CurveArrivals arrivals, and the rows have more.
	Seeds     int
	Shortened bool
}

// These bound the work of a page, and keep its plots readable.
const (
	mostCurves = 6
	curveSeeds = 3
	// CurveArrivals is the most arrivals in a run that is made only for a curve.
	CurveArrivals = 20_000
)

// loadFactors multiply a row's own load.
var loadFactors = []float64{0.25, 0.5, 0.75, 1, 1.25, 1.5, 2}

// LoadCurves takes the curves from the rows if the grid varies the load, and otherwise runs some
// of the rows at other loads. The chosen row, which may be nil, is always on a curve.
func (g Grid) LoadCurves(ctx context.Context, rows []*Row, chosen *Row, seeds int, progress func(done, total int)) (Curves, error) {
	all := g.group(rows)
	c := Curves{Curves: sample(all, chosen)}
	c.LeftOut = len(all) - len(c.Curves)
	if g.LoadAxis() >= 0 {
		return c, nil
	}

	c.Seeds = min(seeds, curveSeeds)
	var points []*Row
	for i := range c.Curves {
		curve := &c.Curves[i]
		row := curve.Points[0]
		c.Shortened = c.Shortened || arrivalCount(row.Scenario.Arrivals) > CurveArrivals
		curve.Points = nil
		for _, factor := range loadFactors {
			curve.Points = append(curve.Points, atLoad(row, factor*row.Load()))
		}
		points = append(points, curve.Points...)
	}
	return c, Simulate(ctx, points, c.Seeds, progress)
}

// group puts the rows that differ only in their load on one curve. It leaves out those with no load.
func (g Grid) group(rows []*Row) []Curve {
	var curves []Curve
	loadAxis := g.LoadAxis()
	for _, row := range rows {
		if row.Load() == 0 {
			continue
		}
		settings := slices.Clone(row.Varied)
		if loadAxis >= 0 {
			settings = slices.Delete(settings, loadAxis, loadAxis+1)
		}
		i := slices.IndexFunc(curves, func(c Curve) bool { return slices.Equal(c.Settings, settings) })
		if i < 0 {
			i = len(curves)
			curves = append(curves, Curve{Settings: settings})
		}
		curves[i].Points = append(curves[i].Points, row)
	}
	for _, c := range curves {
		slices.SortStableFunc(c.Points, func(a, b *Row) int { return cmp.Compare(a.Load(), b.Load()) })
	}
	return curves
}

// sample returns curves that are evenly spread from the first to the last. The chosen row's
// takes the place of the nearest.
func sample(curves []Curve, chosen *Row) []Curve {
	if len(curves) <= mostCurves {
		return curves
	}
	last := len(curves) - 1
	sampled := make([]Curve, mostCurves)
	for i := range sampled {
		sampled[i] = curves[i*last/(mostCurves-1)]
	}
	hasChosen := func(c Curve) bool { return slices.Contains(c.Points, chosen) }
	if i := slices.IndexFunc(curves, hasChosen); i >= 0 && !slices.ContainsFunc(sampled, hasChosen) {
		sampled[(i*(mostCurves-1)+last/2)/last] = curves[i]
	}
	return sampled
}

func atLoad(row *Row, perMinute float64) *Row {
	arrivals := *row.Scenario.Arrivals
	arrivals.PerMinute = perMinute
	arrivals.Count = min(arrivalCount(&arrivals), CurveArrivals)
	scenario := *row.Scenario
	scenario.Arrivals = &arrivals
	return &Row{Varied: row.Varied, Scenario: &scenario}
}
