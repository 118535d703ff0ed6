package flowcore_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
)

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
	onBothDrivers(t, func(t *testing.T, r *recorder) {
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
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		flow := flowcore.New(Stage{Job: sleep})
		for _, change := range []func(){runtime.LockOSThread, runtime.UnlockOSThread} {
			change()
			out, err := flow.Do(t.Context(), r.Config, 1)
			require.NoError(t, err)
			require.Equal(t, 1, out)
		}
	})
}

func TestClosingOrBreakingTheDriverCancelsItsRuns(t *testing.T) {
	for _, want := range []error{flowcore.ErrClosed, errBoom} {
		synctest.Test(t, func(t *testing.T) {
			p := make(clockPoller, 1)
			d, err := flowcore.NewPollDriver(p)
			require.NoError(t, err)
			time.AfterFunc(time.Second, func() {
				if errors.Is(want, errBoom) {
					p <- errBoom
				} else {
					_ = d.Close()
				}
			})
			for range 2 { // during, and after
				_, err = flowcore.New(Stage{Job: sleep}).Do(t.Context(), flowcore.Config{Driver: d}, 100)
				require.ErrorIs(t, err, want)
			}
			require.NoError(t, d.Close())
		})
	}
}

// The jobs that block do so behind the driver's back, and each waits for all the others.
func TestOnGoroutinesNoJobHoldsUpAnother(t *testing.T) {
	const blockers = 200
	for _, c := range []struct {
		oneByOne bool
		slots    int // under a limit, workers go on to other jobs
	}{{false, 0}, {true, 0}, {false, blockers}, {true, blockers}} {
		synctest.Test(t, func(t *testing.T) {
			var arrived sync.WaitGroup
			arrived.Add(blockers)
			r := newRecorder(nil)
			run := flowcore.New(Stage{Strategy: limit(c.slots), Job: func(_ Job, n int) (int, error) {
				switch n % 3 {
				case 0:
					arrived.Done()
					arrived.Wait()
				case 1:
					runtime.Goexit()
				}
				return n, nil
			}}).Start(t.Context(), r.Config, nil)

			var batch []int
			for n := range 3 * blockers {
				if c.oneByOne {
					_, err := run.Push(t.Context(), n)
					require.NoError(t, err)
				} else {
					batch = append(batch, n)
				}
			}
			require.NoError(t, run.PushAll(batch))
			require.ErrorAs(t, run.Await(), new(*flowcore.PanicError))
			require.EqualValues(t, 2*blockers, r.Ledger.Totals().Completed)
			r.checkContract(t)
		})
	}
}

// On one processor, a goroutine that no run waits for would not get a turn between them.
func TestShortRunsLeaveNoGoroutinesBehind(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, slots := range []int{0, 4} { // only under a limit can a worker take the spare's job
		flow := flowcore.New(Stage{Strategy: limit(slots), Job: echo})
		before := runtime.NumGoroutine()
		most := before
		for range 2000 {
			_, err := flow.Map(t.Context(), flowcore.Config{}, make([]int, 4))
			require.NoError(t, err)
			most = max(most, runtime.NumGoroutine())
		}
		require.Less(t, most-before, 50)
	}
}
