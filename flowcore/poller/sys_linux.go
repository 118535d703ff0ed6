package poller

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	if timeout < 0 {
		return unix.Ppoll(fds, nil, nil)
	}
	return unix.Ppoll(fds, new(unix.NsecToTimespec(int64(timeout))), nil)
}

type epollCall struct {
	fd    int
	ready [512]unix.EpollEvent
}

func openEpoll() (call, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("poller: epoll: %w", err)
	}
	return &epollCall{fd: fd}, nil
}

func (c *epollCall) watch(fd int, was, want Ready) error {
	event := unix.EpollEvent{Fd: int32(fd), Events: pick[uint32](want, unix.EPOLLIN, unix.EPOLLOUT)}
	switch {
	case was == 0:
		return unix.EpollCtl(c.fd, unix.EPOLL_CTL_ADD, fd, &event)
	case want == 0:
		_ = unix.EpollCtl(c.fd, unix.EPOLL_CTL_DEL, fd, nil) // fails only if closing removed it already
		return nil
	}
	return unix.EpollCtl(c.fd, unix.EPOLL_CTL_MOD, fd, &event)
}

func (c *epollCall) wait(timeout time.Duration, events []Event) ([]Event, error) {
	block := 0
	if timeout < 0 {
		block = -1
	}
	n, err := unix.EpollWait(c.fd, c.ready[:], block)
	if n == 0 && timeout > 0 {
		// epoll_wait counts in milliseconds, and epoll_pwait2 needs Linux 5.11.
		// Waiting on the epoll descriptor itself is exact on every kernel.
		if n, err = poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, timeout); n > 0 {
			n, err = unix.EpollWait(c.fd, c.ready[:], 0)
		}
	}
	for _, e := range c.ready[:max(n, 0)] {
		events = append(events, Event{int(e.Fd), readyOf(e.Events, unix.EPOLLIN, unix.EPOLLOUT)})
	}
	return events, err
}

func (c *epollCall) close() error { return unix.Close(c.fd) }
