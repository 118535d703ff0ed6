package peers_test

import (
	"context"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flowbench/flowbench/bench"
	"github.com/flowbench/flowbench/runners"
	"github.com/flowbench/flowbench/runners/peers"
)

// BenchmarkDispatch lets each library take its jobs as it likes best, which for flowcore is in one batch.
// In these benchmarks all are fed in the same way. The jobs and their audit are those of Dispatch, and
// flowcore always counts its events and keeps its bill, which none of the others does.

var dispatch = bench.Dispatch(10_000, 64)

// BenchmarkSubmit gives the jobs one at a time to a queue with no bound.
func BenchmarkSubmit(b *testing.B) {
	const noQueue = "it has no queue, so its producer blocks; see BenchmarkBlocking"
	bench.Run(b, dispatch, slices.Concat(
		onFlowcore(oneAtATime(0)), asTheyAre("pond"), skipped(noQueue, "errgroup", "conc", "ants", "rill"),
	)...)
}

// BenchmarkBlocking gives the jobs one at a time, and the producer waits while all the slots are taken.
// flowcore and pond have a queue of one job.
func BenchmarkBlocking(b *testing.B) {
	bench.Run(b, dispatch, slices.Concat(
		onFlowcore(oneAtATime(1)), asTheyAre("errgroup", "conc", "ants"),
		[]runners.Runner{fed{"pond", blockingPond}, fed{"rill", runOnly(blockingRill)}},
	)...)
}

// BenchmarkPipeline passes each job through three stages, each with the whole limit and a queue of that length.
// The first two only pass it on.
func BenchmarkPipeline(b *testing.B) {
	bench.Run(b, dispatch, append(
		onFlowcore(flowPipeline), fed{"rill", runOnly(rillPipeline)}, fed{"channels", runOnly(channelPipeline)},
	)...)
}

// BenchmarkService has many clients make short runs at once, all under one limit.
func BenchmarkService(b *testing.B) {
	bench.Run(b, dispatch, append(
		onFlowcore(flowService), fed{"errgroup", runOnly(errgroupService)}, fed{"pond", pondService},
	)...)
}

// A fed runner is a library in one of these benchmarks.
type fed struct {
	name    string
	prepare func(*runners.Dispatch) (runners.Instance, error)
}

func (f fed) Name() string { return f.name }

func (f fed) PrepareDispatch(d *runners.Dispatch) (runners.Instance, error) { return f.prepare(d) }

func (fed) Prepare(*runners.Work) (runners.Instance, error) {
	return runners.Instance{}, runners.Skip("it only takes jobs")
}

func runOnly(run func(*runners.Dispatch) error) func(*runners.Dispatch) (runners.Instance, error) {
	return func(d *runners.Dispatch) (runners.Instance, error) {
		return runners.Instance{Run: func(context.Context) error { return run(d) }}, nil
	}
}

// asTheyAre returns peers whose own dispatch is fed in this way already.
func asTheyAre(names ...string) []runners.Runner {
	return slices.DeleteFunc(peers.All(), func(r runners.Runner) bool { return !slices.Contains(names, r.Name()) })
}

func skipped(reason string, names ...string) []runners.Runner {
	var all []runners.Runner
	for _, name := range names {
		all = append(all, fed{name, func(*runners.Dispatch) (runners.Instance, error) {
			return runners.Instance{}, runners.Skip("%s", reason)
		}})
	}
	return all
}

// A service has more jobs under way than its limit allows, so some always wait.
const (
	clients        = 32
	jobsPerRequest = 8
)

// serve shares the jobs out as requests, of which each client makes one at a time.
func serve(jobs []int, request func(jobs []int) error) error {
	requests := slices.Collect(slices.Chunk(jobs, jobsPerRequest))
	var all errgroup.Group
	for client := range clients {
		all.Go(func() error {
			for i := client; i < len(requests); i += clients {
				if err := request(requests[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return all.Wait()
}
