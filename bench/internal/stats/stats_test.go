package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRanksAreThoseOfTheWilcoxonTables(t *testing.T) {
	require.Equal(t, Shift{Estimate: 23.5, Low: 7, High: 40}, Unpaired([]float64{0, 1, 2, 3}, []float64{10, 20, 30, 40}, 0.05))
	require.True(t, math.IsInf(Unpaired([]float64{0, 1, 2}, []float64{10, 20, 30}, 0.05).High, 1), "a 95% interval takes 4 a side")
}

func TestIntervalsCoverTheTruthWithTiesAndUnequalCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(n int, grain float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = math.Round((random.ExpFloat64()-random.ExpFloat64())/grain) * grain
		}
		return values
	}
	for _, n := range []int{12, 30, 102} { // both sides of the exact limits
		for _, grain := range []float64{1e-9, 1} {
			trials, misses := 6000/n+100, 0
			for range trials {
				s := Unpaired(draw(n, grain), draw(n/2, grain), 0.1)
				if s.Low > 0 || s.High < 0 {
					misses++
				}
			}
			rate := float64(misses) / float64(trials)
			require.Less(t, rate, 0.15, "n=%d grain=%v", n, grain)
			if grain < 1 {
				require.Greater(t, rate, 0.04, "n=%d: the intervals are far wider than they need be", n)
			}
		}
	}
}

func TestEqualGroupsGiveStudentsInterval(t *testing.T) {
	var groups []Group
	for _, shift := range []float64{1, 2, 3, 4, 5} {
		groups = append(groups, Group{Shift: shift, Pairs: 1000})
	}
	s := Grouped(groups, 0.05)
	require.InDelta(t, 3, s.Estimate, 1e-9)
	require.InDelta(t, 3+2.776*math.Sqrt(0.5), s.High, 1e-3, "many pairs in a group do not narrow it")
	require.True(t, math.IsInf(Grouped(groups[:1], 0.05).Low, -1))
}

func TestAGroupWithFewPairsCountsForLittle(t *testing.T) {
	s := Grouped([]Group{{Shift: 1, Pairs: 49}, {Shift: 1, Pairs: 50}, {Shift: 101, Pairs: 1}}, 0.05)
	require.InDelta(t, 2, s.Estimate, 1e-9)
}

func TestIntervalsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const samples = 2000
	const share = 0.8
	perSuccess := 1e6 * math.Exp(0.5*0.5/2) / share
	random := rand.New(rand.NewPCG(1, 1))
	holds := func(i *Interval, truth float64) float64 {
		if i.Low <= truth && truth <= i.High {
			return 1.0 / samples
		}
		return 0
	}
	var shares, costs float64
	for range samples {
		sample := make([]Cluster, 100)
		for i := range sample {
			solved := random.Float64() < share
			for range 3 { // a task's rows agree, so they are worth only one
				sample[i].Add(solved, 1e6*math.Exp(0.5*random.NormFloat64()))
			}
		}
		shares += holds(Wilson(sample, 1), share)
		costs += holds(DeltaMethod(sample), perSuccess)
	}
	require.InDelta(t, 0.95, shares, 0.02)
	require.InDelta(t, 0.95, costs, 0.02)
}

func TestAHeavyValueStandsForMany(t *testing.T) {
	mean, p95 := MeanAndPercentile([]Weighted{{Value: 21, Weight: 1}, {Value: 1, Weight: 19}}, 95)
	require.Equal(t, 2.0, mean)
	require.Equal(t, 1.0, p95)
}

func TestTheGStatisticByHand(t *testing.T) {
	require.InDelta(t, 2*20*math.Ln2, GStatistic(10, 10, 0, 10), 1e-9)
	require.Zero(t, GStatistic(5, 5, 7, 7))
}
