package runners

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/ring"
)

// uringLoop is one thread on io_uring(7). One system call submits every send and
// receive that is due, and waits for the next completion.
type uringLoop struct{}

func (uringLoop) Name() string { return "uring" }

func (uringLoop) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	var fds []int32
	for _, s := range w.Sockets() {
		// The ring does the waiting, but older kernels would pass EAGAIN on.
		if err := unix.SetNonblock(s.FD(), false); err != nil {
			return Instance{}, err
		}
		fds = append(fds, int32(s.FD()))
	}
	r, err := ring.New(fds)
	if err != nil {
		return Instance{}, Skip("io_uring is not available (%v); it needs Linux 5.19, and containers often forbid it", err)
	}
	buffers := make([][BufferSize]byte, len(fds))

	run := func(context.Context) (err error) {
		runtime.LockOSThread() // completions are delivered through the thread that submitted
		defer runtime.UnlockOSThread()
		for err == nil && t.Running() {
			for a := t.Next(); a != nil; a = t.Next() {
				r.Send(a.Socket(), a.Request())
				r.Receive(a.Socket(), buffers[a.Socket()][:])
			}
			err = r.Wait(t.Timeout())
			for socket, n := range r.Received {
				if t.Received(socket, buffers[socket][:n]); t.Waiting(socket) {
					r.Receive(socket, buffers[socket][:]) // that was a late reply to an earlier attempt
				}
			}
		}
		return errors.Join(err, r.Err())
	}
	return Instance{Run: run, Close: r.Close}, nil
}
