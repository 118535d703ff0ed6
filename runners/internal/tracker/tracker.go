// Package tracker applies a scenario's rules for a runner that only waits. It
// decides which attempt starts next and when to wake, and posts the events and
// the bill. So all such runners follow the same rules at the same cost.
//
// runner.go has the methods for an event loop, and those for a pool of goroutines.
// Both drive the rules in rules.go.
//
// Runners in other modules get the [Tracker] itself, so its methods are only those that a runner
// may call. What the session does to it are functions, which they cannot reach.
package tracker

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
)

// A Tracker schedules the runs of one plan. After its first run it does not
// allocate. Its exported methods take the lock, and the others expect it held.
// All its times are on the clock of [sockets.Now].
type Tracker struct {
	plan   *fixtures.Plan
	client *exchange.Client
	book   *ledger.Ledger

	mu       sync.Mutex
	tasks    []task    // by step
	attempts []Attempt // by socket; their number is the limit
	ready    agenda    // tasks to push, in file order
	timers   agenda    // tasks with a wait, a back-off or a timeout running
	queue    queue     // tasks that wait for a slot

	// Of the current run.
	ctx        context.Context //nolint:containedctx // a run is one operation
	deadline   time.Duration   // 0 for none
	inFlight   int
	unfinished int // tasks that have not ended
	startable  int // tasks that may yet be given an attempt
	stopped    bool
	cutShort   bool  // stopping cancelled a task
	err        error // the first fault of a socket or of the runner

	// For a pool.
	pooled  bool          // its workers own the attempts in flight, and end them
	changed chan struct{} // wakes Await when one has ended
	alarm   *time.Timer   // wakes Await when a timer is due
}

// New returns a tracker that posts to book. For a scenario with review, a
// budget, a hedge or pace, the error is an [audit.SkipError].
func New(client *exchange.Client, book *ledger.Ledger) (*Tracker, error) {
	plan := client.Plan
	if plan.Scenario.Review != nil {
		return nil, audit.Skip("review needs a scheduler with a decision queue; use flow-go or flow-poll")
	}
	if plan.Scenario.Budget > 0 {
		return nil, audit.Skip("a budget needs a scheduler that knows the bill; use flow-go or flow-poll")
	}
	if client.Hedged {
		return nil, audit.Skip("a hedge needs a scheduler that races two attempts; use flow-go or flow-poll")
	}
	if len(client.Paced) > 0 {
		return nil, audit.Skip("pace needs a scheduler with a rate limiter; use flow-go or flow-poll")
	}
	t := &Tracker{
		plan:     plan,
		client:   client,
		book:     book,
		tasks:    make([]task, len(plan.Steps)),
		attempts: make([]Attempt, len(client.Sockets)),
		changed:  make(chan struct{}, 1),
		alarm:    time.NewTimer(time.Hour),
	}
	t.alarm.Stop()
	return t, nil
}

// Sockets returns as many sockets as there can be attempts in flight.
func (t *Tracker) Sockets() []*sockets.Socket { return t.client.Sockets }

// Reset makes the tracker ready for a run. It is not timed.
func Reset(t *Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range t.tasks {
		step := &t.plan.Steps[i]
		t.tasks[i] = task{step: step, index: i, awaited: len(step.After) + len(step.Needs), position: absent}
	}
	for i := range t.attempts {
		t.attempts[i] = Attempt{tracker: t}
	}
	t.ready = t.ready[:0]
	t.timers = t.timers[:0]
	t.queue = queue{}
	t.deadline = 0
	t.inFlight = 0
	t.unfinished = len(t.tasks)
	t.startable = len(t.tasks)
	t.stopped = false
	t.cutShort = false
	t.err = nil
	t.pooled = false
}

// Begin starts a run, which is cancelled if ctx ends. It is timed.
func Begin(ctx context.Context, t *Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ctx = ctx
	if deadline := t.plan.Scenario.Deadline; deadline > 0 {
		t.deadline = fromNow(deadline)
	}
	for i := range t.tasks {
		switch task := &t.tasks[i]; {
		case task.awaited > 0:
		case task.step.Wait > 0:
			t.pause(task, task.step.Wait)
		default:
			t.push(task)
		}
	}
}

// Conclude ends a run once the runner has returned runnerErr. It returns the
// run's error, and whether a deadline or an interruption cancelled any task.
func Conclude(t *Tracker, runnerErr error) (cutShort bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		t.stop()
		return t.cutShort, nil // any error comes from the interruption
	}
	return t.cutShort, cmp.Or(t.err, runnerErr, t.checkFinished())
}

func (t *Tracker) checkFinished() error {
	if t.unfinished == 0 {
		return nil
	}
	first := slices.IndexFunc(t.tasks, func(task task) bool { return task.state != ended })
	return audit.Wrong("it returned with %d tasks unfinished, such as %q", t.unfinished, t.plan.Steps[first].Name)
}

// fail stops the run with an error. After an interruption it keeps none, since
// that works by breaking the sockets.
func (t *Tracker) fail(err error) {
	if t.err == nil && t.ctx.Err() == nil {
		t.err = err
	}
	t.stop()
}
