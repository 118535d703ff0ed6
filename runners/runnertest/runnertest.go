// Package runnertest is the conformance suite for runners.
//
// Each case is a small scenario. A run must pass the session's audit, and its
// totals and every ledger entry must be the simulator's, apart from the times.
package runnertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// Run checks the runner on each case, as a subtest. A case that the runner
// declines with a [runners.SkipError] is skipped with that reason.
func Run(t *testing.T, r runners.Runner) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			err := c.checkInTime(r)
			if skip, ok := errors.AsType[*runners.SkipError](err); ok {
				t.Skip(skip.Reason)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// Check is Run without a test. It returns every failure, and an error too if
// the runner declined every case.
func Check(r runners.Runner) error {
	var failures []error
	skipped := 0
	for _, c := range cases {
		err := c.checkInTime(r)
		if errors.As(err, new(*runners.SkipError)) {
			skipped++
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	if skipped == len(cases) {
		return errors.New("the runner skipped every case")
	}
	return errors.Join(failures...)
}

// caseTimeout is far beyond what a case takes even on a busy machine, and short of
// the hour that its abandoned replies would take.
const caseTimeout = time.Minute

// checkInTime gives up on a runner that hangs, and leaves its goroutine behind.
func (c testCase) checkInTime(r runners.Runner) error {
	done := make(chan error, 1)
	go func() { done <- c.check(r) }()
	select {
	case err := <-done:
		return err
	case <-time.After(caseTimeout):
		return fmt.Errorf("the runner did not return within %v", caseTimeout)
	}
}

func (c testCase) check(r runners.Runner) (err error) {
	if c.scenario == "" {
		return checkDispatch(r)
	}
	scenario, err := fixtures.Parse(c.name, strings.NewReader(rates+c.scenario))
	if err != nil {
		return err
	}
	scenario.Copies = c.copies
	plan, err := scenario.Plan()
	if err != nil {
		return err
	}
	session, err := runners.Open(r, plan)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()

	if c.interrupt {
		return checkInterruptedRun(session)
	}
	for range 2 { // an instance is used again and again
		if err := c.checkRun(session); err != nil {
			return err
		}
	}
	return nil
}

// checkRun goes beyond the audit, which must allow for near-ties. No case has one.
func (c testCase) checkRun(session *runners.Session) error {
	record, err := session.Run(context.Background())
	if err != nil {
		return err
	}
	if err := audit.CheckIdeal(record.Plan, record.Totals, record.Attempts); err != nil {
		return err
	}
	if record.Wall < c.atLeast {
		return audit.Wrong("it took %v, and the work takes at least %v", record.Wall, c.atLeast)
	}
	return nil
}

func checkInterruptedRun(session *runners.Session) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
	defer cancel()
	record, err := session.Run(ctx)
	if !errors.Is(err, context.DeadlineExceeded) || record == nil {
		return errors.Join(errors.New("an interrupted run must return the context's error and its record"), err)
	}
	if totals := record.Totals; totals.Completed+totals.Failed > 0 {
		return audit.Wrong("an interrupted run must cancel its tasks, but has %+v", totals)
	}
	return nil
}

func checkDispatch(r runners.Runner) (err error) {
	const jobs = 500
	const limit = 3
	session, err := runners.OpenDispatch(r, jobs, limit)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	if err := session.WarmUp(context.Background()); err != nil {
		return err
	}
	_, err = session.Run(context.Background())
	return err
}

type testCase struct {
	name      string
	scenario  string // without the rates; empty for the dispatch
	copies    int
	atLeast   time.Duration // that a run must take
	interrupt bool          // cancel the run while its tasks wait
}

// rates give each event a different price, so that a miscount shows in the cost.
const rates = `rates:
  {per_1k_tokens: 0.002, per_attempt: 0.0005, push: 0.0001, pull: 0.00002, async: 0.000003, pop: 0.0000004}
`

// No case turns on a near-tie: what must not arrive in time takes an hour.
var cases = []testCase{
	{name: "waits", atLeast: 20 * time.Millisecond, scenario: `tasks:
  - {name: slow, delay: 20ms, value: 1, tokens: 10}
  - {name: quick, delay: 2ms, value: 2}
  - {name: instant, value: 4}
  - {name: idle, value: 8, did_work: false}
  - {name: poor, value: 16, reject: true}`},
	{name: "many", copies: 300, scenario: `tasks: [{name: a, value: 1}]`},
	{name: "limit", copies: 6, atLeast: 60 * time.Millisecond, scenario: `limit: 2
tasks: [{name: a, delay: 20ms, value: 1}]`},
	{name: "dependencies", atLeast: 14 * time.Millisecond, scenario: `tasks:
  - {name: last, delay: 2ms, value: 1, needs: first, after: [doomed, paused]}
  - {name: first, delay: 5ms, value: 2}
  - {name: paused, wait: 7ms, value: 4, after: first}
  - {name: broken, value: 8, fail: true}
  - {name: doomed, value: 16, needs: broken}
  - {name: also doomed, value: 32, needs: doomed}`},
	{name: "failure", scenario: `tasks: [{name: a, fail: true, tokens: 5, value: 1}, {name: b, delay: 1h, timeout: 5ms}]`},
	{name: "retries", atLeast: 9 * time.Millisecond, scenario: `limit: 1
tasks:
  - {name: recovers, delay: 1ms, value: 1, tokens: 100, fail: {times: 2, tokens: 7}, retries: 5, backoff: 3ms}
  - {name: gives up, value: 2, fail: {times: 9}, retries: 1}`},
	{name: "timeout", atLeast: 10 * time.Millisecond, scenario: `limit: 1
tasks:
  - {name: hangs, delay: 1h, timeout: 5ms, retries: 1, value: 1, tokens: 100}
  - {name: in time, delay: 1ms, timeout: 1h, value: 2}`},
	{name: "deadline", atLeast: 200 * time.Millisecond, scenario: `limit: 2
deadline: 200ms
tasks:
  - {name: a, delay: 1h, tokens: 100}
  - {name: b, delay: 1h, tokens: 200}
  - {name: queued, tokens: 400}
  - {name: not ready, after: a}
  - {name: paused, wait: 1h}
summary: {value: 1, tokens: 800}`},
	{name: "capacity", scenario: `models: {m: {input: 1, capacity: 1}}
tasks:
  - {name: abandoned, model: m, delay: 1h, timeout: 250ms, input_tokens: 100}
  - {name: refused, model: m, after: abandoned, retries: 1, input_tokens: 200, value: 1}`},
	{name: "summary", atLeast: 8 * time.Millisecond, scenario: `tasks: [{name: a, delay: 3ms, value: 1}, {name: b, fail: true}]
summary: {delay: 5ms, value: 2, per_task: {tokens: 10}}`},
	{name: "review", atLeast: 4 * time.Millisecond, scenario: `review: {delay: 2ms, auto: true}
tasks:
  - {name: a, value: 1}
  - {name: b, value: 2, needs: poor, labels: {prompt: short}}
  - {name: idle, value: 4, did_work: false}
  - {name: poor, value: 8, reject: true}`},
	{name: "draws", copies: 20, scenario: `models: {m: {input: 1, output: 2, first_token: {mean: 1ms}, per_token: 1us, errors: 20%}}
tasks:
  - {name: a, model: m, input_tokens: {p50: 100, p95: 400}, output_tokens: {mean: 50}, value: 1, retries: 2}
  - {name: b, delay: {samples: [1ms, 3ms]}, value: 2, fail: 40%, retries: 2, backoff: {first: 1ms, max: 4ms, jitter: true}}`},
	{name: "arrivals", atLeast: 20 * time.Millisecond, scenario: `limit: 3
arrivals: {rate: 500/s, count: 11, gaps: even}
tasks:
  - {name: ask, workflow: long, delay: 2ms, value: 1}
  - {name: check, workflow: long, needs: ask, wait: 1ms, value: 2}
  - {name: look, workflow: short, value: 4}`},
	{name: "rate limits", scenario: `models:
  few: {input: 1, rpm: 1, burst: 1m}
  small: {input: 1, tpm: 10, burst: 1h}
tasks:
  - {name: first, model: few, input_tokens: 100, value: 1}
  - {name: one too many, model: few, after: first, input_tokens: 100, value: 2}
  - {name: large, model: small, input_tokens: 400, value: 4}
  - {name: too large, model: small, after: large, input_tokens: 400, value: 8}
  - {name: fits, model: small, after: too large, input_tokens: 100, value: 16}
summary: {model: few, value: 32}`},
	{name: "pace", copies: 5, atLeast: 40 * time.Millisecond, scenario: `pace: true
models: {m: {input: 1, rpm: 6000, burst: 10ms}}
tasks: [{name: a, model: m, input_tokens: 100, value: 1}]`},
	{name: "hedge", atLeast: 5 * time.Millisecond, scenario: `models:
  stalled: {input: 1, first_token: 1h}
  quick: {input: 2, first_token: 1ms}
tasks:
  - {name: rescued, model: quick, fail: {model: stalled}, hedge: 4ms, input_tokens: 100, value: 1}
  - {name: in time, needs: rescued, hedge: 1h, value: 2}`},
	{name: "interrupt", interrupt: true, scenario: `tasks: [{name: a, delay: 1h}, {name: b, delay: 1h}]`},
	{name: "interrupt a pause", interrupt: true, scenario: `tasks: [{name: a, wait: 1h}]
summary: {value: 1}`},
	{name: "dispatch"},
}
