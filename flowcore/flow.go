package flowcore

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/ledger"
)

// A Flow turns packets of In into results of Out. It is immutable and safe to
// run many times at once. Limits and queues belong to each run.
type Flow[In, Out any] struct {
	// build makes one run's stations, given where their results go.
	build func(r *run, next port[Out]) port[In]
}

// A port takes packets. It is only called with the run locked.
type port[T any] interface {
	deliver(t *trip, value T, err error)
	// full reports whether whatever feeds the port should hold back.
	full() bool
}

// A Result is how a packet, or one branch of it, came out.
type Result[T any] struct {
	Value T
	Err   error
}

// Config sets up one run. The zero value runs on goroutines and bills nothing.
type Config struct {
	// Driver runs the jobs. Nil means [Goroutines].
	Driver Driver
	// Ledger receives every event and charge. Runs may share one.
	Ledger *ledger.Ledger
	// Budget, if above zero, is compared with all that Ledger has billed before
	// each pull. Once it is reached, running attempts finish and the rest is
	// cancelled, so the bill can pass it by what those go on to charge.
	Budget ledger.Money
	// FailFast cancels the run when a packet fails.
	FailFast bool
	// Observers are hooks that see every event.
	Observers []func(Event)
}

func (c *Config) check() error {
	switch {
	case c.Budget < 0:
		return errors.New("flowcore: Config.Budget is negative; use 0 for no budget")
	case c.Budget > 0 && c.Ledger == nil:
		return errors.New("flowcore: Config.Budget needs a Config.Ledger to count the spending")
	}
	return nil
}

// An Event is one step of a packet at a stage.
type Event struct {
	Kind    ledger.Event
	Stage   string
	Packet  int64 // the packet's number: how many were pushed before it
	Attempt int   // counted from 1
	Err     error // for error and cancel events
	// The depth of the stage's pool after the step.
	Queued, InFlight int
}

// Then returns the flow that passes each result of first on to second.
func Then[A, B, C any](first Flow[A, B], second Flow[B, C]) Flow[A, C] {
	return Flow[A, C]{func(r *run, next port[C]) port[A] {
		return first.build(r, second.build(r, next))
	}}
}

// Do runs one packet through the flow. To call it from a job, wrap it in
// [Job.Blocking].
func (f Flow[In, Out]) Do(ctx context.Context, config Config, in In) (Out, error) {
	results, _ := f.Map(ctx, config, []In{in})
	return results[0].Value, results[0].Err
}

// Map runs a packet for each value and returns their results in that order,
// with the error of [Run.Await].
func (f Flow[In, Out]) Map(ctx context.Context, config Config, values []In) ([]Result[Out], error) {
	results := make([]Result[Out], len(values))
	run := f.Start(ctx, config, func(packet int64, r Result[Out]) {
		results[packet] = r
	})
	refusal := run.PushAll(values)
	if err := run.Await(); err != nil || len(values) > 0 {
		return results, err
	}
	return results, refusal // no packet was there to carry it
}
