package flow

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/scenariotest"
)

// The long run is: go test -race ./runners/internal/flow -rapid.checks 100000 -timeout 1h
func TestFlowAccountsForEveryAttempt(t *testing.T) {
	responder, err := sockets.Start()
	require.NoError(t, err)
	defer func() { require.NoError(t, responder.Close()) }()

	rapid.Check(t, func(t *rapid.T) {
		scenario := scenariotest.Draw(t, scenariotest.Keys{Timing: true, FlowOnly: true})
		plan, err := scenario.Plan()
		require.NoError(t, err)
		script := rapid.SliceOfN(rapid.IntRange(0, exitJob), 16, 16).Draw(t, "mishaps")

		for _, newDriver := range []func() (*Driver, error){Goroutines, Poller} {
			driver, err := newDriver()
			require.NoError(t, err)
			m := &mishaps{plan: plan, script: script}
			record, log := runWithMishaps(t, responder, driver, plan, m)

			if _, err := new(audit.Auditor).Check(m.asTimeouts(plan, &record), record, log); err != nil {
				// rapid shows no message for a failure that it cannot repeat, such as one that turns on timing.
				fmt.Printf("%s: %v\n%s", driver.core.Name(), err, scenario.YAML())
				t.Fatal(err)
			}
			events := record.Totals.Events
			require.Equal(t, events.Push, events.Complete+events.Error+events.Cancel)
			require.Equal(t, events.Pull, events.Async)
			require.Equal(t, events.Pull, events.Pop)
			require.Zero(t, m.running.Load())
			require.LessOrEqual(t, m.points.Load(), 2*record.Totals.Attempts, "a job ran and was not billed")
		}
	})
}

// runWithMishaps makes one run and closes the driver. It returns what the audit needs.
func runWithMishaps(
	t *rapid.T, responder *sockets.Responder, driver *Driver, plan *fixtures.Plan, m *mishaps,
) (audit.Record, []sockets.Call) {
	defer func() { require.NoError(t, driver.Close()) }()
	client, err := exchange.Connect(responder, plan)
	require.NoError(t, err)
	book := ledger.New(plan.Scenario.Rates)
	s, err := New(driver, client, book)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.stage.Job = m.wrap(s.job, cancel)
	s.flow = flowcore.New(s.stage)

	client.Reset()
	s.Reset(func(cause error) {
		t.Errorf("a socket broke: %v", cause)
		cancel()
	})
	opened := sockets.Now()
	book.Reset()
	require.NoError(t, s.Run(ctx))
	if plan.Summary != nil {
		summary, err := client.Summarize(ctx, opened, s.CutShort)
		require.NoError(t, err)
		_, err = book.Record(summary)
		require.NoError(t, err)
	}

	var report sockets.Report
	require.NoError(t, responder.Drain(&report))
	require.NoError(t, book.Err())
	return audit.Record{
		Totals:      book.Totals(),
		Attempts:    book.AppendEntries(nil),
		Traffic:     client.Traffic,
		Opened:      opened,
		Interrupted: ctx.Err() != nil,
	}, report.Calls
}

// In a script, any lower number is no mishap.
const (
	cancelRun = 21 + iota
	panicInJob
	exitJob
)

// mishaps happen before and after the exchange of each job in turn, as the script says.
type mishaps struct {
	plan    *fixtures.Plan
	script  []int
	points  atomic.Int64 // passed so far
	running atomic.Int64 // jobs

	mu      sync.Mutex
	crashes []crash
}

// A crash is an attempt whose job panicked or exited.
type crash struct {
	step, attempt int
	unheard       bool // flowcore never heard of its success, or of its refusal by a rate limit
}

type job = func(flowcore.Job, int) (int, error)

func (m *mishaps) wrap(inner job, cancel func()) job {
	return func(j flowcore.Job, step int) (int, error) {
		m.running.Add(1)
		defer m.running.Add(-1)
		m.pass(crash{step, j.Attempt(), false}, cancel)
		result, err := inner(j, step)
		m.pass(crash{step, j.Attempt(), err == nil || errors.Is(err, errRateLimited)}, cancel)
		return result, err
	}
}

func (m *mishaps) pass(c crash, cancel func()) {
	mishap := m.script[int(m.points.Add(1))%len(m.script)]
	if mishap != cancelRun && m.plan.Steps[c.step].Hedge > 0 {
		return // a crash also ends its sibling, which no timeout does, so it cannot be restated as one
	}
	switch mishap {
	case cancelRun:
		cancel()
	case panicInJob:
		m.note(c)
		panic("drawn")
	case exitJob:
		m.note(c)
		runtime.Goexit()
	}
}

func (m *mishaps) note(c crash) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crashes = append(m.crashes, c)
}

// asTimeouts restates the crashes in terms that the audit knows, and returns the
// plan to hold the record to. A crash must be billed just as a task's last
// attempt is when it times out before reading its reply.
func (m *mishaps) asTimeouts(plan *fixtures.Plan, record *audit.Record) *fixtures.Plan {
	restated := *plan
	restated.Steps = slices.Clone(plan.Steps)
	for _, c := range m.crashes {
		step := &restated.Steps[c.step]
		step.Task = new(*step.Task)
		step.Timeout = time.Nanosecond // which every attempt has reached
		step.MaxAttempts = c.attempt
		restated.TimingDependent = true
		if c.unheard {
			place := record.Traffic.Place(c.step, c.attempt)
			record.Traffic.NoteReply(place, sockets.Reply{ID: record.Traffic.ID(place)})
		}
	}
	return &restated
}
