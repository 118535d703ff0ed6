package poller

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

type epollWaiter struct {
	fd    int
	ready [512]unix.EpollEvent // any more are reported by the next wait
}

func openEpoll() (waiter, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("poller: epoll: %w", err)
	}
	return &epollWaiter{fd: fd}, nil
}

func (w *epollWaiter) watch(fd int, was, want Ready) error {
	event := unix.EpollEvent{Fd: int32(fd), Events: toFlags[uint32](want, unix.EPOLLIN, unix.EPOLLOUT)}
	switch {
	case was == 0:
		return unix.EpollCtl(w.fd, unix.EPOLL_CTL_ADD, fd, &event)
	case want == 0:
		_ = unix.EpollCtl(w.fd, unix.EPOLL_CTL_DEL, fd, nil) // fails only if closing removed it already
		return nil
	}
	return unix.EpollCtl(w.fd, unix.EPOLL_CTL_MOD, fd, &event)
}

func (w *epollWaiter) wait(timeout time.Duration, events []Event) ([]Event, error) {
	n, err := w.fillReady(timeout)
	if err != nil {
		return events, err
	}
	for _, e := range w.ready[:n] {
		events = append(events, Event{FD: int(e.Fd), Ready: fromFlags(e.Events, unix.EPOLLIN, unix.EPOLLOUT)})
	}
	return events, nil
}

// fillReady returns how many of w.ready it has set.
func (w *epollWaiter) fillReady(timeout time.Duration) (int, error) {
	if timeout < 0 {
		return unix.EpollWait(w.fd, w.ready[:], -1)
	}
	n, err := unix.EpollWait(w.fd, w.ready[:], 0)
	if err != nil || n > 0 || timeout == 0 {
		return n, err
	}
	// epoll_wait counts in milliseconds, and epoll_pwait2 needs Linux 5.11. An
	// epoll descriptor is readable while it has events, so ppoll can wait for it
	// instead, and counts in nanoseconds on every kernel.
	n, err = poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}}, timeout)
	if err != nil || n == 0 {
		return 0, err
	}
	return unix.EpollWait(w.fd, w.ready[:], 0)
}

func (w *epollWaiter) close() error { return unix.Close(w.fd) }

// poll calls ppoll, whose timeout is in nanoseconds and not milliseconds.
func poll(fds []unix.PollFd, timeout time.Duration) (int, error) {
	if timeout < 0 {
		return unix.Ppoll(fds, nil, nil)
	}
	limit := unix.NsecToTimespec(int64(timeout))
	return unix.Ppoll(fds, &limit, nil)
}
