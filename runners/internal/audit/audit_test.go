package audit_test

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

const ms = time.Millisecond

const rates = "rates: {per_1k_tokens: 0.002, per_attempt: 0.0005, push: 0.0001, pull: 0.00002, pop: 0.000003}\n"

// graph has every ending that does not turn on timing.
const graph = rates + `limit: 2
tasks:
  - {name: plain, delay: 10ms, tokens: 100, value: 1, labels: {prompt: short}}
  - {name: free, delay: 20ms}
  - {name: poor, delay: 5ms, value: 2, reject: true}
  - {name: flaky, delay: 5ms, value: 4, fail: {times: 1, tokens: 7}, retries: 1}
  - {name: broken, delay: 5ms, fail: true}
  - {name: doomed, needs: broken, tokens: 5}
  - {name: later, delay: 1ms, after: plain}
  - {name: needy, delay: 1ms, needs: free}
summary: {delay: 1ms, value: 8}`

// timed has every ending that does.
const timed = rates + `deadline: 100ms
models: {m: {input: 1, capacity: 1}}
review: {delay: 1h, auto: true}
tasks:
  - {name: slow, model: m, delay: 1h, timeout: 10ms, input_tokens: 100}
  - {name: refused, model: m, delay: 1ms, input_tokens: 200, retries: 1}
  - {name: hanging, delay: 1h}
  - {name: idle, delay: 1ms, value: 1, did_work: false}
  - {name: in review, delay: 1ms, value: 2}
  - {name: paused, wait: 1h}
summary: {value: 4}`

func TestHonestRunsPass(t *testing.T) {
	for name, scenario := range map[string]string{
		"graph":    graph,
		"timed":    timed,
		"budget":   rates + "budget: 0.0001\nlimit: 1\ntasks: [{name: a}, {name: b}]",
		"unpriced": "tasks: [{name: a, tokens: 5}]",
	} {
		findings, err := honestRun(t, scenario, 1).check()
		require.NoError(t, err, name)
		require.Empty(t, findings.Warning, name)
	}
}

type rejection struct {
	name     string
	scenario string // graph, if empty
	spoil    func(r *run)
	want     string
}

