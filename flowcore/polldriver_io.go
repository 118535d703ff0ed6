package flowcore

import (
	"errors"
	"io"
	"syscall"
	"time"
)

// read and write make their system calls with the lock held. The calls do not
// block, and so the handle cannot be closed, nor its number reused, during one.

func (d *PollDriver) read(a *attempt, h *Handle, p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkIO(a, h, reading); err != nil {
		return 0, err
	}
	if h.drained {
		if err := d.parkOn(a, h, reading); err != nil {
			return 0, err
		}
	}
	for {
		n, err := h.transferOnce(reading, p)
		if err == nil {
			h.drained = n < len(p)
			if n == 0 {
				return 0, io.EOF
			}
			return n, nil
		}
		if err := d.waitToRepeat(a, h, reading, err); err != nil {
			return 0, err
		}
	}
}

func (d *PollDriver) write(a *attempt, h *Handle, p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkIO(a, h, writing); err != nil {
		return 0, err
	}
	written := 0
	for written < len(p) {
		n, err := h.transferOnce(writing, p[written:])
		if err == nil {
			written += n
			continue
		}
		if err := d.waitToRepeat(a, h, writing, err); err != nil {
			return written, err
		}
	}
	return written, nil
}

// waitToRepeat takes a system call's error. It returns nil once the call is worth
// making again, and otherwise the error to give up with.
func (d *PollDriver) waitToRepeat(a *attempt, h *Handle, dir direction, err error) error {
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return d.parkOn(a, h, dir)
	case errors.Is(err, syscall.EINTR):
		return nil
	}
	return err
}

func (d *PollDriver) tryUntilDone(
	a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool,
) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	expired := false
	if timeout > 0 {
		t := d.unblockAfter(timeout, &expired)
		defer t.stop()
	}
	if err := d.checkIO(a, h, dir); err != nil {
		return err
	}
	for {
		done, err := d.tryUnlocked(h, try)
		if done || err != nil {
			return err
		}
		if expired { // only after a last try: a reply that is there beats its timeout
			return ErrTimeout
		}
		if err := d.parkOn(a, h, dir); err != nil {
			return err
		}
	}
}

// tryUnlocked releases the lock around try, which is the job's own code and may
// charge. It holds the lock again afterwards, even if try panics.
func (d *PollDriver) tryUnlocked(h *Handle, try func(uintptr) bool) (bool, error) {
	d.mu.Unlock()
	defer d.mu.Lock()
	if h.raw == nil {
		return try(uintptr(h.fd)), nil
	}
	done := false
	err := h.raw.Control(func(fd uintptr) { done = try(fd) })
	if err != nil {
		return false, ErrClosed
	}
	return done, nil
}

// checkIO returns why a may not use that side of h now, or nil.
func (d *PollDriver) checkIO(a *attempt, h *Handle, dir direction) error {
	switch {
	case h.driver != d:
		return errOtherDriver
	case h.closed:
		return ErrClosed
	case h.waiter[dir] != nil:
		return errBusy
	}
	return a.cause
}

// parkOn parks a until that side of h may be ready. It checks first, too, since
// an interrupt or a close while a was not parked has woken nobody.
func (d *PollDriver) parkOn(a *attempt, h *Handle, dir direction) error {
	if err := d.checkIO(a, h, dir); err != nil {
		return err
	}
	if side := dir.readiness(); h.watched&side == 0 {
		if err := d.watch(h, h.watched|side); err != nil {
			return err
		}
	}
	h.waiter[dir] = d.running
	d.ioWaiters++
	d.running.park()
	d.ioWaiters--
	h.waiter[dir] = nil
	return d.checkIO(a, h, dir)
}

// transferOnce makes one read or write system call. On a Conn it goes through
// Control, which keeps the descriptor open even if the Conn is closed directly.
func (h *Handle) transferOnce(dir direction, p []byte) (int, error) {
	if h.raw == nil {
		return transferFD(h.fd, dir, p)
	}
	t := h.transfer
	t.dir = dir
	t.buffer = p
	err := h.raw.Control(t.call)
	t.buffer = nil
	if err != nil {
		return 0, ErrClosed
	}
	return t.n, t.err
}

// A connTransfer carries the arguments and results of a system call through
// RawConn.Control. A closure would be allocated for every call.
type connTransfer struct {
	call   func(fd uintptr) // the method value t.run
	dir    direction
	buffer []byte
	n      int
	err    error
}

func (t *connTransfer) run(fd uintptr) { t.n, t.err = transferFD(int(fd), t.dir, t.buffer) }
