package gate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A simulation is a machine on which benchmarks take their samples on a fake clock.
type simulation struct {
	seed        uint64
	noise       float64 // of one sample, as a share of its time
	layoutNoise float64 // of one layout
	threshold   float64
	maxTime     time.Duration
}

// A simulated benchmark is slower by some share on the new side.
type simulated struct {
	slowdown float64
	pairTime time.Duration // 40 ms if it is 0
}

// run returns the concluded report, with one row for each benchmark.
func (s simulation) run(t *testing.T, benchmarks ...simulated) *verdict.Report {
	t.Helper()
	o := Options{Config: Config{Policy: verdict.Policy{Threshold: s.threshold, GateTime: true}}, Progress: func(int, int) {}}
	report := &verdict.Report{}
	synctest.Test(t, func(t *testing.T) {
		var comparisons []*comparison
		for i, b := range benchmarks {
			comparisons = append(comparisons, s.comparison(b, rand.New(rand.NewPCG(s.seed, uint64(i)))))
		}
		deadline := time.Now().Add(s.maxTime)
		require.NoError(t, o.takePairs(t.Context(), comparisons, deadline))
		require.Less(t, time.Since(deadline), 5*time.Second, "only a first pair, whose time is unknown, may overrun")
		for _, c := range comparisons {
			report.Add(c.Match, c.rows...)
		}
	})
	report.Conclude(o.Policy)
	return report
}

func (s simulation) comparison(b simulated, random *rand.Rand) *comparison {
	var layouts [sides][mostLayouts]float64
	for side := range layouts {
		for layout := range mostLayouts {
			layouts[side][layout] = s.layoutNoise * random.NormFloat64()
		}
	}
	draw := func(of side, layout int) *samples.Benchmark {
		typical := [sides]float64{before: 1000, after: 1000 * (1 + b.slowdown)}
		var sample samples.Benchmark
		sample.Add(samples.Wall, typical[of]*math.Exp(layouts[of][layout]+s.noise*random.NormFloat64()))
		return &sample
	}
	return &comparison{
		Match: verdict.Match{Old: draw(before, 0), New: draw(after, 0), Units: samples.KnownUnits(), Paired: true},
		sample: func(_ context.Context, layout int) (verdict.Pair, error) {
			time.Sleep(max(b.pairTime, 40*time.Millisecond))
			return verdict.Pair{Layout: layout, Old: draw(before, layout), New: draw(after, layout)}, nil
		},
	}
}

// falseAlarms counts the rows that are called changed in 60 runs of four unchanged benchmarks.
// There is no threshold to hide behind, so about 3 are allowed for. One uncorrected look would give 12.
func falseAlarms(t *testing.T, noise, layoutNoise float64) (alarms int) {
	t.Helper()
	for seed := range uint64(60) {
		report := simulation{seed: seed, noise: noise, layoutNoise: layoutNoise, maxTime: 7 * time.Second}.
			run(t, make([]simulated, 4)...)
		for _, row := range report.Rows {
			if row.Verdict != verdict.Inconclusive {
				alarms++
			}
		}
	}
	return alarms
}

func TestLookingAgainDoesNotInflateFalseAlarms(t *testing.T) {
	require.LessOrEqual(t, falseAlarms(t, 0.2, 0), 5)
}

func TestALayoutThatManyPairsAgreeOnIsStillNoise(t *testing.T) {
	require.LessOrEqual(t, falseAlarms(t, 0.001, 0.1), 5)
}

func TestOnlyUndecidedRowsGetMorePairs(t *testing.T) {
	rows := simulation{seed: 1, noise: 0.05, threshold: 0.03, maxTime: time.Minute}.
		run(t, simulated{slowdown: 0.5}, simulated{slowdown: -0.5}, simulated{}, simulated{slowdown: 0.015}).Rows
	require.Equal(t, []verdict.Verdict{verdict.Regressed, verdict.Improved, verdict.Unchanged},
		[]verdict.Verdict{rows[0].Verdict, rows[1].Verdict, rows[2].Verdict})
	require.NotEqual(t, verdict.Regressed, rows[3].Verdict, "real, but under the threshold")
	require.Equal(t, verdict.EnoughGroups, rows[0].Samples)
	require.Greater(t, rows[2].Samples, verdict.EnoughGroups)
	require.True(t, *rows[0].Low < 0.5 && 0.5 < *rows[0].High)
}

func TestRunningOutOfTimeSaysWhatCouldHaveBeenSeen(t *testing.T) {
	report := simulation{seed: 1, noise: 0.2, threshold: 0.03, maxTime: time.Second}.run(t, simulated{slowdown: 0.04})
	require.Equal(t, verdict.Inconclusive, report.Rows[0].Verdict)
	require.Greater(t, *report.Rows[0].Detectable, 0.1)
	require.True(t, report.Passed)
}

func TestTheTimeGoesWhereAChangeIsLikely(t *testing.T) {
	caught := 0
	for seed := range uint64(10) {
		benchmarks := append(make([]simulated, 19), simulated{slowdown: 0.08})
		report := simulation{seed: seed, noise: 0.1, threshold: 0.03, maxTime: 40 * time.Second}.run(t, benchmarks...)
		if report.Rows[19].Fails {
			caught++
		}
	}
	require.GreaterOrEqual(t, caught, 9, "an equal share, of 50 pairs, would catch about half")
}

func TestSlowBenchmarksCannotHideAGrossRegression(t *testing.T) {
	withSetUp := func(slowdown float64) []simulated {
		return append([]simulated{{}}, slices.Repeat([]simulated{{slowdown: slowdown, pairTime: 4 * time.Second}}, 15)...)
	}
	// That is time for two pairs of each, and it takes five to show anything.
	machine := simulation{seed: 1, noise: 0.1, threshold: 0.03, maxTime: 2 * time.Minute}
	require.NotEmpty(t, machine.run(t, withSetUp(99)...).Failing())

	harmless := machine.run(t, withSetUp(0)...)
	require.True(t, harmless.Undecided)
	require.False(t, harmless.Passed)
}
