//go:build linux && amd64

package clock

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A socket can have a timeout of its own, which no read or write shows. To trap all of those would be slow.
// So the kernel gets a timeout that never passes, with the real one in its remainder, and accepted sockets inherit that.
// Whenever the tree is quiet, the tracer looks for the threads that sleep on such a socket.

// socketTimeoutOffset is added to a timeout, in seconds. It is three years.
const socketTimeoutOffset = 100_000_000

// socketCalls has the option that limits each call's wait.
var socketCalls = map[uint64]int{
	unix.SYS_READ: unix.SO_RCVTIMEO, unix.SYS_READV: unix.SO_RCVTIMEO, unix.SYS_RECVFROM: unix.SO_RCVTIMEO, unix.SYS_RECVMSG: unix.SO_RCVTIMEO,
	unix.SYS_RECVMMSG: unix.SO_RCVTIMEO, unix.SYS_SPLICE: unix.SO_RCVTIMEO, unix.SYS_ACCEPT: unix.SO_RCVTIMEO, unix.SYS_ACCEPT4: unix.SO_RCVTIMEO,
	unix.SYS_WRITE: unix.SO_SNDTIMEO, unix.SYS_WRITEV: unix.SO_SNDTIMEO, unix.SYS_SENDTO: unix.SO_SNDTIMEO, unix.SYS_SENDMSG: unix.SO_SNDTIMEO,
	unix.SYS_SENDMMSG: unix.SO_SNDTIMEO, unix.SYS_SENDFILE: unix.SO_SNDTIMEO, unix.SYS_CONNECT: unix.SO_SNDTIMEO,
}

func (t *tracer) setsockopt(c *call) {
	level, option := c.int(1), int(c.int(2))
	switch {
	case level == unix.IPPROTO_TCP && option == unix.TCP_NODELAY:
		t.borrow(c.process, c.int(0), func(fd int) { c.fail(sendAtOnce(fd)) })
	case level == unix.SOL_SOCKET && option != unix.TCP_NODELAY:
		timeout, ok := load[unix.Timeval](c.process, *c.arg(3))
		if !ok || timeout.Sec < 0 || timeout.Sec >= socketTimeoutOffset || timeout == (unix.Timeval{}) {
			return
		}
		t.hasSocketTimeouts = true
		timeout.Sec += socketTimeoutOffset
		t.borrow(c.process, c.int(0), func(fd int) { c.fail(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, option, &timeout)) })
	}
}

// sendAtOnce turns off Nagle's algorithm, and the pacing that BBR has. With them the kernel
// holds bytes back for some real time, in which every thread sleeps and the clock would jump.
func sendAtOnce(fd int) error {
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // which every kernel has
	return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

func (t *tracer) getsockopt(c *call) {
	if c.int(1) != unix.SOL_SOCKET {
		return
	}
	if timeout := t.socketTimeout(c.process, c.int(0), int(c.int(2))); timeout > 0 {
		c.thread.onReturn = func(c *call) {
			if size, _ := load[int32](c.process, *c.arg(4)); c.errno() == 0 && size == 16 {
				storeDuration(c.process, *c.arg(3), timeval, timeout)
			}
		}
	}
}

// socketTimeout returns 0 for a socket with none, and for any other file.
func (t *tracer) socketTimeout(p *process, fd int32, option int) (timeout time.Duration) {
	t.borrow(p, fd, func(fd int) {
		if value, err := unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, option); err == nil && value.Sec < 2*socketTimeoutOffset {
			timeout = max(0, time.Duration(value.Nano())-socketTimeoutOffset*time.Second)
		}
	})
	return timeout
}

// A socketWait is a call that sleeps on a socket with a timeout.
type socketWait struct {
	interruption
	// runs is the thread's record with the scheduler. While that is the same, so is the call.
	runs string
}

func (t *tracer) findSocketWaits() {
	if !t.hasSocketTimeouts {
		return
	}
	for _, th := range t.threads {
		runs, _ := os.ReadFile(th.path("schedstat")) // it fails only if the thread was killed
		if w := th.socketWait; w == nil || w.runs != string(runs) {
			t.beginSocketWait(th, string(runs))
		}
	}
}

// beginSocketWait is for a thread that has run since the last look. It may well be in no such call.
func (t *tracer) beginSocketWait(th *thread, runs string) {
	if th.socketWait != nil {
		t.cancel(&th.socketWait.deadline)
	}
	w := &socketWait{runs: runs}
	w.aimAt(th)
	th.socketWait = w
	number, fd, _ := th.currentCall()
	if socketCalls[number] == 0 {
		return
	}
	if timeout := t.socketTimeout(th.process, int32(fd), socketCalls[number]); timeout > 0 {
		t.schedule(&w.deadline, t.now+timeout)
	}
}

// endSocketWait is for a thread that the tracer has interrupted.
func (t *tracer) endSocketWait(th *thread) {
	if th.socketWait == nil || !th.socketWait.expired {
		return
	}
	th.socketWait = nil
	t.editCall(th, func(c *call) {
		if c.errno() == unix.EINTR {
			c.setResult(-int64(unix.EAGAIN))
		}
	})
}
