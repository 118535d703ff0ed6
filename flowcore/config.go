package flowcore

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/ledger"
)

// Config sets up one run. The zero value runs on goroutines and bills nothing.
type Config struct {
	// Driver runs the jobs. Nil means [Goroutines].
	Driver Driver
	// Ledger receives every event and charge. Runs may share one. A nested run
	// that has none takes its job's, if that job is under a cap or a budget.
	Ledger *ledger.Ledger
	// Budget, if above zero, is a soft limit on what this run bills in Ledger, with its calls
	// and nested runs. An attempt or a metered call starts while the run's bill and reservations
	// are below it, and waits if they may yet fall below it. Once it is spent, calls are refused,
	// running attempts finish and the rest is cancelled. So the last to start can pass it.
	// A [ledger.Cap] is a hard limit.
	Budget ledger.Money
	// AllowUnpriced lets Budget count usage that has no price as free. Otherwise
	// it cancels the run, with [ledger.ErrUnpriced].
	AllowUnpriced bool
	// FailFast cancels the run when a packet fails.
	FailFast bool
	// Observers are hooks that see every event.
	Observers []func(Event)
	// Tracer, if set, is a hook that follows every entry from its start until it is settled.
	Tracer Tracer
}

// A Tracer is called once for each entry that a run causes: as an attempt is pulled,
// or is cancelled unstarted, and as a call that it makes to a model begins. The job's
// context is made from the one that is returned for its attempt, which must itself
// be made from ctx. So the ctx of a call carries what its attempt put there.
//
// end is called once, with the entry as settled and the error that it ended with.
// For an attempt in review that is after the verdict, and for a call it can be
// after the run has ended.
type Tracer func(ctx context.Context, begun ledger.Entry) (_ context.Context, end func(ledger.Entry, error))

func (c *Config) check() error {
	switch {
	case c.Budget < 0:
		return errors.New("flowcore: Config.Budget is negative; use 0 for no budget")
	case c.Budget > 0 && c.Ledger == nil:
		return errors.New("flowcore: Config.Budget needs a Config.Ledger to count the spending")
	}
	return nil
}
