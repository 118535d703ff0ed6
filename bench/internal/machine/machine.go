// Package machine describes the computer, and notices what else runs on it.
package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Kernel returns the system's name and release.
func Kernel() string {
	var u unix.Utsname
	if unix.Uname(&u) != nil {
		return runtime.GOOS
	}
	return unix.ByteSliceToString(u.Sysname[:]) + " " + unix.ByteSliceToString(u.Release[:])
}

// A Watch warns of other work that would disturb a measurement. It is only a
// courtesy: where a check cannot be made, it says nothing.
type Watch struct {
	Warnings []string // all that it has given

	warn func(string)
	lock *os.File // nil if there is none to be had
}

// Announce tells other measuring runs about this one until Close, and checks
// that the machine is quiet. Each warning goes to warn once.
func Announce(warn func(string)) *Watch {
	w := &Watch{warn: warn, lock: takeLock()}
	w.Check()
	w.checkLoad(readProcStat, runtime.NumCPU())
	return w
}

// takeLock takes a read lock on the file that all measuring runs share. The
// system drops it however the run ends, and it needs only permission to read,
// so it works on another user's file.
func takeLock() *os.File {
	const flags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK // anyone could have left a link or a pipe there
	path := filepath.Join(os.TempDir(), "flowbench.lock")

	// In a shared folder, Linux may refuse O_CREATE on another user's file.
	file, err := os.OpenFile(path, flags, 0)
	if err != nil {
		file, err = os.OpenFile(path, flags|os.O_CREATE, 0o644)
	}
	if err != nil {
		return nil
	}
	_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
	return file
}

// Check looks for another measuring run. Call it between samples.
func (w *Watch) Check() {
	if w.lock == nil {
		return
	}
	// Another process's read lock would stand in the way of a write lock.
	obstacle := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(w.lock.Fd(), unix.F_GETLK, &obstacle)
	if err == nil && obstacle.Type != unix.F_UNLCK {
		w.warnOnce("another flowbench run is measuring on this machine, and each disturbs the other; " +
			"let it finish, then measure again")
	}
}

// Close withdraws the announcement.
func (w *Watch) Close() {
	if w.lock != nil {
		_ = w.lock.Close()
	}
}

func (w *Watch) warnOnce(warning string) {
	if !slices.Contains(w.Warnings, warning) {
		w.Warnings = append(w.Warnings, warning)
		w.warn(warning)
	}
}

// A machine is busy if other work takes more than both of these.
const (
	busyShare      = 0.25 // of all its processor time
	busyProcessors = 0.5
)

// readProcStat returns "" on a system that has no such file.
func readProcStat() string {
	stat, _ := os.ReadFile("/proc/stat")
	return string(stat)
}

// checkLoad watches the processors for a moment. The load average will not do,
// as it still remembers flowbench's own compiling.
func (w *Watch) checkLoad(readStat func() string, processors int) {
	before := parseTicks(readStat())
	if before.all == 0 {
		return
	}
	time.Sleep(200 * time.Millisecond)
	after := parseTicks(readStat())

	share := (after.busy - before.busy) / (after.all - before.all)
	if share > busyShare && share*float64(processors) > busyProcessors {
		w.warnOnce(fmt.Sprintf("the machine is busy (%.0f%% of its processor time is in use), so timings will be noisy; "+
			"stop the other work or use a quieter machine", 100*share))
	}
}

// ticks is the time that all the processors have spent since the machine started.
type ticks struct{ busy, all float64 }

// parseTicks reads the first line of /proc/stat.
func parseTicks(stat string) ticks {
	const (
		idle    = 3
		iowait  = 4
		counted = 8 // the columns after these are guests' time, which the first two include
	)
	line, _, _ := strings.Cut(stat, "\n")
	numbers, ok := strings.CutPrefix(line, "cpu ")
	if !ok {
		return ticks{}
	}
	var t ticks
	fields := strings.Fields(numbers)
	for i, field := range fields[:min(len(fields), counted)] {
		n, _ := strconv.ParseFloat(field, 64)
		t.all += n
		if i != idle && i != iowait {
			t.busy += n
		}
	}
	return t
}
