package explore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRecommendPutsValueFirstThenTimeThenTheSmallerLimit(t *testing.T) {
	points := []Point{
		{Limit: 1, Wall: 106, Figures: Figures{Value: 9, Completed: 2}},
		{Limit: 2, Wall: 105, Figures: Figures{Value: 9, Completed: 2}},
		{Limit: 4, Wall: 100, Figures: Figures{Value: 9, Completed: 2}},
		{Limit: 8, Wall: 10, Figures: Figures{Value: 8, Completed: 3}},
	}
	require.Equal(t, 2, recommendForBatch(points, true))
	require.Equal(t, 8, recommendForBatch(points, false))
}

func TestRecommendForArrivalsGoesByP95(t *testing.T) {
	point := func(limit int, value int64, p95 time.Duration) Point {
		return Point{Limit: limit, Figures: Figures{Value: value, Latency: &Latency{Times: &Times{P95: p95}}}}
	}
	limit, _ := recommendForArrivals([]Point{point(2, 1000, 360), point(4, 999, 104), point(8, 999, 100)}, true)
	require.Equal(t, new(4), limit, "one more success is not worth that wait")

	limit, _ = recommendForArrivals([]Point{point(4, 1000, 120), point(8, 700, 100)}, true)
	require.Equal(t, new(4), limit, "a little time is not worth that loss")

	limit, tradeOff := recommendForArrivals([]Point{point(2, 1000, 360), point(8, 700, 100)}, true)
	require.Nil(t, limit)
	require.Equal(t, 2, tradeOff.Earner.Limit)
	require.Equal(t, 8, tradeOff.Quickest.Limit)

	limit, tradeOff = recommendForArrivals([]Point{{Limit: 1, Figures: Figures{Latency: &Latency{Workflows: 9}}}}, true)
	require.Nil(t, limit)
	require.Nil(t, tradeOff)
}
