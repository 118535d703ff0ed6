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

// A call is one system call's way to watch and to wait once.
type call interface {
	watch(fd int, was, want Ready) error
	wait(timeout time.Duration, events []Event) ([]Event, error)
	close() error
}

// unixPoller adds what all calls need: a pipe to be woken by, and patience
// with signals.
type unixPoller struct {
	backend Backend
	call    call
	pipe    [2]int
	watched []Ready // by descriptor
	events  []Event
}

func open(backend Backend) (Poller, error) {
	p := &unixPoller{backend: backend}
	var err error
	switch backend {
	case Epoll:
		if p.call, err = openEpoll(); err != nil {
			return nil, err
		}
	case Poll:
		p.call = &pollCall{}
	default:
		p.call = &selectCall{}
	}
	if p.pipe, err = openPipe(); err != nil {
		return nil, errors.Join(err, p.call.close())
	}
	if err := p.Watch(p.pipe[0], Readable); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func openPipe() (pipe [2]int, err error) {
	syscall.ForkLock.RLock() // not every system can set close-on-exec atomically
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(pipe[:]); err != nil {
		return pipe, fmt.Errorf("poller: pipe: %w", err)
	}
	for _, fd := range pipe {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, true) // cannot fail on a new pipe
	}
	return pipe, nil
}

func (p *unixPoller) Name() string { return string(p.backend) }

func (p *unixPoller) Watch(fd int, want Ready) error {
	if fd < 0 {
		return fmt.Errorf("poller: descriptor %d: %w", fd, unix.EBADF)
	}
	p.watched = reach(p.watched, fd)
	if was := p.watched[fd]; was != want {
		if err := p.call.watch(fd, was, want); err != nil {
			return fmt.Errorf("poller: descriptor %d: %w", fd, err)
		}
		p.watched[fd] = want
	}
	return nil
}

func (p *unixPoller) Wait(timeout time.Duration) ([]Event, error) {
	var start time.Time
	if timeout > 0 {
		start = time.Now()
	}
	events, err := p.call.wait(timeout, p.events[:0])
	for errors.Is(err, unix.EINTR) {
		remaining := timeout
		if timeout > 0 {
			remaining = max(0, timeout-time.Since(start))
		}
		events, err = p.call.wait(remaining, p.events[:0])
	}
	if err != nil {
		return nil, fmt.Errorf("poller: %s: %w", p.backend, err)
	}
	p.events = events
	if i := slices.IndexFunc(events, func(e Event) bool { return e.FD == p.pipe[0] }); i >= 0 {
		var drain [256]byte
		_, _ = unix.Read(p.pipe[0], drain[:]) // what is left only wakes us again
		events = slices.Delete(events, i, i+1)
	}
	return events, nil
}

func (p *unixPoller) Wake() error {
	if _, err := unix.Write(p.pipe[1], []byte{0}); err != nil && !errors.Is(err, unix.EAGAIN) {
		return fmt.Errorf("poller: wake: %w", err)
	}
	return nil
}

func (p *unixPoller) Close() error {
	if p.pipe[0] < 0 {
		return nil
	}
	err := errors.Join(unix.Close(p.pipe[0]), unix.Close(p.pipe[1]), p.call.close())
	p.pipe = [2]int{-1, -1}
	return err
}

// reach grows s until it has an element i.
func reach[T any](s []T, i int) []T {
	if i < len(s) {
		return s
	}
	return append(s, make([]T, i+1-len(s))...)
}

// pick translates a Ready set into a system call's flags.
func pick[T int16 | uint32](want Ready, in, out T) (flags T) {
	if want&Readable != 0 {
		flags |= in
	}
	if want&Writable != 0 {
		flags |= out
	}
	return flags
}

// readyOf translates back. Any other flag is a hang-up or an error.
func readyOf[T int16 | uint32](flags, in, out T) (ready Ready) {
	if flags&^out != 0 {
		ready |= Readable
	}
	if flags&^in != 0 {
		ready |= Writable
	}
	return ready
}
