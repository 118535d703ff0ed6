package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

var loadScenarios = []string{"tail", "burst", "storm"}

// measureOnce returns the metrics of one run, by unit.
func measureOnce(t *testing.T, s *fixtures.Scenario, r runners.Runner) (map[string]float64, error) {
	t.Helper()
	runs := 0
	sample, err := bench.Measure(t.Context(), bench.Scenario(s), r, func() bool {
		runs++
		return runs == 1
	})
	if err != nil {
		return nil, err
	}
	metrics := map[string]float64{}
	for _, m := range sample.Metrics {
		metrics[m.Unit] = m.Value
	}
	return metrics, nil
}

func TestOnlyAScenarioByWorkflowHasItsUnits(t *testing.T) {
	poll, err := runners.Named("poll")
	require.NoError(t, err)
	metricsOf := func(text string) map[string]float64 {
		s, err := fixtures.Parse("test", strings.NewReader(text))
		require.NoError(t, err)
		metrics, err := measureOnce(t, s, poll)
		require.NoError(t, err)
		return metrics
	}
	const arrivals = "arrivals: {rate: 1000/s, count: 5}\n"

	limited := metricsOf(arrivals + "models: {m: {rpm: 2}}\ntasks: [{name: a, model: m, delay: 3ms}]")
	require.EqualValues(t, 3, limited[samples.Failed])
	require.EqualValues(t, 3, limited[samples.Refused])
	require.GreaterOrEqual(t, limited[samples.WorkflowP50], float64(3*time.Millisecond))
	require.GreaterOrEqual(t, limited[samples.WorkflowP95], limited[samples.WorkflowP50])
	require.GreaterOrEqual(t, limited[samples.WorkflowP99], limited[samples.WorkflowP95])

	hopeless := metricsOf(arrivals + "tasks: [{name: a, fail: true}]")
	require.EqualValues(t, 5, hopeless[samples.Failed])
	require.NotContains(t, hopeless, samples.WorkflowP50)

	batch := metricsOf("tasks: [{name: a}]")
	require.NotContains(t, batch, samples.Failed)
	require.NotContains(t, batch, samples.WorkflowP50)
}

func TestASerialRunnerIsSkippedFarBehindALoad(t *testing.T) {
	sequential, err := runners.Named("sequential")
	require.NoError(t, err)
	_, err = measureOnce(t, load(t, "burst"), sequential)
	require.ErrorAs(t, err, new(*runners.SkipError))
	require.ErrorContains(t, err, "cannot keep up with the arrivals")
}

var agreementFlag = flag.Int("agreement", 1, "compare the simulator with this many `runs` of each runner")

// TestAgreement runs the load scenarios on every runner, and prints their figures beside the simulator's,
// for docs/results.md. Each run must pass the audit. It judges no time, since that depends on the machine.
func TestAgreement(t *testing.T) {
	if testing.Short() {
		t.Skip("the runs wait in real time")
	}
	fmt.Println("| scenario | runner | p50 | p95 | cost | median off by | worst run off by |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|")
	for _, name := range loadScenarios {
		printAgreement(t, name, load(t, name))
	}

	hedged := load(t, "tail")
	hedged.Tasks[1].Hedge = 50 * time.Millisecond
	printAgreement(t, "tail, hedged", hedged)

	paced := load(t, "storm")
	paced.Pace = true
	printAgreement(t, "storm, paced", paced)
}

// printAgreement prints a row for the simulator, and one for each runner that takes part.
func printAgreement(t *testing.T, name string, s *fixtures.Scenario) {
	t.Helper()
	plan, err := s.Plan()
	require.NoError(t, err)
	forecast := plan.Ideal
	ideal := figures{float64(forecast.Latency.P50), float64(forecast.Latency.P95), float64(forecast.Totals.Cost)}
	fmt.Printf("| %s | simulator | %v | | |\n", name, ideal)

	for _, r := range runners.All() {
		runs, err := measureFigures(t, s, r)
		if errors.As(err, new(*runners.SkipError)) {
			continue
		}
		require.NoError(t, err)
		var worst float64
		for _, run := range runs {
			worst = max(worst, run.percentOff(ideal))
			if !plan.TimingDependent {
				require.Equal(t, ideal[2], run[2], "the cost of %s on %s", name, r.Name())
			}
		}
		median := medianOf(runs)
		fmt.Printf("| | %s | %v | %.1f%% | %.1f%% |\n", r.Name(), median, median.percentOff(ideal), worst)
	}
}

func measureFigures(t *testing.T, s *fixtures.Scenario, r runners.Runner) ([]figures, error) {
	t.Helper()
	var runs []figures
	for range *agreementFlag {
		metrics, err := measureOnce(t, s, r)
		if err != nil {
			return nil, err
		}
		runs = append(runs, figures{metrics[samples.WorkflowP50], metrics[samples.WorkflowP95], metrics[samples.Cost]})
	}
	return runs, nil
}

// figures are p50 and p95 in nanoseconds, and the cost in nano-dollars.
type figures [3]float64

func (f figures) String() string {
	return fmt.Sprintf("%.1f ms | %.1f ms | $%.4f", f[0]/1e6, f[1]/1e6, f[2]/1e9)
}

// percentOff returns the largest of the three differences.
func (f figures) percentOff(ideal figures) float64 {
	var off []float64
	for i := range f {
		off = append(off, 100*math.Abs(f[i]/ideal[i]-1))
	}
	return slices.Max(off)
}

func medianOf(runs []figures) figures {
	var median figures
	for i := range median {
		var values []float64
		for _, run := range runs {
			values = append(values, run[i])
		}
		median[i] = stats.Median(values)
	}
	return median
}
