package rounds

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

func stored(t *testing.T, name string) *Summary {
	t.Helper()
	s, err := snapshot.Load("../../../results/" + name)
	require.NoError(t, err)
	return Summarize(&s.Snapshot)
}

func parsed(t *testing.T, rounds int, text string) *Summary {
	t.Helper()
	set, err := logs.Parse("test", []byte(text))
	require.NoError(t, err)
	return Summarize(&snapshot.Snapshot{Manifest: snapshot.Manifest{Rounds: rounds}, Samples: set})
}

// screen returns the summary as a terminal shows it, and checks its width.
func screen(t *testing.T, s *Summary) string {
	t.Helper()
	var p doc.Doc
	s.Write(&p)
	for line := range strings.Lines(p.Text()) {
		require.LessOrEqual(t, uniseg.StringWidth(line), 100, line)
	}
	return p.Text()
}

// The baseline is what make compare measures.
func TestMakeCompareFitsOneScreen(t *testing.T) {
	s := stored(t, "baseline")
	text := screen(t, s)
	require.LessOrEqual(t, strings.Count(text, "\n"), 24, text)
	require.Regexp(t, `^Six +wall +± +ideal +overhead +cpu +value +cost +events\n`, text)
	for _, r := range s.Groups[0].Results {
		require.Regexp(t, `\n`+r.Runner+` .* ms .* 130 +\$0\.019302 +30\n`, text)
	}
	require.Contains(t, text, "Dollars are simulated")
	require.Contains(t, text, "Thanks/thanks=with costs 77% more than Thanks/thanks=without, and earns the same value.")
}

func TestSkippedRunnersAndFurtherUnitsAreShown(t *testing.T) {
	for name, heading := range map[string]string{"peers": "allocs/op", "scale": "responder-late-p99"} {
		s := stored(t, name)
		text := strings.ReplaceAll(screen(t, s), "\n", " ")
		require.Contains(t, text, heading)
		require.NotEmpty(t, s.Skipped)
		for _, skipped := range s.Skipped {
			require.Contains(t, text, "Skipped "+skipped.Benchmark+": "+skipped.Reason)
		}
	}
}

func TestOrdinaryBenchmarksShareATableForEachPackage(t *testing.T) {
	long := strings.Repeat("Long", 20)
	text := screen(t, parsed(t, 2, `pkg: a
BenchmarkParse-8 10 1500 ns/op 0.1 hits/op 16 B/op
BenchmarkParse-8 10 1700 ns/op 0.2 hits/op 16 B/op
BenchmarkCopy/size=1-8 10 2.5 ns/op 400 MB/s 0 B/op
Benchmark`+long+`-8 10 7 ns/op
pkg: b
BenchmarkParse-8 10 3000000 ns/op 12 tokens/op
`))
	require.Regexp(t, `^a: benchmark +wall +hits/op +B/op +MB/s
Parse +1.60 µs +0.15 +16
Copy/size=1 +2.50 ns +0 +400
`+long+`
 +7 ns

b: benchmark +wall +tokens/op
Parse +3 ms +12

Medians of 2 shuffled rounds. It takes 6 to show the noise.
$`, text)
}

// timed returns samples that are spread evenly over 100 ns from each runner's least time.
func timed(random *rand.Rand, rounds int, least map[string]float64) string {
	var text strings.Builder
	for _, runner := range []string{"sequential", "a", "b", "c"} {
		if ns, runs := least[runner]; runs {
			for range rounds {
				fmt.Fprintf(&text, "BenchmarkX/runner=%s 1 %v ns/op\n", runner, ns+100*random.Float64())
			}
		}
	}
	return text.String()
}

func TestAWinnerIsNamedOnlyBeyondTheNoise(t *testing.T) {
	for _, c := range []struct {
		rounds int
		least  map[string]float64
		want   string
	}{
		{10, map[string]float64{"sequential": 4000, "a": 1200, "b": 1000}, `The fastest is b, which takes .* less than a\.$`},
		{10, map[string]float64{"sequential": 500, "a": 1000, "b": 1000}, `The fastest is sequential`},
		{10, map[string]float64{"a": 1000, "b": 1010, "c": 9000}, `No runner is the fastest by more than the noise\.$`},
		{3, map[string]float64{"a": 1000, "b": 9000}, `It takes more rounds`},
		{5, map[string]float64{"a": 1000, "b": 9000}, `It takes more rounds`},
		{10, map[string]float64{"a": 1000}, `^$`},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		require.Regexp(t, c.want, parsed(t, c.rounds, timed(random, c.rounds, c.least)).Conclusion)
	}
}

func TestEqualRunnersSeldomGetAWinner(t *testing.T) {
	const trials = 400
	random := rand.New(rand.NewPCG(3, 4))
	for _, runners := range []int{2, 7} {
		winners := 0
		for range trials {
			var results []Result
			for i := range runners {
				r := Result{Runner: fmt.Sprint(i)}
				for range 10 {
					r.Samples = append(r.Samples, 1000+100*random.Float64())
				}
				r.Medians = map[string]float64{samples.Wall: stats.Median(r.Samples)}
				results = append(results, r)
			}
			if strings.HasPrefix(winner(byWall(results)), "The fastest is") {
				winners++
			}
		}
		require.LessOrEqual(t, winners, trials*7/100, "5% are allowed for")
	}
}

func TestCostIsCalledWastedOnlyOnExactBillsOfEqualValue(t *testing.T) {
	const pair = `# workload BenchmarkX/n=1/runner=a one
# workload BenchmarkX/n=2/runner=a two
BenchmarkX/n=1/runner=a 1 5 ns/op 9 tokens/op 10 value/op 300 nanousd/op
BenchmarkX/n=2/runner=a 1 5 ns/op 9 tokens/op 10 value/op 200 nanousd/op
`
	require.Equal(t, "X/n=1 costs 50% more than X/n=2, and earns the same value.", parsed(t, 1, pair).Conclusion)
	for _, edit := range [][2]string{
		{"10 value/op 300", "11 value/op 300"},
		{" 10 value/op", ""},
		{"300", "200"},
		{"200", "0"},
		{"two", "two partly-priced"},
		{"one", "one timing-dependent"},
		{"X/n=2", "Y/n=2"},
	} {
		require.Empty(t, parsed(t, 1, strings.ReplaceAll(pair, edit[0], edit[1])).Conclusion, edit)
	}
}
