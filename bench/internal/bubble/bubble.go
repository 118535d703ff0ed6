// Package bubble runs a function in virtual time, and says what its goroutines are doing.
//
// It is the one place that relies on what Go does not promise: that [synctest.Test] works
// with a zero testing.T, what its clock looks like, and how a dump of the goroutines reads. Its tests pin those.
package bubble

import (
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A Bubble is a function and its goroutines, on a clock that moves only when they all wait.
type Bubble struct {
	id   atomic.Pointer[string]
	done chan struct{}
	// These are set before done is closed.
	leaked bool
	err    error
}

// Start calls f in a new bubble, and does not wait for it.
func Start(f func()) *Bubble {
	b := &Bubble{done: make(chan struct{})}
	go b.run(f)
	return b
}

func (b *Bubble) run(f func()) {
	defer close(b.done)
	defer func() {
		// A panic in f is on another goroutine, so this is synctest's own.
		panicked := recover()
		if panicked == nil {
			return
		}
		b.leaked = strings.HasPrefix(fmt.Sprint(panicked), "deadlock")
		b.err = fmt.Errorf("virtual time cannot be used: %v", panicked)
		if b.leaked {
			b.err = nil
		}
	}()
	// Nothing here fails the T, so only the race detector can make Test end this goroutine.
	b.err = errors.New("the race detector found a race in the run")
	synctest.Test(new(testing.T), func(*testing.T) {
		b.id.Store(new(self().bubble))
		f()
	})
	b.err = nil
}

// Inside reports whether the caller is in a bubble, whose clock has no monotonic reading to strip.
func Inside() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would not look at that reading
}

// Done is closed when f has returned, and its goroutines have ended or wait for ever.
func (b *Bubble) Done() <-chan struct{} { return b.done }

// Leaked reports, after Done, whether any of them waits for ever.
func (b *Bubble) Leaked() bool { return b.leaked }

// Err returns, after Done, any other fault.
func (b *Bubble) Err() error { return b.err }

// Goroutines returns those that are in the bubble now. It stops the world.
func (b *Bubble) Goroutines() []Goroutine {
	id := b.id.Load()
	if id == nil {
		return nil
	}
	return inBubble(*id)
}

// Idle reports whether no goroutine but the caller is running, or ready to. Virtual time never
// waits, so a bubble that is not over is then waiting for something real.
//
// Unlike a comparison of wall and CPU time, that is not misled by a busy machine.
func Idle() bool {
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(counts)
	return counts[0].Value.Uint64()+counts[1].Value.Uint64() <= 1
}
