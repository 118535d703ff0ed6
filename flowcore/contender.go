package flowcore

import (
	"sync"
	"time"
)

// A contender is a goroutine that executes one job after another, and takes the run's
// lock after each. The zero value is ready to use.
//
// With jobs of under a microsecond it wants the lock nearly all the time. If another goroutine
// does too, the lock changes processors with almost every job and takes the run's state along,
// which costs more than the jobs do. So a contender that keeps colliding backs off for a moment,
// and the other gets through dozens of jobs with that state in its cache.
type contender struct {
	lastWaitEnded time.Time
}

const (
	// A contender backs off if it must wait for the lock again within collisionWindow. So one
	// whose jobs take longer by the clock never does, however busy the lock is.
	collisionWindow = 2 * time.Microsecond
	// backOffSpins take about 10 µs at 4 GHz. A sleep would take up to a millisecond, and a
	// wait on the clock would never end under testing/synctest.
	backOffSpins = 40_000
)

func (c *contender) lock(mu *sync.Mutex) {
	if !mu.TryLock() {
		c.waitFor(mu)
	}
}

func (c *contender) waitFor(mu *sync.Mutex) {
	if time.Since(c.lastWaitEnded) < collisionWindow {
		for range backOffSpins {
		}
	}
	mu.Lock()
	c.lastWaitEnded = time.Now()
}
