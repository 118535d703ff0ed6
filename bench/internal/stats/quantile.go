package stats

import (
	"cmp"
	"math"
	"slices"
)

// Quantile sorts values in place and returns the one at q, by nearest rank.
// There must be at least one.
func Quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	rank := int(math.Ceil(q * float64(len(values))))
	return values[max(rank, 1)-1]
}

// Median leaves values as they are. It returns 0 for none.
func Median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(n-1)/2]/2 + sorted[n/2]/2 // halved first, so that the sum cannot overflow
}