// rejections has a way to spoil a run for each of the audit's checks.
var rejections = []rejection{
	{
		name:  "a request that never arrived",
		spoil: func(r *run) { r.log = r.log[1:] },
		want:  "the responder got 8 requests, but 9 attempts were recorded as sent",
	}, {
		name:  "a request from an earlier run",
		spoil: func(r *run) { r.log[0].ID -= 1 << 32 },
		want:  "a request that no attempt was recorded as sending",
	}, {
		name:  "a request for an attempt that sent none",
		spoil: func(r *run) { r.log[0].ID = r.record.Traffic.ID(r.place(r.entry("doomed"))) },
		want:  "a request that no attempt was recorded as sending",
	}, {
		name:  "one request in place of another",
		spoil: func(r *run) { r.log[0].ID = r.log[1].ID },
		want:  "got a request twice",
	}, {
		name:  "a request with no entry",
		spoil: func(r *run) { r.removeEntry("later", 1) },
		want:  "9 requests were sent, but only 8 of them billed",
	}, {
		name: "a request from an attempt that claims not to have started",
		spoil: func(r *run) {
			place := r.place(r.entry("doomed"))
			r.record.Traffic.NoteSent(place)
			r.log = append(r.log, sockets.Call{Reply: sockets.Reply{ID: r.record.Traffic.ID(place)}})
		},
		want: "10 requests were sent, but only 9 of them billed",
	}, {
		name:  "an ID beyond the plan",
		spoil: func(r *run) { r.entry("plain").ID = 9 },
		want:  `task "plain" has the ID 9, which is not in the plan`,
	}, {
		name:  "a negative ID",
		spoil: func(r *run) { r.entry("plain").ID = -1 },
		want:  "which is not in the plan",
	}, {
		name:  "an entry filed twice",
		spoil: func(r *run) { r.record.Attempts = append(r.record.Attempts, *r.entry("plain")) },
		want:  `task "plain" ended twice`,
	}, {
		name:  "a retry with no first attempt",
		spoil: func(r *run) { r.removeEntry("flaky", 1) },
		want:  `task "flaky" has attempt 2 where attempt 1 is due`,
	}, {
		name:  "an end before the start",
		spoil: func(r *run) { r.entry("later").End = 0 },
		want:  `the times of task "later" run backwards in attempt 1`,
	}, {
		name:  "a settlement before the end",
		spoil: func(r *run) { r.entry("plain").Settled = 0 },
		want:  `the times of task "plain" run backwards in attempt 1`,
	}, {
		name:  "a retry beside the attempt before it",
		spoil: func(r *run) { r.record.Attempts[r.index("flaky", 2)].Start = r.entry("flaky").Start },
		want:  `the times of task "flaky" run backwards in attempt 2`,
	}, {
		name:  "a guessed token",
		spoil: func(r *run) { r.call("plain").Token++ },
		want:  `task "plain" has a reply whose token the responder never gave`,
	}, {
		name:  "a failure read as a success",
		spoil: func(r *run) { r.call("plain").Status = sockets.Failed },
		want:  `task "plain" has a reply whose token the responder never gave`,
	}, {
		name: "a reply to no request",
		spoil: func(r *run) {
			r.unsend(r.entry("plain"))
			r.record.Traffic.NoteReply(r.place(r.entry("plain")), sockets.Reply{Status: sockets.OK})
		},
		want: `task "plain" has a reply whose token the responder never gave`,
	}, {
		name:  "completing without waiting",
		spoil: func(r *run) { r.forgetReply("plain") },
		want:  `task "plain" completed without its reply`,
	}, {
		name:  "completing on a failure",
		spoil: func(r *run) { r.entry("broken").Outcome = ledger.Completed },
		want:  `task "broken" completed without its reply`,
	}, {
		name:  "failing without waiting",
		spoil: func(r *run) { r.forgetReply("broken") },
		want:  `task "broken" failed, but not by the responder or a timeout`,
	}, {
		name:     "timing out after a success",
		scenario: "tasks: [{name: a, timeout: 1h}]",
		spoil:    func(r *run) { r.entry("a").Outcome = ledger.Failed },
		want:     `task "a" failed, but not by the responder or a timeout`,
	}, {
		name:     "cancelling a failure",
		scenario: timed,
		spoil:    func(r *run) { r.entry("refused").Outcome = ledger.Cancelled },
		want:     `task "refused" was cancelled, though the responder had failed it`,
	}, {
		name:  "cancelling for no reason",
		spoil: func(r *run) { r.entry("plain").Outcome = ledger.Cancelled },
		want:  `task "plain" was cancelled, but not by a deadline or an interruption`,
	}, {
		name:  "no outcome",
		spoil: func(r *run) { r.entry("plain").Outcome = 0 },
		want:  `task "plain" has an attempt with no outcome`,
	}, {
		name:  "a call that cannot be priced",
		spoil: func(r *run) { r.plan.Scenario.Rates.PerAttempt = -1 },
		want:  "was billed for a call that has no price",
	}, {
		name:  "a cheaper bill",
		spoil: func(r *run) { r.entry("plain").Cost -= 100 },
		want:  `attempt 1 of task "plain" has cost $0.0006999, not $0.0007`,
	}, {
		name:  "no usage taken for unknown usage",
		spoil: func(r *run) { r.entry("free").Metered = false },
		want:  `attempt 1 of task "free" has metered false, not true`,
	}, {
		name:  "a rejection left unmarked",
		spoil: func(r *run) { r.entry("poor").Rejected = false },
		want:  `attempt 1 of task "poor" has rejected false, not true`,
	}, {
		name:     "no work let through an automatic review",
		scenario: timed,
		spoil:    func(r *run) { r.entry("idle").Rejected = false },
		want:     `attempt 1 of task "idle" has rejected false, not true`,
	}, {
		name:     "a refused call billed",
		scenario: timed,
		spoil:    func(r *run) { r.entry("refused").Usage.InputTokens = 200 },
		want:     `attempt 1 of task "refused" has usage.inputtokens 200, not 0`,
	}, {
		name:  "giving up with a retry left",
		spoil: func(r *run) { r.entry("flaky").Retried = false },
		want:  `attempt 1 of task "flaky" has retried false, not true`,
	}, {
		name:  "a retry too many",
		spoil: func(r *run) { r.entry("broken").Retried = true },
		want:  `attempt 1 of task "broken" has retried true, not false`,
	}, {
		name:  "a task left out",
		spoil: func(r *run) { r.removeEntry("doomed", 1) },
		want:  `task "doomed" never ended`,
	}, {
		name: "a retry left out",
		spoil: func(r *run) {
			r.unsend(&r.record.Attempts[r.index("flaky", 2)])
			r.removeEntry("flaky", 2)
		},
		want: `task "flaky" never ended`,
	}, {
		name: "the summary left out",
		spoil: func(r *run) {
			r.unsend(r.entry("summary"))
			r.removeEntry("summary", 1)
		},
		want: `task "summary" never ended`,
	}, {
		name:  "dropping a task for no reason",
		spoil: func(r *run) { r.plan.Steps[r.entry("doomed").ID].Needs = []int{0} },
		want:  `task "doomed" was cancelled before it started, with nothing to stop it`,
	}, {
		name:  "not waiting for a task that it is after",
		spoil: func(r *run) { r.entry("later").Start = r.entry("plain").Settled - 1 },
		want:  `task "later" started before "plain" had ended`,
	}, {
		name:  "not waiting for a need",
		spoil: func(r *run) { r.entry("needy").Start = r.entry("free").Settled - 1 },
		want:  `task "needy" started without "free", which it needs`,
	}, {
		name:     "starting though a need failed",
		scenario: "tasks: [{name: a, fail: true}, {name: b, after: a}]",
		spoil:    func(r *run) { r.plan.Steps[1].Needs = []int{0} },
		want:     `task "b" started without "a", which it needs`,
	}, {
		name:  "a third request in flight for a nanosecond",
		spoil: func(r *run) { r.call("poor").Received-- },
		want:  "more than the limit of 2 requests in flight",
	}, {
		name:     "leaving out a wait",
		scenario: "limit: 1\ntasks: [{name: a, delay: 2ms}, {name: b, after: a, wait: 3ms}]",
		spoil:    func(r *run) { r.entry("b").Start-- },
		want:     `attempt 1 of task "b" started at 4.999999ms, but its waits and back-offs last until 5ms`,
	}, {
		name:     "leaving out a back-off",
		scenario: "tasks: [{name: a, delay: 2ms, fail: 1, retries: 1, backoff: 3ms}]",
		spoil:    func(r *run) { r.record.Attempts[1].Start = 2 * ms },
		want:     `attempt 2 of task "a" started at 2ms, but its waits and back-offs last until 5ms`,
	}, {
		name:  "asking for less than the delay",
		spoil: func(r *run) { r.entry("plain").End = 9 * ms },
		want:  `attempt 1 of task "plain" ended at 9ms, but its delay or timeout lasts until 10ms`,
	}, {
		name:     "timing out early",
		scenario: timed,
		spoil:    func(r *run) { r.entry("slow").End = 9 * ms },
		want:     `attempt 1 of task "slow" ended at 9ms, but its delay or timeout lasts until 10ms`,
	}, {
		name:     "deciding with no review",
		scenario: "review: {delay: 3ms}\ntasks: [{name: a, delay: 2ms}]",
		spoil:    func(r *run) { r.entry("a").Settled = 2 * ms },
		want:     `task "a" was decided at 2ms, but its review lasts until 5ms`,
	}, {
		name:     "cancelling a running task before the deadline",
		scenario: timed,
		spoil: func(r *run) {
			r.entry("hanging").End = 99 * ms
			r.entry("hanging").Settled = 99 * ms
		},
		want: `task "hanging" was cancelled at 99ms, before the deadline`,
	}, {
		name:     "dropping a task before the deadline",
		scenario: timed,
		spoil: func(r *run) {
			e := r.entry("paused")
			e.Start = 0
			e.End = 0
			e.Settled = 0
		},
		want: `task "paused" was cancelled at 0s, before the deadline`,
	}, {
		name:     "beating the ideal time",
		scenario: "tasks: [{name: a, delay: 2ms}]",
		spoil:    func(r *run) { r.plan.Ideal.Time += ms },
		want:     "it ended after 2ms, and no scheduler can take less than 3ms",
	}, {
		name:  "an event too few",
		spoil: func(r *run) { r.record.Totals.Events.Pop-- },
		want:  "its totals do not follow from its attempts: events.pop 7, not 8",
	}, {
		name:  "totals that are not the simulator's",
		spoil: func(r *run) { r.plan.Ideal.Totals.Unmetered++ },
		want:  "its totals are not the simulator's: unmetered 0, not 1",
	},
}

