package flowcore

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"
	"time"
)

// On goroutines a job simply blocks in its connection's Read or Write. To
// interrupt it, the engine moves the connection's deadline into the past.

// handleOnGoroutines is a handle's state on this driver. Jobs of any run may
// use the handle, so no run's lock can guard it.
type handleOnGoroutines struct {
	busy    [2]atomic.Bool // by direction
	closing atomic.Bool
}

// A Handle's two sides are the blockers of this driver.
type (
	readSide  Handle
	writeSide Handle
)

var longAgo = time.Unix(1, 0)

func (h *readSide) unblock()  { (*Handle)(h).setDeadline(reading, longAgo) }
func (h *writeSide) unblock() { (*Handle)(h).setDeadline(writing, longAgo) }

func (e *goroutineEngine) read(a *attempt, h *Handle, p []byte) (n int, err error) {
	err = a.interruptibly(h, reading, 0, func() (err error) {
		n, err = h.conn.Read(p)
		return err
	})
	return n, err
}

func (e *goroutineEngine) write(a *attempt, h *Handle, p []byte) (n int, err error) {
	err = a.interruptibly(h, writing, 0, func() (err error) {
		n, err = h.conn.Write(p)
		return err
	})
	return n, err
}

func (e *goroutineEngine) tryUntilDone(
	a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool,
) error {
	return a.interruptibly(h, dir, timeout, func() error {
		if dir == reading {
			return h.raw.Read(try)
		}
		return h.raw.Write(try)
	})
}

// interruptibly runs op on one side of h, where interrupt can reach it.
func (a *attempt) interruptibly(h *Handle, dir direction, timeout time.Duration, op func() error) error {
	if h.driver != nil {
		return errOtherDriver
	}
	wasBusy := h.busy[dir].Swap(true)
	if wasBusy {
		return errBusy
	}
	// The order matters. The timeout comes first, so that it cannot overwrite the
	// deadline of an interrupt. The cause is read last, so that an interrupt either
	// finds the handle or is seen here.
	if timeout > 0 {
		h.setDeadline(dir, time.Now().Add(timeout))
	}
	if dir == reading {
		a.wait.set((*readSide)(h))
	} else {
		a.wait.set((*writeSide)(h))
	}
	defer a.endIO(h, dir, timeout)
	if cause := a.interruption(); cause != nil {
		return cause
	}
	if err := op(); err != nil {
		return a.explainIOError(h, err)
	}
	return nil
}

// endIO leaves that side of h with no deadline, ready for the next job.
func (a *attempt) endIO(h *Handle, dir direction, timeout time.Duration) {
	a.wait.set(nil) // first, so that no interrupt sets a deadline afterwards
	if timeout > 0 || a.interrupted.Load() {
		h.setDeadline(dir, time.Time{})
	}
	h.busy[dir].Store(false)
}

// explainIOError turns the errors that flowcore itself provokes into their reasons.
func (a *attempt) explainIOError(h *Handle, err error) error {
	switch {
	case h.closing.Load():
		return ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		return cmp.Or(a.interruption(), ErrTimeout)
	}
	return err
}

// setDeadline fails only on a closed connection, whose waits have ended anyway.
func (h *Handle) setDeadline(dir direction, t time.Time) {
	if dir == reading {
		_ = h.conn.SetReadDeadline(t)
	} else {
		_ = h.conn.SetWriteDeadline(t)
	}
}
