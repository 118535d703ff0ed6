package flowcore

import (
	"fmt"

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
	if err := d.makeRoomFor(h.fd); err != nil {
		return nil, err
	}
	if err := d.watch(h, poller.Readable); err != nil {
		return nil, err
	}
	h.driver = d
	d.handles[h.fd] = h
	return h, nil
}

// makeRoomFor sees to it that d.handles has an empty place for fd.
func (d *PollDriver) makeRoomFor(fd int) error {
	if missing := fd + 1 - len(d.handles); missing > 0 {
		d.handles = append(d.handles, make([]*Handle, missing)...)
	}
	old := d.handles[fd]
	if old == nil {
		return nil
	}
	// Of a bare descriptor it cannot be known whether it is closed.
	if old.raw == nil || old.raw.Control(func(uintptr) {}) == nil {
		return fmt.Errorf("flowcore: descriptor %d is registered already; close its handle first", fd)
	}
	d.forget(old) // its connection was closed directly, and the system has reused the number
	return nil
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
