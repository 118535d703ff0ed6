//go:build linux

package flowcore_test

import (
	"context"
	"flag"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

var parkedJobs = flag.Int("parked", 1_000_000, "how many jobs BenchmarkParked has waiting at once")

// A parker starts that many jobs, each of which calls waiting and then waits an hour or until
// ctx ends. It returns when they all have.
type parker func(ctx context.Context, jobs int, waiting func())

func parkGoroutines(ctx context.Context, jobs int, waiting func()) {
	var all sync.WaitGroup
	for range jobs {
		all.Go(func() {
			timer := time.NewTimer(time.Hour)
			defer timer.Stop()
			waiting()
			select {
			case <-timer.C:
			case <-ctx.Done():
			}
		})
	}
	all.Wait()
}

func parkJobs(b *testing.B, polled bool) parker {
	return func(ctx context.Context, jobs int, waiting func()) {
		config := flowcore.Config{Ledger: ledger.NewTotalsOnly(ledger.Rates{})}
		if polled {
			driver, err := flowcore.NewPollDriver(nil)
			require.NoError(b, err)
			defer driver.Close()
			config.Driver = driver
		}
		run := flowcore.New(Stage{Job: func(j Job, n int) (int, error) {
			waiting()
			return n, j.Delay(time.Hour)
		}}).Start(ctx, config, nil)
		for n := range jobs {
			_, _ = run.Push(ctx, n) // the cancel can come before the last push has returned
		}
		require.ErrorIs(b, run.Await(), context.Canceled)
		require.EqualValues(b, jobs, config.Ledger.Totals().Cancelled)
	}
}

// BenchmarkParked has a million jobs wait at once, and then cancels them. It needs about 7 GB.
// The size of a new stack depends on what the process ran before, so use make memory.
func BenchmarkParked(b *testing.B) {
	for _, runner := range []string{"goroutines", "flow-go", "flow-poll"} {
		b.Run("runner="+runner, func(b *testing.B) {
			park := parkGoroutines
			if runner != "goroutines" {
				park = parkJobs(b, runner == "flow-poll")
			}
			var held float64
			for b.Loop() {
				held = memoryWhileParked(b, park)
			}
			b.ReportMetric(held/float64(*parkedJobs), "B/job")
		})
	}
}

// memoryWhileParked returns the bytes of heap and stack that the waiting jobs hold.
func memoryWhileParked(b *testing.B, park parker) float64 {
	inUse := func() float64 {
		b.StopTimer()
		defer b.StartTimer()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	before := inUse()
	ctx, cancel := context.WithCancel(b.Context())
	var starting, parking sync.WaitGroup
	starting.Add(*parkedJobs)
	parking.Go(func() { park(ctx, *parkedJobs, starting.Done) })
	starting.Wait()
	held := inUse() - before
	cancel()
	parking.Wait()
	return held
}
