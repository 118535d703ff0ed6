// Package runners holds the contestants: ways of waiting for many sockets.
//
// A [Runner] only waits. A [Tracker] tells it what to start and when to wake, and
// keeps its events and its bill, so that all follow the same rules at the same
// cost. The flow runners are the exception: they use flowcore for all of it.
//
// A [Session] runs a scenario on a runner, times it, and audits each run against
// the responder's log and the simulator. To add a runner, implement Runner,
// check it with package runnertest and time it with package bench.
package runners

import (
	"context"
	"errors"
	"fmt"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/flow"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// A Runner is one way of waiting.
type Runner interface {
	// Name is what tables and benchmarks call it.
	Name() string
	// Prepare sets up pollers, pools and registrations, outside the timer. It
	// returns a [SkipError] if it cannot do this work, or not on this system.
	Prepare(w *Work) (Instance, error)
}

// A Serial runner makes one exchange at a time, and so is held to the scenario
// at a limit of 1.
type Serial interface {
	Runner
	Serial()
}

// An Instance is a runner that is ready for one workload.
type Instance struct {
	// Run does the work once, and is timed. It is called again for each sample.
	// The tracker ends the run when ctx ends, so most runners can ignore it.
	Run func(ctx context.Context) error
	// Close, which may be nil, releases what was prepared.
	Close func() error
}

// check is given what a runner's Prepare returned. It refuses an instance that cannot be run, and closes it.
func (in Instance) check(r Runner, prepareErr error) error {
	if prepareErr == nil && in.Run == nil {
		return errors.Join(fmt.Errorf("runner %q prepared no Run function", r.Name()), in.close())
	}
	return prepareErr
}

func (in Instance) close() error {
	if in.Close == nil {
		return nil
	}
	return in.Close()
}

// ErrWrongWork is wrapped by the error for a run that failed its audit.
var ErrWrongWork = audit.ErrWrongWork

// A SkipError says why a runner cannot take part, in its field Reason.
type SkipError = audit.SkipError

// Skip returns a [SkipError] with the formatted reason.
func Skip(format string, args ...any) error { return audit.Skip(format, args...) }

// Work is a scenario with its sockets, as a runner is given it.
type Work struct {
	client *exchange.Client
	book   *ledger.Ledger

	// The runner's Prepare chooses one of these to apply the scenario's rules.
	tracker *tracker.Tracker
	flow    *flow.Scheduler
}

// Plan returns the scenario, for a runner to see whether it can express it.
func (w *Work) Plan() *fixtures.Plan { return w.client.Plan }

// Sockets returns as many sockets as there can be attempts in flight.
func (w *Work) Sockets() []*sockets.Socket { return w.client.Sockets }

// Tracker returns the work's tracker. For a scenario with review, a budget,
// a hedge or pace it returns a [SkipError], for Prepare to pass on.
func (w *Work) Tracker() (*Tracker, error) {
	if w.tracker == nil {
		t, err := tracker.New(w.client, w.book)
		if err != nil {
			return nil, err
		}
		w.tracker = t
	}
	return w.tracker, nil
}

// PoolTracker is [Work.Tracker] for a runner that calls an attempt's Exchange. It
// also registers the sockets with Go's netpoller, while that is not timed.
func (w *Work) PoolTracker() (*Tracker, error) {
	t, err := w.Tracker()
	if err != nil {
		return nil, err
	}
	tracker.UseNetpoller(t)
	return t, nil
}

// A Tracker applies a scenario's rules for a runner that only waits. It does
// not allocate, and is safe for concurrent use. There are two ways to use one.
//
// An event loop repeats while Running() is true. It writes the request of each attempt from Next(),
// waits for at most Timeout() on the sockets for which Waiting(socket) is true, and passes what it
// reads to Received(socket, data). Abandoning an attempt takes no action, since the tracker ignores
// its late reply.
//
// A pool ranges over Attempts(), and has a worker call Exchange() on each.
type Tracker = tracker.Tracker

// An Attempt is one exchange that a runner is to make. An event loop writes its Request() to its
// FD(), in one call. Socket() is the index of that socket in [Work.Sockets].
type Attempt = tracker.Attempt

// BufferSize is the size of a buffer to read replies into.
const BufferSize = exchange.BufferSize
