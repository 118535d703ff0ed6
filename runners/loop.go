package runners

import (
	"errors"
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// What select, poll and epoll have in common: all but the wait.

// send writes the requests of attempts that may start, but no more than most.
// It returns how long the loop may then wait.
func send(t *Tracker, most int) (time.Duration, error) {
	for range most {
		a := t.Next()
		if a == nil {
			return t.Timeout(), nil
		}
		if _, err := unix.Write(a.FD(), a.Request()); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

// unbatched is for select and poll, whose every wait takes time for each socket.
const unbatched = math.MaxInt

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
