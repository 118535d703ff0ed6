package runners_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/runners"
)

func memStats() *runtime.MemStats {
	stats := new(runtime.MemStats)
	runtime.ReadMemStats(stats)
	return stats
}

func TestOnePlanServesEveryRunner(t *testing.T) {
	t.Parallel()
	plan, err := builtin(t, "routing").Plan()
	require.NoError(t, err)
	together(t, func(t *testing.T, r runners.Runner) {
		session, err := runners.Open(r, plan)
		session = keepOrSkip(t, session, err)
		record, err := session.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, plan.Ideal.Totals, record.Totals)
	})
}

func TestEveryRunnerMetersACallWithNoUsageAndMarksARejection(t *testing.T) {
	t.Parallel()
	s := parse(t, "tasks: [{name: poor, value: 1, reject: true}]")
	together(t, func(t *testing.T, r runners.Runner) {
		record, err := openOrSkip(t, r, s).Run(t.Context())
		require.NoError(t, err)
		require.Zero(t, record.Totals.Unmetered)
		require.Zero(t, record.Totals.Value)
		require.True(t, record.Attempts[0].Rejected)
		require.Nil(t, record.Review, "nobody reviews")
	})
}

func TestASessionMakesNoGarbageForEachAttempt(t *testing.T) {
	s := parse(t, "tasks: [{name: a, fail: true, retries: 1, labels: {prompt: short}}, {name: b, needs: a}]")
	s.Copies = 500
	s.Limit = 50
	session := openOrSkip(t, named(t, "poll"), s)
	require.NoError(t, session.WarmUp(t.Context()))

	before := memStats()
	_, err := session.Run(t.Context())
	after := memStats()
	require.NoError(t, err)
	require.Less(t, after.Mallocs-before.Mallocs, uint64(100), "for 1,500 attempts, with their audit")
}

func TestAWarmUpLeavesOutTheDelaysAndCollectsGarbageAmongManyTasks(t *testing.T) {
	for tasks, collections := range map[int]uint32{6: 0, 100: 1} {
		s := parse(t, "tasks: [{name: a, delay: 1h}]")
		s.Copies = tasks
		session := openOrSkip(t, named(t, "flow-go"), s)
		before := memStats()
		require.NoError(t, session.WarmUp(t.Context()))
		require.Equal(t, collections, memStats().NumForcedGC-before.NumForcedGC)
	}
}

func TestARunAfterAWarmUpHasItsDelays(t *testing.T) {
	t.Parallel()
	session := openOrSkip(t, named(t, "poll"), parse(t, "tasks: [{name: a, delay: 20ms}]"))
	require.NoError(t, session.WarmUp(t.Context()))
	record, err := session.Run(t.Context())
	require.NoError(t, err)
	require.GreaterOrEqual(t, record.Wall, 20*time.Millisecond)
}

func TestAWarmUpIsLeftOutForALongPause(t *testing.T) {
	t.Parallel()
	session := openOrSkip(t, named(t, "poll"), parse(t, "tasks: [{name: a, wait: 1h}]"))
	require.NoError(t, session.WarmUp(t.Context()))
}
