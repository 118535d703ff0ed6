//go:build unix

package poller

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

const fdSetSize = 1024

type selectCall struct {
	read, write unix.FdSet
	end         int // above the highest descriptor ever watched
}

func (c *selectCall) watch(fd int, _, want Ready) error {
	if fd >= fdSetSize {
		return ErrDescriptorTooHigh
	}
	c.read.Clear(fd)
	c.write.Clear(fd)
	if want&Readable != 0 {
		c.read.Set(fd)
	}
	if want&Writable != 0 {
		c.write.Set(fd)
	}
	c.end = max(c.end, fd+1)
	return nil
}

func (c *selectCall) wait(timeout time.Duration, events []Event) ([]Event, error) {
	var limit *unix.Timeval
	if timeout >= 0 {
		limit = new(unix.NsecToTimeval(int64(timeout))) // rounds up
	}
	read, write := c.read, c.write
	_, err := unix.Select(c.end, &read, &write, nil, limit)
	if errors.Is(err, unix.EBADF) {
		return c.closed(events), nil
	}
	for fd := 0; err == nil && fd < c.end; fd++ {
		var ready Ready
		if read.IsSet(fd) {
			ready |= Readable
		}
		if write.IsSet(fd) {
			ready |= Writable
		}
		if ready != 0 {
			events = append(events, Event{fd, ready})
		}
	}
	return events, err
}

// closed reports descriptors closed while watched as ready, as poll does, so
// that one of them cannot fail the wait for all.
func (c *selectCall) closed(events []Event) []Event {
	for fd := range c.end {
		if c.read.IsSet(fd) || c.write.IsSet(fd) {
			if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil {
				events = append(events, Event{fd, Readable | Writable})
			}
		}
	}
	return events
}

func (c *selectCall) close() error { return nil }
