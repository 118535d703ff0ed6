package runners

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures"
)

// WarmUp fills the runner's pools and caches, by a run or two without the
// tasks' delays. It does nothing if the scenario has long pauses of its own,
// which it could not leave out, and beside which a cold start is nothing.
func (s *Session) WarmUp(ctx context.Context) error {
	if pauses(s.work.Plan()) > time.Second {
		return nil
	}
	client := s.work.client
	client.WarmingUp = true
	defer func() { client.WarmingUp = false }()
	if _, err := s.Run(ctx); err != nil {
		return err
	}
	delay := client.WarmUpDelay()
	if delay == 0 || len(client.Sockets) < manyTasks {
		return nil
	}
	return s.runWithCollection(ctx, delay/2)
}

// manyTasks is about how many must be in flight to outweigh the program's other
// goroutines in the average size of a stack.
const manyTasks = 64

// runWithCollection makes a run, and collects garbage that long after its start.
//
// Go gives a new goroutine the stack that the average one needed at the last
// collection. If that came while no task was in flight, every job's stack has
// to grow, which takes a fifth of flow-go's time in BenchmarkExchange. So the
// warm-up's last collection comes while they are, as in a busy program. The
// first run cannot serve: it grows the session's memory, which may start another.
func (s *Session) runWithCollection(ctx context.Context, after time.Duration) error {
	var collector sync.WaitGroup
	defer collector.Wait()
	collector.Go(func() {
		time.Sleep(after)
		runtime.GC()
	})
	_, err := s.Run(ctx)
	return err
}

// pauses adds up the plan's arrivals, waits, back-offs and reviews, and the time
// that its rate limits can take: all but the delays.
func pauses(plan *fixtures.Plan) time.Duration {
	total := plan.Longest
	for i := range plan.Steps {
		step := &plan.Steps[i]
		for n := range step.MaxAttempts {
			total -= step.Attempt(n + 1).Delay
		}
	}
	if plan.Summary != nil {
		total -= plan.Summary.Delay.Fixed
	}
	return total
}