func TestRejections(t *testing.T) {
	auditor := new(audit.Auditor) // shared, since nothing that is left in it may matter
	for _, c := range slices.Concat(rejections, loadRejections) {
		t.Run(c.name, func(t *testing.T) {
			scenario := c.scenario
			if scenario == "" {
				scenario = graph
			}
			r := honestRun(t, scenario, 1)
			_, err := auditor.Check(r.plan, r.record, r.log)
			require.NoError(t, err)

			c.spoil(r)
			_, err = auditor.Check(r.plan, r.record, r.log)
			require.ErrorIs(t, err, audit.ErrWrongWork)
			require.ErrorContains(t, err, c.want)
		})
	}
}

// eachField calls visit for every field of a struct, and for those of the structs in it.
func eachField(prefix string, v reflect.Value, visit func(name string, field reflect.Value)) {
	for i := range v.NumField() {
		name := prefix + v.Type().Field(i).Name
		if field := v.Field(i); field.Kind() == reflect.Struct {
			eachField(name+".", field, visit)
		} else if field.CanSet() {
			visit(name, field)
		}
	}
}

// alter gives a field another value, and returns how to put it back.
func alter(t *testing.T, field reflect.Value) (restore func()) {
	t.Helper()
	original := reflect.ValueOf(field.Interface())
	switch {
	case field.CanInt():
		field.SetInt(field.Int() + 1)
	case field.CanUint():
		field.SetUint(field.Uint() + 1)
	case field.Kind() == reflect.Bool:
		field.SetBool(!field.Bool())
	case field.Kind() == reflect.String:
		field.SetString(field.String() + "x")
	case field.Kind() == reflect.Map:
		field.Set(reflect.MakeMap(field.Type()))
	default:
		t.Fatalf("add a case for a field of type %v", field.Type())
	}
	return func() { field.Set(original) }
}

