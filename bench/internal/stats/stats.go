// Package stats is the project's statistics: quantiles, intervals and tests of significance.
//
//   - [Filter], [GroupBy] and [Gather] choose and arrange what is to be summed up.
//   - [Quantile], [Median] and [MeanAndPercentile] sum up values.
//   - [Unpaired] and [Grouped] estimate the shift between two sets of timings.
//   - [Wilson] and [DeltaMethod] give the intervals of a share of successes, and of the cost for one.
//   - [FindCause] says which of several keys explains the failures.
package stats

import (
	"cmp"
	"math"
	"slices"

	morestats "github.com/aclements/go-moremath/stats"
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

// A Weighted is a value, and the number of values that it stands for.
type Weighted struct{ Value, Weight float64 }

// MeanAndPercentile sorts values in place, and returns their weighted mean and the percentile
// by nearest rank. There must be at least one.
func MeanAndPercentile(values []Weighted, percent float64) (mean, percentile float64) {
	slices.SortFunc(values, func(a, b Weighted) int { return cmp.Compare(a.Value, b.Value) })
	var sum, weight, below float64
	for _, v := range values {
		sum += v.Weight * v.Value
		weight += v.Weight
	}
	for _, v := range values {
		percentile = v.Value
		below += v.Weight
		if 100*below >= percent*weight {
			break
		}
	}
	return sum / weight, percentile
}

// Filter returns the items that have the property, in a new slice.
func Filter[T any](items []T, has func(T) bool) (found []T) {
	for _, item := range items {
		if has(item) {
			found = append(found, item)
		}
	}
	return found
}

// GroupBy puts together the items that have the same key, in the order in which the keys first appear.
func GroupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// Gather is [GroupBy] with the groups in the order of their names, so that sums of floats round alike each time.
func Gather[T any](items []T, nameOf func(T) string) [][]T {
	groups := GroupBy(items, nameOf)
	slices.SortFunc(groups, func(a, b []T) int { return cmp.Compare(nameOf(a[0]), nameOf(b[0])) })
	return groups
}

// An Interval holds a figure with 95% confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Cluster is tries that tend to end alike, such as those of one task. The intervals
// take only the clusters to be independent. Its figures may be estimates, and so not whole.
type Cluster struct{ Count, Successes, Cost float64 }

// Add counts one more try.
func (c *Cluster) Add(success bool, cost float64) {
	c.Count++
	c.Cost += cost
	if success {
		c.Successes++
	}
}

// Total adds clusters up. An estimate can be out of range, so the total is kept to what is possible.
func Total(clusters []Cluster) (total Cluster) {
	for _, c := range clusters {
		total.Count += c.Count
		total.Successes += c.Successes
		total.Cost += c.Cost
	}
	total.Successes = min(max(total.Successes, 0), total.Count)
	total.Cost = max(total.Cost, 0)
	return total
}

// Wilson returns the score interval of the share of successes, which holds near 0% and 100% too.
// The weight is the most tries that one recorded try stands for, and 1 if none is missing.
func Wilson(clusters []Cluster, weight float64) *Interval {
	const z = 1.959963984540054
	total := Total(clusters)
	share := total.Successes / total.Count
	// Kish's design effect is how many tries are worth one independent try.
	// If all ended alike, nothing shows that a cluster is worth more than one.
	designEffect := weight * total.Count / float64(len(clusters))
	if share*(1-share) > 1e-9 {
		squares := 0.0
		for _, c := range clusters {
			excess := c.Successes - share*c.Count
			squares += excess * excess
		}
		designEffect = max(1, squares/(total.Count*share*(1-share)))
	}
	n := total.Count / designEffect
	centre := (n*share + z*z/2) / (n + z*z)
	margin := z * math.Sqrt(n*share*(1-share)+z*z/4) / (n + z*z)
	return &Interval{Low: max(0, min(share, centre-margin)), High: min(1, max(share, centre+margin))}
}

// DeltaMethod returns the interval of the cost for a success, widened to whole numbers, or nil with
// under two successes. It works on the ratio's logarithm, since costs are skewed and never negative.
// There must be at least two clusters.
func DeltaMethod(clusters []Cluster) *Interval {
	total := Total(clusters)
	if total.Successes < 2 {
		return nil
	}
	if total.Cost == 0 {
		return &Interval{}
	}
	squares := 0.0
	for _, c := range clusters {
		influence := c.Cost/total.Cost - c.Successes/total.Successes
		squares += influence * influence
	}
	n := float64(len(clusters))
	ratio := total.Cost / total.Successes
	factor := math.Exp(studentT(n-1, 0.05) * math.Sqrt(squares*n/(n-1)))
	return &Interval{Low: math.Floor(ratio / factor), High: math.Ceil(ratio * factor)}
}

// studentT returns the half width of Student's interval, in standard errors.
func studentT(freedom, alpha float64) float64 {
	return -morestats.InvCDF(morestats.TDist{V: freedom})(alpha / 2)
}

// GStatistic is the evidence that two groups differ in their share of successes, by the G-test.
// The normal approximation would give false alarms where one group is small and the other nearly sure.
func GStatistic(successesA, countA, successesB, countB int) float64 {
	a := float64(countA)
	b := float64(countB)
	expected := float64(successesA+successesB) / (a + b)
	return gTerm(a, float64(successesA)/a, expected) + gTerm(b, float64(successesB)/b, expected)
}

// gTerm is one group's part of the G statistic: twice the logarithm of the ratio of likelihoods.
func gTerm(count, seen, expected float64) float64 {
	sum := 0.0
	if seen > 0 {
		sum += seen * math.Log(seen/expected)
	}
	if seen < 1 {
		sum += (1 - seen) * math.Log((1-seen)/(1-expected))
	}
	return 2 * count * sum
}
