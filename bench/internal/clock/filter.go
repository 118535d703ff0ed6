//go:build linux && amd64

package clock

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// A trap is a system call that stops its thread, for the tracer to deal with. All others run at full speed.
type trap struct {
	handle func(*tracer, *call)
	when   condition // nil for always
}

// trapTable returns the traps, by the call's number.
func trapTable() map[uint64]trap {
	traps := map[uint64]trap{
		unix.SYS_CLOCK_GETTIME: {handle: (*tracer).clockGettime},
		unix.SYS_GETTIMEOFDAY:  {handle: (*tracer).gettimeofday},
		unix.SYS_TIME:          {handle: (*tracer).time},
		unix.SYS_TIMES:         {handle: (*tracer).times},

		unix.SYS_RESTART_SYSCALL: {handle: (*tracer).resumeWait},
		unix.SYS_SETSOCKOPT:      {(*tracer).setsockopt, isOneOf(2, unix.SO_RCVTIMEO, unix.SO_SNDTIMEO, unix.SO_RCVTIMEO_NEW, unix.SO_SNDTIMEO_NEW, unix.TCP_NODELAY)},
		unix.SYS_GETSOCKOPT:      {(*tracer).getsockopt, isOneOf(2, unix.SO_RCVTIMEO, unix.SO_SNDTIMEO, unix.SO_RCVTIMEO_NEW, unix.SO_SNDTIMEO_NEW)},

		unix.SYS_ALARM:            {handle: (*tracer).alarm},
		unix.SYS_SETITIMER:        {(*tracer).setitimer, isOneOf(0, unix.ITIMER_REAL)},
		unix.SYS_GETITIMER:        {(*tracer).getitimer, isOneOf(0, unix.ITIMER_REAL)},
		unix.SYS_TIMER_CREATE:     {handle: (*tracer).timerCreate},
		unix.SYS_TIMER_SETTIME:    {handle: (*tracer).usePOSIXTimer},
		unix.SYS_TIMER_GETTIME:    {handle: (*tracer).usePOSIXTimer},
		unix.SYS_TIMER_GETOVERRUN: {handle: (*tracer).usePOSIXTimer},
		unix.SYS_TIMER_DELETE:     {handle: (*tracer).usePOSIXTimer},
		unix.SYS_TIMERFD_CREATE:   {handle: (*tracer).timerfdCreate},
		unix.SYS_TIMERFD_SETTIME:  {handle: (*tracer).useTimerfd},
		unix.SYS_TIMERFD_GETTIME:  {handle: (*tracer).useTimerfd},

		unix.SYS_BIND:     {handle: (*tracer).bind},
		unix.SYS_LISTEN:   {handle: (*tracer).listen},
		unix.SYS_CONNECT:  {handle: (*tracer).connect},
		unix.SYS_SENDTO:   {(*tracer).sendto, isNotNull(4)},
		unix.SYS_SENDMSG:  {handle: (*tracer).sendmsg},
		unix.SYS_SENDMMSG: {handle: (*tracer).sendmsg},

		unix.SYS_SCHED_GETAFFINITY: {handle: (*tracer).getAffinity},
		// This is the last moment at which a process's CPU time can be read.
		unix.SYS_EXIT_GROUP: {handle: func(t *tracer, c *call) { t.readCPU(c.process) }},
		// A ring has timeouts and connections that no system call shows. Programs that use one fall back on epoll.
		unix.SYS_IO_URING_SETUP: {handle: func(_ *tracer, c *call) { c.fail(unix.ENOSYS) }},

		// These wait in ways that the clock does not know.
		unix.SYS_IO_SUBMIT:     {handle: unsupported("io_submit")},
		unix.SYS_IO_GETEVENTS:  {unsupported("io_getevents with a timeout"), isNotNull(4)},
		unix.SYS_IO_PGETEVENTS: {unsupported("io_pgetevents with a timeout"), isNotNull(4)},
		unix.SYS_RECVMMSG:      {unsupported("recvmmsg with a timeout"), isNotNull(4)},
		unix.SYS_FUTEX_WAITV:   {unsupported("futex_waitv with a timeout"), isNotNull(3)},
		unix.SYS_FUTEX_WAIT:    {unsupported("futex_wait with a timeout"), isNotNull(4)},
	}
	for number, kind := range waitKinds {
		when := isNotNull(kind.timeout)
		if kind.form == milliseconds {
			when = isPositive(kind.timeout)
		}
		traps[number] = trap{(*tracer).beginWait, when}
	}
	return traps
}

func unsupported(what string) func(*tracer, *call) {
	return func(t *tracer, c *call) { t.failIn(c.process, "uses "+what+", which virtual time does not cover") }
}

// A filter is a program in classic BPF, which the kernel runs on each system call's number and arguments.
// A condition is a piece of one that ends in a verdict.
type condition []unix.SockFilter

// These are offsets in struct seccomp_data.
const numberOffset, archOffset, argsOffset = 0, 4, 16

var (
	allow = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	stop  = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE}
	// kill is for a call of another ABI, whose numbers mean other things.
	kill = unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_KILL_PROCESS}
)

func loadWord(offset int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
}

// branch compares the word that was loaded, and then skips so many instructions.
func branch(comparison uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | comparison, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

func isNotNull(arg int) condition {
	return condition{loadWord(argsOffset + 8*arg), branch(unix.BPF_JEQ, 0, 0, 3), loadWord(argsOffset + 8*arg + 4), branch(unix.BPF_JEQ, 0, 0, 1), allow, stop}
}

// isPositive is for an int.
func isPositive(arg int) condition {
	return condition{loadWord(argsOffset + 8*arg), branch(unix.BPF_JEQ, 0, 2, 0), branch(unix.BPF_JGE, 1<<31, 1, 0), stop, allow}
}

func isOneOf(arg int, values ...uint32) condition {
	c := condition{loadWord(argsOffset + 8*arg)}
	for i, value := range values {
		c = append(c, branch(unix.BPF_JEQ, value, len(values)-i, 0))
	}
	return append(c, allow, stop)
}

func compileFilter() []unix.SockFilter {
	filter := []unix.SockFilter{
		loadWord(archOffset), branch(unix.BPF_JEQ, auditArch, 1, 0), kill,
		loadWord(numberOffset), branch(unix.BPF_JGE, foreignCalls, 0, 1), kill,
	}
	traps := trapTable()
	for _, number := range slices.Sorted(maps.Keys(traps)) {
		when := traps[number].when
		if when == nil {
			when = condition{stop}
		}
		filter = append(append(filter, branch(unix.BPF_JEQ, uint32(number), 0, len(when))), when...)
	}
	return append(filter, allow)
}
