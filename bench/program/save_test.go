package program

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
)

// saved returns a run's figures, and the plans of the two scenarios that it is saved as.
func saved(t *testing.T, load string, workflow body) (f outcome.Figures, whole, slow *fixtures.Plan) {
	t.Helper()
	s := setupOf(t, load, workflow)
	o := resultOf(t, s)
	dir := t.TempDir()
	_, err := o.Save(dir, "BenchmarkTeam/../size=1")
	require.NoError(t, err)
	plan := func(name string) *fixtures.Plan {
		scenario, err := fixtures.Load(filepath.Join(dir, name))
		require.NoError(t, err)
		plan, err := scenario.Plan()
		require.NoError(t, err)
		return plan
	}
	return o.figures, plan("BenchmarkTeam-size=1.yaml"), plan("BenchmarkTeam-size=1.p95.yaml")
}

func TestASavedRunSimulatesToTheSameFigures(t *testing.T) {
	unlimited := strings.Replace(limitedLoad, "rpm: 600, burst: 1s, errors: 2%, ", "", 1)
	f, whole, slow := saved(t, unlimited, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		value, err := team(ctx, client, n)
		if n%10 == 0 {
			return value, errors.New("turned down")
		}
		return value, err
	})
	require.Equal(t, f.Cost, whole.Ideal.Totals.Cost)
	require.Equal(t, f.Value, whole.Ideal.Totals.Value)
	require.Equal(t, f.Completed, whole.Ideal.Latency.Succeeded)
	require.Equal(t, f.Latency.P50, whole.Ideal.Latency.P50)
	require.Equal(t, f.Latency.P95, whole.Ideal.Latency.P95)
	require.Equal(t, f.Latency.P95, slow.Ideal.Time)

	for _, task := range slow.Scenario.Tasks {
		switch task.Agent {
		case "thanks":
			require.ElementsMatch(t, []string{"worker-1", "worker-2", "worker-3"}, task.After)
		case "worker":
			require.Len(t, task.After, 1, "the workers do not wait for each other")
		}
	}
}

func TestASavedRunMeetsItsRateLimitAgain(t *testing.T) {
	f, whole, slow := saved(t, limitedLoad, team)
	require.InEpsilon(t, float64(f.Cost), float64(whole.Ideal.Totals.Cost), 0.05)
	require.InEpsilon(t, float64(f.Latency.P50), float64(whole.Ideal.Latency.P50), 0.3)
	require.Equal(t, f.Latency.P95, slow.Ideal.Time)
}

func TestARunWithNoWorkflowsContextCannotBeSaved(t *testing.T) {
	s := setupOf(t, fixedLoad, func(_ context.Context, client *http.Client, _ int) (int64, error) {
		return 1, ask(context.Background(), client, "m", "hi")
	})
	_, err := resultOf(t, s).Save(t.TempDir(), "BenchmarkLost")
	require.ErrorContains(t, err, "pass that on")
}
