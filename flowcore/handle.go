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
	conn   Conn // nil for a bare descriptor
	raw    syscall.RawConn
	driver *PollDriver // nil on goroutines
	handleOnGoroutine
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
	if h.closing.Swap(true) {
		return ErrClosed
	}
	return h.conn.Close()
}

// Read is like io.Reader's, parking the job until there is something to read.
// After a hang-up it returns the remaining bytes, then io.EOF.
func (j Job) Read(h *Handle, p []byte) (int, error) {
	if err := j.mayWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.r.engine.transfer(j.a, h, reading, p)
}

// Write writes all of p, parking the job whenever the send buffer is full.
func (j Job) Write(h *Handle, p []byte) (int, error) {
	if err := j.mayWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.r.engine.transfer(j.a, h, writing, p)
}

// Readable is for system calls of your own. It calls try, and until that
// reports true parks the job and calls it again each time the descriptor may
// be readable. A timeout above zero ends the wait with [ErrTimeout].
//
// There is no wait without a try, because on the netpoller it would miss data
// that arrived just before it.
func (j Job) Readable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.mayWait(); err != nil {
		return err
	}
	return j.r.engine.retry(j.a, h, reading, timeout, try)
}

// Writable is [Job.Readable] for writing.
func (j Job) Writable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.mayWait(); err != nil {
		return err
	}
	return j.r.engine.retry(j.a, h, writing, timeout, try)
}
