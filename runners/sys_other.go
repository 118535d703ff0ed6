//go:build !linux

package runners

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// poll rounds the timeout up to a millisecond, so that a remainder is no spin.
func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	milliseconds := -1
	if timeout >= 0 {
		milliseconds = int((min(timeout, time.Hour) + time.Millisecond - 1) / time.Millisecond)
	}
	return ignoreSignal(unix.Poll(fds, milliseconds))
}

type (
	epollLoop struct{ linuxOnly }
	uringLoop struct{ linuxOnly }
	linuxOnly struct{}
)

func (epollLoop) Name() string { return "epoll" }
func (uringLoop) Name() string { return "uring" }

func (linuxOnly) Prepare(*Work) (Instance, error) {
	return Instance{}, Skip("it needs Linux, and this is %s", runtime.GOOS)
}
