package flowcore

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"
)

// A Driver runs jobs and does their waiting: [Goroutines] or a [PollDriver].
type Driver interface {
	// Name says how it waits: "goroutines", or the poller's back end.
	Name() string
	// Register makes a connection usable by jobs on this driver.
	Register(conn Conn) (*Handle, error)

	// engine is called once for each run.
	engine() engine
}

// An engine is the part of a driver that a run calls. It decides where a job runs and how
// it waits. Whether a job may start, and what its result means, is up to the
// scheduler, which is the same on both drivers.
type engine interface {
	// mutex returns the run's lock.
	mutex() *sync.Mutex
	// unlock releases the lock, and sets going what was launched under it. Code
	// that cannot have launched anything may unlock the mutex directly.
	unlock()

	// The scheduler calls these with the lock held.

	// attach adds a run, and says if the driver cannot serve it. Either way,
	// detach follows once the run is closed.
	attach(s *scheduler) error
	detach(s *scheduler)
	// launch has a.execute called, after the lock is released.
	launch(a *attempt)
	after(d time.Duration, fire func()) timer

	// These are the waits of a Job, which calls them without the lock. They set
	// the attempt's currentWait, or watch its context, so that it can be interrupted.

	delay(j Job, d time.Duration) error
	// transfer reads some bytes into p, or writes all of it. p is not empty.
	transfer(a *attempt, h *Handle, dir direction, p []byte) (int, error)
	tryUntilDone(a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool) error
	blocking(call func() error) error
}

// A timer fires with the run's lock held. Stopping it needs that lock too, so it
// never fires after stop. Stopping one that has fired does nothing.
type timer interface{ stop() }

// A Conn is a connection that jobs can wait on, such as a *net.TCPConn, a
// *net.UnixConn or a pipe's *os.File. Others, such as TLS, go through
// [Job.Blocking].
type Conn interface {
	io.ReadWriteCloser
	syscall.Conn
	SetReadDeadline(t time.Time) error
	SetWriteDeadline(t time.Time) error
}

// A Handle is a connection registered with a driver. One job may read it and
// one may write it at a time. From then on, use and close the connection only
// through its handle.
type Handle struct {
	// These do not change once the handle is registered.
	conn   Conn            // nil for a bare descriptor
	raw    syscall.RawConn // conn's
	driver *PollDriver     // nil on Goroutines

	// Only the part for the handle's own driver is used.
	handleOnGoroutines
	handleOnPoller
}

// A direction indexes a handle's two sides.
type direction uint8

const (
	reading direction = iota
	writing
)

var (
	errOtherDriver = errors.New("flowcore: the handle is registered with another driver than the run's")
	errBusy        = errors.New("flowcore: another job is already waiting on this side of the handle")
)

func newHandle(conn Conn) (*Handle, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	return &Handle{conn: conn, raw: raw}, nil
}

// Close closes the connection. Jobs waiting on it get [ErrClosed].
func (h *Handle) Close() error {
	if h.driver != nil {
		return h.driver.closeHandle(h)
	}
	if wasClosing := h.closing.Swap(true); wasClosing {
		return ErrClosed
	}
	return h.conn.Close()
}
