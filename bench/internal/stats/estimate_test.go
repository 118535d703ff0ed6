package stats

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEstimatesOverSeeds(t *testing.T) {
	mean := MeanOf([]float64{1, 2, 3, 4, 5})
	require.Equal(t, 3.0, mean.Mean)
	require.InDelta(t, 2.776*0.7071, mean.Margin, 1e-3, "t for 4 degrees of freedom, times the standard error")
	require.False(t, MeanOf([]float64{7}).HasInterval())

	require.Equal(t, 10.0, RatioOf([]float64{10, 10}, []float64{2, 0}).Mean, "a seed with no outcome still costs")
	require.InDelta(t, mean.Margin/10, RatioOf([]float64{1, 2, 3, 4, 5}, []float64{10, 10, 10, 10, 10}).Margin, 1e-9)
	require.False(t, RatioOf([]float64{1}, []float64{0}).Known())
}
