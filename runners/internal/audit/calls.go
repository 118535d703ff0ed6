package audit

import (
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// Grace is how much too early the responder lets a call come under pace. Without it, a runner
// that paces exactly would be refused whenever one request travels faster than the one before.
const Grace = 50 * time.Millisecond

// checkCalls holds the responder's own record of each call to the plan. No runner can alter
// those times, and unlike the sums of checkTimes they stay tight for a task that has queued.
func (a *Auditor) checkCalls() error {
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		call := a.callAt(a.placeOf(e))
		if call == nil {
			continue
		}
		step := a.plan.Step(e.ID)
		if err := a.checkDraws(step, e, call); err != nil {
			return err
		}
		if err := a.checkComeBack(step, e, call); err != nil {
			return err
		}
		if a.plan.Scenario.Pace && call.RetryAfter > 0 && !a.stalledBefore(call) {
			return Wrong("attempt %d of task %q was refused by a rate limit, which pace must keep to", e.Attempt, e.Task)
		}
	}
	return nil
}

// callAt returns nil if the attempt at that place sent no request.
func (a *Auditor) callAt(place int) *sockets.Call {
	if a.logged[place] == none {
		return nil
	}
	return &a.log[a.logged[place]]
}

// checkDraws checks that the request asked for the work that the plan has for its attempt.
func (a *Auditor) checkDraws(step *fixtures.Step, e *ledger.Entry, call *sockets.Call) error {
	drawn := step.Attempt(e.Attempt)
	tokens := min(drawn.Usage.TotalTokens(), sockets.MaxTokens)
	if step != a.plan.Summary && a.plan.Scenario.Models[drawn.Model].TPM > 0 && call.Tokens != tokens {
		return Wrong("attempt %d of task %q asked for %d tokens, not %d", e.Attempt, e.Task, call.Tokens, tokens)
	}
	if call.Status == sockets.Unanswered || call.Status == sockets.Refused {
		return nil
	}
	if asked := call.Due - call.Received; asked < drawn.Delay && !a.record.WarmUp {
		return Wrong("attempt %d of task %q asked for a delay of %v, not %v", e.Attempt, e.Task, asked, drawn.Delay)
	}
	if failed := call.Status == sockets.Failed; failed != drawn.Fails {
		return Wrong("attempt %d of task %q asked for another outcome than the plan's", e.Attempt, e.Task)
	}
	return nil
}

// checkComeBack checks that a retry kept away for its pause, counted from the reply that caused it.
func (a *Auditor) checkComeBack(step *fixtures.Step, e *ledger.Entry, call *sockets.Call) error {
	failed := a.roleOf(e).follows
	if failed == 0 {
		return nil
	}
	cause := a.callAt(a.record.Traffic.Place(int(e.ID), failed))
	if cause == nil || a.abandoned(cause) {
		return nil
	}
	away := call.Received - cause.Answered
	if pause := a.pauseAfter(step, e.ID, failed); away < pause {
		return Wrong("attempt %d of task %q came back after %v, and had to keep away for %v", e.Attempt, e.Task, away, pause)
	}
	return nil
}

// pauseAfter returns a failed attempt's back-off, or its refusal's time to come back if that is longer.
func (a *Auditor) pauseAfter(step *fixtures.Step, id int64, attempt int) time.Duration {
	traffic := a.record.Traffic
	return max(step.Attempt(attempt).Backoff, traffic.RetryAfter(traffic.Place(int(id), attempt)))
}

// stalledBefore reports whether the machine held up a request, no later than this one, for much
// of the grace. Requests then arrive in a bunch, however well they were paced.
func (a *Auditor) stalledBefore(refused *sockets.Call) bool {
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		call := a.callAt(a.placeOf(e))
		if call != nil && call.Received <= refused.Received && call.Received-(a.record.Opened+e.Start) > Grace/2 {
			return true
		}
	}
	return false
}

// isOversized reports whether pace could never let the attempt start, as it has drawn more
// tokens than its model's bucket holds.
func (a *Auditor) isOversized(e *ledger.Entry) bool {
	drawn := a.plan.Step(e.ID).Attempt(e.Attempt)
	limits := a.plan.Scenario.Models[drawn.Model].Limits()
	return a.plan.Scenario.Pace && !limits.Holds(drawn.Usage.TotalTokens())
}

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

// checkRequests pairs each request in the log with one that was recorded as
// sent, and fills in logged.
func (a *Auditor) checkRequests() error {
	traffic := a.record.Traffic
	if sent := traffic.countSent(); sent != len(a.log) {
		return Wrong("the responder got %d requests, but %d attempts were recorded as sent", len(a.log), sent)
	}
	a.logged = unset(a.logged, len(traffic.replies))
	for i := range a.log {
		place, ok := traffic.placeOfID(a.log[i].ID)
		if !ok || !traffic.sent(place) {
			return Wrong("the responder got a request that no attempt was recorded as sending")
		}
		if a.logged[place] != none {
			return Wrong("the responder got a request twice")
		}
		a.logged[place] = int32(i)
	}
	return nil
}
