package flowcore_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func TestPacketsPassTypedStagesAndErrorsSkipTheRest(t *testing.T) {
	flow := flowcore.Then(flowcore.New(Stage{Name: "sleep", Job: sleep}), flowcore.New(flowcore.Stage[int, string]{
		Job: func(_ Job, n int) (string, error) { return strconv.Itoa(n), nil },
	}))
	onBoth(t, func(t *testing.T, r *rig) {
		results, err := flow.Map(t.Context(), r.Config, []int{3, -1, 2})
		require.EqualError(t, err, `stage "sleep", attempt 1: boom`)
		require.Equal(t, []flowcore.Result[string]{{Value: "3"}, {Err: err}, {Value: "2"}}, results)
		require.Equal(t, ranAnd+"complete "+ranAnd+"complete", r.story(0))
		require.Equal(t, ranAnd+"error", r.story(1))
		require.Equal(t, 3*time.Second, r.elapsed())
	})
}

func TestStrategiesAndDepth(t *testing.T) {
	for strategy, want := range map[flowcore.Strategy][]int64{flowcore.FIFO(): {0, 1, 2}, flowcore.LIFO(): {2, 1, 0}} {
		onBoth(t, func(t *testing.T, r *rig) {
			nested := flowcore.MaxInFlight(5, flowcore.MaxInFlight(1, strategy))
			_, err := flowcore.New(Stage{Job: sleep, Strategy: nested}).Map(t.Context(), r.Config, []int{1, 2, 3})
			require.NoError(t, err)
			var order []int64
			for _, e := range r.events {
				if e.Kind == ledger.Pull {
					order = append(order, e.Packet)
					require.Equal(t, [2]int{3 - len(order), 1}, [2]int{e.Queued, e.InFlight})
				}
			}
			require.Equal(t, want, order)
			require.Equal(t, 6*time.Second, r.elapsed())
		})
	}
}

func TestRetriesBackOffWithoutASlotAndAreEachBilled(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		results, err := flowcore.New(Stage{
			Job: sleep, Strategy: limit(1), Retries: 2, Timeout: 3 * time.Second,
			Describe: func(_, attempt int, spec *flowcore.Spec) { spec.Backoff = time.Duration(attempt) * 10 * time.Second },
		}).Map(t.Context(), r.Config, []int{100, 2})
		require.ErrorIs(t, err, flowcore.ErrTimeout)
		require.NoError(t, results[1].Err)
		require.Equal(t, (3+10+3+20+3)*time.Second, r.elapsed())
		totals := r.Ledger.Totals()
		require.Equal(t, [3]int64{4, 1, 1}, [3]int64{totals.Attempts, totals.Failed, totals.Completed})
	})
}

func TestATimeoutReachesTheContext(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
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
		require.Equal(t, ranAnd+"error", r.story(0))
	})
}

func TestTheErrorJobRunsOnceAfterTheLastAttempt(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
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
		require.Equal(t, ranAnd+"error "+ranAnd+"error", r.story(0))
		require.EqualValues(t, 3, r.Ledger.Spent())
	})
}

func TestAPermanentErrorIsNotRetried(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		_, err := flowcore.New(Stage{Retries: 5, Job: func(Job, int) (int, error) {
			return 0, flowcore.Permanent(errBoom)
		}}).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, ranAnd+"error", r.story(0))
	})
}

func TestPushingFromAJobFinishesAtLimitOneWithAFullQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		var run *flowcore.Run[int]
		run = flowcore.New(Stage{Strategy: limit(1), Queue: 1, Job: func(j Job, depth int) (int, error) {
			for range 2 * min(depth, 1) {
				if _, err := run.Push(j.Context(), depth-1); err != nil {
					return 0, err
				}
			}
			return 0, nil
		}}).Start(t.Context(), r.Config, nil)
		_, err := run.Push(t.Context(), 3)
		require.NoError(t, errors.Join(err, run.Await(), run.Await()))
		require.EqualValues(t, 15, r.Ledger.Totals().Completed)
		_, err = run.Push(t.Context(), 0)
		require.ErrorIs(t, err, flowcore.ErrClosed)
	})
}

