package explore

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/fixtures"
)

// choose sets the recommended limit, or else the trade-off that stands in its way.
func (sweep *Sweep) choose(s *fixtures.Scenario) {
	if s.Arrivals == nil {
		sweep.Recommended = new(recommendForBatch(sweep.Limits, s.Valued()))
		return
	}
	sweep.Recommended, sweep.TradeOff = recommendForArrivals(sweep.Limits, s.Valued())
}

// earned goes by the tasks completed if there are no values.
func (p *Point) earned(valued bool) int64 {
	if valued {
		return p.Value
	}
	return p.Completed
}

// recommendForBatch takes the points that earn the most, and of those the smallest limit whose
// time is within 5% of the best.
func recommendForBatch(points []Point, valued bool) int {
	best := slices.MaxFunc(points, func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.earned(valued), b.earned(valued)), cmp.Compare(b.Wall, a.Wall))
	})
	smallest := slices.IndexFunc(points, func(p Point) bool {
		return p.earned(valued) == best.earned(valued) && p.Wall <= best.Wall+best.Wall/20
	})
	return points[smallest].Limit
}

// A TradeOff is a limit that earns the most, and one that earns less with a far lower p95.
// Each shares its Latency with the sweep's own point.
type TradeOff struct{ Earner, Quickest Point }

// recommendForArrivals goes by p95. The time of the whole run says little, because the last arrival
// sets it: a limit can end on time and still keep most workflows waiting.
//
// It takes the points that earn within 1% of the most, so that one unlucky draw decides nothing,
// and of those the smallest limit whose p95 is within 5% of their best. If that p95 is over 1.5 times
// another point's, it returns the trade-off instead. If no workflow succeeded, it returns neither.
func recommendForArrivals(points []Point, valued bool) (*int, *TradeOff) {
	timed := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.Latency.Times == nil })
	if len(timed) == 0 {
		return nil, nil
	}
	var most int64
	for _, p := range timed {
		most = max(most, p.earned(valued))
	}
	earners := slices.DeleteFunc(slices.Clone(timed), func(p Point) bool { return p.earned(valued) < most-most/100 })
	best := quickestOf(earners).Latency.P95
	smallest := slices.IndexFunc(earners, func(p Point) bool { return p.Latency.P95 <= best+best/20 })
	earner := earners[smallest]

	quickest := quickestOf(timed)
	if earner.Latency.P95 > quickest.Latency.P95+quickest.Latency.P95/2 {
		return nil, &TradeOff{Earner: earner, Quickest: quickest}
	}
	return &earner.Limit, nil
}

func quickestOf(points []Point) Point {
	return slices.MinFunc(points, func(a, b Point) int { return cmp.Compare(a.Latency.P95, b.Latency.P95) })
}
