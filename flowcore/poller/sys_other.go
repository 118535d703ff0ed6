//go:build unix && !linux

package poller

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// poll rounds the timeout up: rounding a remainder down to 0 would spin.
func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	if timeout <= 0 {
		return unix.Poll(fds, int(max(timeout, -1)))
	}
	return unix.Poll(fds, int(min((timeout-1)/time.Millisecond+1, math.MaxInt32)))
}

func openEpoll() (call, error) { return nil, unsupported(Epoll) }
