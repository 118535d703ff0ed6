//go:build linux && amd64

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// A waitKind describes a system call that waits with a timeout.
type waitKind struct {
	timeout  int // which argument that is
	form     form
	timedOut unix.Errno // its error when the time is up, if any
	// countsDown says that the kernel leaves the time that remains in the timeout.
	countsDown bool
	// isPunctual spares it the [lateness]. The runtimes of Go and Node wait in this way, and split a wait as their threads happen to race.
	isPunctual bool
}

// A form is how a timeout is written.
type form int

const (
	timespec     form = iota // a pointer to seconds and nanoseconds
	timeval                  // a pointer to seconds and microseconds
	milliseconds             // an int
)

var waitKinds = map[uint64]waitKind{
	unix.SYS_NANOSLEEP:       {timeout: 0},
	unix.SYS_CLOCK_NANOSLEEP: {timeout: 2},
	unix.SYS_POLL:            {timeout: 2, form: milliseconds},
	unix.SYS_PPOLL:           {timeout: 2, countsDown: true},
	unix.SYS_SELECT:          {timeout: 4, countsDown: true, form: timeval},
	unix.SYS_PSELECT6:        {timeout: 4, countsDown: true},
	unix.SYS_EPOLL_WAIT:      {timeout: 3, form: milliseconds},
	unix.SYS_EPOLL_PWAIT:     {timeout: 3, form: milliseconds, isPunctual: true},
	unix.SYS_EPOLL_PWAIT2:    {timeout: 3},
	unix.SYS_FUTEX:           {timeout: 3, timedOut: unix.ETIMEDOUT, isPunctual: true},
	unix.SYS_RT_SIGTIMEDWAIT: {timeout: 2, timedOut: unix.EAGAIN},
	unix.SYS_SEMTIMEDOP:      {timeout: 3, timedOut: unix.EAGAIN},
	unix.SYS_MQ_TIMEDSEND:    {timeout: 4, timedOut: unix.ETIMEDOUT},
	unix.SYS_MQ_TIMEDRECEIVE: {timeout: 4, timedOut: unix.ETIMEDOUT},
}

// The kernel's own errors for a call that a signal interrupted. A tracer sees them, and a program never does.
const (
	restartFirst unix.Errno = 512
	// restartNoHandler gives EINTR if a handler runs. Otherwise the call is made again.
	restartNoHandler unix.Errno = 514
	// restartBlock does the same, but makes the call restart_syscall in its place.
	restartBlock unix.Errno = 516
)

// An interruption is a deadline at which a thread's call returns, as if a signal had come.
type interruption struct {
	deadline
	expired bool
}

func (i *interruption) aimAt(th *thread) {
	i.key = th.key
	i.fire = func() {
		i.expired = true
		_ = ptrace(unix.PTRACE_INTERRUPT, th.id, 0) // it fails only if the thread was killed
	}
}

// A wait is a call whose timeout was taken away.
type wait struct {
	interruption
	asked registers // the call as the program made it
}

// beginWait turns a call with a timeout into one with none, and a deadline on the virtual clock.
// A timeout of zero goes to the kernel as it is. So does a bad one, which the kernel refuses.
func (t *tracer) beginWait(c *call) {
	clock, isAbsolute, hasTimeout := t.clockOf(c)
	origin, isVirtual := t.origin(clock)
	if !hasTimeout || !isVirtual {
		return
	}
	kind := waitKinds[*c.number()]
	timeout, isValid := loadDuration(c.process, *c.arg(kind.timeout), kind.form)
	until := t.now + timeout
	if isAbsolute {
		until = timeout - origin
	}
	switch {
	case !isValid || timeout == 0:
	case isSleep(*c.number()) && !isAbsolute && timeout < shortestSleep:
		t.nap(c, timeout)
	case kind.isPunctual && until > t.now:
		t.waitUntil(c, until)
	default:
		t.waitUntil(c, until+lateness)
	}
}

// lateness is how long after its deadline a wait ends. A real one never ends on the dot, and programs
// rely on that: Python's subprocess polls until the time is past the deadline, and would do so for ever.
const lateness = time.Microsecond

func isSleep(number uint64) bool {
	return number == unix.SYS_NANOSLEEP || number == unix.SYS_CLOCK_NANOSLEEP
}

const (
	// Anything shorter than shortestSleep is a nap. The kernel would add its timerSlack to that, which is most of it.
	shortestSleep, timerSlack = 100 * time.Microsecond, 50 * time.Microsecond
	// mostOwed is how much a thread may nap before the clock moves for it.
	mostOwed = 250 * time.Microsecond
)

// nap is for a sleep with which a thread only lets others run, as Go's runtime does. Whether it needs one is a
// race, which must not show in the figures. So a few take no time, and the clock moves only once they add up.
//
// The thread is held in its stop, which is half the work of a wait. A signal for it has to wait as long.
func (t *tracer) nap(c *call, d time.Duration) {
	th := c.thread
	th.nappedTil = max(th.nappedTil, t.now) + d + timerSlack
	until := t.now
	if th.nappedTil > t.now+mostOwed {
		until = th.nappedTil
	}
	c.answer(0)
	th.isHeld, th.wait = true, &wait{}
	th.wait.key = th.key
	th.wait.fire = func() {
		th.isHeld = false
		_ = ptrace(unix.PTRACE_CONT, th.id, 0) // it fails only if the thread was killed
	}
	t.schedule(&th.wait.deadline, until)
}

