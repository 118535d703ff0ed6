package stats

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/vec"
)

// A Shift is an estimate of new minus old. Its bounds are infinite if there are
// too few samples for the confidence that was asked for.
//
// [Grouped] is for samples that were taken in pairs, and [Unpaired] for stored ones.
// benchmath has no paired test, and its U-test is wrong with ties and unequal counts.
type Shift struct {
	Estimate, Low, High float64
	StandardError       float64 // only from [Grouped]
}

// A Group is the pairs that share a source of bias, such as one layout of the code.
type Group struct {
	Shift float64 // the median of the differences within its pairs
	Pairs int
}

// Grouped estimates the shift with the group, and not the pair, as the unit of
// evidence: however many pairs agree within a group, only the agreement between
// groups narrows the interval. It is Student's interval for a weighted mean,
// which suits medians, as they are nearly normal.
func Grouped(groups []Group, alpha float64) Shift {
	s := Shift{Low: math.Inf(-1), High: math.Inf(1)}
	pairs := 0.0
	for _, g := range groups {
		pairs += float64(g.Pairs)
	}
	for _, g := range groups {
		s.Estimate += g.Shift * float64(g.Pairs) / pairs
	}
	n := float64(len(groups))
	if n < 2 {
		return s
	}

	variance := 0.0
	for _, g := range groups {
		deviation := (g.Shift - s.Estimate) * float64(g.Pairs) / pairs
		variance += deviation * deviation * n / (n - 1)
	}
	s.StandardError = math.Sqrt(variance)
	t := studentT(n-1, alpha)
	s.Low = s.Estimate - t*s.StandardError
	s.High = s.Estimate + t*s.StandardError
	return s
}

// Beyond exactSamples a side, the normal approximation stands in for exact counts,
// which would no longer fit in an int64.
const exactSamples = 30

// Unpaired estimates the shift between two independent sets of samples. The
// interval misses the truth with a probability of at most alpha, whatever their
// distribution. It is Hodges and Lehmann's: order statistics whose ranks come from
// Wilcoxon's test. Ties only make it more cautious.
func Unpaired(before, after []float64, alpha float64) Shift {
	m := len(before)
	n := len(after)
	differences := make([]float64, 0, m*n)
	for _, a := range before {
		for _, b := range after {
			differences = append(differences, b-a)
		}
	}
	if max(m, n) > exactSamples {
		variance := float64(m*n) * float64(m+n+1) / 12
		return interval(differences, normalRank(m*n, variance, alpha))
	}
	return interval(differences, exactRank(rankSumCounts(m, n), alpha))
}

// rankSumCounts returns, for each U, how many orderings of m and n samples give it.
// These are the coefficients of the product of (1-q^(n+i)) / (1-q^i), for i from
// 1 to m. They are worked out in integers, as floats would not survive the subtraction.
func rankSumCounts(m, n int) []float64 {
	exact := make([]int64, m*n+1)
	exact[0] = 1
	for i := 1; i <= m; i++ {
		for u := len(exact) - 1; u >= n+i; u-- {
			exact[u] -= exact[u-n-i]
		}
		for u := i; u < len(exact); u++ {
			exact[u] += exact[u-i]
		}
	}
	counts := make([]float64, len(exact))
	for u, count := range exact {
		counts[u] = float64(count)
	}
	return counts
}

// exactRank returns how many of the statistic's lowest values together have a
// probability of at most alpha/2.
func exactRank(counts []float64, alpha float64) int {
	total := vec.Sum(counts)
	tail := 0.0
	for rank, count := range counts {
		tail += count
		if tail > total*alpha/2 {
			return rank
		}
	}
	return len(counts)
}

// normalRank approximates exactRank, for a statistic that runs from 0 to largest.
func normalRank(largest int, variance, alpha float64) int {
	z := math.Sqrt2 * math.Erfcinv(alpha)
	mean := float64(largest) / 2
	return max(0, int(mean+0.5-z*math.Sqrt(variance)))
}

// interval sorts the values, and returns their median and the ones at that rank from each end.
func interval(values []float64, rank int) Shift {
	slices.Sort(values)
	s := Shift{Estimate: Median(values), Low: math.Inf(-1), High: math.Inf(1)}
	if rank > 0 {
		s.Low = values[rank-1]
		s.High = values[len(values)-rank]
	}
	return s
}
