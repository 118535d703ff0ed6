package runners

import (
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/flow"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// Work is a scenario with its sockets, as a runner is given it.
type Work struct {
	client *exchange.Client
	book   *ledger.Ledger

	// The runner's Prepare chooses one of these to apply the scenario's rules.
	tracker *tracker.Tracker
	flow    *flow.Scheduler
}

// Plan returns the scenario, for a runner to see whether it can express it.
func (w *Work) Plan() *fixtures.Plan { return w.client.Plan() }

// Sockets returns as many sockets as there can be attempts in flight.
func (w *Work) Sockets() []*sockets.Socket { return w.client.Sockets() }

// Tracker returns the work's tracker. For a scenario with review, a budget,
// a hedge or pace it returns a [SkipError], for Prepare to pass on.
func (w *Work) Tracker() (*Tracker, error) {
	if w.tracker == nil {
		t, err := tracker.New(w.client, w.book)
		if err != nil {
			return nil, exportSkip(err)
		}
		w.tracker = t
	}
	return (*Tracker)(w.tracker), nil
}

// PoolTracker is [Work.Tracker] for a runner that calls [Attempt.Exchange]. It
// also registers the sockets with Go's netpoller, while that is not timed.
func (w *Work) PoolTracker() (*Tracker, error) {
	t, err := w.Tracker()
	if err != nil {
		return nil, err
	}
	t.inner().UseNetpoller()
	return t, nil
}
