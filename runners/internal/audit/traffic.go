package audit

import (
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
)

// Traffic is what the runner's ends of the sockets sent and read in one run.
//
// Every attempt that the plan allows has a place of its own, so attempts on
// different goroutines need no lock.
type Traffic struct {
	run   uint64 // counted from 1, so that no request's ID is 0
	first []int  // by step, the summary included: the place of its first attempt
	// replies is by place. The ID is set once the request is sent, and the rest
	// once the reply is read.
	replies []sockets.Reply
}

// NewTraffic returns the empty traffic of a plan's first run.
func NewTraffic(plan *fixtures.Plan) *Traffic {
	first := make([]int, len(plan.Steps)+1)
	for i := range plan.Steps {
		first[i+1] = first[i] + plan.Steps[i].MaxAttempts
	}
	summary := first[len(plan.Steps)]
	return &Traffic{run: 1, first: first, replies: make([]sockets.Reply, summary+1)}
}

// Reset empties the traffic for another run.
func (t *Traffic) Reset() {
	t.run++
	clear(t.replies)
}

// Place returns the place of a step's attempt, which is counted from 1.
func (t *Traffic) Place(step, attempt int) int { return t.first[step] + attempt - 1 }

// ID returns the ID for a place's request. It differs from run to run, because
// a late reply from an earlier run may still be in the socket.
func (t *Traffic) ID(place int) uint64 { return t.run<<32 | uint64(place) }

// placeOfID is the inverse of ID. It reports false for an ID of no attempt in this run.
func (t *Traffic) placeOfID(id uint64) (int, bool) {
	place := id - t.ID(0)
	return int(place), place < uint64(len(t.replies))
}

// NoteSent records that a place's request has been sent.
func (t *Traffic) NoteSent(place int) { t.replies[place].ID = t.ID(place) }

// NoteUnsent takes NoteSent back, for a request that was never written.
func (t *Traffic) NoteUnsent(place int) { t.replies[place].ID = 0 }

// NoteReply records the reply that was read for a place.
func (t *Traffic) NoteReply(place int, reply sockets.Reply) { t.replies[place] = reply }

// RetryAfter returns the time to come back in the reply that was read for a place, or 0.
func (t *Traffic) RetryAfter(place int) time.Duration { return t.replies[place].RetryAfter }

func (t *Traffic) sent(place int) bool { return t.replies[place].ID != 0 }

func (t *Traffic) countSent() int {
	count := 0
	for place := range t.replies {
		if t.sent(place) {
			count++
		}
	}
	return count
}
