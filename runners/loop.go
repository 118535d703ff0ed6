package runners

import (
	"errors"

	"golang.org/x/sys/unix"
)

// What select, poll and epoll have in common: all but the wait.

// sendAll writes the request of every attempt that may start.
func sendAll(t *Tracker) error {
	for a := t.Next(); a != nil; a = t.Next() {
		if _, err := unix.Write(a.FD(), a.Request()); err != nil {
			return err
		}
	}
	return nil
}

// receive reads the socket with that index, which is ready.
func receive(t *Tracker, socket, fd int, buffer []byte) error {
	n, err := unix.Read(fd, buffer)
	if err == nil {
		t.Received(socket, buffer[:n])
	} else if !errors.Is(err, unix.EAGAIN) {
		return err
	}
	return nil
}

// ignoreSignal turns a wait that a signal ended into one that found nothing.
// The loop then asks the tracker for the time that remains.
func ignoreSignal(ready int, err error) (int, error) {
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	return ready, err
}
