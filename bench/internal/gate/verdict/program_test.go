package verdict

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// program returns one sample of a program's benchmark.
func program(marks, figures string) string {
	return fmt.Sprintf("%s# workload BenchmarkA 12ab program %s\nBenchmarkA 1 1000 calls/op %s\n", samples.ProgramUnitLines, marks, figures)
}

func TestAProgramsStoredFiguresHaveAThreshold(t *testing.T) {
	for _, c := range []struct {
		before, after string
		passes        bool
	}{
		{"1000 tokens/op", "1029 tokens/op", true},
		{"1000 tokens/op", "1031 tokens/op", false},
		{"1000 p95-ns/workflow", "1031 p95-ns/workflow", false},
		{"0 failed/op", "1 failed/op", false},
		{"10 refused/op", "39 refused/op", true}, // under 3% of the calls
		{"10 refused/op", "41 refused/op", false},
		{"0 refused/op", "29 refused/op", true},
		{"0 refused/op", "31 refused/op", false},
		{"5 nanousd/useful", "", false},
	} {
		report := diff(t, Policy{Threshold: DefaultThreshold}, program("", c.before), program("", c.after))
		require.Equal(t, c.passes, report.Passed, "%s to %s", c.before, c.after)
	}
}

func TestAProgramWithAnAgentTurnedOffIsNotJudged(t *testing.T) {
	const ablated = "# workload BenchmarkB 12ab program ablated\nBenchmarkB 1 900 calls/op\n"
	require.True(t, diff(t, gateAll, program("", "")+ablated, program("", "")).Passed)
}

func TestOneSampleOfAProgramThatDoesNotRepeatProvesNothing(t *testing.T) {
	report := diff(t, gateAll, program("", "1000 tokens/op"), program("unrepeatable", "1500 tokens/op"))
	require.True(t, report.Undecided)
}

// pairOf judges eight seeds of a program whose figures stay, and rest on the basis that is given for each.
func pairOf(before, after func(seed int) *samples.Basis) *Report {
	sample := func(basis *samples.Basis) *samples.Benchmark {
		b := &samples.Benchmark{Workload: samples.Workload{Program: true}, Details: samples.Details{Basis: basis}}
		b.Add(samples.Tokens, 1000)
		return b
	}
	m := Match{Old: sample(nil), New: sample(nil), Units: samples.KnownUnits(), Paired: true}
	for seed := range 8 {
		m.AddPair(Pair{Old: sample(before(seed)), New: sample(after(seed))})
	}
	report := &Report{}
	report.Add(m, gateAll.Judge(m, Look{Alpha: Alpha})...)
	report.Conclude(gateAll)
	return report
}

func TestRepliesThatMoveByChanceAreNoDoubtAndThoseThatMoveInEverySeedAre(t *testing.T) {
	judged := func(fails ...int64) func(int) *samples.Basis {
		return func(seed int) *samples.Basis {
			return &samples.Basis{Calls: []samples.CallGroup{
				{Reply: "fail", ByText: true, Count: fails[seed]}, {Reply: "pass", Count: 300 - fails[seed]},
			}}
		}
	}
	base := judged(30, 25, 34, 28, 31, 36, 27, 29)
	require.True(t, pairOf(base, judged(26, 28, 27, 29, 25, 30, 30, 24)).Passed)
	require.True(t, pairOf(base, judged(20, 16, 25, 19, 20, 27, 16, 19)).Undecided)
}

func TestARealWaitMattersAsAShareOfTheLatency(t *testing.T) {
	waiting := func(ms float64) func(int) *samples.Basis {
		return func(int) *samples.Basis {
			return &samples.Basis{Gaps: []samples.Gap{{Kind: samples.RealWait, Measure: "ms", Amount: ms, Scale: 100_000}}}
		}
	}
	require.True(t, pairOf(waiting(1000), waiting(2000)).Passed)
	require.True(t, pairOf(waiting(1000), waiting(5000)).Undecided)
	require.True(t, pairOf(waiting(5000), waiting(1000)).Passed)
}

func TestAProgramThatDoesNotSayWhatItLeavesOutCannotPassTheGate(t *testing.T) {
	report := pairOf(func(int) *samples.Basis { return nil }, func(int) *samples.Basis { return &samples.Basis{} })
	require.True(t, report.Undecided)
	require.Equal(t, "release", report.worstFirst()[0].Unit)
}
