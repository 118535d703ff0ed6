package flowcore

import (
	"container/list"
	"context"
	"math"
	"slices"
	"sync"
	"time"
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

	mu      sync.Mutex
	unseen  list.List     // of *Decision[T]
	arrived chan struct{} // closed at the next arrival; nil if nobody waits
	stats   DecisionStats
}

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

// NewDecisions returns a queue within the budget slots; nil means one of the
// default size. The gate, which may be nil, sees each result first, as part of
// its job, and can decide it before a person is asked.
func NewDecisions[T any](slots *Supervision, gate func(T) Verdict) *Decisions[T] {
	if slots == nil {
		slots = new(Supervision)
	}
	d := &Decisions[T]{slots: slots, gate: gate}
	const ms = time.Millisecond
	for _, upTo := range []time.Duration{
		10 * ms, 30 * ms, 100 * ms, 300 * ms, time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, math.MaxInt64,
	} {
		d.stats.Waits = append(d.stats.Waits, WaitBucket{UpTo: upTo})
	}
	return d
}

// Next waits for the oldest result that no reviewer has taken, until ctx ends.
// The caller must then accept or reject it.
func (d *Decisions[T]) Next(ctx context.Context) (*Decision[T], error) {
	for ctx.Err() == nil {
		d.mu.Lock()
		if front := d.unseen.Front(); front != nil {
			next, _ := d.unseen.Remove(front).(*Decision[T])
			d.mu.Unlock()
			return next, nil
		}
		if d.arrived == nil {
			d.arrived = make(chan struct{})
		}
		arrived := d.arrived
		d.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Stats returns the queue's figures so far.
func (d *Decisions[T]) Stats() DecisionStats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.Waits = slices.Clone(stats.Waits)
	return stats
}

func (d *Decisions[T]) screen(value T) Verdict {
	if d.gate == nil {
		return Undecided
	}
	return d.gate(value)
}

func (d *Decisions[T]) noteAutomatic(v Verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v == Accepted {
		d.stats.AutoAccepted++
	} else {
		d.stats.AutoRejected++
	}
}

func (d *Decisions[T]) submit(value T, decided func(Verdict)) *Decision[T] {
	d.mu.Lock()
	defer d.mu.Unlock()
	decision := &Decision[T]{value: value, queue: d, since: time.Now(), decided: decided}
	decision.element = d.unseen.PushBack(decision)
	d.stats.Depth++
	d.stats.Peak = max(d.stats.Peak, d.stats.Depth)
	if d.arrived != nil {
		close(d.arrived)
		d.arrived = nil
	}
	return decision
}

// A Decision is one result in front of a reviewer.
type Decision[T any] struct {
	value   T
	queue   *Decisions[T]
	element *list.Element // nil once closed
	since   time.Time
	decided func(Verdict)
}

// Value returns the result.
func (d *Decision[T]) Value() T { return d.value }

// Accept lets the result move on and earn its value. It reports false if the
// packet was cancelled or decided already.
func (d *Decision[T]) Accept() bool { return d.close(Accepted) }

// Reject ends the packet with [ErrRejected]. It reports as Accept does.
func (d *Decision[T]) Reject() bool { return d.close(Rejected) }

func (d *Decision[T]) withdraw() bool { return d.close(Undecided) }

func (d *Decision[T]) close(v Verdict) bool {
	q := d.queue
	q.mu.Lock()
	if d.element == nil {
		q.mu.Unlock()
		return false
	}
	q.unseen.Remove(d.element) // does nothing if a reviewer has taken it
	d.element = nil
	q.stats.Depth--
	switch v {
	case Accepted:
		q.stats.Accepted++
	case Rejected:
		q.stats.Rejected++
	case Undecided:
		q.stats.Withdrawn++
		q.mu.Unlock()
		return true
	}
	waited := time.Since(d.since)
	q.stats.Waits[slices.IndexFunc(q.stats.Waits, func(b WaitBucket) bool { return waited <= b.UpTo })].Count++
	q.mu.Unlock()
	d.decided(v) // takes the run's lock, which ranks above the queue's
	return true
}
