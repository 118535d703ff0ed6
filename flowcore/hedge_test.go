package flowcore_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// scripted returns a job whose attempt n sleeps as script[n-1] says, charges a message,
// and earns and returns n.
func scripted(script ...int) func(Job, int) (int, error) {
	return func(j Job, _ int) (int, error) {
		attempt := j.Attempt()
		j.Charge(messages(1))
		j.Earn("answer", int64(attempt))
		_, err := sleep(j, script[attempt-1])
		return attempt, err
	}
}

// stubborn is a job that takes its time whatever happens, and succeeds.
func stubborn(j Job, n int) (int, error) {
	j.Earn("answer", 100)
	_ = j.Blocking(func(context.Context) error {
		time.Sleep(time.Duration(n) * time.Second)
		return nil
	})
	return n, nil
}

func TestHedging(t *testing.T) {
	for name, c := range map[string]struct {
		script         []int
		limit, retries int

		winner, seconds, attempts int
	}{
		"a quick attempt has no hedge": {script: []int{1}, winner: 1, seconds: 1, attempts: 1},
		"the hedge wins":               {script: []int{9, 1}, winner: 2, seconds: 3, attempts: 2},
		"the first wins after all":     {script: []int{3, 9}, winner: 1, seconds: 3, attempts: 2},
		"the first fails":              {script: []int{-3, 5}, winner: 2, seconds: 7, attempts: 2},
		"the hedge fails":              {script: []int{5, -1}, winner: 1, seconds: 5, attempts: 2},
		"both fail":                    {script: []int{-5, -1}, seconds: 5, attempts: 2},
		"a hedge uses up no retry":     {script: []int{-5, -1, -3, -2}, retries: 1, seconds: 9, attempts: 4},
		"a retry is hedged too":        {script: []int{-1, 9, 1}, retries: 1, winner: 3, seconds: 4, attempts: 3},
		"a hedge needs a slot":         {script: []int{5}, limit: 1, winner: 1, seconds: 5, attempts: 1},
		"a hedge that never started":   {script: []int{-5, 0, 1}, limit: 1, retries: 1, winner: 3, seconds: 6, attempts: 2},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDrivers(t, func(t *testing.T, r *recorder) {
				stage := Stage{Hedge: 2 * time.Second, Strategy: limit(c.limit), Retries: c.retries, Job: scripted(c.script...)}
				winner, err := flowcore.New(stage).Do(t.Context(), r.Config, 0)
				if c.winner == 0 {
					require.ErrorIs(t, err, errBoom)
				} else {
					require.NoError(t, err)
					require.Equal(t, c.winner, winner)
				}
				require.Equal(t, time.Duration(c.seconds)*time.Second, r.elapsed())
				totals := r.Ledger.Totals()
				require.EqualValues(t, c.attempts, totals.Usage.Messages, "losers are billed")
				require.EqualValues(t, c.winner, totals.Value)
				require.EqualValues(t, 1, totals.Completed+totals.Failed+totals.Cancelled, "it is one task")
			})
		})
	}
}

func TestAHedgesLoserHoldsUpAwaitButNotThePacket(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		var resultAt time.Duration
		run := flowcore.New(Stage{Hedge: time.Second, Job: func(j Job, _ int) (int, error) {
			return stubborn(j, []int{9, 1}[j.Attempt()-1])
		}}).Start(t.Context(), r.Config, func(int64, flowcore.Result[int]) { resultAt = r.elapsed() })
		_, _ = run.Push(t.Context(), 0)
		require.NoError(t, run.Await())
		require.Equal(t, 2*time.Second, resultAt)
		require.Equal(t, 9*time.Second, r.elapsed())
		require.EqualValues(t, 100, r.Ledger.Totals().Value, "only the winner earns")
	})
}

func TestCancellingAHedgedPacketEndsBothAttempts(t *testing.T) {
	for _, slots := range []int{1, 2} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			stage := Stage{Hedge: time.Second, Strategy: limit(slots), Job: scripted(9, 9)}
			_, err := flowcore.New(stage).Do(timeout(t, 3*time.Second), r.Config, 0)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.Equal(t, 3*time.Second, r.elapsed())
			require.EqualValues(t, slots, r.Ledger.Totals().Attempts)
			require.EqualValues(t, 1, r.Ledger.Totals().Cancelled)
		})
	}
}

func TestAHedgeHidesNoPanic(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{Hedge: time.Second, Job: func(j Job, _ int) (int, error) {
			if j.Attempt() == 2 {
				panic("in the hedge")
			}
			return sleep(j, 5)
		}}).Do(t.Context(), r.Config, 0)
		require.ErrorAs(t, err, new(*flowcore.PanicError))
	})
}

func TestAHedgeThatACapRefusesLeavesTheFirstAttemptAlone(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		require.NoError(t, r.Ledger.SetCaps(ledger.Cap{Limit: 2}))
		winner, err := flowcore.New(Stage{Hedge: time.Second, Job: scripted(5)}).Do(t.Context(), r.Config, 0)
		require.NoError(t, err)
		require.Equal(t, 1, winner)
	})
}

func TestFirst(t *testing.T) {
	after := func(n int) Flow {
		return flowcore.New(Stage{Job: func(j Job, _ int) (int, error) {
			j.Earn("answer", 1)
			return sleep(j, n)
		}})
	}
	slowToStop := flowcore.New(Stage{Job: func(j Job, _ int) (int, error) { return stubborn(j, 7) }})
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		winner, err := flowcore.First(after(9), after(-1), after(3), slowToStop).Do(t.Context(), r.Config, 0)
		require.NoError(t, err)
		require.Equal(t, 3, winner)
		totals := r.Ledger.Totals()
		require.EqualValues(t, 4, totals.Attempts, "losers are billed")
		require.EqualValues(t, 1, totals.Cancelled)
		require.EqualValues(t, 1, totals.Value, "only the winner earns")

		_, err = flowcore.First(after(-2), after(-1)).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, errBoom)
		_, err = flowcore.First(after(5), after(6)).Do(timeout(t, time.Second), r.Config, 0)
		require.ErrorIs(t, err, flowcore.ErrCancelled)
	})
	require.Panics(t, func() { flowcore.First[int, int]() })
}
