package stats

import (
	"math"
	"slices"

	morestats "github.com/aclements/go-moremath/stats"
	"github.com/aclements/go-moremath/vec"
)

// An Estimate is a figure's mean over some seeds.
type Estimate struct {
	Mean float64
	// Margin is half the width of Student's 95% interval. It is 0 if there is no interval.
	Margin float64
	Seeds  int
}

// Known reports whether any seed had the figure.
func (e Estimate) Known() bool { return e.Seeds > 0 }

// HasInterval reports whether enough seeds had it to say how sure it is.
func (e Estimate) HasInterval() bool { return e.Seeds > 1 }

// Low returns the lower end of the interval. No figure is negative.
func (e Estimate) Low() float64 { return max(0, e.Mean-e.Margin) }

// High returns the upper end of the interval.
func (e Estimate) High() float64 { return e.Mean + e.Margin }

// MeanOf estimates the mean from one value for each seed.
func MeanOf(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	if slices.Min(values) == slices.Max(values) { // a constant stays exact, however large its sum
		return Estimate{Mean: values[0], Seeds: len(values)}
	}
	n := float64(len(values))
	t := studentT(n-1, 0.05)
	return Estimate{Mean: vec.Sum(values) / n, Margin: t * morestats.StdDev(values) / math.Sqrt(n), Seeds: len(values)}
}

// RatioOf estimates the sum of the parts over that of the wholes. Its margin comes from how far
// each seed's part is from what the ratio predicts, which is the delta method.
func RatioOf(parts, wholes []float64) Estimate {
	if vec.Sum(wholes) == 0 {
		return Estimate{}
	}
	ratio := vec.Sum(parts) / vec.Sum(wholes)
	residuals := make([]float64, len(parts))
	for i := range parts {
		residuals[i] = parts[i] - ratio*wholes[i]
	}
	meanWhole := vec.Sum(wholes) / float64(len(wholes))
	return Estimate{Mean: ratio, Margin: MeanOf(residuals).Margin / meanWhole, Seeds: len(parts)}
}
