package flowcore

import (
	"cmp"
	"context"
)

// A Flow turns packets of In into results of Out. It is immutable and safe to
// run many times at once. Its stages' slots and queues belong to each run, and a
// [Limiter] is shared by all.
type Flow[In, Out any] struct {
	// build makes the flow's stages and joins for one run. They send their
	// results to next, and take packets through the port that it returns.
	build func(sched *scheduler, next port[Out]) port[In]
}

// A port is the way into a stage, a join or the end of a run. Its methods are
// called with the run locked.
type port[T any] interface {
	// deliver hands over a packet with its value, or with the error that it has
	// ended an earlier stage with. It never waits, even if the port is full.
	deliver(p *packet, value T, err error)
	// full reports whether whatever feeds the port should hold back.
	full() bool
}

// A Result is how a packet, or one branch of it, came out.
type Result[T any] struct {
	Value T
	Err   error
}

// Then returns the flow that passes each result of first on to second.
func Then[A, B, C any](first Flow[A, B], second Flow[B, C]) Flow[A, C] {
	return Flow[A, C]{build: func(sched *scheduler, next port[C]) port[A] {
		return first.build(sched, second.build(sched, next))
	}}
}

// Do runs one packet through the flow. To call it from a job, wrap it in
// [Job.Blocking].
func (f Flow[In, Out]) Do(ctx context.Context, config Config, in In) (Out, error) {
	results, err := f.Map(ctx, config, []In{in})
	return results[0].Value, cmp.Or(results[0].Err, err) // a hook can fail after the packet has succeeded
}

// Map runs a packet for each value and returns their results in that order,
// with the error of [Run.Await].
func (f Flow[In, Out]) Map(ctx context.Context, config Config, values []In) ([]Result[Out], error) {
	results := make([]Result[Out], len(values))
	run := f.Start(ctx, config, func(packet int64, r Result[Out]) {
		results[packet] = r
	})
	pushErr := run.PushAll(values)
	err := run.Await()
	if len(values) == 0 {
		// Await reports a cancellation only if it has cost a packet. A faulty
		// config must show even when there is none.
		return results, pushErr
	}
	return results, err
}
