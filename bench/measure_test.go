package bench_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func times(n int) func() bool {
	return func() bool { n--; return n >= 0 }
}

func measure(t *testing.T, w bench.Workload, runner string) map[string]float64 {
	t.Helper()
	defer goleak.VerifyNone(t)
	r, err := runners.Named(runner)
	require.NoError(t, err)
	sample, err := bench.Measure(t.Context(), w, r, times(2))
	require.NoError(t, err)
	require.Equal(t, 2, sample.Runs)
	metrics := map[string]float64{}
	for _, m := range sample.Metrics {
		metrics[m.Unit] = m.Value
	}
	return metrics
}

func TestMeasureReportsEveryUnit(t *testing.T) {
	s, err := load(t, "six").Faster(10)
	require.NoError(t, err)
	for runner, ideal := range map[string]float64{"sequential": 58e6, "flow-poll": 15e6} {
		m := measure(t, bench.Scenario(s), runner)
		require.InDelta(t, ideal, m["ns/op"]-m["overhead-ns/op"], 1)
		require.Positive(t, m["overhead-ns/op"])
		require.Positive(t, m["cpu-ns/op"])
		require.Subset(t, m, map[string]float64{
			"value/op": 130, "nanousd/op": 19302000, "events/op": 30, "messages/op": 41, "tokens/op": 801, "nanousd/useful": 3860400,
		})
		require.Len(t, m, 11)
	}
}

func TestWhatIsUnknownIsLeftOutRatherThanZeroOrNaN(t *testing.T) {
	for text, absent := range map[string][]string{
		"tasks: [{name: a}]":                            {"value/op", "nanousd/op", "nanousd/useful"},
		"rates: {pop: 1}\ntasks: [{name: a, value: 0}]": {"nanousd/useful"},
	} {
		s, err := fixtures.Parse("test", strings.NewReader(text))
		require.NoError(t, err)
		m := measure(t, bench.Scenario(s), "poll")
		require.Len(t, m, 11-len(absent))
		for _, unit := range absent {
			require.NotContains(t, m, unit)
		}
	}
}

func TestExchangeRepeatsTheSixTasks(t *testing.T) {
	m := measure(t, bench.Exchange(60), "netpoll")
	require.Subset(t, m, map[string]float64{"value/op": 1300, "events/op": 300, "overhead-ns/op": m["ns/op"]})
}

func TestScaleAddsLatencyAndDispatchCountsEvents(t *testing.T) {
	m := measure(t, bench.Scale(12), "poll")
	require.Positive(t, m["p50-ns"])
	require.GreaterOrEqual(t, m["p99-ns"], m["p50-ns"])
	require.Less(t, m["p99-ns"], 2*m["ns/op"])
	require.Positive(t, m["responder-cpu-ns/op"])
	require.InDelta(t, 500, measure(t, bench.Dispatch(100, 4), "flow-go")["events/op"], 0)
}

// idler does nothing, very quickly.
type idler struct{}

func (idler) Name() string { return "idler" }

func (idler) Prepare(*runners.Work) (runners.Instance, error) {
	return runners.Instance{Run: func(context.Context) error { return nil }}, nil
}

func TestWrongWorkGivesNoSample(t *testing.T) {
	_, err := bench.Measure(t.Context(), bench.Exchange(6), idler{}, times(1))
	require.ErrorIs(t, err, runners.ErrWrongWork)
	_, err = bench.Measure(t.Context(), bench.Workload{}, idler{}, times(1))
	require.ErrorContains(t, err, "workload is empty")
}
