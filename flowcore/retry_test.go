package flowcore_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func TestRetriesBackOffWithoutASlotAndAreEachBilled(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		results, err := flowcore.New(Stage{
			Job: sleep, Strategy: limit(1), Retries: 2, Timeout: 3 * time.Second,
			Describe: func(_, attempt int, spec *flowcore.Spec) {
				spec.Backoff = time.Duration(attempt) * 10 * time.Second
			},
		}).Map(t.Context(), r.Config, []int{100, 2})
		require.ErrorIs(t, err, flowcore.ErrTimeout)
		require.NoError(t, results[1].Err)
		require.Equal(t, (3+10+3+20+3)*time.Second, r.elapsed())
		totals := r.Ledger.Totals()
		require.EqualValues(t, 4, totals.Attempts)
		require.EqualValues(t, 1, totals.Failed)
		require.EqualValues(t, 1, totals.Completed)
	})
}

func TestATimeoutReachesTheContext(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{Timeout: time.Second, Job: func(j Job, _ int) (int, error) {
			return 0, j.Blocking(func(ctx context.Context) error {
				deadline, _ := ctx.Deadline()
				assert.Equal(t, time.Second, time.Until(deadline))
				<-ctx.Done()
				assert.ErrorIs(t, ctx.Err(), context.DeadlineExceeded)
				return ctx.Err()
			})
		}}).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, flowcore.ErrTimeout)
		require.Equal(t, started+"error", r.eventsOf(0))
	})
}

func TestTheErrorJobRunsOnceAfterTheLastAttempt(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		out, err := flowcore.New(Stage{
			Job: sleep, Retries: 1, Timeout: 2 * time.Second,
			OnError: func(j Job, _ int, err error) (int, error) {
				assert.ErrorIs(t, err, flowcore.ErrTimeout)
				j.Charge(ledger.Usage{Messages: 1})
				return sleep(j, 1)
			},
		}).Do(t.Context(), r.Config, 9)
		require.NoError(t, err)
		require.Equal(t, 1, out)
		require.Equal(t, started+"error "+started+"error", r.eventsOf(0))
		require.EqualValues(t, 3, r.Ledger.Spent())
	})
}

func TestAPermanentErrorIsNotRetried(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{Retries: 5, Job: func(Job, int) (int, error) {
			return 0, flowcore.Permanent(errBoom)
		}}).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, started+"error", r.eventsOf(0))
	})
}

func TestACancelledErrorJobDoesNotHideWhyItRan(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{
			Job:     sleep,
			OnError: func(j Job, _ int, _ error) (int, error) { return sleep(j, 100) },
		}).Do(timeout(t, 5*time.Second), r.Config, -1)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, 5*time.Second, r.elapsed())
	})
}

func TestBackoffDoublesToItsCeilingAndYieldsToRetryAfter(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		started := newStarts()
		_, err := flowcore.New(Stage{
			Retries:    6,
			Backoff:    time.Second,
			MaxBackoff: 5 * time.Second,
			Timeout:    time.Millisecond,
			Job: func(j Job, n int) (int, error) {
				started.note(n)
				switch j.Attempt() {
				case 5:
					return 0, flowcore.RetryAfter(errBoom, time.Minute)
				case 6:
					return 0, flowcore.RetryAfter(errBoom, time.Second)
				}
				return 0, errBoom
			},
		}).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, seconds(0, 1, 3, 7, 12, 72, 77), started.of[0])
	})
	require.NoError(t, flowcore.RetryAfter(nil, time.Second))
}

func TestJitterSpreadsRetriesOverHalfThePause(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		started := newStarts()
		_, _ = flowcore.New(Stage{
			Retries:    99, // more doublings than a duration has bits
			Backoff:    8 * time.Second,
			MaxBackoff: 8 * time.Second,
			Jitter:     true,
			Job: func(_ Job, n int) (int, error) {
				started.note(n)
				return 0, errBoom
			},
		}).Do(t.Context(), r.Config, 0)
		pauses := map[time.Duration]bool{}
		for i, at := range started.of[0][1:] {
			pause := at - started.of[0][i]
			require.InDelta(t, 6*time.Second, pause, float64(2*time.Second))
			pauses[pause] = true
		}
		require.Greater(t, len(pauses), 90)
	})
}
