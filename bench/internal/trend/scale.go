package trend

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A scale turns values into heights, on which equal ratios are equal distances.
// Noise grows with a figure's level, so in heights it is alike all along a history.
type scale struct {
	// knee is 0 for plain logarithms. Where a sample is 0 or less there are none,
	// and heights are then proportional to values up to about the knee.
	knee float64
}

func scaleFor(points []Point) scale {
	if !slices.ContainsFunc(points, func(p Point) bool { return slices.Min(p.Samples) <= 0 }) {
		return scale{}
	}
	var sizes []float64
	for _, p := range points {
		if p.Value != 0 {
			sizes = append(sizes, math.Abs(p.Value))
		}
	}
	if len(sizes) == 0 {
		return scale{knee: 1}
	}
	// A median that falls near 0 by chance must not magnify the noise around it.
	noise := typicalSpread(points, func(value float64) float64 { return value })
	return scale{knee: max(slices.Min(sizes), noise)}
}

func (s scale) height(value float64) float64 {
	if s.knee == 0 {
		return math.Log(value)
	}
	return math.Asinh(value / s.knee)
}

func (s scale) value(height float64) float64 {
	if s.knee == 0 {
		return math.Exp(height)
	}
	return math.Sinh(height) * s.knee
}

// typicalSpread estimates the standard deviation of the samples within a snapshot.
// It goes by quartiles and by the median snapshot, so that outliers have no say.
func typicalSpread(points []Point, height func(float64) float64) float64 {
	const quartilesApart = 1.349 // in standard deviations, for a normal distribution
	var spreads []float64
	for _, p := range points {
		values := slices.Clone(p.Samples)
		low := height(stats.Quantile(values, 0.25))
		high := height(stats.Quantile(values, 0.75))
		spreads = append(spreads, (high-low)/quartilesApart)
	}
	return stats.Quantile(spreads, 0.5)
}
