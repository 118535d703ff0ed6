package flowcore

import (
	"math"
	"slices"
	"time"
)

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
