package stats

import (
	"math"

	morestats "github.com/aclements/go-moremath/stats"
)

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
	t := -morestats.InvCDF(morestats.TDist{V: n - 1})(alpha / 2)
	s.Low = s.Estimate - t*s.StandardError
	s.High = s.Estimate + t*s.StandardError
	return s
}
