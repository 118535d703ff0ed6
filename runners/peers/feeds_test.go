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

// BenchmarkSubmit gives the jobs one at a time to a queue with no bound.
func BenchmarkSubmit(b *testing.B) {
	race(b, "it has no queue for jobs", onFlowcore(oneAtATime(0)), asTheyAre("pond"), []runners.Runner{
		fed{"rill", runOnly(func(d *runners.Dispatch) error { return rillBehind(len(d.Jobs), d) })}, // it must know how many will come
	})
}

// BenchmarkBlocking gives the jobs one at a time, and the producer waits while all the slots are taken.
// Those that can have a queue have one of one job.
func BenchmarkBlocking(b *testing.B) {
	race(b, "it has no limit", onFlowcore(oneAtATime(1)), asTheyAre("errgroup", "conc", "ants"), []runners.Runner{
		fed{"pond", blockingPond},
		fed{"rill", runOnly(func(d *runners.Dispatch) error { return rillBehind(1, d) })},
	})
}

// BenchmarkPipeline passes each job through three stages, each with the whole limit and a queue of that length.
// The first two only pass it on.
func BenchmarkPipeline(b *testing.B) {
	race(b, "it has no stages with limits of their own", onFlowcore(flowPipeline), []runners.Runner{
		fed{"rill", runOnly(rillPipeline)},
		fed{"channels", runOnly(channelPipeline)},
	})
}

// BenchmarkService has many clients make short runs at once, all under one limit.
func BenchmarkService(b *testing.B) {
	race(b, "it has no limit that runs can share; errgroup shows a channel as one", onFlowcore(flowService), []runners.Runner{
		fed{"errgroup", runOnly(errgroupService)},
		fed{"ants", antsService},
		fed{"pond", pondService},
	})
}

// race benchmarks the contestants, and shows the other peers as skipped for that reason.
func race(b *testing.B, reason string, groups ...[]runners.Runner) {
	b.Helper()
	contestants := slices.Concat(groups...)
	for _, peer := range peers.All() {
		if !slices.ContainsFunc(contestants, func(r runners.Runner) bool { return r.Name() == peer.Name() }) {
			contestants = append(contestants, fed{peer.Name(), func(*runners.Dispatch) (runners.Instance, error) {
				return runners.Instance{}, runners.Skip("%s", reason)
			}})
		}
	}
	bench.Run(b, bench.Dispatch(10_000, 64), contestants...)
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
