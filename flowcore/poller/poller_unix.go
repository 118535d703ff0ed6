//go:build unix

package poller

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A waiter is the part of a poller that differs between select, poll and epoll.
type waiter interface {
	// watch is called only with a change: was and want differ.
	watch(fd int, was, want Ready) error
	// wait waits once, and returns EINTR as it comes. It appends what is ready
	// to events, which is empty.
	wait(timeout time.Duration, events []Event) ([]Event, error)
	close() error
}

// A unixPoller adds what every waiter needs: a way to be woken, and waiting on
// after a signal.
type unixPoller struct {
	backend Backend
	waiter  waiter
	pipe    wakePipe
	watched []Ready // by descriptor
	events  []Event // the memory that each Wait returns
}

func open(backend Backend) (Poller, error) {
	w, err := openWaiter(backend)
	if err != nil {
		return nil, err
	}
	pipe, err := openWakePipe()
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	p := &unixPoller{backend: backend, waiter: w, pipe: pipe}
	if err := p.Watch(pipe.readEnd, Readable); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func openWaiter(backend Backend) (waiter, error) {
	switch backend {
	case Epoll:
		return openEpoll()
	case Poll:
		return new(pollWaiter), nil
	default:
		return new(selectWaiter), nil
	}
}

func (p *unixPoller) Name() string { return string(p.backend) }

func (p *unixPoller) Watch(fd int, want Ready) error {
	if fd < 0 {
		return fmt.Errorf("poller: descriptor %d: %w", fd, unix.EBADF)
	}
	p.watched = growToIndex(p.watched, fd)
	was := p.watched[fd]
	if was == want {
		return nil
	}
	if err := p.waiter.watch(fd, was, want); err != nil {
		return fmt.Errorf("poller: descriptor %d: %w", fd, err)
	}
	p.watched[fd] = want
	return nil
}

func (p *unixPoller) Wait(timeout time.Duration) ([]Event, error) {
	events, err := p.waitInFull(timeout)
	if err != nil {
		return nil, fmt.Errorf("poller: %s: %w", p.backend, err)
	}
	p.events = events
	wake := slices.IndexFunc(events, func(e Event) bool { return e.FD == p.pipe.readEnd })
	if wake < 0 {
		return events, nil
	}
	var buffer [256]byte
	_, _ = unix.Read(p.pipe.readEnd, buffer[:]) // what is left only ends one more wait
	return slices.Delete(events, wake, wake+1), nil
}

// waitInFull goes on with the time that remains after a shortened wait, or after a
// signal. Those are common, because Go's scheduler preempts with them.
func (p *unixPoller) waitInFull(timeout time.Duration) ([]Event, error) {
	var start time.Time
	if timeout > 0 { // other waits need no clock
		start = time.Now()
	}
	remaining := timeout
	for {
		asked := ShortenWait(remaining)
		events, err := p.waiter.wait(asked, p.events[:0])
		endedEarly := err == nil && len(events) == 0 && asked < remaining
		if !endedEarly && !errors.Is(err, unix.EINTR) {
			return events, err
		}
		if timeout > 0 {
			remaining = max(0, timeout-time.Since(start))
		}
	}
}

func (p *unixPoller) Wake() error {
	_, err := unix.Write(p.pipe.writeEnd, []byte{0})
	if err != nil && !errors.Is(err, unix.EAGAIN) { // a full pipe wakes the poller as well
		return fmt.Errorf("poller: wake: %w", err)
	}
	return nil
}

// Close does nothing the second time, when the numbers may be someone else's.
func (p *unixPoller) Close() error {
	if p.pipe == closedPipe {
		return nil
	}
	err := errors.Join(unix.Close(p.pipe.readEnd), unix.Close(p.pipe.writeEnd), p.waiter.close())
	p.pipe = closedPipe
	return err
}

// growToIndex adds zeros to s until it has an element i.
func growToIndex[T any](s []T, i int) []T {
	if i < len(s) {
		return s
	}
	return append(s, make([]T, i+1-len(s))...)
}

// A wakePipe ends a wait from another goroutine. The poller watches its read
// end, so a byte that is written before the wait begins is not missed.
type wakePipe struct {
	readEnd, writeEnd int
}

var closedPipe = wakePipe{readEnd: -1, writeEnd: -1}

func openWakePipe() (wakePipe, error) {
	// Not every system can set close-on-exec atomically, so keep forks out meanwhile.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	if err := unix.Pipe(fds[:]); err != nil {
		return closedPipe, fmt.Errorf("poller: pipe: %w", err)
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // cannot fail on a new pipe
	}
	return wakePipe{readEnd: fds[0], writeEnd: fds[1]}, nil
}
