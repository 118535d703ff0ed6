package flowcore

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/ledger"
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

// A Stage defines one step of a flow. Only Job is required.
type Stage[In, Out any] struct {
	// Name shows in events and errors, and is the default task and agent.
	Name string
	// Job makes one attempt.
	Job func(j Job, in In) (Out, error)
	// OnError is the error job. It runs when the last attempt has failed or
	// panicked, unless a cancel has interrupted the packet. It has that attempt's
	// slot and a fresh Timeout, and what it returns becomes the stage's result.
	// The attempt still counts as failed, so it earns nothing and skips Review,
	// and it pays for what the error job charges.
	OnError func(j Job, in In, err error) (Out, error)

	// Strategy picks the next packet. The default is FIFO with no limit.
	Strategy Strategy
	// Limiter, if set, must let each attempt start. Unlike the Strategy's limit, it
	// holds across all the stages and runs that share it.
	Limiter *Limiter
	// Queue bounds the packets waiting to start or to retry; 0 means no bound.
	// Jobs already running upstream, retries and batches may still add to it.
	Queue int

	// Retries is the number of further attempts after an error.
	Retries int
	// Backoff is the pause before each of them, which holds no slot.
	Backoff time.Duration
	// MaxBackoff, if above zero, makes the pause double with each retry, up to this.
	// A provider's own time to come back is kept even if it is longer: see [RetryAfter].
	MaxBackoff time.Duration
	// Jitter shortens each pause by up to half, at random, so that tasks that failed
	// together do not retry together.
	Jitter bool
	// Hedge, if above zero, starts a second attempt beside one that has run this long.
	// The first success wins, the other is cancelled, and both are billed. A hedge
	// needs a slot like any attempt, and uses up no retry. If one of the two fails while the
	// other is running, the other decides the task. A hedge that has not started by then is dropped.
	Hedge time.Duration
	// Timeout, if above zero, ends an attempt's waits and context that long after
	// its pull, and the error that the job then returns wraps [ErrTimeout]. A job
	// that succeeds all the same has completed.
	Timeout time.Duration

	// Describe is a hook that may adjust the Spec of each attempt, counted from 1.
	Describe func(in In, attempt int, spec *Spec)

	// Review, if set, has each result accepted before it moves on. An attempt
	// holds one of its supervision slots from the pull until the attempt fails
	// or its result is decided.
	Review *Decisions[Out]
}

// A Spec is the attribution and policy of one attempt. It starts out with the
// stage's settings.
type Spec struct {
	Task, Agent string
	// Model selects the prices of Estimate, [Job.Charge] and [Job.ChargeTotal].
	Model string
	// Labels starts as nil. They are added to those of the run's context.
	Labels map[string]string
	// Estimate is billed as the attempt starts, and stands until the job charges
	// real usage. So a call that is abandoned before its reply still costs. Caps, the
	// budget and the limiter reserve it until the attempt ends, so make it the most
	// that the job can use. Under a cap or a budget, attempts that charge by hand
	// and have no estimate run one at a time.
	Estimate ledger.Usage
	// Metered says that Estimate is no guess, and that an empty one means no usage.
	// Unlike [Job.Waive], it holds for an attempt cancelled before its job runs.
	Metered bool

	Limiter *Limiter
	Retries int
	Backoff time.Duration // the pause that follows if this attempt fails
	Hedge   time.Duration
	Timeout time.Duration
}

// New returns the flow of one stage. It panics if the stage has no job, or a
// Review that [NewDecisions] did not make.
func New[In, Out any](stage Stage[In, Out]) Flow[In, Out] {
	if stage.Job == nil {
		panic(fmt.Sprintf("flowcore: stage %q has no Job", stage.Name))
	}
	if stage.Review != nil && stage.Review.slots == nil {
		panic(fmt.Sprintf("flowcore: stage %q has a zero Review; make it with NewDecisions", stage.Name))
	}
	// Tasks have the stage's types, so each stage keeps its own from run to run.
	spareTasks := new(pool[slab[task[In, Out]]])
	return Flow[In, Out]{build: func(sched *scheduler, next port[Out]) port[In] {
		s := &stageRun[In, Out]{
			Stage:      &stage,
			sched:      sched,
			next:       next,
			tasks:      spareTasks.Get(),
			spareTasks: spareTasks,
		}
		sched.stages = append(sched.stages, s)
		return s
	}}
}

// A Strategy decides which queued packet starts next, and whether one may.
// The zero value is FIFO.
type Strategy struct {
	newestFirst bool
	limit       int // on attempts in flight; 0 means none
}

// FIFO starts the oldest packet first.
func FIFO() Strategy { return Strategy{} }

// LIFO starts the newest packet first.
func LIFO() Strategy { return Strategy{newestFirst: true} }

// MaxInFlight limits inner to n attempts at once. Zero or less adds no limit.
func MaxInFlight(n int, inner Strategy) Strategy {
	if n > 0 && (inner.limit == 0 || n < inner.limit) {
		inner.limit = n
	}
	return inner
}
