package loop

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// epollBatch is how many requests go out between two looks for replies. An
// early reply is cheaper to read while its socket is still in the cache.
const epollBatch = 32

type epollLoop struct {
	tracker *tracker.Tracker
	epoll   int
	events  [512]unix.EpollEvent
	buffer  [exchange.BufferSize]byte
}

// Epoll is one thread in epoll_wait(2). Every socket is registered once,
// edge-triggered: one read always empties it, so there is no need to look again.
func Epoll(t *tracker.Tracker) (Loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, audit.Skip("epoll is not available: %v", err)
	}
	for i, socket := range t.Sockets() {
		// The kernel hands Fd back unread, so it can carry the socket's index.
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(i)}
		if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, socket.FD(), &event); err != nil {
			return nil, errors.Join(err, unix.Close(epoll))
		}
	}
	return &epollLoop{tracker: t, epoll: epoll}, nil
}

func (l *epollLoop) Run() error {
	sockets := l.tracker.Sockets()
	for l.tracker.Running() {
		timeout, err := send(l.tracker, epollBatch)
		if err != nil {
			return err
		}
		ready, err := l.wait(timeout)
		if err != nil {
			return err
		}
		for _, event := range l.events[:ready] {
			i := int(event.Fd)
			if err := receive(l.tracker, i, sockets[i].FD(), l.buffer[:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// wait fills in events. The timeout of epoll_wait is in whole milliseconds, so
// a timed wait is a ppoll on the epoll descriptor, whose timeout is in nanoseconds.
func (l *epollLoop) wait(timeout time.Duration) (ready int, err error) {
	if timeout < 0 {
		return l.epollWait(-1)
	}
	ready, err = l.epollWait(0)
	if ready > 0 || err != nil || timeout == 0 {
		return ready, err
	}
	ready, err = poll([]unix.PollFd{{Fd: int32(l.epoll), Events: unix.POLLIN}}, timeout)
	if ready == 0 || err != nil {
		return 0, err
	}
	return l.epollWait(0)
}

func (l *epollLoop) epollWait(milliseconds int) (ready int, err error) {
	return ignoreSignal(unix.EpollWait(l.epoll, l.events[:], milliseconds))
}

func (l *epollLoop) Close() error { return unix.Close(l.epoll) }
