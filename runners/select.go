package runners

import (
	"context"

	"golang.org/x/sys/unix"
)

// selectLoop is one thread in select(2).
type selectLoop struct{}

const fdSetSize = 1024

func (selectLoop) Name() string { return "select" }

func (selectLoop) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	sockets, highest := w.Sockets(), 0
	for _, s := range sockets {
		highest = max(highest, s.FD())
	}
	if highest >= fdSetSize {
		return Instance{}, Skip("select cannot watch a descriptor numbered %d or more, and %d sockets reach that; use poll or epoll, or a lower limit",
			fdSetSize, len(sockets))
	}
	buffer := make([]byte, BufferSize)

	return Instance{Run: func(context.Context) error {
		for t.Running() {
			timeout, err := send(t, unbatched)
			if err != nil {
				return err
			}
			var set unix.FdSet
			for i, s := range sockets {
				if t.Waiting(i) {
					set.Set(s.FD())
				}
			}
			var limit *unix.Timeval
			if timeout >= 0 {
				limit = new(unix.NsecToTimeval(int64(timeout)))
			}
			ready, err := ignoreSignal(unix.Select(highest+1, &set, nil, nil, limit))
			for i := 0; ready > 0 && err == nil; i++ {
				if fd := sockets[i].FD(); set.IsSet(fd) {
					ready--
					err = receive(t, i, fd, buffer)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
