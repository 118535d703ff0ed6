package flowcore

import (
	"sync"
	"time"
)

// A Driver runs jobs and does their waiting: [Goroutines] or a [PollDriver].
type Driver interface {
	// Name says how it waits: "goroutines", or the poller's back end.
	Name() string
	// Register makes a connection usable by jobs on this driver.
	Register(conn Conn) (*Handle, error)

	// engine is called once for each run.
	engine() engine
}

// An engine is a driver as one run sees it. It decides where a job runs and how
// it waits. Whether a job may start, and what its result means, is up to the
// scheduler, which is the same on both drivers.
type engine interface {
	// mutex returns the run's lock.
	mutex() *sync.Mutex
	// unlock releases the lock, and sets going what was launched under it. Code
	// that cannot have launched anything may unlock the mutex directly.
	unlock()

	// The scheduler calls these with the lock held.

	// attach adds a run, and says if the driver cannot serve it. Either way,
	// detach follows once the run is closed.
	attach(s *scheduler) error
	detach(s *scheduler)
	// launch has a.execute called, after the lock is released.
	launch(a *attempt)
	after(d time.Duration, fire func()) timer

	// These are the waits of a Job, which calls them without the lock. They set
	// the attempt's currentWait, or watch its context, so that it can be interrupted.

	delay(j Job, d time.Duration) error
	read(a *attempt, h *Handle, p []byte) (int, error)
	write(a *attempt, h *Handle, p []byte) (int, error)
	tryUntilDone(a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool) error
	blocking(call func() error) error
}

// A timer fires with the run's lock held. Stopping it needs that lock too, so it
// never fires after stop. Stopping one that has fired does nothing.
type timer interface{ stop() }
