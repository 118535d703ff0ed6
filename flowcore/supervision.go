package flowcore

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
)

// DefaultSupervision is how many tasks one person is taken to keep track of.
const DefaultSupervision = 5

// ErrExhausted reports that every slot of a [Supervision] is taken.
var ErrExhausted = errors.New("flowcore: the supervision budget is exhausted")

// Supervision is a budget of attention: how many tasks may be open, which is
// running or awaiting a decision. It is separate from how many a machine could
// run. Those who wait for a slot are served in order, and a stage waits for one at
// a time, so runs take turns. It is safe for concurrent use, and its zero value has
// the default size.
type Supervision struct {
	size        int // does not change
	slots       quota.Semaphore
	exhaustions atomic.Int64
}

// NewSupervision returns a budget of size slots, or [DefaultSupervision] if
// size is not above zero.
func NewSupervision(size int) *Supervision { return &Supervision{size: size} }

// Size returns the number of slots.
func (s *Supervision) Size() int {
	if s.size <= 0 {
		return DefaultSupervision
	}
	return s.size
}

// Clamp cuts a requested concurrency down to the budget. A request of zero or
// less means no limit, and so gets the whole budget.
func (s *Supervision) Clamp(concurrency int) int {
	if concurrency <= 0 {
		return s.Size()
	}
	return min(concurrency, s.Size())
}

// TryAcquire takes a slot, or returns [ErrExhausted].
func (s *Supervision) TryAcquire() error {
	if s.tryTake() {
		return nil
	}
	s.exhaustions.Add(1)
	return ErrExhausted
}

// Acquire waits for a slot until ctx ends.
func (s *Supervision) Acquire(ctx context.Context) error {
	if err := ctx.Err(); err != nil || s.tryTake() {
		return err
	}
	ready := make(chan struct{})
	claim := s.claim(func() { close(ready) })
	if claim == nil {
		return nil
	}
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		claim.Drop()
		return ctx.Err()
	}
}

// Release gives a slot back. It panics if none is taken.
func (s *Supervision) Release() {
	if !s.slots.Release() {
		panic("flowcore: Supervision.Release without an Acquire")
	}
}

// Exhaustions returns how often work has found no slot, stages included.
func (s *Supervision) Exhaustions() int64 { return s.exhaustions.Load() }

func (s *Supervision) tryTake() bool { return s.slots.TryTake(s.Size()) }

// claim takes a slot and returns nil, or else gets in line.
func (s *Supervision) claim(wake func()) *quota.Claim {
	claim, granted := s.slots.Claim(s.Size(), false, wake)
	if granted {
		return nil
	}
	s.exhaustions.Add(1)
	return claim
}
