//go:build linux && amd64

package clock

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A process is one of the tree.
type process struct {
	id     int
	family *family
	// key follows from the seed and from its place in the tree, and not from its ID. born counts its children and threads.
	key, born   uint64
	isLaunching bool // it is not yet the command, and is on the real clock

	pidfd, memory int
	table         uint64 // the address of its [timeTable]
	cpu           time.Duration

	alarm  *timer
	timers map[int32]*timer // those of POSIX, by ID
}

// A thread is one of a process.
type thread struct {
	id      int
	process *process
	key     uint64
	// wchan and stat are its files in /proc, which say whether it sleeps.
	wchan, stat int

	// isHeld says that it naps, and nappedTil is when its naps so far would have ended.
	isHeld    bool
	nappedTil time.Duration
	// onReturn, if set, is called when the system call that it is in returns.
	onReturn func(*call)
	// wait is the call whose timeout was taken away, or the last one if a signal interrupted that.
	wait       *wait
	socketWait *socketWait
}

// mix returns a key that depends on both, as the last step of SplitMix64 makes it.
func mix(key, n uint64) uint64 {
	x := key*0x9e3779b97f4a7c15 + n + 1
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (p *process) nextKey() uint64 {
	p.born++
	return mix(p.key, p.born)
}

func (t *tracer) addProcess(id int, f *family, key uint64) *process {
	p := &process{id: id, family: f, key: key, memory: -1, timers: map[int32]*timer{}}
	p.alarm = t.newAlarm(p)
	t.processes[id] = p
	t.activity.Changes++
	f.size.Add(1)
	t.addThread(id, p)
	var err error
	p.pidfd, err = unix.PidfdOpen(id, 0)
	t.check(p, errors.Join(err, p.openMemory()))
	return p
}

func (p *process) openMemory() (err error) {
	_ = unix.Close(p.memory)
	p.memory, err = unix.Open(fmt.Sprintf("/proc/%d/mem", p.id), unix.O_RDWR|unix.O_CLOEXEC, 0)
	return err
}

func (t *tracer) addThread(id int, p *process) {
	th := &thread{id: id, process: p, key: p.nextKey()}
	th.wchan, _ = unix.Open(th.path("wchan"), unix.O_RDONLY|unix.O_CLOEXEC, 0) // some kernels have none
	var err error
	th.stat, err = unix.Open(th.path("stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	t.check(p, err)
	t.threads[id] = th
}

func (th *thread) path(name string) string {
	return fmt.Sprintf("/proc/%d/task/%d/%s", th.process.id, th.id, name)
}

func (t *tracer) removeThread(th *thread) {
	t.cancelWaits(th)
	_ = unix.Close(th.wchan)
	_ = unix.Close(th.stat)
	delete(t.threads, th.id)
}

func (t *tracer) removeProcess(p *process) {
	t.deleteTimers(p)
	t.cancel(&p.alarm.deadline)
	_ = unix.Close(p.pidfd)
	_ = unix.Close(p.memory)
	delete(t.processes, p.id)
	t.activity.Changes++
	if p.family.size.Add(-1) == 0 {
		t.deleteTimerfds(p.family)
	}
}

// readCPU adds to the tree's CPU time what the process has used since the last reading.
func (t *tracer) readCPU(p *process) {
	const scheduledTime = 2 // in the low bits of the ID of a process's clock
	var used unix.Timespec
	if unix.ClockGettime(int32(^p.id<<3|scheduledTime), &used) != nil {
		return
	}
	if !p.isLaunching {
		t.cpu += time.Duration(used.Nano()) - p.cpu
	}
	p.cpu = time.Duration(used.Nano())
}

func (p *process) commandLine() string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.id)) // one that has ended has none
	return strings.ReplaceAll(string(line), "\x00", " ")
}

// borrow calls use with a copy of one of the process's descriptors. It does nothing if there is no such one.
func (t *tracer) borrow(p *process, fd int32, use func(fd int)) {
	own, err := unix.PidfdGetfd(p.pidfd, int(fd), 0)
	if err == nil {
		use(own)
		_ = unix.Close(own)
	} else if !errors.Is(err, unix.EBADF) {
		t.check(p, err)
	}
}

// load reads a value from a process's memory. T must hold no pointer.
func load[T any](p *process, address uint64) (value T, ok bool) {
	n, _ := unix.Pread(p.memory, bytesOf(&value), int64(address))
	return value, n == int(unsafe.Sizeof(value))
}

// store writes one, unless the address is null.
func store[T any](p *process, address uint64, value T) {
	if address != 0 {
		_, _ = unix.Pwrite(p.memory, bytesOf(&value), int64(address)) // it fails for a bad address, or a process that has ended
	}
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// A call is a system call at which a thread is stopped. Changes to its registers take effect when the thread goes on.
type call struct {
	registers
	thread  *thread
	process *process
}

func (c *call) int(arg int) int32 { return int32(*c.arg(arg)) }

func (c *call) setResult(result int64) { *c.result() = uint64(result) }

// errno returns the error of a call that has returned, if it has one.
func (c *call) errno() unix.Errno { return unix.Errno(max(0, -int64(*c.result()))) }

// answer gives the call a result, and keeps it from the kernel.
func (c *call) answer(result int64) {
	*c.number() = noCall
	c.setResult(result)
}

// fail is answer for the outcome of a call that the tracer made in its place, which may be nil.
func (c *call) fail(err error) {
	errno, _ := errors.AsType[unix.Errno](err)
	c.answer(-int64(errno))
}
