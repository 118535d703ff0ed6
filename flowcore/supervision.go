package flowcore

import (
	"context"
	"errors"
	"slices"
	"sync"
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

// A supervisionWait is a stage's place in line for a supervision slot.
//
// The jobs around a nested run cannot end during that wait, and the slots' holders may need what
// those jobs have. So they leave their slots at limiters to others, and the ledger pauses them.
// Their own supervision slots cannot be given up, so a circle of those fails the run.
type supervisionWait struct {
	claim *quota.Claim
	wants *Supervision
	outer *jobContext // nil unless the run is nested

	resumes []func()      // one for each job that a ledger has paused
	over    chan struct{} // closed when a nested run's wait is
}

var errSupervisionHeld = errors.New(
	"flowcore: every slot of this run's Supervision is held by a job that waits for a nested review, so none would ever be free; " +
		"give the nested flow a Supervision of its own, or join the two flows with Then")

// takeSupervisionSlot takes a slot, or has the run scheduled again once it has one.
func (s *stageRun[In, Out]) takeSupervisionSlot() (granted bool) {
	supervision := s.Review.slots
	if s.supervisionWait != nil {
		granted = s.supervisionWait.claim.Granted()
		if granted {
			s.endSupervisionWait()
		}
		return granted
	}
	if supervision.tryTake() {
		return true
	}
	claim := supervision.claim(func() { go s.sched.reschedule() })
	if claim == nil {
		return true
	}
	s.supervisionWait = &supervisionWait{claim: claim, wants: supervision, outer: s.sched.outer}
	if s.sched.outer != nil && s.supervisionWait.beginNested(s.sched) {
		s.sched.pullAgain = true
		s.sched.cancel(&cancellation{reason: errSupervisionHeld, graceful: true})
	}
	return false
}

// beginNested reports whether the wait could never end.
func (w *supervisionWait) beginNested(s *scheduler) (isEndless bool) {
	holdsUpASlot := false
	for job := range w.outer.andOuter {
		holdsUpASlot = holdsUpASlot || job.supervision != nil
		if book := job.job.sched.config.Ledger; book != nil {
			w.resumes = append(w.resumes, book.Pause(job.job.serial))
		}
	}
	w.over = make(chan struct{})
	go w.outer.awaitWithoutSlots(s.ctx, w.over, "a supervision slot")

	nestedWaits.mu.Lock()
	defer nestedWaits.mu.Unlock()
	if holdsUpASlot {
		nestedWaits.all = append(nestedWaits.all, w)
	}
	return isStuck(w.wants, nil)
}

func (s *stageRun[In, Out]) endSupervisionWait() {
	w := s.supervisionWait
	s.supervisionWait = nil
	if w.outer == nil {
		return
	}
	for _, resume := range w.resumes {
		resume()
	}
	close(w.over)
	nestedWaits.mu.Lock()
	defer nestedWaits.mu.Unlock()
	nestedWaits.all = slices.DeleteFunc(nestedWaits.all, func(other *supervisionWait) bool { return other == w })
}

// nestedWaits has the waits that hold up a job with a supervision slot. It spans all runs, since
// any can share a Supervision. Its lock is taken inside a run's, and outside a Supervision's.
var nestedWaits struct {
	mu  sync.Mutex
	all []*supervisionWait
}

// isStuck reports whether every slot of s is held by a job that waits for a slot that will never
// be free. path has the supervisions that led here, so to meet one of them again is a circle.
func isStuck(s *Supervision, path []*Supervision) bool {
	if slices.Contains(path, s) {
		return true
	}
	stuck := map[*jobContext]bool{}
	for _, w := range nestedWaits.all {
		for job := range w.outer.andOuter {
			if job.supervision == s && job.job.valid() && !w.claim.Granted() && isStuck(w.wants, append(path, s)) {
				stuck[job] = true
			}
		}
	}
	return len(stuck) >= s.Size()
}
