package program

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// nextLine returns how an error names the line after the caller's.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d ", file, line+1)
}

// hangOf returns the error of a run that is given up, without waiting seconds for it.
func hangOf(t *testing.T, workflow body) string {
	t.Helper()
	s := setupOf(t, fixedLoad, workflow)
	s.pollInterval = 20 * time.Millisecond
	_, err := s.runOnce()
	require.Error(t, err)
	return err.Error()
}

// A place is a line that the program's goroutines note, for the test to read.
type place struct{ line atomic.Pointer[string] }

func (p *place) is(line string) { p.line.Store(&line) }

func (p *place) requireIn(t *testing.T, message string) {
	t.Helper()
	require.Contains(t, message, *p.line.Load())
}

func TestALockHeldAcrossACallIsNamedAndRunsInRealTime(t *testing.T) {
	var at place
	locking := func(mu *sync.Mutex) body {
		return func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			at.is(nextLine())
			mu.Lock()
			defer mu.Unlock()
			return 1, ask(ctx, client, "m", "hi")
		}
	}
	message := hangOf(t, locking(new(sync.Mutex)))
	require.Contains(t, message, "waits for a lock")
	require.Contains(t, message, "program.RealTime()")
	require.Contains(t, message, "flowbench run SCENARIO -- COMMAND")
	at.requireIn(t, message)

	const quick = "{arrivals: {times: [0s, 0s, 0s]}, models: {m: {first_token: 10ms}}}"
	f := resultOf(t, setupOf(t, quick, locking(new(sync.Mutex)), RealTime())).figures
	require.Equal(t, int64(3), f.Completed)
	require.GreaterOrEqual(t, f.Latency.P95, 30*time.Millisecond, "the last waits for the other two")
}

func TestARealPipeIsNamed(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	var at place
	message := hangOf(t, func(context.Context, *http.Client, int) (int64, error) {
		at.is(nextLine())
		_, err := reader.Read(make([]byte, 1))
		return 0, err
	})
	require.Contains(t, message, "waits for a real socket or pipe")
	at.requireIn(t, message)
}

func TestAChannelFromOutsideIsNamed(t *testing.T) {
	slots := make(chan struct{}, 1)
	var at place
	message := hangOf(t, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		at.is(nextLine())
		slots <- struct{}{}
		defer func() { <-slots }()
		return 1, ask(ctx, client, "m", "hi")
	})
	require.Contains(t, message, "made outside the run")
	at.requireIn(t, message)
}

func TestALeakedGoroutineIsNamed(t *testing.T) {
	var at place
	s := setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		go func() { <-ctx.Done() }() // this one ends with the run
		at.is(nextLine())
		go func() { make(chan int) <- 1 }()
		return 1, ask(ctx, client, "m", "hi")
	})
	_, err := s.runOnce()
	require.ErrorContains(t, err, "leaked goroutines")
	at.requireIn(t, err.Error())
}

func TestADeadlockIsNamed(t *testing.T) {
	var at place
	s := setupOf(t, fixedLoad, func(context.Context, *http.Client, int) (int64, error) {
		at.is(nextLine())
		return <-make(chan int64), nil
	})
	_, err := s.runOnce()
	require.ErrorContains(t, err, "has waited for 24h")
	at.requireIn(t, err.Error())
}

func TestASpinningLoopIsNamed(t *testing.T) {
	var stop atomic.Bool
	defer stop.Store(true)
	message := hangOf(t, func(context.Context, *http.Client, int) (int64, error) {
		for !stop.Load() {
			runtime.Gosched()
		}
		return 0, nil
	})
	require.Contains(t, message, "a loop that spins")
	require.Contains(t, message, "watch_test.go:")
}

func TestALoopOfCallsWithNoEndIsStopped(t *testing.T) {
	message := hangOf(t, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		for {
			if err := ask(ctx, client, "m", "again"); err != nil {
				return 0, err
			}
		}
	})
	require.Contains(t, message, "no workflow ends")
}

func TestLongConversationsAreNoEndlessLoopHoweverSlowTheMachine(t *testing.T) {
	s := setupOf(t, "{arrivals: {rate: 10/s, count: 200}, models: {m: {first_token: 10s}}}",
		func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			for range 300 {
				if err := ask(ctx, client, "m", "go on"); err != nil {
					return 0, err
				}
			}
			return 1, nil
		})
	s.pollInterval = 25 * time.Millisecond // as if the machine were ten times slower
	require.Equal(t, int64(60_000), resultOf(t, s).figures.Attempts)
}

func TestLongWaitsAreNoHang(t *testing.T) {
	const sparse = "{arrivals: {times: [0s, 100h]}, models: {m: {first_token: 1s}}}"
	o := resultOf(t, setupOf(t, sparse, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		time.Sleep(20 * time.Hour)
		return 1, ask(ctx, client, "m", "hi")
	}))
	require.InDelta(t, float64(20*time.Hour+time.Second), float64(o.figures.Latency.P95), transit)
}
