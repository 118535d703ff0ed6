package flowcore

import (
	"sync"
	"sync/atomic"
	"time"
)

// A runLock is a mutex that breaks up fights.
//
// Goroutines with jobs of under a microsecond want the lock nearly all the time. A plain
// mutex then changes processors with almost every job and takes the run's state along, which
// costs more than the jobs do. So a goroutine that meets a fight stands back for a moment,
// and the other gets through dozens of jobs with that state in its cache.
type runLock struct {
	sync.Mutex
	lastCollision atomic.Int64 // since lockEpoch
}

const (
	// Two collisions within fightWindow are a fight. With longer jobs they are too rare for
	// that, so those lose none of their parallelism.
	fightWindow = 2 * time.Microsecond
	// standBackSpins take about 10 µs. A sleep would take up to a millisecond, and a wait
	// on the clock would never end under testing/synctest.
	standBackSpins = 40_000
)

var lockEpoch = time.Now()

// Lock blocks until it has the lock.
func (l *runLock) Lock() {
	if !l.TryLock() {
		l.lockAfterCollision()
	}
}

func (l *runLock) lockAfterCollision() {
	now := time.Since(lockEpoch)
	last := time.Duration(l.lastCollision.Swap(int64(now)))
	if now-last < fightWindow {
		for range standBackSpins { //nolint:revive // passing time is its purpose
		}
	}
	l.Mutex.Lock()
}
