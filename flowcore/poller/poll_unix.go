//go:build unix

package poller

import (
	"time"

	"golang.org/x/sys/unix"
)

type pollWaiter struct {
	fds   []unix.PollFd // those that are watched, in no order
	index []int         // by descriptor, its place in fds
}

func (w *pollWaiter) watch(fd int, was, want Ready) error {
	if want == 0 {
		w.remove(fd)
		return nil
	}
	if was == 0 {
		w.index = growToIndex(w.index, fd)
		w.index[fd] = len(w.fds)
		w.fds = append(w.fds, unix.PollFd{Fd: int32(fd)})
	}
	w.fds[w.index[fd]].Events = toFlags[int16](want, unix.POLLIN, unix.POLLOUT)
	return nil
}

// remove moves the last descriptor into the gap.
func (w *pollWaiter) remove(fd int) {
	gap := w.index[fd]
	last := w.fds[len(w.fds)-1]
	w.fds[gap] = last
	w.index[last.Fd] = gap
	w.fds = w.fds[:len(w.fds)-1]
}

func (w *pollWaiter) wait(timeout time.Duration, events []Event) ([]Event, error) {
	ready, err := poll(w.fds, timeout)
	if err != nil {
		return events, err
	}
	for _, f := range w.fds {
		if len(events) == ready {
			break
		}
		if f.Revents != 0 {
			events = append(events, Event{FD: int(f.Fd), Ready: fromFlags(f.Revents, unix.POLLIN, unix.POLLOUT)})
		}
	}
	return events, nil
}

func (w *pollWaiter) close() error { return nil }

// toFlags translates a Ready set for poll or epoll, given that call's two flags.
func toFlags[T int16 | uint32](want Ready, in, out T) T {
	var flags T
	if want&Readable != 0 {
		flags |= in
	}
	if want&Writable != 0 {
		flags |= out
	}
	return flags
}

// fromFlags translates back. Any other flag is a hang-up or an error, and counts
// as both.
func fromFlags[T int16 | uint32](flags, in, out T) Ready {
	if flags&^(in|out) != 0 {
		return Readable | Writable
	}
	var ready Ready
	if flags&in != 0 {
		ready |= Readable
	}
	if flags&out != 0 {
		ready |= Writable
	}
	return ready
}
