// Package loop has the built-in runners that only wait: one file for each way
// of waiting. A tracker tells them what to send and how long to wait, so each is
// no more than the textbook loop for its system call.
//
// A constructor does all that can be done before the timer starts. Its error is
// an audit.SkipError if the loop cannot do this work, or not on this system.
//
// To add a loop, write a file like poll.go. If it needs one system, give the others a constructor
// that skips, as sys_other.go does. List it in runners/builtin.go and in docs/runners.md, and
// correct the count in the README.
package loop

import (
	"errors"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// A Loop waits for one tracker's attempts. One that holds descriptors of its
// own is an io.Closer too.
type Loop interface {
	// Run does the work once.
	Run() error
}

// unbatched is the batch size of select and poll. Each of their waits takes
// time for every socket, so they send all that they can before one.
const unbatched = math.MaxInt

// send writes the requests of the attempts that may start, but no more than
// batch. It returns how long the loop may then wait.
func send(t *tracker.Tracker, batch int) (timeout time.Duration, err error) {
	for range batch {
		attempt := t.Next()
		if attempt == nil {
			return t.Timeout(), nil
		}
		if _, err := unix.Write(attempt.FD(), attempt.Request()); err != nil {
			return 0, err
		}
	}
	return 0, nil // there may be more to send
}

// receive reads the socket with that index and descriptor, which is ready.
func receive(t *tracker.Tracker, socket, fd int, buffer []byte) error {
	n, err := unix.Read(fd, buffer)
	switch {
	case err == nil:
		t.Received(socket, buffer[:n])
		return nil
	case errors.Is(err, unix.EAGAIN): // it was not ready after all
		return nil
	default:
		return err
	}
}

// ignoreSignal turns a wait that a signal ended into one that found nothing.
// The loop then asks the tracker for the time that remains.
func ignoreSignal(ready int, err error) (int, error) {
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	return ready, err
}
