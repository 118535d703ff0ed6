package flowcore

import (
	"errors"
	"io"
	"syscall"
	"time"
)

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
