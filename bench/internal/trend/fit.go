package trend

import (
	"math"
	"slices"
)

// A piece is the heights from start up to but not including end, as a straight line.
type piece struct {
	start, end int
	mean       float64
	slope      float64 // for each point
	sloped     bool
	misfit     float64 // the sum of the squared distances from the line
}

func (p piece) length() int { return p.end - p.start }

func (p piece) heightAt(i int) float64 {
	middle := float64(p.start+p.end-1) / 2
	return p.mean + p.slope*(float64(i)-middle)
}

// A fit describes a history as pieces and noise.
type fit struct {
	pieces []piece
	noise  float64 // the standard deviation of a point about its piece
}

// fewestOnSlope keeps two points, which any line fits, from passing for creep.
const fewestOnSlope = 3

// prices are what a fit pays for each cut and each slope, in units of twice the
// log-likelihood. They are set by the simulations in rates_test.go.
type prices struct{ cut, slope float64 }

// pricesFor charges more for a cut in a longer history, where chance has more places to offer one.
func pricesFor(points int) prices {
	return prices{cut: 8.5 + 2*math.Log(float64(points-1)), slope: 10.5}
}

// bestFit chooses the pieces and the noise together, by penalised likelihood: a
// cut or a slope must explain much more than it leaves unexplained.
//
// Two or three points say next to nothing about their own noise. So assumedNoise,
// which must be above 0, counts as one more distance from the line. It decides
// a short history, and fades in a long one.
func bestFit(heights []float64, assumedNoise float64) fit {
	n := float64(len(heights))
	assumed := assumedNoise * assumedNoise
	price := pricesFor(len(heights))
	sums := newSums(heights)
	whole, _ := sums.lines(0, len(heights))

	best := fit{pieces: []piece{whole}, noise: math.Sqrt((assumed + whole.misfit) / n)}
	bestScore := n * math.Log(assumed+whole.misfit)
	// Each variance has its best pieces, and that of the best fit lies between these bounds.
	for variance := assumed / n; variance < (assumed+whole.misfit)/n; variance *= 2 {
		pieces := sums.partition(prices{cut: price.cut * variance, slope: price.slope * variance})
		unexplained := assumed
		paid := price.cut * float64(len(pieces)-1)
		freedom := n + 1 - float64(len(pieces))
		for _, p := range pieces {
			unexplained += p.misfit
			if p.sloped {
				paid += price.slope
				freedom--
			}
		}
		if score := n*math.Log(unexplained) + paid; score < bestScore {
			best = fit{pieces: pieces, noise: math.Sqrt(unexplained / freedom)}
			bestScore = score
		}
	}
	return best
}

// sums holds running totals, from which any piece is fitted in constant time.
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
func (s sums) lines(start, end int) (level, sloped piece) {
	n := float64(end - start)
	total := s.plain[end] - s.plain[start]
	level = piece{start: start, end: end, mean: s.origin + total/n}
	level.misfit = max(0, s.squares[end]-s.squares[start]-total*total/n)
	if level.length() < fewestOnSlope {
		return level, level
	}
	middle := float64(start+end-1) / 2
	covariation := s.weighted[end] - s.weighted[start] - middle*total
	sloped = level
	sloped.sloped = true
	sloped.slope = covariation / (n * (n*n - 1) / 12)
	sloped.misfit = max(0, level.misfit-sloped.slope*covariation)
	return level, sloped
}

// partition returns the pieces with the least sum of misfits and prices, by dynamic programming.
func (s sums) partition(price prices) []piece {
	n := len(s.plain) - 1
	cost := make([]float64, n+1) // of the best pieces for the first i heights
	last := make([]piece, n+1)   // the last of those pieces
	for end := 1; end <= n; end++ {
		cost[end] = math.Inf(1)
		for start := range end {
			level, sloped := s.lines(start, end)
			paid := cost[start] + price.cut
			if paid+level.misfit < cost[end] {
				cost[end] = paid + level.misfit
				last[end] = level
			}
			if paid+price.slope+sloped.misfit < cost[end] {
				cost[end] = paid + price.slope + sloped.misfit
				last[end] = sloped
			}
		}
	}
	var pieces []piece
	for end := n; end > 0; end = last[end].start {
		pieces = append(pieces, last[end])
	}
	slices.Reverse(pieces)
	return pieces
}
