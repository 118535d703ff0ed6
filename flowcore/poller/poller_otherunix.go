//go:build unix && !linux

package poller

import (
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// poll rounds the timeout up to a millisecond: rounding a remainder down to 0
// would spin.
func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	switch {
	case timeout < 0:
		return unix.Poll(fds, -1)
	case timeout == 0:
		return unix.Poll(fds, 0)
	}
	milliseconds := (timeout-1)/time.Millisecond + 1
	return unix.Poll(fds, int(min(milliseconds, math.MaxInt32)))
}

func openEpoll() (waiter, error) {
	return nil, fmt.Errorf("poller: epoll on this system: %w", errors.ErrUnsupported)
}