// clockOf returns the clock that a call's timeout is on, and whether it is a time on that or a duration.
func (t *tracer) clockOf(c *call) (clock int32, isAbsolute, hasTimeout bool) {
	const (
		futexWait, futexLockPI, futexWaitBitset, futexWaitRequeuePI, futexLockPI2 = 0, 6, 9, 11, 13
		futexOperation, futexRealtime                                             = 0x7f, 0x100
	)
	switch *c.number() {
	case unix.SYS_CLOCK_NANOSLEEP:
		return c.int(0), c.int(1)&unix.TIMER_ABSTIME != 0, true
	case unix.SYS_MQ_TIMEDSEND, unix.SYS_MQ_TIMEDRECEIVE:
		return unix.CLOCK_REALTIME, true, true
	case unix.SYS_FUTEX:
		clock = unix.CLOCK_MONOTONIC
		if c.int(1)&futexRealtime != 0 {
			clock = unix.CLOCK_REALTIME
		}
		operation := c.int(1) & futexOperation
		if operation == futexLockPI || operation == futexLockPI2 || operation == futexWaitRequeuePI {
			unsupported("a timeout on a futex with priority inheritance")(t, c)
		}
		return clock, operation == futexWaitBitset, operation == futexWait || operation == futexWaitBitset
	}
	return unix.CLOCK_MONOTONIC, false, true
}

// forever stands for any longer time, so that sums cannot overflow. It is the year 2170 on the wall clock.
const forever = 200 * 365 * 24 * time.Hour

func loadDuration(p *process, argument uint64, f form) (d time.Duration, isValid bool) {
	if f == milliseconds {
		return time.Duration(int32(argument)) * time.Millisecond, true
	}
	parts, ok := load[[2]int64](p, argument)
	seconds, fraction := parts[0], parts[1]
	isValid = ok && seconds >= 0 && 0 <= fraction && fraction < int64(time.Second)
	return time.Duration(min(seconds, int64(forever/time.Second)))*time.Second + time.Duration(fraction)*f.unit(), isValid
}

// storeDuration rounds up, so that a timer which is still running never shows zero.
func storeDuration(p *process, address uint64, f form, d time.Duration) {
	d = max(0, d) + f.unit() - 1
	store(p, address, [2]int64{int64(d / time.Second), int64(d % time.Second / f.unit())})
}

func (f form) unit() time.Duration {
	if f == timeval {
		return time.Microsecond
	}
	return time.Nanosecond
}

func (t *tracer) waitUntil(c *call, at time.Duration) {
	th := c.thread
	w := &wait{asked: c.registers}
	w.aimAt(th)
	t.schedule(&w.deadline, at)
	th.wait, th.onReturn = w, t.endWait
	switch kind := waitKinds[*c.number()]; {
	case isSleep(*c.number()):
		*c.number() = unix.SYS_PAUSE
	case kind.form == milliseconds:
		*c.arg(kind.timeout) = ^uint64(0)
	default:
		*c.arg(kind.timeout) = 0
	}
}

// endWait gives the thread its registers back, with the result that the call would have had.
func (t *tracer) endWait(c *call) {
	w := c.thread.wait
	t.cancel(&w.deadline)
	result := *c.result()
	wasInterrupted := c.errno() == unix.EINTR || restartFirst <= c.errno() && c.errno() <= restartBlock
	c.registers = w.asked
	*c.result() = result
	number, kind, left := *c.number(), waitKinds[*c.number()], w.at-t.now
	if kind.countsDown {
		storeDuration(c.process, *c.arg(kind.timeout), kind.form, left)
	}
	switch {
	case !wasInterrupted:
		c.thread.wait = nil
	case w.expired:
		c.thread.wait = nil
		c.setResult(-int64(kind.timedOut))
		if number == unix.SYS_SELECT || number == unix.SYS_PSELECT6 {
			clearSets(c)
		}
	default: // by a signal. Unless that has a handler, the kernel now calls restart_syscall, which leads to resumeWait.
		c.setResult(-int64(restartBlock))
		if number == unix.SYS_NANOSLEEP || number == unix.SYS_CLOCK_NANOSLEEP && c.int(1)&unix.TIMER_ABSTIME == 0 {
			storeDuration(c.process, *c.arg(kind.timeout + 1), timespec, left)
		}
	}
}

// clearSets says that no descriptor is ready. An interrupted select leaves its sets as they were.
func clearSets(c *call) {
	for set := 1; set <= 3; set++ {
		for word := uint64(0); *c.arg(set) != 0 && 64*word < uint64(c.int(0)); word++ {
			store(c.process, *c.arg(set)+8*word, uint64(0))
		}
	}
}

// resumeWait goes on with a wait that a signal interrupted, to the deadline that it had.
func (t *tracer) resumeWait(c *call) {
	if w := c.thread.wait; w != nil && w.asked.site() == c.site() {
		*c.number() = *w.asked.number()
		t.waitUntil(c, w.at)
	}
}

// hideIgnoredSignal is for a thread that is about to get a signal. A traced thread is woken even by one that
// it ignores, such as SIGCHLD. Most calls are then made again, but these would fail with EINTR.
func hideIgnoredSignal(c *call) {
	_, isWait := waitKinds[*c.number()]
	if c.errno() == unix.EINTR && (isWait || *c.number() == unix.SYS_SEMOP || socketCalls[*c.number()] != 0) {
		c.setResult(-int64(restartNoHandler))
	}
}

func (t *tracer) cancelWaits(th *thread) {
	if th.wait != nil {
		t.cancel(&th.wait.deadline)
	}
	if th.socketWait != nil {
		t.cancel(&th.socketWait.deadline)
	}
	th.wait, th.socketWait, th.onReturn, th.isHeld = nil, nil, nil, false
}