func TestEveryFieldOfEveryEntryIsChecked(t *testing.T) {
	for _, scenario := range []string{graph, timed, drawn, limited, paced, hedged} {
		r := honestRun(t, scenario, 1)
		for i := range r.record.Attempts {
			e := &r.record.Attempts[i]
			eachField("", reflect.ValueOf(e).Elem(), func(name string, field reflect.Value) {
				if slices.Contains([]string{"Serial", "Start", "End", "Settled"}, name) {
					return // a run may take any time, and start its attempts in any order
				}
				defer alter(t, field)()
				_, err := r.check()
				require.ErrorIs(t, err, audit.ErrWrongWork, "%s of %+v", name, *e)
			})
		}
	}
}

func TestEveryFieldOfTheTotalsIsChecked(t *testing.T) {
	r := honestRun(t, graph, 1)
	for _, totals := range []*ledger.Totals{&r.record.Totals, &r.plan.Ideal.Totals} {
		eachField("", reflect.ValueOf(totals).Elem(), func(name string, field reflect.Value) {
			defer alter(t, field)()
			_, err := r.check()
			require.ErrorIs(t, err, audit.ErrWrongWork, name)
			require.ErrorContains(t, err, ": "+strings.ToLower(name)+" ")
		})
	}
}

func TestWhereTimingMattersADifferenceFromTheSimulatorIsAWarning(t *testing.T) {
	r := honestRun(t, timed, 1)
	r.plan.Ideal.Totals.Value = 3
	findings, err := r.check()
	require.NoError(t, err)
	require.Equal(t, "timing made the run differ from the simulator: value 0, not 3", findings.Warning)
}

