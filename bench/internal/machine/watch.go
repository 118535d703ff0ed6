package machine

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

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
