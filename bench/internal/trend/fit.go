package trend

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A segment is the heights from start up to but not including end, as a straight line.
type segment struct {
	start, end int
	mean       float64
	slope      float64 // for each point
	sloped     bool
	residual   float64 // the sum of the squared distances from the line
}

func (s segment) length() int { return s.end - s.start }

func (s segment) heightAt(i int) float64 {
	middle := float64(s.start+s.end-1) / 2
	return s.mean + s.slope*(float64(i)-middle)
}

// A fit describes a history as segments and noise.
type fit struct {
	segments []segment
	noise    float64 // the standard deviation of a point about its segment
}

// fewestOnSlope keeps two points, which any line fits, from passing for creep.
const fewestOnSlope = 3

// penalties are what each cut and each slope add to a fit's score, in units of twice the
// log-likelihood. They are set by the simulations in rates_test.go.
type penalties struct{ cut, slope float64 }

// penaltiesFor is higher for a cut in a longer history, where chance has more places to offer one.
func penaltiesFor(points int) penalties {
	return penalties{cut: 8.5 + 2*math.Log(float64(points-1)), slope: 10.5}
}

// bestFit chooses the segments and the noise together, by penalised likelihood: a
// cut or a slope must explain much more than it leaves unexplained.
//
// Two or three points say next to nothing about their own noise. So assumedNoise,
// which must be above 0, counts as one more distance from the line. It decides
// a short history, and fades in a long one.
func bestFit(heights []float64, assumedNoise float64) fit {
	n := float64(len(heights))
	assumed := assumedNoise * assumedNoise
	penalty := penaltiesFor(len(heights))
	sums := newSums(heights)
	whole, _ := sums.lines(0, len(heights))

	best := fit{segments: []segment{whole}, noise: math.Sqrt((assumed + whole.residual) / n)}
	bestScore := n * math.Log(assumed+whole.residual)
	// Each variance has its best segments, and that of the best fit lies between these bounds.
	for variance := assumed / n; variance < (assumed+whole.residual)/n; variance *= 2 {
		segments := sums.partition(penalties{cut: penalty.cut * variance, slope: penalty.slope * variance})
		unexplained := assumed
		charged := penalty.cut * float64(len(segments)-1)
		freedom := n + 1 - float64(len(segments))
		for _, s := range segments {
			unexplained += s.residual
			if s.sloped {
				charged += penalty.slope
				freedom--
			}
		}
		if score := n*math.Log(unexplained) + charged; score < bestScore {
			best = fit{segments: segments, noise: math.Sqrt(unexplained / freedom)}
			bestScore = score
		}
	}
	return best
}

// sums holds running totals, from which any segment is fitted in constant time.
// Element i is the total of the first i heights.
type sums struct {
	origin                   float64 // taken off every height, to keep the squares small
	plain, squares, weighted []float64
}

func newSums(heights []float64) sums {
	s := sums{origin: heights[0], plain: []float64{0}, squares: []float64{0}, weighted: []float64{0}}
	for i, height := range heights {
		y := height - s.origin
		s.plain = append(s.plain, s.plain[i]+y)
		s.squares = append(s.squares, s.squares[i]+y*y)
		s.weighted = append(s.weighted, s.weighted[i]+float64(i)*y)
	}
	return s
}

// lines fits a level line and a sloped one by least squares. With too few points both are level.
func (s sums) lines(start, end int) (level, sloped segment) {
	n := float64(end - start)
	total := s.plain[end] - s.plain[start]
	level = segment{start: start, end: end, mean: s.origin + total/n}
	level.residual = max(0, s.squares[end]-s.squares[start]-total*total/n)
	if level.length() < fewestOnSlope {
		return level, level
	}
	middle := float64(start+end-1) / 2
	covariation := s.weighted[end] - s.weighted[start] - middle*total
	sloped = level
	sloped.sloped = true
	sloped.slope = covariation / (n * (n*n - 1) / 12)
	sloped.residual = max(0, level.residual-sloped.slope*covariation)
	return level, sloped
}

// partition returns the segments with the least sum of residuals and penalties, by dynamic programming.
func (s sums) partition(penalty penalties) []segment {
	n := len(s.plain) - 1
	cost := make([]float64, n+1) // of the best segments for the first i heights
	last := make([]segment, n+1) // the last of those segments
	for end := 1; end <= n; end++ {
		cost[end] = math.Inf(1)
		for start := range end {
			level, sloped := s.lines(start, end)
			charged := cost[start] + penalty.cut
			if charged+level.residual < cost[end] {
				cost[end] = charged + level.residual
				last[end] = level
			}
			if charged+penalty.slope+sloped.residual < cost[end] {
				cost[end] = charged + penalty.slope + sloped.residual
				last[end] = sloped
			}
		}
	}
	var segments []segment
	for end := n; end > 0; end = last[end].start {
		segments = append(segments, last[end])
	}
	slices.Reverse(segments)
	return segments
}

// A scale turns values into heights, on which equal ratios are equal distances.
// Noise grows with a figure's level, so in heights it is alike all along a history.
type scale struct {
	// knee is 0 for plain logarithms. Where a sample is 0 or less there are none,
	// and heights are then proportional to values up to about the knee.
	knee float64
}

func scaleFor(points []point) scale {
	if !slices.ContainsFunc(points, func(p point) bool { return slices.Min(p.Samples) <= 0 }) {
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
func typicalSpread(points []point, height func(float64) float64) float64 {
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
