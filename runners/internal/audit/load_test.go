package audit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// drawn has arrivals that queue, so that the sums of the scenario's durations are loose bounds.
const drawn = rates + `limit: 1
arrivals: {times: [0s, 1ms, 500ms]}
tasks:
  - {name: a, workflow: a, delay: 100ms}
  - {name: b, workflow: b, delay: {p50: 5ms, p95: 9ms}, tokens: {mean: 900}, fail: 1, retries: 1, backoff: {first: 8ms, jitter: true}}
  - {name: c, workflow: c, delay: 1ms}`

// In limited, b is told to come back after 100ms.
const limited = rates + `models: {m: {input: 1, tpm: 60000, burst: 100ms}}
tasks:
  - {name: a, model: m, delay: 1ms, input_tokens: 100}
  - {name: b, model: m, delay: 1ms, input_tokens: 100, retries: 1}`

const paced = "pace: true\n" + limited

// hedged has each way in which a round of siblings can end. Its hedges start at 10ms.
const hedged = rates + `models:
  slow: {input: 1, first_token: 50ms}
  quick: {input: 2, first_token: 5ms}
tasks:
  - {name: rescued, model: quick, fail: {model: slow}, hedge: 10ms, input_tokens: 100, value: 1}
  - {name: in vain, delay: 15ms, hedge: 10ms, tokens: 100, value: 2}
  - {name: outlived, delay: 15ms, fail: 1, hedge: 10ms, value: 4}
  - {name: retried, delay: 15ms, fail: 2, hedge: 10ms, retries: 1, backoff: 3ms, value: 8}
  - {name: hopeless, delay: 15ms, fail: 9, hedge: 10ms}
  - {name: in time, delay: 1ms, hedge: 10ms, needs: rescued}`

