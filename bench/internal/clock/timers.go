//go:build linux && amd64

package clock

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A timer is an alarm, a POSIX timer or a timerfd. They differ in how they are named, and in how they tell that they have expired.
type timer struct {
	deadline
	origin   time.Duration // of its clock
	interval time.Duration
	// overruns counts the expiries that came while its signal was still pending.
	overruns int64
	// eventfd is a timerfd's stand-in while it is armed, and else -1.
	eventfd int
	family  *family
}

func (t *tracer) newTimer(p *process, origin time.Duration, expire func(*timer)) *timer {
	tm := &timer{origin: origin, eventfd: -1, family: p.family}
	tm.key = p.nextKey()
	tm.fire = func() {
		if tm.interval > 0 {
			t.schedule(&tm.deadline, t.now+tm.interval)
		}
		expire(tm)
	}
	return tm
}

// left is 0 only for a timer that is not armed.
func (t *tracer) left(tm *timer) time.Duration {
	if !t.deadlines[&tm.deadline] {
		return 0
	}
	return max(1, tm.at-t.now)
}

// getTimer writes an itimerval or an itimerspec: the interval, and then the time that is left.
func (t *tracer) getTimer(c *call, tm *timer, address uint64, f form) {
	if address != 0 {
		storeDuration(c.process, address, f, tm.interval)
		storeDuration(c.process, address+16, f, t.left(tm))
	}
	c.answer(0)
}

// setTimer takes one from an argument, and writes the old one to the next.
func (t *tracer) setTimer(c *call, tm *timer, arg int, f form, isAbsolute bool) {
	interval, hasInterval := loadDuration(c.process, *c.arg(arg), f)
	value, hasValue := loadDuration(c.process, *c.arg(arg)+16, f)
	if *c.arg(arg) != 0 && (!hasInterval || !hasValue) {
		c.fail(unix.EINVAL)
		return
	}
	t.getTimer(c, tm, *c.arg(arg + 1), f)
	t.arm(tm, value, interval, isAbsolute)
}

func (t *tracer) arm(tm *timer, value, interval time.Duration, isAbsolute bool) {
	tm.interval = interval
	switch {
	case value == 0:
		t.cancel(&tm.deadline)
	case isAbsolute:
		t.schedule(&tm.deadline, max(t.now, value-tm.origin))
	default:
		t.schedule(&tm.deadline, t.now+value)
	}
}

// A process has one alarm, which alarm and setitimer share. It outlives an exec.

func (t *tracer) newAlarm(p *process) *timer {
	return t.newTimer(p, 0, func(*timer) { _ = unix.Kill(p.id, unix.SIGALRM) })
}

func (t *tracer) alarm(c *call) {
	left := t.left(c.process.alarm)
	c.answer(int64(max(left.Round(time.Second), min(left, 1)*time.Second) / time.Second)) // as the kernel rounds it
	t.arm(c.process.alarm, time.Duration(uint32(c.int(0)))*time.Second, 0, false)
}

func (t *tracer) setitimer(c *call) { t.setTimer(c, c.process.alarm, 1, timeval, false) }
func (t *tracer) getitimer(c *call) { t.getTimer(c, c.process.alarm, *c.arg(1), timeval) }

// firstTimerID keeps the tracer's POSIX timers apart from the kernel's, which are those on CPU time.
const firstTimerID = 1 << 24

// A sigevent says how a POSIX timer tells that it has expired.
type sigevent struct {
	Value                  uint64
	Signal, Notify, Thread int32
}

// A timerInfo is the siginfo of such a signal.
type timerInfo struct {
	Signal, Errno, Code, _ int32
	Timer, Overruns        int32
	Value                  uint64
	_                      [96]byte
}

func (t *tracer) timerCreate(c *call) {
	origin, isVirtual := t.origin(c.int(0))
	if !isVirtual {
		return
	}
	p := c.process
	id := firstTimerID + int32(p.born)
	event, isGiven := load[sigevent](p, *c.arg(1))
	if !isGiven {
		event = sigevent{Value: uint64(id), Signal: int32(unix.SIGALRM)}
	}
	p.timers[id] = t.newTimer(p, origin, func(tm *timer) { event.send(p, id, tm) })
	store(p, *c.arg(2), id)
	c.answer(0)
}