func TestASlowStageSlowsTheProducer(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		quick := flowcore.New(Stage{Strategy: limit(2), Queue: 3, Job: func(_ Job, n int) (int, error) { return n, nil }})
		slow := flowcore.New(Stage{Strategy: limit(1), Queue: 3, Job: sleep})
		var ended atomic.Int64
		run := flowcore.Then(quick, slow).Start(t.Context(), r.Config, func(int64, flowcore.Result[int]) { ended.Add(1) })
		for pushed := range int64(100) {
			_, err := run.Push(t.Context(), 1)
			require.NoError(t, err)
			require.LessOrEqual(t, pushed+1-ended.Load(), int64(3+2+3+1))
		}
		for synctest.Wait(); ; synctest.Wait() {
			if _, err := run.Push(timeout(t, time.Millisecond), 1); err != nil {
				require.ErrorIs(t, err, context.DeadlineExceeded)
				break
			}
		}
		require.NoError(t, run.Await())
		require.Equal(t, time.Duration(ended.Load())*time.Second, r.elapsed(), "the slow stage never starved")
	})
}

func TestGraphs(t *testing.T) {
	type node = flowcore.Node[int]
	flow := flowcore.New(Stage{Job: sleep})
	onBoth(t, func(t *testing.T, r *rig) {
		errs := map[int64]error{}
		run := flow.Start(t.Context(), r.Config, func(packet int64, r flowcore.Result[int]) { errs[packet] = r.Err })
		require.ErrorContains(t, run.PushGraph([]node{{After: []int{1}}}), "only 1")
		require.ErrorContains(t, run.PushGraph([]node{{After: []int{1}}, {Needs: []int{0}}}), "cycle")
		require.NoError(t, run.PushGraph([]node{
			{Value: 1, After: []int{2}, Wait: 10 * time.Second}, {Value: -2}, {Value: 50, Needs: []int{1}, Wait: time.Hour},
		}))
		require.ErrorIs(t, run.Await(), errBoom)
		require.NoError(t, errs[0])
		require.ErrorIs(t, errs[2], flowcore.ErrNeedFailed)
		require.Equal(t, neverBegan, r.story(2))
		require.Equal(t, 13*time.Second, r.elapsed())
	})
}

func TestThePollDriverRunsOneJobAtATimeAcrossRuns(t *testing.T) {
	d, err := flowcore.NewPollDriver(make(clockPoller, 1))
	require.NoError(t, err)
	count := 0 // unguarded: the race detector is the judge
	flow := flowcore.New(Stage{Job: func(j Job, _ int) (int, error) {
		count++
		return 0, j.Delay(time.Microsecond)
	}})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			_, err := flow.Map(t.Context(), flowcore.Config{Driver: d}, make([]int, 500))
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	require.NoError(t, d.Close())
	require.Equal(t, 2000, count)
}

func TestBlockingCallsOverlapAndMayNestARun(t *testing.T) {
	inner := flowcore.New(Stage{Job: sleep})
	onBoth(t, func(t *testing.T, r *rig) {
		_, err := flowcore.New(Stage{Job: func(j Job, n int) (int, error) {
			return n, j.Blocking(func(ctx context.Context) error {
				assert.ErrorContains(t, j.Delay(1), "cannot wait inside")
				time.Sleep(time.Second)
				_, err := inner.Do(ctx, flowcore.Config{Driver: r.Driver}, n)
				return err
			})
		}}).Map(t.Context(), r.Config, []int{1, 1, 1})
		require.NoError(t, err)
		require.Equal(t, 2*time.Second, r.elapsed())
	})
}

// Resuming a coroutine from a locked thread would be fatal, so the caller never does.
func TestCallersMayLockTheirThread(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		flow := flowcore.New(Stage{Job: sleep})
		for _, change := range []func(){runtime.LockOSThread, runtime.UnlockOSThread} {
			change()
			out, err := flow.Do(t.Context(), r.Config, 1)
			require.NoError(t, err)
			require.Equal(t, 1, out)
		}
	})
}
