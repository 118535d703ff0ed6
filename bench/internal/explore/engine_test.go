package explore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func builtin(t *testing.T, name string) *fixtures.Scenario {
	t.Helper()
	s, err := fixtures.Builtin(name)
	require.NoError(t, err)
	s, err = s.Faster(100)
	require.NoError(t, err)
	return s
}

func noProgress(int, int) {}

func TestARunnerAndTheSimulatorGiveTheSameAnswers(t *testing.T) {
	runner, err := Named("flow-poll")
	require.NoError(t, err)
	for _, name := range []string{"thanks", "graph", "routing", "validated"} {
		s := builtin(t, name)
		measured, err := Experiment{Engine: runner, Scenario: s}.Ablate(t.Context(), noProgress)
		require.NoError(t, err)
		simulated, err := Experiment{Engine: simulator{}, Scenario: s}.Ablate(t.Context(), noProgress)
		require.NoError(t, err)
		require.Equal(t, "flow-poll", measured.Runner)
		measured.Runner = ""
		require.JSONEq(t, jsonOf(t, measured), jsonOf(t, simulated), name)
	}
}

func TestAblateKeepsTheAgentsInOrderAndCountsThemOff(t *testing.T) {
	const agents = 500
	s := new(fixtures.Scenario)
	for i := range agents {
		s.Tasks = append(s.Tasks, fixtures.Task{Name: fmt.Sprint("t", i), Delay: fixtures.Fixed(time.Duration(i + 1)), Value: new(int64(i))})
	}
	next := 0
	ablation, err := Experiment{Engine: simulator{}, Scenario: s}.Ablate(t.Context(), func(done, total int) {
		if done == next && total == agents {
			next++
		}
	})
	require.NoError(t, err)
	require.Equal(t, agents+1, next)
	for i, agent := range ablation.Agents {
		require.Equal(t, s.Tasks[i].Name, agent.Name)
		require.EqualValues(t, i, agent.DeltaValue)
		require.Equal(t, i == agents-1, agent.DeltaIdeal == 1, "only the slowest sets the time")
	}
}

// faulty is the simulator, but for the errors that a test gives it.
type faulty struct {
	simulator
	atLimit map[int]error
	without map[string]error
}

func (f faulty) workers() int { return 1 }

func (f faulty) run(ctx context.Context, s *fixtures.Scenario, scope outcome.Scope, visit func(*ledger.Entry)) (*result, error) {
	if err := f.atLimit[s.Limit]; err != nil {
		return nil, err
	}
	return f.simulator.run(ctx, s, scope, visit)
}

func (f faulty) runWithout(ctx context.Context, plan *fixtures.Plan, scope outcome.Scope, agent string) (outcome.Figures, error) {
	figures, err := f.simulator.runWithout(ctx, plan, scope, agent)
	return figures, errors.Join(err, f.without[agent])
}

var errBroken = errors.New("broken")

func TestAnAblationThatFailsKeepsItsVerdicts(t *testing.T) {
	s := builtin(t, "graph")
	agents := s.Agents()
	ablation, err := Experiment{Engine: faulty{without: map[string]error{agents[2]: errBroken}}, Scenario: s}.Ablate(t.Context(), noProgress)
	require.ErrorIs(t, err, errBroken)
	require.Len(t, ablation.Agents, 2)
	require.Equal(t, agents[2:], ablation.Unfinished)
}

func TestASweepKeepsItsFinishedRuns(t *testing.T) {
	sweep := func(atLimit map[int]error) (*Sweep, error) {
		return Experiment{Engine: faulty{atLimit: atLimit}, Scenario: builtin(t, "six")}.Sweep(t.Context(), []int{0, 1, 2}, noProgress)
	}
	tooMany := runners.Skip("too many sockets")

	skipped, err := sweep(map[int]error{2: tooMany})
	require.NoError(t, err)
	require.Len(t, skipped.Limits, 2)
	require.Equal(t, []skippedLimit{{Limit: 2, Reason: "too many sockets"}}, skipped.Skipped)
	require.Equal(t, new(0), skipped.Recommended)

	failed, err := sweep(map[int]error{2: errBroken})
	require.ErrorIs(t, err, errBroken)
	require.Len(t, failed.Limits, 1)
	require.Len(t, failed.Skipped, 2)

	nothing, err := sweep(map[int]error{0: tooMany, 1: tooMany, 2: tooMany})
	require.ErrorContains(t, err, "with limit=1: skipped: too many sockets")
	require.Nil(t, nothing)
}

func jsonOf(t *testing.T, a *Ablation) string {
	t.Helper()
	text, err := json.Marshal(a)
	require.NoError(t, err)
	return string(text)
}