func TestAnInterruptedRunIsHeldToItsOwnAttemptsOnly(t *testing.T) {
	r := honestRun(t, "tasks: [{name: a, delay: 1ms, fail: true, retries: 1}]", 1)
	r.record.Attempts[0].Retried = false
	r.record.Attempts = r.record.Attempts[:1]
	r.log = r.log[:1]
	r.record.Traffic.NoteReply(r.record.Traffic.Place(0, 2), sockets.Reply{})
	r.record.Totals = ledger.Totals{
		Attempts: 1,
		Failed:   1,
		Events:   ledger.Events{Push: 1, Pull: 1, Async: 1, Pop: 1, Error: 1},
	}
	_, err := r.check()
	require.ErrorIs(t, err, audit.ErrWrongWork)

	r.record.Interrupted = true
	findings, err := r.check()
	require.NoError(t, err)
	require.Empty(t, findings.Warning)

	r.record.Totals.Value++
	_, err = r.check()
	require.ErrorIs(t, err, audit.ErrWrongWork)
}

func TestAnAbandonedCallDoesNotCountAgainstTheLimit(t *testing.T) {
	r := honestRun(t, "limit: 1\ntasks: [{name: a, delay: 1s, timeout: 1ms}, {name: b, delay: 1ms}]", 1)
	r.call("a").Answered += time.Second
	_, err := r.check()
	require.NoError(t, err)
}

func TestEachReplyThatWasReadIsTimed(t *testing.T) {
	r := honestRun(t, "tasks: [{name: read, delay: 4ms, wait: 6ms}, {name: abandoned, delay: 1h, timeout: 20ms}]", 1)
	call := r.call("read")
	call.Received = opened + 7*ms
	call.Due = opened + 11*ms
	call.Answered = opened + 13*ms
	r.entry("read").End = 16 * ms
	r.entry("read").Settled = 16 * ms
	findings, err := r.check()
	require.NoError(t, err)
	require.Equal(t, audit.Findings{
		Intake:   []time.Duration{1 * ms},
		Lateness: []time.Duration{2 * ms},
		Latency:  []time.Duration{3 * ms},
	}, findings)
}

func TestAnAuditNeedsLittleMemoryAndThenNoMore(t *testing.T) {
	r := honestRun(t, graph, 2000)
	auditor := new(audit.Auditor)
	check := func() {
		if _, err := auditor.Check(r.plan, r.record, r.log); err != nil {
			t.Fatal(err)
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check()
	runtime.ReadMemStats(&after)
	// 24 of the bytes are the findings.
	require.Less(t, int(after.TotalAlloc-before.TotalAlloc)/len(r.record.Attempts), 56, "bytes for each attempt")
	require.Zero(t, testing.AllocsPerRun(3, check))
}

func TestCheckIdeal(t *testing.T) {
	r := honestRun(t, graph, 1)
	ideal := r.plan.Ideal
	slices.Reverse(r.record.Attempts)
	r.entry("plain").End++
	require.NoError(t, audit.CheckIdeal(r.plan, ideal.Totals, r.record.Attempts), "order and times may differ")

	require.ErrorContains(t, audit.CheckIdeal(r.plan, ledger.Totals{}, r.record.Attempts), "attempts 0, not 9")
	require.ErrorContains(t, audit.CheckIdeal(r.plan, ideal.Totals, nil), "it has 0 entries, and the simulator 10")
	r.entry("poor").Rejected = false
	require.ErrorContains(t, audit.CheckIdeal(r.plan, ideal.Totals, r.record.Attempts),
		`attempt 1 of task "poor" is not the simulator's: rejected false, not true`)
}

func TestDispatchRejections(t *testing.T) {
	require.NoError(t, audit.CheckJobs([]int32{1, 1}))
	require.ErrorContains(t, audit.CheckJobs([]int32{1, 0}), "it ran job 1 0 times")
	require.ErrorContains(t, audit.CheckJobs([]int32{2, 1}), "it ran job 0 2 times")

	rates := &ledger.Rates{PerAttempt: 10, Push: 1}
	totals := ledger.Totals{
		Attempts: 2, Completed: 2, Unmetered: 2, Cost: 22, Fees: 2,
		Events: ledger.Events{Push: 2, Pull: 2, Async: 2, Pop: 2, Complete: 2},
	}
	require.NoError(t, audit.CheckJobTotals(totals, 2, rates))
	totals.Events.Pull--
	require.ErrorContains(t, audit.CheckJobTotals(totals, 2, rates), "events.pull 1, not 2")
}

func BenchmarkCheck(b *testing.B) {
	r := honestRun(b, graph, 1000)
	auditor := new(audit.Auditor)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := auditor.Check(r.plan, r.record, r.log); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(r.record.Attempts)), "ns/attempt")
}
