//go:build linux

package flowcore_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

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

func parkJobs(b *testing.B, driver flowcore.Driver) parker {
	return func(ctx context.Context, jobs int, waiting func()) {
		config := flowcore.Config{Driver: driver, Ledger: ledger.NewTotalsOnly(ledger.Rates{})}
		run := flowcore.New(Stage{Job: func(j Job, n int) (int, error) {
			waiting()
			return n, j.Delay(time.Hour)
		}}).Start(ctx, config, nil)
		for n := range jobs {
			_, _ = run.Push(ctx, n) // the cancel can come before the last push has returned
		}
		assert.ErrorIs(b, run.Await(), context.Canceled)
		assert.EqualValues(b, jobs, config.Ledger.Totals().Cancelled)
	}
}

// hasParked is set once this process has parked jobs. Go keeps part of every goroutine for
// the next, so from then on they would seem to need less memory.
var hasParked bool

// BenchmarkParked has up to a million jobs wait at once, which takes 7 GB, and then cancels
// them. Only a process's first one reports the memory for a job: use make memory.
func BenchmarkParked(b *testing.B) {
	for _, jobs := range []int{10_000, 1_000_000} {
		if testing.Short() && jobs > 10_000 {
			continue
		}
		name := fmt.Sprintf("jobs=%d/runner=", jobs)
		b.Run(name+"goroutines", func(b *testing.B) { benchmarkParked(b, jobs, parkGoroutines) })
		b.Run(name+"flow-go", func(b *testing.B) { benchmarkParked(b, jobs, parkJobs(b, flowcore.Goroutines{})) })
		b.Run(name+"flow-poll", func(b *testing.B) {
			driver, err := flowcore.NewPollDriver(nil)
			require.NoError(b, err)
			defer driver.Close()
			benchmarkParked(b, jobs, parkJobs(b, driver))
		})
	}
}

func benchmarkParked(b *testing.B, jobs int, park parker) {
	var held []float64
	for b.Loop() {
		held = append(held, memoryWhileParked(b, jobs, park))
	}
	if !hasParked {
		b.ReportMetric(held[0]/float64(jobs), "B/job")
	}
	hasParked = true
}

// memoryWhileParked returns the bytes of heap and stack that the waiting jobs hold.
func memoryWhileParked(b *testing.B, jobs int, park parker) float64 {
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
	starting.Add(jobs)
	parking.Go(func() { park(ctx, jobs, starting.Done) })
	starting.Wait()
	held := inUse() - before
	cancel()
	parking.Wait()
	return held
}
