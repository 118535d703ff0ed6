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

	engine() engine
}

// An engine is a driver as one run sees it.
type engine interface {
	// mutex returns the run's lock. Unlocking it through unlock also sets going
	// whatever was launched meanwhile.
	mutex() *sync.Mutex
	unlock()

	// These are called with the lock held.
	attach(r *run) error
	detach(r *run)
	launch(a *attempt)
	interrupt(a *attempt)
	after(d time.Duration, fire func()) timer

	// These are a job's waits, called without it.
	delay(j Job, d time.Duration) error
	offload(a *attempt, call func() error) error
	transfer(a *attempt, h *Handle, dir direction, p []byte) (int, error)
	retry(a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool) error
}

// A timer fires with the lock held, and never after stop.
type timer interface{ stop() }
