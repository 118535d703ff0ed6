package runners

import (
	"context"

	"golang.org/x/sys/unix"
)

// pollLoop is one thread in poll(2).
type pollLoop struct{}

func (pollLoop) Name() string { return "poll" }

func (pollLoop) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	sockets := w.Sockets()
	fds, indexes := make([]unix.PollFd, 0, len(sockets)), make([]int, 0, len(sockets))
	buffer := make([]byte, BufferSize)

	return Instance{Run: func(context.Context) error {
		for t.Running() {
			timeout, err := send(t, unbatched)
			if err != nil {
				return err
			}
			fds, indexes = fds[:0], indexes[:0]
			for i, s := range sockets {
				if t.Waiting(i) {
					fds, indexes = append(fds, unix.PollFd{Fd: int32(s.FD()), Events: unix.POLLIN}), append(indexes, i)
				}
			}
			ready, err := poll(fds, timeout)
			for i := 0; ready > 0 && err == nil; i++ {
				if fds[i].Revents != 0 {
					ready--
					err = receive(t, indexes[i], int(fds[i].Fd), buffer)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
