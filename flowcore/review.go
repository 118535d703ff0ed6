package flowcore

import (
	"container/list"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Verdict is the answer to a result under review.
type Verdict uint8

// The verdicts. A gate returns Undecided to have a person asked.
const (
	Undecided Verdict = iota
	Accepted
	Rejected
)

// Decisions is a queue of results that wait for a person, first in, first out.
// Put it in [Stage.Review], and have each reviewer loop over [Decisions.Next].
// It is safe for concurrent use, and runs may share one.
type Decisions[T any] struct {
	slots *Supervision
	gate  func(T) Verdict

	// mu guards the rest, and each Decision's element. A run takes it inside its
	// own lock, so no run may be called while it is held.
	mu      sync.Mutex
	untaken list.List     // of the *Decision[T] that no reviewer has yet
	arrived chan struct{} // closed by the next result; nil while no reviewer waits
	stats   DecisionStats
}

// NewDecisions returns a queue within the budget slots; nil means one of the
// default size. The gate, which may be nil, sees each result first, as part of
// its job, and can decide it before a person is asked.
func NewDecisions[T any](slots *Supervision, gate func(T) Verdict) *Decisions[T] {
	if slots == nil {
		slots = new(Supervision)
	}
	return &Decisions[T]{slots: slots, gate: gate, stats: DecisionStats{Waits: slices.Clone(noWaits)}}
}

// Next waits for the oldest result that no reviewer has taken, until ctx ends.
// The caller must then accept or reject it.
func (d *Decisions[T]) Next(ctx context.Context) (*Decision[T], error) {
	for ctx.Err() == nil {
		decision, arrived := d.takeOldest()
		if decision != nil {
			return decision, nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// takeOldest returns a decision, or else a channel that says when to try again.
func (d *Decisions[T]) takeOldest() (*Decision[T], <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if oldest := d.untaken.Front(); oldest != nil {
		decision, _ := d.untaken.Remove(oldest).(*Decision[T])
		return decision, nil
	}
	if d.arrived == nil {
		d.arrived = make(chan struct{})
	}
	return nil, d.arrived
}

// Stats returns the queue's figures so far.
func (d *Decisions[T]) Stats() DecisionStats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.Waits = slices.Clone(stats.Waits)
	return stats
}

func (d *Decisions[T]) countGateVerdict(v Verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v == Accepted {
		d.stats.AutoAccepted++
	} else {
		d.stats.AutoRejected++
	}
}

// submit queues a result for a person. Either onVerdict is called once, on the
// reviewer's goroutine, or the decision is withdrawn.
func (d *Decisions[T]) submit(value T, onVerdict func(Verdict)) *Decision[T] {
	d.mu.Lock()
	defer d.mu.Unlock()
	decision := &Decision[T]{value: value, queue: d, submitted: time.Now(), onVerdict: onVerdict}
	decision.element = d.untaken.PushBack(decision)
	d.stats.Depth++
	d.stats.Peak = max(d.stats.Peak, d.stats.Depth)
	if d.arrived != nil {
		close(d.arrived)
		d.arrived = nil
	}
	return decision
}

// close takes a decision out of the queue. A reviewer and a cancel can race for
// that, and it reports true only to the first.
func (d *Decisions[T]) close(decision *Decision[T], v Verdict) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if decision.element == nil {
		return false
	}
	d.untaken.Remove(decision.element) // does nothing if a reviewer has taken it
	decision.element = nil
	d.stats.countClosed(v, time.Since(decision.submitted))
	return true
}

// A Decision is one result in front of a reviewer.
type Decision[T any] struct {
	value     T
	queue     *Decisions[T]
	element   *list.Element // nil once it is decided or withdrawn
	submitted time.Time
	onVerdict func(Verdict)
}

// Value returns the result.
func (d *Decision[T]) Value() T { return d.value }

// Accept lets the result move on and earn its value. It reports false if the
// packet was cancelled or decided already.
func (d *Decision[T]) Accept() bool { return d.decide(Accepted) }

// Reject ends the packet with [ErrRejected]. It reports as Accept does.
func (d *Decision[T]) Reject() bool { return d.decide(Rejected) }

func (d *Decision[T]) decide(v Verdict) bool {
	first := d.queue.close(d, v)
	if first {
		d.onVerdict(v) // takes the run's lock, so the queue's must be free by now
	}
	return first
}

func (d *Decision[T]) withdraw() bool { return d.queue.close(d, Undecided) }

// DecisionStats describes a decision queue.
type DecisionStats struct {
	// Depth counts the results now waiting for a person or in front of one.
	Depth int `json:"depth"`
	Peak  int `json:"peak"`
	// Decisions by people, and by the gate.
	Accepted     int64 `json:"accepted"`
	Rejected     int64 `json:"rejected"`
	AutoAccepted int64 `json:"auto_accepted"`
	AutoRejected int64 `json:"auto_rejected"`
	// Withdrawn counts results cancelled before a decision.
	Withdrawn int64 `json:"withdrawn"`
	// Waits is a histogram of the time from a result to a person's decision.
	Waits []WaitBucket `json:"waits"`
}

// A WaitBucket counts the waits longer than the bucket before, up to UpTo.
type WaitBucket struct {
	UpTo  time.Duration `json:"up_to_ns"`
	Count int64         `json:"count"`
}

// noWaits is the empty histogram. Its last bucket takes every longer wait.
var noWaits = []WaitBucket{
	{UpTo: 10 * time.Millisecond},
	{UpTo: 30 * time.Millisecond},
	{UpTo: 100 * time.Millisecond},
	{UpTo: 300 * time.Millisecond},
	{UpTo: time.Second},
	{UpTo: 10 * time.Second},
	{UpTo: time.Minute},
	{UpTo: 10 * time.Minute},
	{UpTo: time.Hour},
	{UpTo: math.MaxInt64},
}

// countClosed counts a result that has left the queue. Undecided means withdrawn.
func (s *DecisionStats) countClosed(v Verdict, waited time.Duration) {
	s.Depth--
	switch v {
	case Accepted:
		s.Accepted++
	case Rejected:
		s.Rejected++
	case Undecided:
		s.Withdrawn++
		return
	}
	bucket := slices.IndexFunc(s.Waits, func(b WaitBucket) bool { return waited <= b.UpTo })
	s.Waits[bucket].Count++
}

// startReview takes a task whose job has succeeded. The attempt gives its stage's
// slot back and completes at once. It keeps its supervision slot, and is not
// settled, until the verdict says whether it has earned its value.
func (t *task[In, Out]) startReview() {
	s := t.stage
	a := t.attempt
	s.inFlight--
	a.finishCalls()
	a.emit(nil, ledger.Pop, ledger.Complete)
	switch {
	case t.packet.cause.interrupts():
		t.endReview(Undecided)
	case a.verdict != Undecided:
		s.Review.countGateVerdict(a.verdict)
		t.endReview(a.verdict)
	default:
		decision := s.Review.submit(t.out, t.reviewerDecided)
		t.ensureExtra().withdraw = decision.withdraw
	}
}

// reviewerDecided runs on the reviewer's goroutine, and takes the lock itself.
func (t *task[In, Out]) reviewerDecided(v Verdict) {
	sched := t.stage.sched // read before endReview recycles the task
	sched.mu.Lock()
	t.endReview(v)
	sched.scheduleAndUnlock()
}

// endReview settles the attempt and ends the task. Undecided means that the
// packet was cancelled.
func (t *task[In, Out]) endReview(v Verdict) {
	a := t.attempt
	a.entry.Outcome = ledger.Completed
	var err error
	switch v {
	case Undecided:
		a.entry.Outcome = ledger.Cancelled
		err = t.packet.cause
	case Rejected:
		a.entry.Rejected = true
		err = ErrRejected
	case Accepted:
	}
	t.stage.releaseSupervisionSlot()
	a.sched.post(&a.entry) // with no event: the attempt's last one was its complete
	a.recycle(err)
	t.leave(err)
}