func (e sigevent) send(p *process, id int32, tm *timer) {
	const notifyNone, notifyThread, fromTimer = 1, 4, -2
	if e.Notify == notifyNone {
		return
	}
	thread := p.id
	if e.Notify == notifyThread {
		thread = int(e.Thread)
	}
	if tm.interval > 0 && isPending(thread, e.Signal) {
		tm.overruns++
		return
	}
	tm.overruns = 0
	info := &timerInfo{Signal: e.Signal, Code: fromTimer, Timer: id, Value: e.Value}
	if e.Notify == notifyThread {
		_, _, _ = unix.Syscall6(unix.SYS_RT_TGSIGQUEUEINFO, uintptr(p.id), uintptr(thread), uintptr(e.Signal), uintptr(unsafe.Pointer(info)), 0, 0)
	} else {
		_, _, _ = unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(p.id), uintptr(e.Signal), uintptr(unsafe.Pointer(info)))
	}
}

var pendingSignals = regexp.MustCompile(`(?:Sig|Shd)Pnd:\s*(\w+)`)

func isPending(thread int, signal int32) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	var pending uint64
	for _, found := range pendingSignals.FindAllSubmatch(status, -1) {
		set, _ := strconv.ParseUint(string(found[1]), 16, 64)
		pending |= set
	}
	return pending>>uint32(signal-1)&1 != 0
}

func (t *tracer) usePOSIXTimer(c *call) {
	tm := c.process.timers[c.int(0)]
	if tm == nil {
		return
	}
	switch *c.number() {
	case unix.SYS_TIMER_SETTIME:
		t.setTimer(c, tm, 2, timespec, c.int(1)&unix.TIMER_ABSTIME != 0)
	case unix.SYS_TIMER_GETTIME:
		t.getTimer(c, tm, *c.arg(1), timespec)
	case unix.SYS_TIMER_GETOVERRUN:
		c.answer(tm.overruns)
	case unix.SYS_TIMER_DELETE:
		t.cancel(&tm.deadline)
		delete(c.process.timers, c.int(0))
		c.answer(0)
	}
}

func (t *tracer) deleteTimers(p *process) {
	for _, tm := range p.timers {
		t.cancel(&tm.deadline)
	}
	clear(p.timers)
}

// timerfdCreate makes an eventfd in its place. A read of either gives a count and resets it, and the tracer can add to an eventfd's.
func (t *tracer) timerfdCreate(c *call) {
	origin, isVirtual := t.origin(c.int(0))
	if !isVirtual {
		return
	}
	asked := c.registers
	*c.number(), *c.arg(0) = unix.SYS_EVENTFD2, 0 // the flags are the same
	c.thread.onReturn = func(c *call) {
		*asked.result() = *c.result()
		c.registers = asked
		t.borrow(c.process, int32(*c.result()), func(fd int) {
			t.timerfds[eventfdID(fd)] = t.newTimer(c.process, origin, t.tick)
		})
	}
}

var eventfdLine = regexp.MustCompile(`eventfd-id:.*`)

// eventfdID is the same for all descriptors of one eventfd, and "" for any other file.
func eventfdID(fd int) string { return string(eventfdLine.Find(fdinfo(fd))) }

func fdinfo(fd int) []byte {
	info, _ := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", fd)) // an open descriptor has one
	return info
}

func (t *tracer) useTimerfd(c *call) {
	t.borrow(c.process, c.int(0), func(fd int) {
		tm := t.timerfds[cmp.Or(eventfdID(fd), "none")]
		switch {
		case tm == nil:
		case *c.number() == unix.SYS_TIMERFD_GETTIME:
			t.getTimer(c, tm, *c.arg(1), timespec)
		default:
			if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); ready > 0 {
				_, _ = unix.Preadv2(fd, [][]byte{make([]byte, 8)}, -1, unix.RWF_NOWAIT) // setting it drops the ticks that were not read
			}
			t.setTimer(c, tm, 2, timespec, c.int(1)&unix.TFD_TIMER_ABSTIME != 0)
			tm.release()
			if t.left(tm) > 0 {
				var err error
				tm.eventfd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
				t.check(c.process, err)
			}
		}
	})
}

// deleteTimerfds is for a job that has no process left. The tracer's own copy would keep a timerfd ticking.
func (t *tracer) deleteTimerfds(f *family) {
	for id, tm := range t.timerfds {
		if tm.family == f {
			t.cancel(&tm.deadline)
			tm.release()
			delete(t.timerfds, id)
		}
	}
}

func (t *tracer) tick(tm *timer) {
	_, _ = unix.Write(tm.eventfd, bytesOf(new(uint64(1)))) // the count cannot fill up
	if t.left(tm) == 0 {
		tm.release()
	}
}

func (tm *timer) release() {
	_ = unix.Close(tm.eventfd)
	tm.eventfd = -1
}