var loadRejections = []rejection{
	{
		name:     "starting before the arrival",
		scenario: drawn,
		spoil:    func(r *run) { r.entry("c#3").Start-- },
		want:     `task "c#3" started at 499.999999ms, but its waits and back-offs last until 500ms`,
	}, {
		name:     "asking for less than the drawn delay",
		scenario: drawn,
		spoil:    func(r *run) { r.call("b#2").Due-- },
		want:     `attempt 1 of task "b#2" asked for a delay of`,
	}, {
		name:     "the bill of another draw",
		scenario: drawn,
		spoil:    func(r *run) { r.attempt("b#2", 2).Usage = r.entry("b#2").Usage },
		want:     `attempt 2 of task "b#2" has usage.tokens`,
	}, {
		name:     "cutting a drawn back-off short after queueing",
		scenario: drawn,
		spoil:    func(r *run) { r.log[r.callIndex(r.attempt("b#2", 2))].Received-- },
		want:     `attempt 2 of task "b#2" came back after`,
	}, {
		name:     "asking for a success in place of a failure",
		scenario: "tasks: [{name: a, fail: true}]",
		spoil:    func(r *run) { r.succeed(r.entry("a")) },
		want:     `attempt 1 of task "a" asked for another outcome than the plan's`,
	}, {
		name:     "hiding tokens from a rate limit",
		scenario: limited,
		spoil:    func(r *run) { r.call("a").Tokens = 0 },
		want:     `attempt 1 of task "a" asked for 0 tokens, not 100`,
	}, {
		name:     "a refusal left unmarked",
		scenario: limited,
		spoil:    func(r *run) { r.entry("b").Refused = false },
		want:     `attempt 1 of task "b" has refused false, not true`,
	}, {
		name:     "a lack of capacity marked as a rate limit",
		scenario: timed,
		spoil:    func(r *run) { r.entry("refused").Refused = true },
		want:     `attempt 1 of task "refused" has refused true, not false`,
	}, {
		name:     "coming back early",
		scenario: limited,
		spoil:    func(r *run) { r.attempt("b", 2).Start-- },
		want:     `attempt 2 of task "b" started at 99.999999ms, but its waits and back-offs last until 100ms`,
	}, {
		name:     "coming back early by the responder's clock",
		scenario: limited,
		spoil:    func(r *run) { r.call("b").Answered += ms },
		want:     `attempt 2 of task "b" came back after 99ms, and had to keep away for 100ms`,
	}, {
		name:     "not pacing",
		scenario: limited,
		spoil:    func(r *run) { r.plan.Scenario.Pace = true },
		want:     `attempt 1 of task "b" was refused by a rate limit, which pace must keep to`,
	}, {
		name:     "dropping a call that pace could have made",
		scenario: paced,
		spoil: func(r *run) {
			r.unsend(r.entry("b"))
			unstarted := r.plan.Entry(1, 1)
			unstarted.Usage = ledger.Usage{}
			unstarted.Unstarted = true
			unstarted.Outcome = ledger.Cancelled
			*r.entry("b") = unstarted
		},
		want: `task "b" was cancelled before it started, with nothing to stop it`,
	}, {
		name:     "hedging early",
		scenario: hedged,
		spoil:    func(r *run) { r.attempt("rescued", 2).Start-- },
		want:     `task "rescued" was hedged at 9.999999ms, before attempt 1 had run for 10ms`,
	}, {
		name:     "a loser that starts before its wait is over",
		scenario: "tasks: [{name: a, wait: 2ms, delay: 5ms, fail: 1, hedge: 1ms}]",
		spoil:    func(r *run) { r.entry("a").Start-- },
		want:     `attempt 1 of task "a" started at 1.999999ms, but its waits and back-offs last until 2ms`,
	}, {
		name:     "two winners",
		scenario: hedged,
		spoil:    func(r *run) { r.attempt("in vain", 2).Retried = false },
		want:     `task "in vain" ended twice`,
	}, {
		name:     "no winner",
		scenario: hedged,
		spoil:    func(r *run) { r.entry("in vain").Retried = true },
		want:     `attempt 1 of task "in vain" has retried true, not false`,
	}, {
		name:     "a loser left off the bill",
		scenario: hedged,
		spoil:    func(r *run) { r.removeEntry("in vain", 2) },
		want:     "requests were sent, but only",
	}, {
		name:     "a loser that costs nothing",
		scenario: hedged,
		spoil:    func(r *run) { r.attempt("in vain", 2).Cost = 0 },
		want:     `attempt 2 of task "in vain" has cost $0`,
	}, {
		name:     "a loser that earns",
		scenario: hedged,
		spoil: func(r *run) {
			loser := r.attempt("in vain", 2)
			r.succeed(loser)
			loser.Value = 2
		},
		want: `attempt 2 of task "in vain" has`,
	}, {
		name:     "cancelling a sibling before the other has won",
		scenario: hedged,
		spoil:    func(r *run) { r.entry("rescued").End-- },
		want:     `attempt 1 of task "rescued" lost to attempt 2, which had not succeeded before it`,
	}, {
		name:     "a hedge that uses up a retry",
		scenario: hedged,
		spoil: func(r *run) {
			for _, n := range []int{3, 4} {
				r.unsend(r.attempt("retried", n))
				r.removeEntry("retried", n)
			}
			r.attempt("retried", 2).Retried = false
		},
		want: `attempt 2 of task "retried" has retried false, not true`,
	}, {
		name:     "leaving out the back-off after siblings",
		scenario: hedged,
		spoil:    func(r *run) { r.attempt("retried", 3).Start-- },
		want:     `attempt 3 of task "retried" started at 27.999999ms, but its waits and back-offs last until 28ms`,
	}, {
		name:     "a hedge with no first attempt",
		scenario: hedged,
		spoil:    func(r *run) { r.removeEntry("rescued", 1) },
		want:     `task "rescued" has attempt 2 where attempt 1 is due`,
	}, {
		name:     "a hedge filed twice",
		scenario: hedged,
		spoil:    func(r *run) { r.record.Attempts = append(r.record.Attempts, *r.attempt("rescued", 2)) },
		want:     `task "rescued" has attempt 2 twice`,
	}, {
		name:     "hedges that take no slot",
		scenario: hedged,
		spoil:    func(r *run) { r.plan.Scenario.Limit = 6 },
		want:     "more than the limit of 6 requests in flight",
	},
}

// succeed makes it as if an attempt had read a good reply.
func (r *run) succeed(e *ledger.Entry) {
	call := &r.log[r.callIndex(e)]
	call.Status = sockets.OK
	r.record.Traffic.NoteReply(r.place(e), call.Reply)
	e.Outcome = ledger.Completed
}

func TestAHedgeThatGetsNoSlotIsDropped(t *testing.T) {
	r := honestRun(t, "limit: 1\ntasks: [{name: a, delay: 5ms, hedge: 1ms, fail: 1, retries: 1}]", 1)
	require.True(t, r.attempt("a", 2).Unstarted)
	_, err := r.check()
	require.NoError(t, err)
}

func TestAStalledRequestExcusesARefusalUnderPace(t *testing.T) {
	r := honestRun(t, limited, 1)
	r.plan.Scenario.Pace = true
	r.record.Opened -= audit.Grace // so every request took that long to arrive
	_, err := r.check()
	require.NoError(t, err)
}
