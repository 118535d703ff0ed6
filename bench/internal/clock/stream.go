//go:build linux && amd64

package clock

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A goroutine that waits for a real socket would stop its bubble's time. So the goroutines' connections are
// buffers, which the tracer fills and empties. It sets the processes' clock before it writes, so no byte comes from their future.

// A listener is a real one on loopback, whose connections are streams.
type listener struct {
	tree    *virtualTree
	fd      int
	address *net.TCPAddr

	changed  sync.Cond // its lock guards the rest
	accepted []*stream
	closed   bool
}

func (v *virtualTree) Listen() (net.Listener, error) {
	fd, err := bindLoopback(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(unix.Listen(fd, unix.SOMAXCONN), sendAtOnce(fd)); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	l := &listener{tree: v, fd: fd, address: net.TCPAddrFromAddrPort(localAddress(fd).AddrPort), changed: sync.Cond{L: new(sync.Mutex)}}
	v.ask(func(t *tracer) {
		t.serve(fd)
		t.fail(t.watchFile(fd, func() { l.take(t) }))
	})
	return l, nil
}

// take accepts a connection, on the tracer's thread.
func (l *listener) take(t *tracer) {
	fd, _, err := unix.Accept4(l.fd, unix.SOCK_CLOEXEC)
	if err != nil {
		if errors.Is(err, unix.EMFILE) {
			t.fail(errors.New("the program has more connections open than this system allows; raise ulimit -n"))
		}
		return
	}
	s := &stream{listener: l, fd: fd, changed: sync.Cond{L: new(sync.Mutex)}}
	t.fail(t.watchFile(fd, func() { s.fill(t) }))
	t.deliver(func() { update(&l.changed, func() { l.accepted = append(l.accepted, s) }) })
}

// update changes what a condition is about, and wakes those who wait for it.
func update(condition *sync.Cond, change func()) {
	condition.L.Lock()
	defer condition.L.Unlock()
	change()
	condition.Broadcast()
}

func (l *listener) Accept() (net.Conn, error) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	for len(l.accepted) == 0 && !l.closed {
		l.changed.Wait()
	}
	if l.closed {
		return nil, net.ErrClosed
	}
	s := l.accepted[0]
	l.accepted = l.accepted[1:]
	return s, nil
}

// Close leaves the socket open until the run ends, so that nothing outside the tree can take its port.
func (l *listener) Close() error {
	update(&l.changed, func() { l.closed = true })
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }

// A stream is a connection from a process. A write to it never waits.
type stream struct {
	listener *listener
	fd       int

	changed       sync.Cond // its lock guards the rest
	in, out       bytes.Buffer
	ended, closed bool // by the process, and by this side
	isFlushing    bool // the tracer has been asked to
	deadline      time.Time
	timer         *time.Timer
}

// fill reads from the socket, on the tracer's thread.
func (s *stream) fill(t *tracer) {
	data, ended := t.read(s.fd)
	if ended {
		t.unwatchFile(s.fd)
	}
	t.deliver(func() {
		update(&s.changed, func() {
			s.in.Write(data)
			s.ended = ended
		})
	})
}

// flush writes to the socket, on the tracer's thread.
func (s *stream) flush(t *tracer) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for s.out.Len() > 0 {
		n, err := unix.SendmsgN(s.fd, s.out.Bytes(), nil, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EAGAIN) {
			t.full[s.fd] = func() { s.flush(t) }
			return
		}
		if s.out.Next(n); err != nil { // the process has gone
			s.out.Reset()
		}
	}
	s.isFlushing = false
	if s.closed {
		t.closeFile(s.fd)
	}
}

func (s *stream) askForFlush() {
	if !s.isFlushing {
		s.isFlushing = true
		s.listener.tree.ask(s.flush)
	}
}

func (s *stream) Read(into []byte) (int, error) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for {
		switch {
		case s.closed:
			return 0, net.ErrClosed
		case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
			return 0, os.ErrDeadlineExceeded
		case s.in.Len() > 0:
			return s.in.Read(into)
		case s.ended:
			return 0, io.EOF
		}
		s.changed.Wait()
	}
}

func (s *stream) Write(data []byte) (int, error) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	s.askForFlush()
	return s.out.Write(data)
}

func (s *stream) Close() error {
	update(&s.changed, func() {
		if !s.closed {
			s.closed = true
			s.askForFlush()
		}
	})
	return nil
}

func (s *stream) SetReadDeadline(deadline time.Time) error {
	update(&s.changed, func() {
		s.deadline = deadline
		if s.timer != nil {
			s.timer.Stop()
		}
		if wait := time.Until(deadline); wait > 0 {
			s.timer = time.AfterFunc(wait, func() { update(&s.changed, func() {}) })
		}
	})
	return nil
}

func (s *stream) SetDeadline(deadline time.Time) error { return s.SetReadDeadline(deadline) }
func (s *stream) SetWriteDeadline(time.Time) error     { return nil }
func (s *stream) LocalAddr() net.Addr                  { return s.listener.address }
func (s *stream) RemoteAddr() net.Addr                 { return s.listener.address }
