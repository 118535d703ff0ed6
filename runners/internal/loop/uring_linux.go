package loop

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

type uringLoop struct {
	tracker *tracker.Tracker
	ring    *ring
	buffers [][exchange.BufferSize]byte // by socket
}

// Uring is one thread on io_uring(7). One system call submits every send and
// receive that is due, and waits for the next completion.
func Uring(t *tracker.Tracker) (Loop, error) {
	var fds []int32
	for _, socket := range t.Sockets() {
		// The ring does the waiting, but older kernels would pass EAGAIN on.
		if err := unix.SetNonblock(socket.FD(), false); err != nil {
			return nil, err
		}
		fds = append(fds, int32(socket.FD()))
	}
	r, err := newRing(fds)
	if err != nil {
		return nil, audit.Skip("io_uring is not available (%v); "+
			"it needs Linux 5.19, and containers often forbid it", err)
	}
	return &uringLoop{tracker: t, ring: r, buffers: make([][exchange.BufferSize]byte, len(fds))}, nil
}

func (l *uringLoop) Run() error {
	runtime.LockOSThread() // completions are delivered through the thread that submitted
	defer runtime.UnlockOSThread()
	for l.tracker.Running() {
		for attempt := l.tracker.Next(); attempt != nil; attempt = l.tracker.Next() {
			socket := attempt.Socket()
			l.ring.Send(socket, attempt.Request())
			l.ring.Receive(socket, l.buffers[socket][:])
		}
		if err := l.ring.Wait(l.tracker.Timeout()); err != nil {
			return err
		}
		for socket, n := range l.ring.Received {
			l.tracker.Received(socket, l.buffers[socket][:n])
			if l.tracker.Waiting(socket) { // that was a late reply to an earlier attempt
				l.ring.Receive(socket, l.buffers[socket][:])
			}
		}
	}
	return l.ring.Err()
}

func (l *uringLoop) Close() error { return l.ring.Close() }
