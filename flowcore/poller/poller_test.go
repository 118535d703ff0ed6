//go:build unix

package poller

import (
	"errors"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onEveryBackEnd runs a test on each back end, with the two ends of a socketpair.
func onEveryBackEnd(t *testing.T, test func(t *testing.T, p Poller, near, far int)) {
	t.Helper()
	for _, backend := range []Backend{Epoll, Poll, Select} {
		t.Run(string(backend), func(t *testing.T) {
			p, err := New(backend)
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			require.NoError(t, err)
			require.Equal(t, string(backend), p.Name())
			fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
			require.NoError(t, err)
			test(t, p, fds[0], fds[1])
			require.NoError(t, p.Close())
			require.NoError(t, p.Close(), "a second time")
			require.NoError(t, unix.Close(fds[0]))
			require.NoError(t, unix.Close(fds[1]))
		})
	}
}

func wait(t *testing.T, p Poller, timeout time.Duration) []Event {
	t.Helper()
	events, err := p.Wait(timeout)
	require.NoError(t, err)
	return events
}

func TestReportsWhatIsWatchedWhileItHolds(t *testing.T) {
	onEveryBackEnd(t, func(t *testing.T, p Poller, near, far int) {
		require.NoError(t, p.Watch(near, Readable))
		require.Empty(t, wait(t, p, 0))
		_, err := unix.Write(far, []byte("x"))
		require.NoError(t, err)
		for range 2 {
			require.Equal(t, []Event{{near, Readable}}, wait(t, p, time.Minute))
		}
		require.NoError(t, p.Watch(near, Writable))
		require.Equal(t, []Event{{near, Writable}}, wait(t, p, -1))
		require.NoError(t, p.Watch(near, 0))
		require.Empty(t, wait(t, p, 0))
	})
}

func TestWakeEndsOneWait(t *testing.T) {
	onEveryBackEnd(t, func(t *testing.T, p Poller, _, _ int) {
		require.NoError(t, p.Wake())
		require.Empty(t, wait(t, p, -1))
		start := time.Now()
		wait(t, p, 300*time.Microsecond)
		require.GreaterOrEqual(t, time.Since(start), 300*time.Microsecond, "a short timeout must sleep, not spin")
	})
}

func TestSignalsNeitherShortenNorRestartAWait(t *testing.T) {
	onEveryBackEnd(t, func(t *testing.T, p Poller, _, _ int) {
		var storm sync.WaitGroup
		done := make(chan struct{})
		storm.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					interruptThreads(os.Getpid())
				}
			}
		})
		start := time.Now()
		wait(t, p, 50*time.Millisecond) // would never end if each signal restarted it
		close(done)
		storm.Wait()
		require.GreaterOrEqual(t, time.Since(start), 50*time.Millisecond)
	})
}

// interruptThreads sends Go's preemption signal. On Linux a signal sent to a
// thread's id goes to that thread if it can.
func interruptThreads(pid int) {
	_ = unix.Kill(pid, unix.SIGURG)
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			_ = unix.Kill(id, unix.SIGURG)
		}
	}
}

func TestOnlySelectRefusesAHighNumber(t *testing.T) {
	onEveryBackEnd(t, func(t *testing.T, p Poller, near, _ int) {
		high, err := unix.FcntlInt(uintptr(near), unix.F_DUPFD, 1024)
		require.NoError(t, err)
		err = p.Watch(high, Readable)
		if p.Name() == "select" {
			require.ErrorIs(t, err, ErrDescriptorTooHigh)
		} else {
			require.NoError(t, err)
		}
		require.NoError(t, unix.Close(high))
	})
}

func TestBestFallsBack(t *testing.T) {
	p, err := openFirst(func(b Backend) (Poller, error) {
		if b == Epoll {
			return nil, unix.EPERM
		}
		return open(b)
	}, Epoll, Poll, Select)
	require.NoError(t, err)
	require.Equal(t, "poll", p.Name())
	require.NoError(t, p.Close())

	_, err = New("kqueue")
	require.ErrorContains(t, err, "use epoll, poll or select")
}
