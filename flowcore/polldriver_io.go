package flowcore

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/flowbench/flowbench/flowcore/poller"
)

// handleOnPoller is a handle's state on a PollDriver, under the driver's lock.
type handleOnPoller struct {
	fd     int // does not change
	closed bool
	waiter [2]*coroutine // the job that is parked on each side, by direction
	// watched outlasts a wait, and is only cut back when an event finds no
	// waiter. So a busy connection costs no system call to watch.
	watched poller.Ready
	// drained is set when the last read emptied the socket. The next one then
	// waits first, which saves a read that would only say EAGAIN.
	drained  bool
	transfer *connTransfer // nil for a bare descriptor
}

// readiness returns what the poller calls that side's being ready.
func (dir direction) readiness() poller.Ready {
	if dir == reading {
		return poller.Readable
	}
	return poller.Writable
}

// Register returns a handle for conn.
func (d *PollDriver) Register(conn Conn) (*Handle, error) {
	h, err := newHandle(conn)
	if err != nil {
		return nil, err
	}
	err = h.raw.Control(func(fd uintptr) { h.fd = int(fd) })
	if err != nil {
		return nil, err
	}
	h.transfer = new(connTransfer)
	h.transfer.call = h.transfer.run
	return d.register(h)
}

// RegisterFD returns a handle for a bare descriptor, and makes it non-blocking.
// This is cheaper than a [Conn], which Go's netpoller goes on watching too.
func (d *PollDriver) RegisterFD(fd int) (*Handle, error) {
	return d.register(&Handle{handleOnPoller: handleOnPoller{fd: fd}})
}

// register takes the lock itself.
func (d *PollDriver) register(h *Handle) (*Handle, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.leavePoller()
	if d.err != nil {
		return nil, d.err
	}
	if err := setNonblock(h.fd); err != nil { // this also refuses a number that is no descriptor
		return nil, fmt.Errorf("flowcore: descriptor %d: %w", h.fd, err)
	}
	if missing := h.fd + 1 - len(d.handles); missing > 0 {
		d.handles = append(d.handles, make([]*Handle, missing)...)
	}
	if old := d.handles[h.fd]; old != nil {
		// Of a bare descriptor it cannot be known whether it is closed.
		if old.raw == nil || old.raw.Control(func(uintptr) {}) == nil {
			return nil, fmt.Errorf("flowcore: descriptor %d is registered already; close its handle first", h.fd)
		}
		d.forget(old) // its connection was closed directly, and the system has reused the number
	}
	if err := d.watch(h, poller.Readable); err != nil {
		return nil, err
	}
	h.driver = d
	d.handles[h.fd] = h
	return h, nil
}

// closeHandle takes the lock itself. It forgets the descriptor before closing
// it, because from then on the number can be reused.
func (d *PollDriver) closeHandle(h *Handle) error {
	d.mu.Lock()
	d.leavePoller()
	if h.closed {
		d.mu.Unlock()
		return ErrClosed
	}
	d.forget(h)
	d.mu.Unlock()

	if h.conn != nil {
		return h.conn.Close()
	}
	return closeFD(h.fd)
}

// forget marks h closed, and wakes the jobs that wait on it to find that out.
func (d *PollDriver) forget(h *Handle) {
	h.closed = true
	d.handles[h.fd] = nil
	if !d.closing { // Close releases the poller without the lock
		_ = d.watch(h, 0) // nobody will be woken for it in any case
	}
	for _, waiter := range h.waiter {
		if waiter != nil {
			waiter.unblock()
		}
	}
}

func (d *PollDriver) watch(h *Handle, want poller.Ready) error {
	if err := d.poller.Watch(h.fd, want); err != nil {
		return err
	}
	h.watched = want
	return nil
}

// dispatch wakes the jobs that wait for event. A side that is ready with no job
// waiting is no longer watched, or every poll would return at once.
func (d *PollDriver) dispatch(event poller.Event) {
	if event.FD >= len(d.handles) || d.handles[event.FD] == nil {
		return
	}
	h := d.handles[event.FD]
	want := h.watched
	for dir, waiter := range h.waiter {
		side := direction(dir).readiness()
		if event.Ready&side == 0 {
			continue
		}
		if waiter != nil {
			waiter.unblock()
		} else {
			want &^= side
		}
	}
	if want == h.watched {
		return
	}
	if err := d.watch(h, want); err != nil {
		d.abort(err)
	}
}

// transfer makes its system calls with the lock held. The calls do not block,
// and so the handle cannot be closed, nor its number reused, during one.
func (d *PollDriver) transfer(a *attempt, h *Handle, dir direction, p []byte) (written int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err = d.checkIO(a, h, dir)
	if err == nil && dir == reading && h.drained {
		err = d.parkOn(a, h, dir)
	}
	for err == nil && written < len(p) {
		var n int
		n, err = h.transferOnce(dir, p[written:])
		switch {
		case err == nil && dir == writing:
			written += n
		case err == nil:
			h.drained = n < len(p)
			if n == 0 {
				return 0, io.EOF
			}
			return n, nil
		case errors.Is(err, syscall.EAGAIN):
			err = d.parkOn(a, h, dir)
		case errors.Is(err, syscall.EINTR):
			err = nil
		}
	}
	return written, err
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
