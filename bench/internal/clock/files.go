//go:build linux && amd64

package clock

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// files are the tracer's ends of the pipes and sockets that lead into the tree.
type files struct {
	epoll    int
	handlers map[int]func() // by descriptor, for when it can be read
	// full has those that had no room for a write, each with what to do when it has.
	full   map[int]func()
	buffer []byte
	// deliveries hand what was read to the goroutines, and ends tell them of the jobs that have ended. The tracer
	// cannot do either itself, as it is outside their bubble.
	deliveries, ends []func()
}

func (t *tracer) openFiles() (err error) {
	t.files = files{handlers: map[int]func(){}, full: map[int]func(){}, buffer: make([]byte, 64<<10)}
	t.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return err
}

func (t *tracer) watchFile(fd int, handle func()) error {
	t.handlers[fd] = handle
	return errors.Join(unix.SetNonblock(fd, true), unix.EpollCtl(t.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}))
}

func (t *tracer) unwatchFile(fd int) { _ = unix.EpollCtl(t.epoll, unix.EPOLL_CTL_DEL, fd, nil) }

func (t *tracer) closeFile(fd int) {
	t.unwatchFile(fd)
	delete(t.handlers, fd)
	_ = unix.Close(fd)
}

func (t *tracer) closeFiles() {
	for fd := range t.handlers {
		t.closeFile(fd)
	}
	for _, tm := range t.timerfds {
		tm.release()
	}
	_ = unix.Close(t.epoll)
}

// readFiles reads once from each file that has something, and reports whether any had.
func (t *tracer) readFiles() bool {
	var events [64]unix.EpollEvent
	n, err := unix.EpollWait(t.epoll, events[:], 0)
	for _, event := range events[:max(0, n)] {
		t.handlers[int(event.Fd)]()
	}
	return n > 0 || errors.Is(err, unix.EINTR)
}

// writeFiles goes on with the writes that have room now, and reports whether any has.
func (t *tracer) writeFiles() (wrote bool) {
	for _, fd := range slices.Sorted(maps.Keys(t.full)) {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0); ready != 0 {
			write := t.full[fd]
			delete(t.full, fd)
			write()
			wrote = true
		}
	}
	return wrote
}

func (t *tracer) read(fd int) (data []byte, ended bool) {
	n, err := unix.Read(fd, t.buffer)
	return slices.Clone(t.buffer[:max(0, n)]), n <= 0 && !errors.Is(err, unix.EAGAIN)
}

func (t *tracer) deliver(delivery func()) { t.deliveries = append(t.deliveries, delivery) }

func bindLoopback(kind int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}
