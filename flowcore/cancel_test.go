package flowcore_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func TestADeadlineEndsEveryPacketOnceAndThenAllIsQuiet(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		flow := flowcore.New(Stage{Job: sleep, Strategy: limit(1), Retries: 1, Backoff: time.Hour})
		results, err := flow.Map(timeout(t, 5*time.Second), r.Config, []int{1, -1, 100, 1})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 5*time.Second, r.elapsed())
		events := len(r.events)
		time.Sleep(2 * time.Hour)
		require.Len(t, r.events, events)

		for packet, want := range []string{
			started + "complete",
			started + "error " + neverStarted,
			started + "cancel",
			neverStarted,
		} {
			require.Equal(t, want, r.eventsOf(int64(packet)))
			require.Equal(t, packet > 0, errors.Is(results[packet].Err, flowcore.ErrCancelled))
		}
		require.ErrorIs(t, results[1].Err, errBoom, "a cancel during back-off keeps the error")
	})
}

func TestNoQueuedJobStartsOnceCancelHasReturned(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := flowcore.New(Stage{Strategy: limit(1), Job: func(Job, int) (int, error) {
			cancel(errBoom)
			return 0, nil
		}}).Map(ctx, r.Config, make([]int, 50))
		require.ErrorIs(t, err, errBoom)
		require.ErrorIs(t, err, context.Canceled)
		require.EqualValues(t, 1, r.Ledger.Totals().Attempts)
	})
}

func TestATicketCancelsOnlyItsOwnPacket(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		run := flowcore.New(Stage{Job: sleep, Strategy: limit(1)}).Start(t.Context(), r.Config, nil)
		push := func(n int) flowcore.Ticket {
			ticket, err := run.Push(t.Context(), n)
			require.NoError(t, err)
			synctest.Wait()
			return ticket
		}
		parked := push(100)
		queued := push(100)
		queued.Cancel()
		parked.Cancel()
		synctest.Wait()
		survivor := push(1) // reuses their memory
		parked.Cancel()
		queued.Cancel()
		require.NoError(t, run.Await())
		survivor.Cancel()
		require.Equal(t, started+"cancel", r.eventsOf(0))
		require.Equal(t, neverStarted, r.eventsOf(1))
		require.Equal(t, started+"complete", r.eventsOf(survivor.Packet()))
	})
}

func TestTheFirstRealErrorSurvivesACancel(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{Retries: 3, Job: func(j Job, n int) (int, error) {
			if err := j.Delay(time.Hour); n != 2 {
				return 0, err
			}
			return 0, errBoom // say, while cleaning up
		}}).Map(timeout(t, time.Second), r.Config, []int{0, 1, 2})
		require.ErrorIs(t, err, errBoom)
	})
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		r.FailFast = true
		results, err := flowcore.New(Stage{Job: sleep}).Map(t.Context(), r.Config, []int{100, -1})
		require.ErrorIs(t, err, errBoom)
		require.ErrorIs(t, results[0].Err, flowcore.ErrCancelled)
		require.Equal(t, time.Second, r.elapsed())
	})
}

func TestAPanicOrGoexitIsOneErrorThatFreesTheSlotAndKeepsTheSpend(t *testing.T) {
	for name, crash := range map[string]func(Job){
		"panic":          func(Job) { panic(context.Canceled) },
		"goexit":         func(Job) { runtime.Goexit() },
		"blocking panic": func(j Job) { _ = j.Blocking(func(context.Context) error { panic("no") }) },
		"blocking goexit": func(j Job) {
			_ = j.Blocking(func(context.Context) error {
				runtime.Goexit()
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := func(j Job, n int) (int, error) {
				j.Charge(ledger.Usage{Messages: 10})
				err := j.Delay(time.Second)
				if n == 0 {
					crash(j)
				}
				return n, err
			}
			crashAgain := func(j Job, _ int, _ error) (int, error) {
				crash(j)
				return 0, nil
			}
			for _, onError := range []func(Job, int, error) (int, error){nil, crashAgain} {
				onBothDrivers(t, func(t *testing.T, r *recorder) {
					flow := flowcore.New(Stage{Job: job, OnError: onError, Strategy: limit(1), Retries: 2})
					results, err := flow.Map(t.Context(), r.Config, []int{0, 1})
					var crashed *flowcore.PanicError
					require.ErrorAs(t, err, &crashed)
					require.Contains(t, string(crashed.Stack), "cancel_test.go")
					require.Equal(t, started+"error", r.eventsOf(0))
					require.NoError(t, results[1].Err)
					require.EqualValues(t, 22, r.Ledger.Spent())
				})
			}
		})
	}
}

// A cancel searches the run's memory, so a small run must not inherit a huge one's.
func TestAHugeRunLeavesNoMemoryBehind(t *testing.T) {
	liveBytes := func() int64 {
		runtime.GC() // once, which leaves a sync.Pool its values
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	flow := flowcore.New(Stage{Strategy: limit(4), Job: echo})
	before := liveBytes()
	_, err := flow.Map(t.Context(), flowcore.Config{}, make([]int, 150_000))
	require.NoError(t, err)
	require.Less(t, liveBytes()-before, int64(5<<20), "its packets and tasks took over 20 MB")
	runtime.KeepAlive(flow)
}
