package runners

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// An auditor holds a run's record against the responder's log, the rules and
// the model. Its slices are scratch space.
type auditor struct {
	*Work
	record *Record
	report sockets.Report

	logged       []*sockets.Call // by call
	last         []*ledger.Entry // by step
	starts, ends []time.Duration
}

// audit is given the time at which the ledger opened.
func (a *auditor) audit(w *Work, r *Record, opened time.Duration, interrupted bool) error {
	a.Work, a.record = w, r
	r.Intake, r.Lateness, r.Latency, r.ResponderCPU = r.Intake[:0], r.Lateness[:0], r.Latency[:0], a.report.CPU
	a.logged, a.last = cleared(a.logged, len(w.calls)), cleared(a.last, len(w.plan.Steps)+1)
	if err := a.requests(); err != nil {
		return err
	}
	for i := range r.Attempts {
		if err := a.attempt(&r.Attempts[i], opened); err != nil {
			return err
		}
	}
	if err := cmp.Or(a.order(), a.limit(), a.sums()); err != nil || interrupted || w.warmUp || w.panics {
		return err
	}
	difference := differ(r.Totals, w.plan.Ideal.Totals)
	switch {
	case difference == "":
	case w.plan.TimingDependent:
		r.Warnings = append(r.Warnings, "timing made the run differ from the model: "+difference)
	default:
		return wrong("%s", difference)
	}
	return nil
}

func cleared[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// requests matches what the responder got with what was recorded as sent.
func (a *auditor) requests() error {
	sent := 0
	for i := range a.calls {
		if a.calls[i].sent {
			sent++
		}
	}
	if got := len(a.report.Calls); got != sent {
		return wrong("the responder got %d requests, but %d attempts were recorded as sent", got, sent)
	}
	for i := range a.report.Calls {
		c := &a.report.Calls[i]
		call := c.ID - a.number<<32
		if call >= uint64(len(a.calls)) || !a.calls[call].sent || a.logged[call] != nil {
			return wrong("the responder got a request twice, or one that is no attempt's")
		}
		a.logged[call] = c
	}
	if billed := a.record.Totals.Attempts; int64(sent) > billed {
		return wrong("%d requests were sent, but only %d attempts billed", sent, billed)
	}
	return nil
}

func (a *auditor) attempt(e *ledger.Entry, opened time.Duration) error {
	step := a.plan.Step(e.ID)
	if before := a.last[e.ID]; before != nil && !before.Retried {
		return wrong("task %q ended twice", e.Task)
	}
	a.last[e.ID] = e
	if e.Unstarted {
		return nil
	}
	call := a.firstCall[e.ID] + e.Attempt - 1
	reply, logged := a.calls[call].reply, a.logged[call]
	if reply.Status != sockets.Unanswered {
		if logged == nil || reply != logged.Reply {
			return wrong("task %q has a reply whose token the responder never gave, so it earns nothing", e.Task)
		}
		r := a.record
		r.Intake = append(r.Intake, logged.Received-opened-e.Start)
		r.Lateness = append(r.Lateness, logged.Answered-logged.Due)
		r.Latency = append(r.Latency, opened+e.End-logged.Answered)
	}
	model, usage, _ := step.Call(e.Attempt)
	if reply.Status == sockets.Refused {
		usage = ledger.Usage{}
	}
	price, err := a.plan.Scenario.Rates.Price(model, usage)
	value := step.Worth()
	if e.Outcome != ledger.Completed || step.Reject {
		value = 0
	}
	switch {
	case e.Outcome == ledger.Completed && reply.Status != sockets.OK:
		return wrong("task %q completed without its reply", e.Task)
	case e.Outcome == ledger.Failed && reply.Status <= sockets.OK && step.Timeout == 0 && !a.panics:
		return wrong("task %q failed, but not by the responder or a timeout", e.Task)
	case err != nil || e.Cost != price || e.Usage != usage || e.Value != value:
		return wrong("task %q was billed %v and earned %d, not %v and %d", e.Task, e.Cost, e.Value, price, value)
	}
	return nil
}

// order checks that every task ended, and none began before what it waits for.
func (a *auditor) order() error {
	for i := range a.plan.Steps {
		if e := a.last[i]; e == nil || e.Retried {
			return wrong("task %q never ended", a.plan.Steps[i].Name)
		}
	}
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		if e.Unstarted {
			continue
		}
		step := a.plan.Step(e.ID)
		for list, awaited := range [...][]int{step.After, step.Needs} {
			for _, k := range awaited {
				if before := a.last[k]; before.Settled > e.Start || list == 1 && before.Outcome != ledger.Completed {
					return wrong("task %q started without %q", e.Task, before.Task)
				}
			}
		}
	}
	return nil
}

