package runners

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

// sequential is the baseline: one blocking exchange at a time.
type sequential struct{}

func (sequential) Name() string { return "sequential" }
func (sequential) Serial()      {}

func (sequential) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	fd := w.Sockets()[0].FD()
	socket, buffer := blocking(fd), make([]byte, BufferSize)
	watched := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}

	return Instance{Run: func(context.Context) error {
		for t.Running() {
			if a := t.Next(); a != nil {
				if _, err := socket.Write(a.Request()); err != nil {
					return err
				}
			}
			// A read has no precise timeout of its own.
			if timeout := t.Timeout(); timeout >= 0 {
				if ready, err := poll(watched, timeout); err != nil {
					return err
				} else if ready == 0 {
					continue
				}
			}
			n, err := socket.Read(buffer)
			if err != nil {
				return err
			}
			t.Received(0, buffer[:n])
		}
		return nil
	}}, unix.SetNonblock(fd, false)
}

// blocking is a descriptor in blocking mode, whose calls outlast signals.
type blocking int

func (fd blocking) Read(p []byte) (int, error)  { return fd.do(unix.Read, p) }
func (fd blocking) Write(p []byte) (int, error) { return fd.do(unix.Write, p) }

func (fd blocking) do(call func(int, []byte) (int, error), p []byte) (int, error) {
	for {
		if n, err := call(int(fd), p); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
