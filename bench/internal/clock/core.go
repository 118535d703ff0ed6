//go:build linux && amd64

package clock

import (
	"os"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The tracer, the goroutines and the processes take turns, thousands of times a second. To wake a thread on another
// core takes several times as long as to switch to it on this one. So they all share one core, except during long work.

// A core is the one that a run is kept on.
type core struct {
	all, one unix.CPUSet
	isSpread bool
	// crowdedTil is until when other programs are taken to be on it too.
	crowdedTil time.Time
	procs      int // GOMAXPROCS before
}

// takeCore moves all of this process to the core that the caller is on. Children inherit that.
func (t *tracer) takeCore() {
	var current uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&current)), 0, 0)
	_ = unix.SchedGetaffinity(0, &t.all)
	t.one.Set(int(current))
	t.procs = runtime.GOMAXPROCS(1)
	moveSelf(&t.one)
}

func (t *tracer) releaseCore() {
	moveSelf(&t.all)
	runtime.GOMAXPROCS(t.procs)
}

// yield lets the processes have the core, and reports whether it did. That is quicker than a sleep, unless
// other programs want the core too: each yield then gives one of those a whole turn of milliseconds.
func (t *tracer) yield() bool {
	const turn, memory = time.Millisecond, 50
	began, cpu := time.Now(), t.cpu
	if began.Before(t.crowdedTil) {
		return false
	}
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	if took := time.Since(began); took > turn && t.readAllCPU()-cpu < took/2 {
		t.crowdedTil = began.Add(memory * took)
	}
	return true
}

// longWork is how long the processes run at a stretch before it pays to give them all the cores, as when a program starts.
const longWork = 20 * time.Millisecond

// spread lets the processes use all the cores, or brings them back to the one.
func (t *tracer) spread(isSpread bool) {
	if isSpread == t.isSpread {
		return
	}
	t.isSpread = isSpread
	cores := &t.one
	if isSpread {
		cores = &t.all
	}
	for id := range t.threads {
		_ = unix.SchedSetaffinity(id, cores) // a failure costs only speed
	}
}

// moveSelf may fail, which costs only speed.
func moveSelf(to *unix.CPUSet) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, entry := range threads {
		id, _ := strconv.Atoi(entry.Name())
		_ = unix.SchedSetaffinity(id, to)
	}
}

// getAffinity tells a program of all the cores, since it may size a pool of workers by their number.
func (t *tracer) getAffinity(c *call) {
	c.thread.onReturn = func(c *call) {
		size := min(int(int64(*c.result())), len(bytesOf(&t.all)))
		var actual unix.CPUSet
		if size > 0 {
			_, _ = unix.Pread(c.process.memory, bytesOf(&actual)[:size], int64(*c.arg(2)))
		}
		if actual == t.one {
			_, _ = unix.Pwrite(c.process.memory, bytesOf(&t.all)[:size], int64(*c.arg(2)))
		}
	}
}
