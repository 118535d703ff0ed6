package flowcore

import (
	"context"
	"errors"
	"sync"
)

// DefaultSupervision is how many tasks one person is taken to keep track of.
const DefaultSupervision = 5

// ErrExhausted reports that every slot of a [Supervision] is taken.
var ErrExhausted = errors.New("flowcore: the supervision budget is exhausted")

// Supervision is a budget of attention: how many tasks may be open, which is
// running or awaiting a decision. It is separate from how many a machine could
// run. It is safe for concurrent use, and its zero value has the default size.
type Supervision struct {
	mu        sync.Mutex
	size      int
	taken     int
	exhausted int64
	freed     chan struct{} // closed at the next Release; nil if nobody waits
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
	if s.take(true) != nil {
		return ErrExhausted
	}
	return nil
}

// Acquire waits for a slot until ctx ends.
func (s *Supervision) Acquire(ctx context.Context) error {
	for first := true; ctx.Err() == nil; first = false {
		freed := s.take(first)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Release gives a slot back. It panics if none is taken.
func (s *Supervision) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == 0 {
		panic("flowcore: Supervision.Release without an Acquire")
	}
	s.taken--
	if s.freed != nil {
		close(s.freed)
		s.freed = nil
	}
}

// Exhaustions returns how often work has found no slot, stages included.
func (s *Supervision) Exhaustions() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exhausted
}

// take returns nil if it got a slot, else a channel that says when to try again.
func (s *Supervision) take(count bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken < s.Size() {
		s.taken++
		return nil
	}
	if count {
		s.exhausted++
	}
	if s.freed == nil {
		s.freed = make(chan struct{})
	}
	return s.freed
}
