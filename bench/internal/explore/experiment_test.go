package explore_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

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
	runner, err := explore.Named("flow-poll")
	require.NoError(t, err)
	for _, name := range []string{"thanks", "graph", "routing", "validated"} {
		s := builtin(t, name)
		measured, err := explore.Ablate(t.Context(), runner, s, noProgress)
		require.NoError(t, err)
		simulated, err := explore.Ablate(t.Context(), explore.Simulator{}, s, noProgress)
		require.NoError(t, err)
		require.Equal(t, "flow-poll", measured.Runner)
		measured.Runner = ""
		require.Equal(t, measured, simulated, name)
	}
}

func TestAblateKeepsTheAgentsInOrderAndCountsThemOff(t *testing.T) {
	const agents = 500
	s := new(fixtures.Scenario)
	for i := range agents {
		s.Tasks = append(s.Tasks, fixtures.Task{Name: fmt.Sprint("t", i), Delay: fixtures.Fixed(time.Duration(i + 1)), Value: new(int64(i))})
	}
	next := 0
	ablation, err := explore.Ablate(t.Context(), explore.Simulator{}, s, func(done, total int) {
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
	explore.Simulator
	atLimit map[int]error
	without map[string]error
}

func (f faulty) Run(ctx context.Context, s *fixtures.Scenario, visit func(*ledger.Entry)) (*explore.Result, error) {
	if err := f.atLimit[s.Limit]; err != nil {
		return nil, err
	}
	return f.Simulator.Run(ctx, s, visit)
}

func (f faulty) Without(plan *fixtures.Plan) (explore.RunWithout, int) {
	run, _ := f.Simulator.Without(plan)
	return func(ctx context.Context, agent string) (explore.Figures, error) {
		figures, err := run(ctx, agent)
		return figures, errors.Join(err, f.without[agent])
	}, 1
}

var errBroken = errors.New("broken")

func TestAnAblationThatFailsKeepsItsVerdicts(t *testing.T) {
	s := builtin(t, "graph")
	agents := s.Agents()
	ablation, err := explore.Ablate(t.Context(), faulty{without: map[string]error{agents[2]: errBroken}}, s, noProgress)
	require.ErrorIs(t, err, errBroken)
	require.Len(t, ablation.Agents, 2)
	require.Equal(t, agents[2:], ablation.Unfinished)
}

func TestASweepKeepsItsFinishedRuns(t *testing.T) {
	sweep := func(atLimit map[int]error) (*explore.Sweep, error) {
		return explore.SweepLimits(t.Context(), faulty{atLimit: atLimit}, builtin(t, "six"), []int{0, 1, 2}, noProgress)
	}
	tooMany := runners.Skip("too many sockets")

	skipped, err := sweep(map[int]error{2: tooMany})
	require.NoError(t, err)
	require.Len(t, skipped.Limits, 2)
	require.Equal(t, []explore.SkippedLimit{{Limit: 2, Reason: "too many sockets"}}, skipped.Skipped)
	require.Equal(t, new(0), skipped.Recommended)

	failed, err := sweep(map[int]error{2: errBroken})
	require.ErrorIs(t, err, errBroken)
	require.Len(t, failed.Limits, 1)
	require.Len(t, failed.Skipped, 2)

	nothing, err := sweep(map[int]error{0: tooMany, 1: tooMany, 2: tooMany})
	require.ErrorContains(t, err, "at limit 1: skipped: too many sockets")
	require.Nil(t, nothing)
}
