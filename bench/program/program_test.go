package program

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A run that is given up cannot be stopped, so the tests of that leave its goroutines behind.
func TestMain(m *testing.M) {
	const here = "github.com/flowbench/flowbench/bench/program."
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("testing/synctest.Test"),
		goleak.IgnoreAnyFunction("testing/synctest.testingSynctestTest"),
		goleak.IgnoreAnyFunction(here+"(*run).drive"),
		goleak.IgnoreAnyFunction(here+"(*run).feed"),
		goleak.IgnoreAnyFunction(here+"(*run).serve"),
		goleak.IgnoreAnyFunction(here+"TestALeakedGoroutineIsNamed.func1.2"),
	)
}

// These benchmarks are run by the tests below, in a process of their own, for what they print.

func BenchmarkTeam(b *testing.B) { Benchmark(b, writeLoad(b, limitedLoad), body(team).start) }

func BenchmarkAblated(b *testing.B) {
	Benchmark(b, writeLoad(b, fixedLoad), body(team).start, Ablate())
}

func BenchmarkConstant(b *testing.B) {
	Benchmark(b, writeLoad(b, fixedLoad), body(func(ctx context.Context, client *http.Client, n int) (int64, error) {
		_, err := team(ctx, client, n)
		return 1, err
	}).start, Ablate())
}

func BenchmarkUnrepeatable(b *testing.B) {
	var workflows atomic.Int64
	Benchmark(b, writeLoad(b, fixedLoad), body(func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		time.Sleep(time.Duration(workflows.Add(1)) * time.Millisecond)
		return 1, ask(ctx, client, "m", "hi")
	}).start)
}

func BenchmarkMisspelledAgent(b *testing.B) {
	if os.Getenv(failingVariable) == "" {
		b.Skip("it is meant to fail")
	}
	Benchmark(b, writeLoad(b, fixedLoad), body(team).start, Ablate("thnaks"))
}

func BenchmarkSkipping(b *testing.B) {
	Benchmark(b, writeLoad(b, fixedLoad), func(context.Context, *http.Client) Workflow {
		b.Skip("no index")
		return nil
	})
}

func TestStartMaySkip(t *testing.T) {
	set, _ := results(t, "Skipping", "-test.v")
	require.Equal(t, map[string]string{"BenchmarkSkipping": "no index"}, set.Skipped)
}

const failingVariable = "RUN_FAILING_BENCHMARKS"

func benchmark(t *testing.T, pattern string, flags ...string) (output string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^$", "-test.bench=" + pattern}, flags...)...)
	cmd.Env = append(os.Environ(), failingVariable+"=1")
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func results(t *testing.T, pattern string, flags ...string) (*samples.Set, string) {
	t.Helper()
	output, err := benchmark(t, pattern, flags...)
	require.NoError(t, err, output)
	set, err := logs.Parse("output", []byte(output))
	require.NoError(t, err, output)
	return set, output
}

func TestTheFiguresDoNotDependOnBenchtime(t *testing.T) {
	once, _ := results(t, "Team", "-test.benchtime=1x")
	thrice, _ := results(t, "Team", "-test.benchtime=3x", "-test.count=2")
	first := once.Benchmarks[0]
	require.Equal(t, samples.Workload{Hash: first.Hash, Program: true}, first.Workload)
	require.Len(t, first.Callers, 4)
	require.Subset(t, first.Units, []string{samples.Wall, samples.CPU, samples.Bytes, samples.Allocs})
	require.True(t, once.Units[samples.Calls].Exact())

	seeded := 0
	for unit, values := range first.Values {
		if first.Seeded(unit) {
			seeded++
			require.Equal(t, []float64{values[0], values[0]}, thrice.Benchmarks[0].Values[unit], unit)
		}
	}
	require.Equal(t, 13, seeded)
}

func TestRunsThatDifferAreSaidTo(t *testing.T) {
	set, _ := results(t, "Unrepeatable", "-test.benchtime=1x")
	require.True(t, set.Benchmarks[0].Unrepeatable)
	require.Len(t, set.Benchmarks[0].Warnings, 1)
	require.Contains(t, set.Benchmarks[0].Warnings[0], "two runs of one seed differ (mean-ns/workflow is 1005")
}

func TestAnAblationShowsWhoOnlyLooksBusy(t *testing.T) {
	set, output := results(t, "Ablated", "-test.benchtime=1x")
	costs := map[string]float64{}
	for _, b := range set.Benchmarks {
		require.Equal(t, set.Name(b) != "BenchmarkAblated/without=none", b.Ablated)
		costs[set.Name(b)], _ = b.Median(samples.Cost)
	}
	require.Equal(t, map[string]float64{
		"BenchmarkAblated/without=none": 450_000, "BenchmarkAblated/without=thanks": 360_000, "BenchmarkAblated/without=worker": 180_000,
	}, costs)
	require.Regexp(t, `# worker +valuable +50 +0 +\$0.00045 +\$0.00018\n`, output)
	require.Regexp(t, `# worker +3.25 s +2 s +0 +0\n`, output)
	require.Contains(t, output, "# thanks adds no value, and $0.00009 to the bill (20% of it), and 1 s to the p95.\n")

	require.Contains(t, output, "unread, thanks: saves $0.0090 for 1,000 workflows (20%), and 1 s of the p95\n")
	require.Regexp(t, `# all +\$0.045 +100% `, output)

	output, err := benchmark(t, "MisspelledAgent", "-test.benchtime=1x")
	require.Error(t, err)
	require.Contains(t, output, `never asked program.Off about "thnaks"`)
}

func TestAConstantValueCallsNoAgentWorthless(t *testing.T) {
	_, output := results(t, "Constant", "-test.benchtime=1x")
	require.Regexp(t, `# worker +unvalued +10 +10 +\$0.00045 +\$0.00018\n`, output)
	require.Contains(t, output, "# thanks adds an unknown value, and $0.00009 to the bill (20% of it)")
	require.NotContains(t, output, "no-value")
}
