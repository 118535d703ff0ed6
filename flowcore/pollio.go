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
	fd     int
	closed bool
	waiter [2]*attempt
	// watched outlasts a wait, and is only cut back when an event finds no
	// waiter. So a busy connection costs no system call to watch.
	watched poller.Ready
	// drained is set when the last read emptied the socket. The next one then
	// waits first, which saves a read that would only say EAGAIN.
	drained bool
	call    *connCall
}

// A connCall carries a transfer through RawConn.Control without allocating.
type connCall struct {
	do  func(fd uintptr)
	dir direction
	p   []byte
	n   int
	err error
}

func (dir direction) ready() poller.Ready { return poller.Readable << dir }

// Register returns a handle for conn.
func (d *PollDriver) Register(conn Conn) (*Handle, error) {
	h, err := newHandle(conn)
	if err != nil {
		return nil, err
	}
	if err := h.raw.Control(func(fd uintptr) { h.fd = int(fd) }); err != nil {
		return nil, err
	}
	c := new(connCall)
	c.do = func(fd uintptr) { c.n, c.err = transferFD(int(fd), c.dir, c.p) }
	h.call = c
	return d.register(h)
}

// RegisterFD returns a handle for a bare descriptor, and makes it non-blocking.
// This is cheaper than a [Conn], which Go's netpoller goes on watching too.
func (d *PollDriver) RegisterFD(fd int) (*Handle, error) {
	return d.register(&Handle{handleOnPoller: handleOnPoller{fd: fd}})
}

func (d *PollDriver) register(h *Handle) (*Handle, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pause()
	if d.err != nil {
		return nil, d.err
	}
	if err := setNonblock(h.fd); err != nil {
		return nil, fmt.Errorf("flowcore: descriptor %d: %w", h.fd, err)
	}
	if missing := h.fd + 1 - len(d.handles); missing > 0 {
		d.handles = append(d.handles, make([]*Handle, missing)...)
	}
	if old := d.handles[h.fd]; old != nil {
		if old.raw == nil || old.raw.Control(func(uintptr) {}) == nil {
			return nil, fmt.Errorf("flowcore: descriptor %d is registered already; close its handle first", h.fd)
		}
		d.forget(old) // closed behind our back, and its number reused
	}
	if err := d.watch(h, poller.Readable); err != nil {
		return nil, err
	}
	h.driver, d.handles[h.fd] = d, h
	return h, nil
}

func (d *PollDriver) closeHandle(h *Handle) error {
	d.mu.Lock()
	d.pause()
	wasClosed := h.closed
	if !wasClosed {
		d.forget(h)
	}
	d.mu.Unlock()
	switch {
	case wasClosed:
		return ErrClosed
	case h.conn != nil:
		return h.conn.Close()
	}
	return closeFD(h.fd)
}

func (d *PollDriver) forget(h *Handle) {
	h.closed = true
	d.handles[h.fd] = nil
	if !d.closing {
		_ = d.watch(h, 0) // nobody will be woken for it in any case
	}
	for _, a := range h.waiter {
		if a != nil {
			d.unpark(a)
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

func (d *PollDriver) dispatch(event poller.Event) {
	if event.FD >= len(d.handles) || d.handles[event.FD] == nil {
		return
	}
	h := d.handles[event.FD]
	want := h.watched
	for dir, a := range h.waiter {
		switch side := direction(dir).ready(); {
		case event.Ready&side == 0:
		case a != nil:
			d.unpark(a)
		default:
			want &^= side
		}
	}
	if want != h.watched {
		if err := d.watch(h, want); err != nil {
			d.abort(err)
		}
	}
}

// usable reports why a may not use that side of h now.
func (d *PollDriver) usable(a *attempt, h *Handle, dir direction) error {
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

// parkOn parks a until that side of h may be ready.
func (d *PollDriver) parkOn(a *attempt, h *Handle, dir direction) error {
	if err := d.usable(a, h, dir); err != nil {
		return err
	}
	if h.watched&dir.ready() == 0 {
		if err := d.watch(h, h.watched|dir.ready()); err != nil {
			return err
		}
	}
	h.waiter[dir] = a
	d.waiters++
	d.park(a)
	d.waiters--
	h.waiter[dir] = nil
	return d.usable(a, h, dir)
}

// transfer makes its system calls locked: they do not block, and the handle
// cannot be closed, nor its number reused, in the middle of one.
func (d *PollDriver) transfer(a *attempt, h *Handle, dir direction, p []byte) (done int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err = d.usable(a, h, dir); err == nil && dir == reading && h.drained {
		err = d.parkOn(a, h, dir)
	}
	for err == nil {
		var n int
		switch n, err = h.syscall(dir, p[done:]); {
		case err == nil && dir == reading:
			h.drained = n < len(p)
			if n == 0 {
				return 0, io.EOF
			}
			return n, nil
		case err == nil:
			if done += n; done == len(p) {
				return done, nil
			}
		case errors.Is(err, syscall.EAGAIN):
			err = d.parkOn(a, h, dir)
		case errors.Is(err, syscall.EINTR):
			err = nil
		}
	}
	return done, err
}

func (h *Handle) syscall(dir direction, p []byte) (int, error) {
	if h.raw == nil {
		return transferFD(h.fd, dir, p)
	}
	c := h.call
	c.dir, c.p = dir, p
	if h.raw.Control(c.do) != nil {
		c.n, c.err = 0, ErrClosed
	}
	c.p = nil
	return c.n, c.err
}

func (d *PollDriver) retry(a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool) error {
	expired := false
	d.mu.Lock()
	defer d.mu.Unlock()
	if timeout > 0 {
		defer d.alarm(a, timeout, &expired).stop()
	}
	err := d.usable(a, h, dir)
	for err == nil {
		switch done, tryErr := d.tryUnlocked(h, try); {
		case done || tryErr != nil:
			return tryErr
		case expired:
			return ErrTimeout
		}
		err = d.parkOn(a, h, dir)
	}
	return err
}

func (d *PollDriver) tryUnlocked(h *Handle, try func(uintptr) bool) (done bool, err error) {
	d.mu.Unlock()
	defer d.mu.Lock()
	if h.raw == nil {
		return try(uintptr(h.fd)), nil
	}
	if h.raw.Control(func(fd uintptr) { done = try(fd) }) != nil {
		return false, ErrClosed
	}
	return done, nil
}