// limit goes by the responder's times. It leaves out abandoned calls, which
// stay open there after their slot was freed.
func (a *auditor) limit() error {
	limit := a.plan.Scenario.Limit
	if limit == 0 || limit >= len(a.plan.Steps) {
		return nil
	}
	a.starts, a.ends = a.starts[:0], a.ends[:0]
	for call, c := range a.logged {
		if c != nil && a.calls[call].reply.Status != sockets.Unanswered {
			a.starts, a.ends = append(a.starts, c.Received), append(a.ends, c.Answered)
		}
	}
	slices.Sort(a.starts)
	slices.Sort(a.ends)
	for i := limit; i < len(a.starts); i++ {
		if a.starts[i] < a.ends[i-limit] {
			return wrong("it had more than the limit of %d requests in flight", limit)
		}
	}
	return nil
}

// sums checks the events and the bill against the run's own attempts.
func (a *auditor) sums() error {
	var want ledger.Totals
	n := &want.Events
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		want.Add(e)
		if e.ID == int64(len(a.plan.Steps)) {
			continue
		}
		n.Push++
		if !e.Unstarted {
			n.Pull, n.Async, n.Pop = n.Pull+1, n.Async+1, n.Pop+1
		}
		switch {
		case e.Outcome == ledger.Failed:
			n.Error++
		case e.Outcome == ledger.Completed || a.review != nil && a.inReview(e):
			n.Complete++
		default:
			n.Cancel++
		}
	}
	rates := &a.plan.Scenario.Rates
	want.Cost += ledger.Money(n.Push)*rates.Push + ledger.Money(n.Pull)*(rates.Pull+rates.Async+rates.Pop)
	if difference := differ(a.record.Totals, want); difference != "" {
		return wrong("its totals do not follow from its attempts: %s", difference)
	}
	return nil
}

// inReview reports whether a cancelled attempt had completed: a job that has
// its reply returns without error.
func (a *auditor) inReview(e *ledger.Entry) bool {
	return !e.Unstarted && a.calls[a.firstCall[e.ID]+e.Attempt-1].reply.Status == sockets.OK
}

// differ describes how got differs from want, or returns "".
func differ(got, want ledger.Totals) string {
	var found []string
	for _, figure := range [...]struct {
		name      string
		got, want int64
	}{
		{"value", got.Value, want.Value}, {"cost in nano-dollars", int64(got.Cost), int64(want.Cost)},
		{"tokens", got.Usage.TotalTokens(), want.Usage.TotalTokens()}, {"messages", got.Usage.Messages, want.Usage.Messages},
		{"completed", got.Completed, want.Completed}, {"failed", got.Failed, want.Failed},
		{"cancelled", got.Cancelled, want.Cancelled}, {"useful", got.Useful, want.Useful},
	} {
		if figure.got != figure.want {
			found = append(found, fmt.Sprintf("%s %d, not %d", figure.name, figure.got, figure.want))
		}
	}
	if got.Events != want.Events {
		found = append(found, fmt.Sprintf("events %+v, not %+v", got.Events, want.Events))
	}
	return strings.Join(found, "; ")
}
