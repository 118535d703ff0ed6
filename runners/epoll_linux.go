package runners

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// epollLoop is one thread in epoll_wait(2). Every socket is registered once,
// edge-triggered: one read always empties it, so there is no need to look again.
type epollLoop struct{}

// batch is how many requests go out between two looks for replies. An early
// reply is cheaper to read while its socket is still in the cache.
const batch = 32

func (epollLoop) Name() string { return "epoll" }

func (epollLoop) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return Instance{}, Skip("epoll is not available: %v", err)
	}
	sockets := w.Sockets()
	for i, s := range sockets {
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(i)} // Fd is ours to fill
		if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, s.FD(), &event); err != nil {
			return Instance{}, errors.Join(err, unix.Close(epoll))
		}
	}
	events := make([]unix.EpollEvent, 512)
	buffer := make([]byte, BufferSize)

	run := func(context.Context) error {
		for t.Running() {
			timeout, err := send(t, batch)
			if err != nil {
				return err
			}
			ready, err := epollWait(epoll, events, timeout)
			for i := 0; i < ready && err == nil; i++ {
				socket := int(events[i].Fd)
				err = receive(t, socket, sockets[socket].FD(), buffer)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return Instance{Run: run, Close: func() error { return unix.Close(epoll) }}, nil
}

// epollWait takes a timeout finer than epoll_wait's milliseconds, by polling
// the epoll descriptor itself when there is nothing yet.
func epollWait(epoll int, events []unix.EpollEvent, timeout time.Duration) (int, error) {
	if timeout < 0 {
		return ignoreSignal(unix.EpollWait(epoll, events, -1))
	}
	if ready, err := ignoreSignal(unix.EpollWait(epoll, events, 0)); ready > 0 || err != nil || timeout == 0 {
		return ready, err
	}
	if ready, err := poll([]unix.PollFd{{Fd: int32(epoll), Events: unix.POLLIN}}, timeout); ready == 0 || err != nil {
		return 0, err
	}
	return ignoreSignal(unix.EpollWait(epoll, events, 0))
}
