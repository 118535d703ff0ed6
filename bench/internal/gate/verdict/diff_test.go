package verdict

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

var gateAll = Policy{Threshold: DefaultThreshold, GateTime: true, GateMemory: true}

func diff(t *testing.T, p Policy, before, after string) *Report {
	t.Helper()
	var sides [2]Side
	for i, text := range []string{before, after} {
		set, err := logs.Parse("f", []byte(text))
		require.NoError(t, err)
		sides[i] = Side{Samples: set}
	}
	report, err := Diff(sides[0], sides[1], p)
	require.NoError(t, err)
	return report
}

// results returns six samples of each of some benchmarks, as from -count 6 -benchmem.
func results(benchmarks int, ns float64) string {
	var text strings.Builder
	for i := range benchmarks * 6 {
		fmt.Fprintf(&text, "Benchmark%c 1 %g ns/op 800 tokens/op 64 B/op 1 allocs/op\n", 'A'+i/6, ns*(1+float64(i%6)/500))
	}
	return text.String()
}

func TestATenfoldSlowdownNeverPasses(t *testing.T) {
	require.Len(t, diff(t, gateAll, results(8, 100), results(8, 1000)).Failing(), 8, "steady allocations cost no confidence")

	tooMany := diff(t, gateAll, results(24, 100), results(24, 1000))
	require.True(t, tooMany.Undecided)
	require.False(t, tooMany.Passed)
}

func TestCostMayRiseOnlyInProportionToValue(t *testing.T) {
	for _, c := range []struct {
		oldCost, oldValue, newCost, newValue float64
		passes                               bool
	}{
		{100, 100, 10000, 107, false},
		{100, 100, 107, 107, true},
		{0.3, 0.1, 0.9, 0.3, true},
		{100, 100, 108, 107, false},
		{100, 100, 101, 100, false},
		{0, 100, 1, 200, false},
		{100, 0, 200, 1, true},
		{100, -10, 10000, -9, false},
	} {
		const line = "BenchmarkA 1 %v nanousd/op %v value/op\n"
		report := diff(t, gateAll, fmt.Sprintf(line, c.oldCost, c.oldValue), fmt.Sprintf(line, c.newCost, c.newValue))
		require.Equal(t, c.passes, report.Passed, "%+v", c)
	}
}

func TestAnExactMetricThatVariesStillGates(t *testing.T) {
	tokens := func(figures ...int) (text string) {
		for _, figure := range figures {
			text += fmt.Sprintf("BenchmarkA 1 %d tokens/op\n", figure)
		}
		return text
	}
	exactOnly := Policy{Threshold: DefaultThreshold}
	before := tokens(1000, 1001, 1002, 1003, 1004)

	report := diff(t, exactOnly, before, tokens(1005, 1006, 1007, 1008, 1009))
	require.True(t, report.Passed, "it is under the threshold")
	require.Contains(t, report.Remarks[0], "tokens/op is declared exact, but varies")
	require.Len(t, diff(t, exactOnly, before, tokens(2000, 2001, 2002, 2003, 2004)).Failing(), 1)
	require.True(t, diff(t, exactOnly, tokens(1000, 1001), tokens(2000, 2001)).Undecided)
}

func TestAChangeFromZeroIsADifference(t *testing.T) {
	report := diff(t, Policy{GateMemory: true}, "BenchmarkA 1 9 ns/op 0 allocs/op 0 tokens/op", "BenchmarkA 1 9 ns/op 3 allocs/op 5 tokens/op")
	failing := report.Failing()
	require.Len(t, failing, 2)
	for i, want := range []float64{5, 3} {
		require.Nil(t, failing[i].Change)
		require.InDelta(t, want, *failing[i].Difference, 0)
	}
}

func TestATrailerAcceptsOnlyWhatItNames(t *testing.T) {
	row := &Row{Package: "m/a", Benchmark: "BenchmarkSort/n=10", Unit: samples.Wall}
	for _, name := range []string{"*", "BenchmarkSort", "Sort", "Sort/n=10", "m/a.BenchmarkSort"} {
		require.True(t, Acceptance{Benchmark: name}.covers(row), name)
	}
	for _, name := range []string{"Benchmark", "BenchmarkSo", "Sort/n=1", ".*", "m/b.BenchmarkSort"} {
		require.False(t, Acceptance{Benchmark: name}.covers(row), name)
	}
	require.False(t, Acceptance{Benchmark: "Sort", Unit: samples.Bytes}.covers(row))
}

func TestARuleWithNoUnitLeavesExactMetricsExact(t *testing.T) {
	p := gateAll
	p.Rules = []Rule{{Off: true}}
	failing := diff(t, p, "BenchmarkA 1 9 ns/op 100 tokens/op", "BenchmarkA 1 90 ns/op 101 tokens/op").Failing()
	require.Len(t, failing, 1)
	require.Equal(t, samples.Tokens, failing[0].Unit)
}

func TestStrayAllocationsAreNotGross(t *testing.T) {
	judge := func(before, after []float64) *Row {
		m := Match{Old: &samples.Benchmark{}, New: &samples.Benchmark{}, Units: samples.KnownUnits(), Paired: true}
		for i := range before {
			pair := Pair{Layout: i, Old: &samples.Benchmark{}, New: &samples.Benchmark{}}
			pair.Old.Add(samples.Bytes, before[i])
			pair.New.Add(samples.Bytes, after[i])
			m.AddPair(pair)
		}
		return gateAll.Judge(m, Look{Alpha: 0.0001})[0]
	}
	before := []float64{0, 0, 40, 0, 0, 0, 0, 0}
	stray := judge(before, []float64{0, 300, 0, 0, 200, 0, 0, 0})
	require.Equal(t, Inconclusive, stray.Verdict)
	require.False(t, stray.TooFewSamples)
	require.True(t, judge(before, []float64{50, 3000, 60, 70, 2000, 50, 60, 90}).TooFewSamples)
}
