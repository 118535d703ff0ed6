//go:build unix

package poller

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// fdSetSize bounds the numbers that an FdSet can hold. It panics on a higher one.
const fdSetSize = 1024

type selectWaiter struct {
	read, write unix.FdSet
	end         int // one above the highest descriptor ever watched
}

func (w *selectWaiter) watch(fd int, _, want Ready) error {
	if fd >= fdSetSize {
		return ErrDescriptorTooHigh
	}
	w.read.Clear(fd)
	w.write.Clear(fd)
	if want&Readable != 0 {
		w.read.Set(fd)
	}
	if want&Writable != 0 {
		w.write.Set(fd)
	}
	w.end = max(w.end, fd+1)
	return nil
}

func (w *selectWaiter) wait(timeout time.Duration, events []Event) ([]Event, error) {
	var limit *unix.Timeval
	if timeout >= 0 {
		limit = new(unix.NsecToTimeval(int64(timeout))) // rounds up
	}
	// select overwrites its sets with what is ready, so it gets copies.
	read := w.read
	write := w.write
	_, err := unix.Select(w.end, &read, &write, nil, limit)
	if errors.Is(err, unix.EBADF) {
		return w.appendClosed(events), nil
	}
	if err != nil {
		return events, err
	}
	for fd := range w.end {
		var ready Ready
		if read.IsSet(fd) {
			ready |= Readable
		}
		if write.IsSet(fd) {
			ready |= Writable
		}
		if ready != 0 {
			events = append(events, Event{FD: fd, Ready: ready})
		}
	}
	return events, nil
}

// appendClosed reports descriptors closed while watched as ready, as poll does,
// so that one of them cannot fail the wait for all.
func (w *selectWaiter) appendClosed(events []Event) []Event {
	for fd := range w.end {
		if !w.read.IsSet(fd) && !w.write.IsSet(fd) {
			continue
		}
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil {
			events = append(events, Event{FD: fd, Ready: Readable | Writable})
		}
	}
	return events
}

func (w *selectWaiter) close() error { return nil }
