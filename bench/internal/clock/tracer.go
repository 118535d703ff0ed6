//go:build linux && amd64

package clock

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tracer is the one thread that controls the processes. The kernel stops a thread at each trap, signal, fork
// and exec, and tells the tracer through wait4. That deals with the stop, and lets the thread go on.
type tracer struct {
	options Options
	traps   map[uint64]trap
	patch   *vdsoPatch
	// interrupted returns an error if the run is to end.
	interrupted func() error
	err         error // the first reason to end the run

	epoch     time.Time     // the wall clock's time at the start
	now       time.Duration // since then
	grain     time.Duration // the shortest jump
	table     timeTable
	deadlines map[*deadline]bool

	jobs      uint64 // how many there have been
	processes map[int]*process
	threads   map[int]*thread
	// early has the new threads that stopped or ended before their parent had told of them.
	early map[int]unix.WaitStatus
	// busy is the thread that was last found running. It is likely to be so again.
	busy *thread

	timerfds          map[string]*timer // by the ID of the eventfd that stands for each
	hasSocketTimeouts bool
	network
	files
	core

	activity Activity
	cpu      time.Duration
	// began and ownCPU are the real time, and this process's CPU time, at the start.
	began  time.Time
	ownCPU time.Duration
	// effort is [Status.Effort], as it was measured at that real time.
	effort, measured time.Duration
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (t *tracer) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *tracer) failIn(p *process, what string) {
	t.fail(&UnsupportedError{describeProcess(p.commandLine(), p.id, what)})
}

// check ends the run if a process is out of the tracer's reach, unless that is because it has been killed.
func (t *tracer) check(p *process, err error) {
	if err != nil && p.commandLine() != "" {
		t.failIn(p, "cannot be put on virtual time: "+err.Error())
	}
}

// handleNext deals with one stop or end of a thread, and reports whether there was any.
func (t *tracer) handleNext(flags int) bool {
	var status unix.WaitStatus
	// WNOTHREAD leaves alone the children that the rest of this program has started.
	id, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD|flags, nil)
	if id > 0 {
		t.handle(id, status)
	}
	return id > 0 || errors.Is(err, unix.EINTR)
}

func (t *tracer) handle(id int, status unix.WaitStatus) {
	th := t.threads[id]
	switch {
	case th == nil:
		t.early[id] = status
	case status.Stopped():
		t.handleStop(th, status)
	default:
		t.handleEnd(th, status)
	}
}

func (t *tracer) handleEnd(th *thread, status unix.WaitStatus) {
	t.removeThread(th)
	p := th.process
	if th.id != p.id { // the first thread's end is reported last, and is the process's
		return
	}
	t.removeProcess(p)
	if f := p.family; f.root == p.id {
		f.root = 0
		t.ends = append(t.ends, func() { f.job.end(exitError(syscall.WaitStatus(status))) })
	}
}

func (t *tracer) handleStop(th *thread, status unix.WaitStatus) {
	const syscallReturn = unix.SIGTRAP | 0x80
	var signal unix.Signal // to pass on
	switch event := int(status) >> 16; {
	case event == unix.PTRACE_EVENT_SECCOMP:
		t.editCall(th, t.handleTrap)
		if th.isHeld {
			return
		}
	case event == unix.PTRACE_EVENT_EXEC:
		t.handleExec(th)
	case event == unix.PTRACE_EVENT_CLONE, event == unix.PTRACE_EVENT_FORK, event == unix.PTRACE_EVENT_VFORK:
		t.handleBirth(th)
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		_ = ptrace(unix.PTRACE_LISTEN, th.id, 0) // it got SIGSTOP, and stays stopped until SIGCONT
		return
	case event == unix.PTRACE_EVENT_STOP:
		t.endSocketWait(th)
	case status.StopSignal() == syscallReturn:
		onReturn := th.onReturn
		th.onReturn = nil
		t.editCall(th, onReturn)
	default:
		signal = status.StopSignal()
		t.editCall(th, hideIgnoredSignal)
	}
	request := unix.PTRACE_CONT
	if th.onReturn != nil {
		request = unix.PTRACE_SYSCALL
	}
	_ = ptrace(request, th.id, uintptr(signal)) // it fails only if the thread was killed, which is reported next
}

