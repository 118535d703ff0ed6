// Package audit decides whether a runner did the work that it was timed on.
//
// [Auditor.Check] is a pure function of the plan, the runner's record and the
// responder's log. It compares whole ledger entries and whole totals, so a field
// that the ledger gains is checked too.
package audit

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// ErrWrongWork is wrapped by every rejection.
var ErrWrongWork = errors.New("the runner got the work wrong")

// Wrong returns an [ErrWrongWork] with the formatted reason.
func Wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrWrongWork, fmt.Sprintf(format, args...))
}

// A SkipError says why a runner cannot take part, so that it has no run to audit.
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return "skipped: " + e.Reason }

// Skip returns a [SkipError] with the formatted reason.
func Skip(format string, args ...any) error { return &SkipError{fmt.Sprintf(format, args...)} }

// A Record is the runner's side of one run.
type Record struct {
	Totals ledger.Totals
	// Attempts are the ledger's entries, in the order that they settled.
	Attempts []ledger.Entry
	Traffic  *Traffic
	// Opened is the time that the entries count from, on the responder's clock.
	Opened time.Duration
	// Interrupted says that the caller cancelled the run.
	Interrupted bool
	// WarmUp says that the run was not timed, and that its requests did not ask for the tasks' delays.
	WarmUp bool
}

// Findings are what the audit learned from a run that passed.
type Findings struct {
	// Warning is a difference from the simulator that timing can explain, or "".
	Warning string
	// Refused counts the refusals that tasks read, for capacity or for a rate limit.
	Refused int64
	// Intake, Lateness and Latency have an element for each reply that a task
	// read. They are the fields of runners.Record with those names.
	Intake, Lateness, Latency []time.Duration
}

// An Auditor checks one run after another. It reuses its memory, so that it leaves no garbage
// for the next timed run to collect. What an earlier run left in it never affects a result.
// The zero value is ready to use.
type Auditor struct {
	plan   *fixtures.Plan
	record Record
	log    []sockets.Call

	logged   []int32 // by place in the traffic: an index into the log, or none
	latest   []int32 // by step: the index of its latest entry so far that is no hedge's loser, or none
	roles    []role  // by place; empty if no task has a hedge
	answered []time.Duration
	earliest []time.Duration // by step: the earliest that its latest entry so far can have settled
	want     ledger.Entry    // reflection would move a local one to the heap
	findings Findings
}

const none = -1

// Check audits one run. The log is in order of arrival. The error wraps
// [ErrWrongWork], and the findings are valid until the next call.
//
// Of the plan's ideal run it needs only the totals.
func (a *Auditor) Check(plan *fixtures.Plan, record Record, log []sockets.Call) (Findings, error) {
	a.plan = plan
	a.record = record
	a.log = log

	// Each check relies on those before it.
	for _, check := range [...]func() error{
		a.checkRequests, a.checkAttempts, a.checkSchedule, a.checkTimes, a.checkCalls, a.checkTotals, a.compareWithSimulator,
	} {
		if err := check(); err != nil {
			return Findings{}, err
		}
	}
	a.timeReplies()
	return a.findings, nil
}

// mayCancelRunning reports whether anything could have stopped an attempt that
// had started. A budget cannot: it lets those finish.
func (a *Auditor) mayCancelRunning() bool {
	return a.record.Interrupted || a.plan.Scenario.Deadline > 0
}

// placeOf returns the place in the traffic of an entry's attempt.
func (a *Auditor) placeOf(e *ledger.Entry) int {
	return a.record.Traffic.Place(int(e.ID), e.Attempt)
}

// statusOf returns the status of the reply that an entry's attempt read.
func (a *Auditor) statusOf(e *ledger.Entry) sockets.Status {
	return a.record.Traffic.replies[a.placeOf(e)].Status
}

// timeReplies sets the times of each attempt beside the responder's, and counts the refusals.
func (a *Auditor) timeReplies() {
	f := &a.findings
	f.Refused = 0
	f.Intake = emptied(f.Intake, len(a.log))
	f.Lateness = emptied(f.Lateness, len(a.log))
	f.Latency = emptied(f.Latency, len(a.log))
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if a.statusOf(e) == sockets.Unanswered {
			continue
		}
		if a.statusOf(e) == sockets.Refused {
			f.Refused++
		}
		call := &a.log[a.logged[a.placeOf(e)]]
		f.Intake = append(f.Intake, call.Received-(a.record.Opened+e.Start))
		f.Lateness = append(f.Lateness, call.Answered-call.Due)
		f.Latency = append(f.Latency, a.record.Opened+e.End-call.Answered)
	}
}

// emptied returns s with no elements and room for n.
func emptied[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, 0, max(n, 2*cap(s))) // doubling, since n can creep up where timing decides it
	}
	return s[:0]
}

// unset returns s with n elements, each of them none.
func unset(s []int32, n int) []int32 {
	s = emptied(s, n)[:n]
	for i := range s {
		s[i] = none
	}
	return s
}
