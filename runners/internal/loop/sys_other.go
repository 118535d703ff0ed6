//go:build !linux

package loop

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// poll waits for ever if the timeout is negative. It rounds the timeout up to a
// millisecond, so that a smaller remainder does not become a spin.
func poll(fds []unix.PollFd, timeout time.Duration) (ready int, err error) {
	milliseconds := -1
	if timeout >= 0 {
		milliseconds = int((min(timeout, time.Hour) + time.Millisecond - 1) / time.Millisecond)
	}
	return ignoreSignal(unix.Poll(fds, milliseconds))
}

var errNeedsLinux = audit.Skip("it needs Linux, and this is %s", runtime.GOOS)

// Epoll needs Linux.
func Epoll(*tracker.Tracker) (Loop, error) { return nil, errNeedsLinux }

// Uring needs Linux.
func Uring(*tracker.Tracker) (Loop, error) { return nil, errNeedsLinux }
