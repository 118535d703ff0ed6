package flowcore_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
)

func TestSupervision(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, _ *recorder) {
		var s flowcore.Supervision
		require.Equal(t, 5, s.Clamp(0))
		require.Equal(t, 3, s.Clamp(3))
		require.Equal(t, 5, s.Clamp(64))
		for range 5 {
			require.NoError(t, s.TryAcquire())
		}
		require.ErrorIs(t, s.TryAcquire(), flowcore.ErrExhausted)
		require.ErrorIs(t, s.Acquire(timeout(t, time.Second)), context.DeadlineExceeded)
		time.AfterFunc(time.Second, s.Release)
		require.NoError(t, s.Acquire(t.Context()))
		require.EqualValues(t, 3, s.Exhaustions())
		require.Panics(t, flowcore.NewSupervision(1).Release)
	})
}

// reviewer takes ten seconds over each result, and likes odd ones.
func reviewer(ctx context.Context, decisions *flowcore.Decisions[int]) {
	for {
		d, err := decisions.Next(ctx)
		if err != nil {
			return
		}
		select {
		case <-time.After(10 * time.Second):
		case <-ctx.Done():
			return
		}
		if d.Value()%2 == 1 {
			d.Accept()
		} else {
			d.Reject()
		}
	}
}

func earn(j Job, n int) (int, error) {
	j.Earn("n", int64(n))
	return sleep(j, n)
}

func TestReviewHoldsWorkToTheSupervisionBudget(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		slots := flowcore.NewSupervision(2)
		decisions := flowcore.NewDecisions(slots, func(n int) flowcore.Verdict {
			return map[int]flowcore.Verdict{0: flowcore.Rejected, 4: flowcore.Accepted}[n]
		})
		go reviewer(t.Context(), decisions)
		flow := flowcore.New(Stage{Job: earn, Review: decisions})
		results, err := flow.Map(t.Context(), r.Config, []int{1, 2, 0, 4, -1})
		require.ErrorIs(t, err, errBoom)
		require.ErrorIs(t, results[1].Err, flowcore.ErrRejected)
		require.ErrorIs(t, results[2].Err, flowcore.ErrRejected)
		require.EqualValues(t, 1+4, r.Ledger.Totals().Value)
		require.Equal(t, 21*time.Second, r.elapsed())
		require.Positive(t, slots.Exhaustions())

		stats := decisions.Stats()
		require.Equal(t, []flowcore.WaitBucket{
			{UpTo: 10 * time.Second, Count: 1},
			{UpTo: time.Minute, Count: 1},
		}, stats.Waits[5:7])
		stats.Waits = nil
		want := flowcore.DecisionStats{Peak: 2, Accepted: 1, Rejected: 1, AutoAccepted: 1, AutoRejected: 1}
		require.Equal(t, want, stats)
	})
}

func TestACancelInReviewEmitsNothingMore(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		decisions := flowcore.NewDecisions[int](flowcore.NewSupervision(1), nil)
		taken := make(chan *flowcore.Decision[int], 1)
		go func() {
			d, _ := decisions.Next(t.Context())
			taken <- d
		}()
		_, err := flowcore.New(Stage{Job: earn, Review: decisions}).Do(timeout(t, 5*time.Second), r.Config, 1)
		require.ErrorIs(t, err, flowcore.ErrCancelled)
		require.False(t, (<-taken).Accept())
		require.Equal(t, started+"complete", r.eventsOf(0))
		require.EqualValues(t, 1, r.Ledger.Totals().Cancelled)
		require.Zero(t, r.Ledger.Totals().Value)
	})
}

func TestRunsShareOneSupervisionBudget(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		decisions := flowcore.NewDecisions[int](flowcore.NewSupervision(1), nil)
		go reviewer(t.Context(), decisions)
		flow := flowcore.New(Stage{Job: sleep, Review: decisions})
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := flow.Do(t.Context(), flowcore.Config{Driver: r.Driver}, 1)
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		require.Equal(t, 33*time.Second, r.elapsed())
	})
}

func TestARunThatPushesWithoutPauseStarvesNoOther(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		decisions := flowcore.NewDecisions(flowcore.NewSupervision(1), func(int) flowcore.Verdict { return flowcore.Accepted })
		flow := flowcore.New(Stage{Review: decisions, Job: sleep})
		busy := flow.Start(t.Context(), r.Config, nil)
		require.NoError(t, busy.PushAll(slices.Repeat([]int{1}, 100)))
		_, err := flow.Do(t.Context(), flowcore.Config{Driver: r.Driver}, 1)
		require.NoError(t, err)
		require.Equal(t, 3*time.Second, r.elapsed(), "it comes after the running task and the one in line")
		require.NoError(t, busy.Await())
	})
}