// editCall lets a function change the call at which a thread is stopped.
func (t *tracer) editCall(th *thread, edit func(*call)) {
	c := &call{thread: th, process: th.process}
	if edit == nil || unix.PtraceGetRegs(th.id, &c.PtraceRegs) != nil {
		return
	}
	before := c.registers
	edit(c)
	for i, word := range c.words() { // to write one is much quicker than to write all
		if word != before.words()[i] {
			_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_POKEUSR, uintptr(th.id), uintptr(8*i), uintptr(word), 0, 0)
		}
	}
}

func (t *tracer) handleTrap(c *call) {
	if trap, isOurs := t.traps[*c.number()]; isOurs && !c.process.isLaunching {
		trap.handle(t, c)
	}
}

func (t *tracer) handleBirth(parent *thread) {
	message, err := unix.PtraceGetEventMsg(parent.id)
	if err != nil {
		return
	}
	id, p := int(message), parent.process
	if isThread := unix.Tgkill(p.id, id, 0) == nil; isThread {
		t.addThread(id, p)
	} else {
		t.addProcess(id, p.family, p.nextKey()).table = p.table // it has a copy of the patched vDSO
	}
	if status, isEarly := t.early[id]; isEarly {
		delete(t.early, id)
		t.handle(id, status)
	}
}

// handleExec is for a process that has loaded a new program. Whichever thread did that now has the process's ID.
func (t *tracer) handleExec(th *thread) {
	p := th.process
	if former, err := unix.PtraceGetEventMsg(th.id); err == nil && int(former) != th.id && t.threads[int(former)] != nil {
		t.removeThread(t.threads[int(former)])
	}
	t.cancelWaits(th)
	t.deleteTimers(p)
	t.readCPU(p)
	p.isLaunching, p.table, p.born = false, 0, 0
	p.key = mix(p.key, 0)
	err := p.openMemory()
	if err == nil {
		err = t.patchVDSO(p)
	}
	t.check(p, err)
}

// killAll returns when no process is left.
func (t *tracer) killAll() {
	for _, p := range t.processes {
		t.readCPU(p)
	}
	for {
		t.signalAll(unix.SIGKILL) // again each time, as one may have forked
		for id, status := range t.early {
			if status.Stopped() {
				_ = unix.Kill(id, unix.SIGKILL)
			}
		}
		clear(t.early)
		if len(t.threads) == 0 || !t.handleNext(0) {
			return
		}
		for t.handleNext(unix.WNOHANG) {
		}
	}
}

func (t *tracer) signalAll(signal unix.Signal) {
	for id := range t.processes {
		_ = unix.Kill(id, signal) // the ID is its own until the tracer has seen it end
	}
}

// A deadline is something to do at a time on the virtual clock.
type deadline struct {
	at   time.Duration
	key  uint64 // of the thread or process that it is for
	fire func()
}

func (t *tracer) schedule(d *deadline, at time.Duration) {
	d.at = at
	t.deadlines[d] = true
}

func (t *tracer) cancel(d *deadline) { delete(t.deadlines, d) }

// next returns the earliest deadline, or nil. Of those in one instant, the seed and the instant choose one.
func (t *tracer) next() (first *deadline) {
	for d := range t.deadlines {
		if first == nil || d.at < first.at || d.at == first.at && mix(d.key, uint64(d.at)) < mix(first.key, uint64(d.at)) {
			first = d
		}
	}
	return first
}

func newTracer(o Options, interrupted func() error) (*tracer, error) {
	patch, err := loadPatch()
	if err != nil {
		return nil, fmt.Errorf("the vDSO cannot be patched: %w", err)
	}
	t := &tracer{
		options: o, traps: trapTable(), patch: patch, interrupted: interrupted, began: time.Now(), ownCPU: ownCPU(),
		// On a whole second, a program that counts seconds does the same in every run.
		epoch:     cmp.Or(o.Epoch, time.Now()).Round(time.Second),
		deadlines: map[*deadline]bool{}, processes: map[int]*process{}, threads: map[int]*thread{}, early: map[int]unix.WaitStatus{},
		timerfds: map[string]*timer{},
	}
	t.setTime(0)
	if err := t.openFiles(); err != nil {
		return nil, err
	}
	if err := t.openNetwork(); err != nil {
		t.closeFiles()
		return nil, err
	}
	return t, nil
}
