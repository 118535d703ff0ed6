package loop

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// fdSetSize is FD_SETSIZE. It bounds the descriptors' numbers, not how many there are.
const fdSetSize = 1024

type selectLoop struct {
	tracker *tracker.Tracker
	highest int // descriptor
	buffer  [exchange.BufferSize]byte
}

// Select is one thread in select(2).
func Select(t *tracker.Tracker) (Loop, error) {
	l := &selectLoop{tracker: t}
	for _, socket := range t.Sockets() {
		l.highest = max(l.highest, socket.FD())
	}
	if l.highest >= fdSetSize {
		return nil, audit.Skip("select cannot watch a descriptor numbered %d or more, and %d sockets reach that; "+
			"use poll or epoll, or a lower limit", fdSetSize, len(t.Sockets()))
	}
	return l, nil
}

func (l *selectLoop) Run() error {
	sockets := l.tracker.Sockets()
	for l.tracker.Running() {
		timeout, err := send(l.tracker, unbatched)
		if err != nil {
			return err
		}
		var readable unix.FdSet
		for i, socket := range sockets {
			if l.tracker.Waiting(i) {
				readable.Set(socket.FD())
			}
		}
		ready, err := ignoreSignal(unix.Select(l.highest+1, &readable, nil, nil, timeval(timeout)))
		if err != nil {
			return err
		}
		for i := 0; ready > 0; i++ {
			fd := sockets[i].FD()
			if !readable.IsSet(fd) {
				continue
			}
			ready--
			if err := receive(l.tracker, i, fd, l.buffer[:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeval returns nil, which means for ever, for a negative timeout.
func timeval(timeout time.Duration) *unix.Timeval {
	if timeout < 0 {
		return nil
	}
	return new(unix.NsecToTimeval(int64(timeout)))
}
