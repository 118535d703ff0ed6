//go:build unix

package poller

import (
	"time"

	"golang.org/x/sys/unix"
)

type pollCall struct {
	fds   []unix.PollFd
	index []int // by descriptor, its place in fds
}

func (c *pollCall) watch(fd int, was, want Ready) error {
	if was == 0 {
		c.index = reach(c.index, fd)
		c.index[fd] = len(c.fds)
		c.fds = append(c.fds, unix.PollFd{Fd: int32(fd)})
	}
	i := c.index[fd]
	c.fds[i].Events = pick[int16](want, unix.POLLIN, unix.POLLOUT)
	if want == 0 {
		last := c.fds[len(c.fds)-1]
		c.fds[i], c.index[last.Fd] = last, i
		c.fds = c.fds[:len(c.fds)-1]
	}
	return nil
}

func (c *pollCall) wait(timeout time.Duration, events []Event) ([]Event, error) {
	n, err := poll(c.fds, timeout)
	for i := 0; i < len(c.fds) && len(events) < n; i++ {
		if f := c.fds[i]; f.Revents != 0 {
			events = append(events, Event{int(f.Fd), readyOf(f.Revents, unix.POLLIN, unix.POLLOUT)})
		}
	}
	return events, err
}

func (c *pollCall) close() error { return nil }
