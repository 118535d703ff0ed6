package gate

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A programChange multiplies a program's figures. Chance moves its p95 by chaos on each side
// apart, as a rate limit does, and by far more on both alike.
type programChange struct {
	p95, cost, cpu float64
	chaos          float64
}

// gate judges it with pairs that take a second, and returns how many it took.
func (change programChange) gate(t *testing.T, seed uint64, policy verdict.Policy) (report *verdict.Report, seeds int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	draw := func(c programChange, chance float64) *samples.Benchmark {
		sample := samples.Benchmark{Workload: samples.Workload{Program: true}, Details: samples.Details{Basis: &samples.Basis{}}}
		sample.Add(samples.Wall, 1e8*c.cpu*math.Exp(0.1*random.NormFloat64()))
		sample.Add(samples.WorkflowP95, 1e9*c.p95*chance*math.Exp(change.chaos*random.NormFloat64()))
		sample.Add(samples.Cost, 1e6*c.cost*chance)
		return &sample
	}
	drawPair := func() verdict.Pair {
		chance := math.Exp(0.3 * random.NormFloat64())
		return verdict.Pair{Old: draw(programChange{p95: 1, cost: 1, cpu: 1}, chance), New: draw(change, chance)}
	}
	first := drawPair()
	c := &comparison{
		Match: verdict.Match{Name: "BenchmarkA", Old: first.Old, New: first.New, Units: samples.KnownUnits(), Paired: true},
		sample: func(_ context.Context, layout int) (verdict.Pair, error) {
			require.Zero(t, layout, "a program is linked once")
			time.Sleep(time.Second)
			return drawPair(), nil
		},
	}
	policy.Threshold = verdict.DefaultThreshold
	policy.GateTime = true
	o := Options{Config: Config{Policy: policy}, Progress: func(int, int) {}}
	synctest.Test(t, func(t *testing.T) {
		require.NoError(t, o.takePairs(t.Context(), []*comparison{c}, time.Now().Add(5*time.Minute)))
	})
	report = &verdict.Report{}
	report.Add(c.Match, c.rows...)
	report.Conclude(policy)
	return report, len(c.Pairs)
}

// trials returns how many of 100 gates pass, and the mean of their seeds.
func (change programChange) trials(t *testing.T, policy verdict.Policy) (passed int, seeds float64) {
	t.Helper()
	for seed := range uint64(100) {
		report, n := change.gate(t, seed, policy)
		seeds += float64(n) / 100
		if report.Passed {
			passed++
		}
	}
	return passed, seeds
}

func TestChanceInAProgramPassesInFewSeeds(t *testing.T) {
	passed, seeds := programChange{p95: 1, cost: 1.01, cpu: 1.1, chaos: 0.05}.trials(t, verdict.Policy{})
	require.GreaterOrEqual(t, passed, 97)
	require.Less(t, seeds, 20.0)
}

func TestAProgramsRegressionFailsInFewSeeds(t *testing.T) {
	for change, mostSeeds := range map[programChange]float64{
		{p95: 1, cost: 1.04, cpu: 1, chaos: 0.05}: 5.1,
		{p95: 1.3, cost: 1, cpu: 1, chaos: 0.05}:  12,
		{p95: 1, cost: 1, cpu: 3}:                 12,
	} {
		passed, seeds := change.trials(t, verdict.Policy{})
		require.Zero(t, passed, "%+v", change)
		require.Less(t, seeds, mostSeeds, "%+v", change)
	}
}

func TestAnAcceptedCostDoesNotEndTheLookAtAProgramsLatency(t *testing.T) {
	policy := verdict.Policy{Trailers: []verdict.Acceptance{{Benchmark: "BenchmarkA", Unit: samples.Cost}}}
	passed, _ := programChange{p95: 1.2, cost: 2, cpu: 1, chaos: 0.05}.trials(t, policy)
	require.Zero(t, passed)
}

func TestALatencyThatChanceCouldHideSeldomPasses(t *testing.T) {
	passed, _ := programChange{p95: 1.06, cost: 1, cpu: 1, chaos: 0.05}.trials(t, verdict.Policy{})
	require.LessOrEqual(t, passed, 2)
}
