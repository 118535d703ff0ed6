package runners

import (
	"time"

	"golang.org/x/sys/unix"
)

func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	var limit *unix.Timespec
	if timeout >= 0 {
		limit = new(unix.NsecToTimespec(int64(timeout)))
	}
	return ignoreSignal(unix.Ppoll(fds, limit, nil))
}
