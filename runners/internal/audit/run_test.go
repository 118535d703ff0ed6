package audit_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// opened is when a made-up run's ledger opened, on the responder's clock.
const opened = time.Hour

// A run is the audit's input, made up with no sockets.
type run struct {
	plan   *fixtures.Plan
	record audit.Record
	log    []sockets.Call
}

// honestRun returns the run that the simulator made of a scenario, as if it had
// gone over sockets. Its plan is left without the ideal run's attempts.
func honestRun(t testing.TB, text string, copies int) *run {
	t.Helper()
	scenario, err := fixtures.Parse("test", strings.NewReader(text))
	require.NoError(t, err)
	scenario.Copies = copies
	plan, err := scenario.Plan()
	require.NoError(t, err)

	r := &run{plan: plan, record: audit.Record{
		Totals:   plan.Ideal.Totals,
		Attempts: plan.IdealAttempts(),
		Traffic:  audit.NewTraffic(plan),
		Opened:   opened,
	}}
	for i := range r.record.Attempts {
		if e := &r.record.Attempts[i]; !e.Unstarted {
			r.exchange(e)
		}
	}
	r.sortLog()
	return r
}

// exchange adds a started entry's request and reply to the traffic and the log.
func (r *run) exchange(e *ledger.Entry) {
	drawn := r.plan.Step(e.ID).Attempt(e.Attempt)
	reply := sockets.Reply{ID: r.record.Traffic.ID(r.place(e)), Token: uint64(1000 + len(r.log))}
	switch {
	case e.Refused:
		reply.Status = sockets.Refused
		reply.RetryAfter = r.pauseAfter(e)
	case e.End-e.Start < drawn.Delay && e.End > e.Start: // abandoned
		reply.Token = 0
	case e.End-e.Start < drawn.Delay:
		reply.Status = sockets.Refused
	case drawn.Fails:
		reply.Status = sockets.Failed
	default:
		reply.Status = sockets.OK
	}
	r.record.Traffic.NoteReply(r.place(e), reply)
	end := opened + e.End
	r.log = append(r.log, sockets.Call{
		Reply: reply, Received: opened + e.Start, Due: end, Answered: end, Tokens: drawn.Usage.TotalTokens(),
	})
}

// pauseAfter returns the time until the retry of an attempt. That is its refusal's time to come
// back, in a scenario with no limit and no back-off.
func (r *run) pauseAfter(e *ledger.Entry) time.Duration {
	if next := r.index(e.Task, e.Attempt+1); next >= 0 {
		return r.record.Attempts[next].Start - e.End
	}
	return time.Second
}

func (r *run) sortLog() {
	slices.SortStableFunc(r.log, func(a, b sockets.Call) int { return cmp.Compare(a.Received, b.Received) })
}

func (r *run) check() (audit.Findings, error) {
	return new(audit.Auditor).Check(r.plan, r.record, r.log)
}

func (r *run) place(e *ledger.Entry) int { return r.record.Traffic.Place(int(e.ID), e.Attempt) }

func (r *run) index(task string, attempt int) int {
	return slices.IndexFunc(r.record.Attempts, func(e ledger.Entry) bool {
		return e.Task == task && e.Attempt == attempt
	})
}

// entry returns the entry of a task's first attempt.
func (r *run) entry(task string) *ledger.Entry { return &r.record.Attempts[r.index(task, 1)] }

func (r *run) attempt(task string, n int) *ledger.Entry { return &r.record.Attempts[r.index(task, n)] }

func (r *run) removeEntry(task string, attempt int) {
	i := r.index(task, attempt)
	r.record.Attempts = slices.Delete(r.record.Attempts, i, i+1)
}

func (r *run) callIndex(e *ledger.Entry) int {
	id := r.record.Traffic.ID(r.place(e))
	return slices.IndexFunc(r.log, func(call sockets.Call) bool { return call.ID == id })
}

// call returns the responder's record of a task's first attempt.
func (r *run) call(task string) *sockets.Call { return &r.log[r.callIndex(r.entry(task))] }

// unsend makes it as if an entry's request had never been sent.
func (r *run) unsend(e *ledger.Entry) {
	i := r.callIndex(e)
	r.log = slices.Delete(r.log, i, i+1)
	r.record.Traffic.NoteReply(r.place(e), sockets.Reply{})
}

// forgetReply makes it as if a task's first attempt had not read its reply.
func (r *run) forgetReply(task string) {
	place := r.place(r.entry(task))
	r.record.Traffic.NoteReply(place, sockets.Reply{ID: r.record.Traffic.ID(place)})
}
