package runners_test

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners"
)

func parse(t *testing.T, text string) *fixtures.Scenario {
	t.Helper()
	s, err := fixtures.Parse("test", strings.NewReader(text))
	require.NoError(t, err)
	return s
}

func named(t *testing.T, name string) runners.Runner {
	t.Helper()
	r, err := runners.Named(name)
	require.NoError(t, err)
	return r
}

// together runs a subtest for each runner at once, whatever -parallel says.
func together(t *testing.T, test func(t *testing.T, r runners.Runner)) {
	t.Helper()
	var wg sync.WaitGroup
	for _, r := range runners.All() {
		wg.Go(func() { t.Run(r.Name(), func(t *testing.T) { test(t, r) }) })
	}
	wg.Wait()
}

func TestADeadOrStuckResponderFailsTheRun(t *testing.T) {
	t.Parallel()
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP} {
		together(t, func(t *testing.T, r runners.Runner) {
			session := openOrSkip(t, r, parse(t, "tasks: [{name: a, delay: 1h}, {name: b, delay: 1h}]"))
			pid := session.ResponderPID()
			time.AfterFunc(20*time.Millisecond, func() { _ = unix.Kill(pid, signal) })
			record, err := session.Run(t.Context())
			require.ErrorIs(t, err, sockets.ErrResponder)
			require.Nil(t, record)
			_, err = session.Run(t.Context())
			require.ErrorContains(t, err, "open another")
		})
	}
}

func TestAStormOfSignalsChangesNoResult(t *testing.T) {
	done := make(chan struct{})
	var storm sync.WaitGroup
	storm.Go(func() {
		for {
			threads, _ := os.ReadDir("/proc/self/task")
			for _, thread := range threads {
				if id, err := strconv.Atoi(thread.Name()); err == nil {
					_ = unix.Kill(id, unix.SIGURG) // goes to that thread if it can
				}
			}
			_ = unix.Kill(os.Getpid(), unix.SIGURG)
			select {
			case <-done:
				return
			case <-time.After(50 * time.Microsecond):
			}
		}
	})
	together(t, func(t *testing.T, r runners.Runner) {
		record, err := openOrSkip(t, r, builtin(t, "routing")).Run(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 100, record.Totals.Value)
		require.GreaterOrEqual(t, record.Wall, 95*time.Millisecond)
	})
	close(done)
	storm.Wait()
}

func TestOneProcessorIsEnough(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	together(t, func(t *testing.T, r runners.Runner) {
		record, err := openOrSkip(t, r, builtin(t, "error")).Run(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 21670000, record.Totals.Cost)
	})
}

func TestSelectSkipsForOneHighDescriptor(t *testing.T) {
	for fd := 0; fd < 1024; {
		var err error
		fd, err = unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 0)
		require.NoError(t, err)
		defer unix.Close(fd)
	}
	_, err := runners.Open(named(t, "select"), planOf(t, builtin(t, "six")))
	require.ErrorAs(t, err, new(*runners.SkipError))
	require.ErrorContains(t, err, "numbered 1024")
}

func TestRunningOutOfDescriptorsSkipsWithTheLimitToSet(t *testing.T) {
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 300, Max: limit.Max}))
	for range 150 {
		fd, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 0)
		require.NoError(t, err)
		defer unix.Close(fd)
	}
	s := parse(t, "tasks: [{name: a, value: 1}]")
	for _, s.Copies = range []int{1000, 200} { // known to be too many; found to be
		_, err := runners.Open(named(t, "poll"), planOf(t, s))
		require.ErrorAs(t, err, new(*runners.SkipError))
		require.ErrorContains(t, err, "ulimit -n")
	}

	s.Copies = 100
	fits, err := runners.Open(named(t, "poll"), planOf(t, s))
	require.NoError(t, err, "only the near ends need room")
	require.NoError(t, fits.Close())

	s.Copies = 5000
	s.Limit = 4
	record, err := openOrSkip(t, named(t, "poll"), s).Run(t.Context())
	require.NoError(t, err, "a big scenario with a small limit needs few sockets")
	require.EqualValues(t, 5000, record.Totals.Value)
}

func TestALateReplyIsNotTakenForTheNextTasks(t *testing.T) {
	together(t, func(t *testing.T, r runners.Runner) {
		// They share a socket, and the first one's reply is in it when the second starts.
		record, err := openOrSkip(t, r, parse(t, `tasks:
  - {name: abandoned, delay: 10ms, timeout: 1ms}
  - {name: next, after: abandoned, wait: 30ms, delay: 20ms, value: 1}`)).Run(t.Context())
		require.NoError(t, err)
		next := record.Attempts[1]
		require.EqualValues(t, 1, next.Value)
		require.GreaterOrEqual(t, next.End-next.Start, 20*time.Millisecond)
	})
}

func TestTheTrackerDoesNotAllocate(t *testing.T) {
	s := parse(t, "tasks: [{name: a, fail: true, retries: 1, timeout: 1h}, {name: b, after: a, wait: 1us}]")
	s.Copies = 500
	s.Limit = 50
	session := openOrSkip(t, named(t, "poll"), s)
	require.NoError(t, session.WarmUp(t.Context()))
	record, err := session.Run(t.Context())
	require.NoError(t, err)
	require.Less(t, record.Allocs, uint64(100), "for 1,500 attempts")
}
