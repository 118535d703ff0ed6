//go:build linux && amd64

package clock

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// settle lets the processes run until none can, or the run has failed.
//
// The kernel does not tell when a thread falls asleep, so the tracer has to look, each time that it has
// given them its core. Most work is short, so at first it only yields. After that it sleeps for ever longer.
func (t *tracer) settle() {
	const eagerLooks, longestPause = 8, time.Millisecond
	began := time.Now()
	lastStop := began
	defer t.spread(false)
	for turn, looks := 1, 0; t.err == nil; turn++ {
		if turn%64 == 0 {
			t.watch()
		}
		looks++
		if looks > eagerLooks || !t.yield() {
			t.spread(time.Since(began) > longWork)
			pause := unix.NsecToTimespec(int64(min(time.Since(lastStop), longestPause)))
			_ = unix.Nanosleep(&pause, nil) // the next stop ends it, with SIGCHLD
		}
		hasStopped := t.handleNext(unix.WNOHANG)
		if !hasStopped && t.isQuiet() {
			hasStopped = t.handleNext(unix.WNOHANG) // a thread that has just stopped looks asleep too
			if !hasStopped {
				t.findSocketWaits()
				return
			}
		}
		if hasStopped {
			lastStop = time.Now()
			looks = 0
		}
	}
}

// isQuiet reports whether there was an instant at which every thread was asleep. None can wake after that, but through the tracer.
//
// To find each asleep in turn is not enough: A may wake B after the look at B, and fall asleep before the look at A.
// But A has then used CPU time. So the tree is quiet if each thread is asleep, and no time was used during the looks.
func (t *tracer) isQuiet() bool {
	if t.busy != nil && t.threads[t.busy.id] == t.busy && !t.busy.isAsleep() {
		return false
	}
	before := t.readAllCPU()
	for _, th := range t.threads {
		if th.process.isLaunching || !th.isHeld && !th.isAsleep() {
			t.busy = th
			return false
		}
	}
	return t.readAllCPU() == before
}

func (t *tracer) readAllCPU() time.Duration {
	for _, p := range t.processes {
		t.readCPU(p)
	}
	return t.cpu
}

// isAsleep reports whether the thread waits for another, or for the clock. One that waits for a disk does not.
// If it says so, the thread has also left its core, so that its CPU time is up to date.
func (th *thread) isAsleep() bool {
	// The file wchan is the quickest to read. It names the kernel's function in which a thread sleeps, and is "0" for one that does not.
	var buffer [128]byte
	n, _ := unix.Pread(th.wchan, buffer[:], 0)
	isIn := func(part []byte) bool { return bytes.Contains(buffer[:max(0, n)], part) }
	if slices.ContainsFunc(waitFunctions, isIn) {
		return true
	}
	if slices.ContainsFunc(fileServerFunctions, isIn) {
		return false
	}
	n, _ = unix.Pread(th.stat, buffer[:], 0) // if it has ended, wait4 says so
	state := buffer[bytes.LastIndexByte(buffer[:max(0, n)], ')')+2]
	if n <= 0 || state == 'R' || state == 'D' {
		return false
	}
	_, _, isRunning := th.currentCall()
	return !isRunning
}

// These are parts of the names of the functions that never wait for a disk, and of those that wait for one
// in the state of an ordinary sleep, as FUSE and 9P do.
var (
	waitFunctions       = bytes.Fields([]byte("futex poll pause do_wait pipe_read ptrace_stop"))
	fileServerFunctions = bytes.Fields([]byte("request_wait_answer fuse_ p9_"))
)

// noCall stands for the number of a system call where there is none.
const noCall = ^uint64(0)

// currentCall returns the system call in which a thread sleeps. The kernel answers only once the thread has left its core.
func (th *thread) currentCall() (number, firstArg uint64, isRunning bool) {
	text, _ := os.ReadFile(th.path("syscall")) // a thread that has ended is in none
	if _, err := fmt.Sscan(string(text), &number, &firstArg); err != nil {
		number = noCall
	}
	return number, firstArg, bytes.HasPrefix(text, []byte("running"))
}

// waitsFor says, for people, what the commonest calls wait for.
var waitsFor = map[uint64]string{
	unix.SYS_FUTEX: "a lock or another thread", unix.SYS_PAUSE: "time or a signal", unix.SYS_RT_SIGSUSPEND: "a signal", unix.SYS_RT_SIGTIMEDWAIT: "a signal",
	unix.SYS_WAIT4: "a child process", unix.SYS_WAITID: "a child process", unix.SYS_ACCEPT: "a connection", unix.SYS_ACCEPT4: "a connection",
	unix.SYS_EPOLL_WAIT: "events", unix.SYS_EPOLL_PWAIT: "events", unix.SYS_EPOLL_PWAIT2: "events", unix.SYS_RECVFROM: "a socket",
	unix.SYS_POLL: "events", unix.SYS_PPOLL: "events", unix.SYS_SELECT: "events", unix.SYS_PSELECT6: "events",
}

// watch asks whether the run is to end.
func (t *tracer) watch() {
	t.fail(t.interrupted())
	if t.options.Watch == nil {
		return
	}
	if took := time.Since(t.began); took > t.measured+10*time.Millisecond {
		t.measureEffort(took)
	}
	t.fail(t.options.Watch(Status{Elapsed: t.now, IsPaced: t.isPaced, Effort: t.effort, Describe: t.describe}))
}

func (t *tracer) measureEffort(took time.Duration) {
	// CPU time does not grow on a busy machine. But it does not show a process that is stuck on a disk, or a wait in real time.
	const mostSlowdown = 6
	t.measured = took
	took -= t.paced
	t.effort = max(t.effort, min(took, t.readAllCPU()+ownCPU()-t.ownCPU), took/mostSlowdown)
}

func ownCPU() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // that clock is always there
	return time.Duration(used.Nano())
}

// describe takes the processes that are running first, and then the youngest, since their parents only wait for them.
func (t *tracer) describe() []string {
	isRunning := map[*process]bool{}
	for _, th := range t.threads {
		isRunning[th.process] = !th.isAsleep() || isRunning[th.process]
	}
	var running, waiting []string
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(t.processes))) {
		if p := t.processes[id]; isRunning[p] {
			running = append(running, describeProcess(p.commandLine(), id, "is running"))
		} else {
			number, _, _ := t.threads[id].currentCall()
			waiting = append(waiting, describeProcess(p.commandLine(), id, "waits for "+cmp.Or(waitsFor[number], "input or output")))
		}
	}
	lines := slices.Concat(running, waiting)
	return lines[:min(len(lines), mostDescribed)]
}
