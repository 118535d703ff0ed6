// Package explore answers questions about a scenario: who cost and earned what ([Experiment.Run]),
// what each agent adds ([Experiment.Ablate]), which limit is best ([Experiment.Sweep]), which
// settings are best under load ([Forecast]), and what was made of a trace ([Imported]).
// Each answer marshals as its command's JSON, and writes itself for people.
//
// An [Engine] makes the runs. A sweep and a forecast are both rows of a grid, which rows.go
// runs and recommend.go chooses from: a sweep has one axis, the limit, and one seed.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// An Engine makes runs: the simulator in simulated time, or a runner over real sockets.
type Engine interface {
	Name() string
	// run makes one run, and passes each of its attempts to visit, which must not keep the pointer. If
	// visit is nil, the result may have no plan. If ctx ends, the result so far may come with the error.
	run(ctx context.Context, s *fixtures.Scenario, scope outcome.Scope, visit func(*ledger.Entry)) (*result, error)
	// runWithout makes the plan's run without one agent.
	runWithout(ctx context.Context, plan *fixtures.Plan, scope outcome.Scope, agent string) (outcome.Figures, error)
	// workers is how many runs it can make at once.
	workers() int
}

// A result is one run, but for its attempts.
type result struct {
	outcome.Figures
	plan *fixtures.Plan
	// Only a runner has these.
	backend  string
	review   *flowcore.DecisionStats
	warnings []string
}

// SimulatorName is the simulator's name, among those of the runners.
const SimulatorName = "simulator"

// Names lists the engines.
func Names() []string { return append(RunnerNames(), SimulatorName) }

// RunnerNames lists those that make real runs.
func RunnerNames() []string {
	var names []string
	for _, r := range runners.All() {
		names = append(names, r.Name())
	}
	return names
}

// Named returns the engine with that name.
func Named(name string) (Engine, error) {
	if name == SimulatorName {
		return simulator{}, nil
	}
	r, err := runners.Named(name)
	if err != nil {
		return nil, fmt.Errorf("there is no runner %q; use one of %s", name, strings.Join(Names(), ", "))
	}
	return realRunner{r}, nil
}

// simulator is the engine that does not wait. Its run is the one that real runs are audited against.
type simulator struct{}

func (simulator) Name() string { return SimulatorName }

func (simulator) workers() int { return runtime.GOMAXPROCS(0) }

func (simulator) run(ctx context.Context, s *fixtures.Scenario, scope outcome.Scope, visit func(*ledger.Entry)) (*result, error) {
	if visit == nil { // with no plan, it can take far more arrivals
		ideal, err := s.Forecast(ctx)
		return &result{Figures: scope.Figures(ideal)}, err
	}
	plan, err := s.Plan(visit)
	if err != nil {
		return nil, err
	}
	return &result{Figures: scope.Figures(plan.Ideal), plan: plan}, nil
}

func (simulator) runWithout(_ context.Context, plan *fixtures.Plan, scope outcome.Scope, agent string) (outcome.Figures, error) {
	ideal, err := plan.IdealWithout(agent)
	return scope.Figures(ideal), err
}

// realRunner is the engine that makes real, audited runs.
type realRunner struct{ runners.Runner }

// workers is 1, as real runs would change each other's timing.
func (realRunner) workers() int { return 1 }

func (r realRunner) run(ctx context.Context, s *fixtures.Scenario, scope outcome.Scope, visit func(*ledger.Entry)) (*result, error) {
	plan, err := s.Plan()
	if err != nil {
		return nil, err
	}
	session, err := runners.Open(r.Runner, plan)
	if err != nil {
		return nil, fmt.Errorf("runner %s: %w", r.Name(), err)
	}
	record, err := session.Run(ctx)
	err = errors.Join(err, session.Close())
	if record == nil {
		return nil, err
	}
	if visit != nil {
		for i := range record.Attempts {
			visit(&record.Attempts[i])
		}
	}
	return &result{workload.FiguresOf(record, scope), record.Plan, record.Backend, record.Review, record.Warnings}, err
}

func (r realRunner) runWithout(ctx context.Context, plan *fixtures.Plan, scope outcome.Scope, agent string) (outcome.Figures, error) {
	rest, err := plan.Scenario.Without(agent)
	if err != nil {
		return outcome.Figures{}, err
	}
	result, err := r.run(ctx, rest, scope, nil)
	if err != nil {
		return outcome.Figures{}, err
	}
	return result.Figures, nil
}

// An Experiment is a scenario, and the engine that is to run it.
type Experiment struct {
	Engine   Engine
	Scenario *fixtures.Scenario
	// Speed is how many times as fast as its file the scenario is. Latencies are scaled back by it.
	Speed float64
	// File is the scenario's, quoted for a shell. It goes into the commands that a result suggests.
	File string
}

// RealTime estimates how many nanoseconds it takes to make one run at each limit. It is 0 in the
// simulator, and if there is an error, which the run itself reports.
func (e Experiment) RealTime(ctx context.Context, limits ...int) (total float64) {
	engine, isReal := e.Engine.(realRunner)
	if !isReal {
		return 0
	}
	for _, limit := range limits {
		plan, err := withLimit(e.Scenario, limit).Plan()
		if err != nil || ctx.Err() != nil {
			return 0
		}
		total += workload.RoundTime(ctx, plan, engine.Runner)
	}
	return total
}

// Progress is told how many of the runs are done. It is never called by two goroutines at once.
type Progress func(done, total int)

// A pool runs jobs side by side, and counts them.
type pool struct {
	total int

	mu       sync.Mutex // guards done, and the calls of progress
	done     int
	progress Progress
}

func newPool(total int, progress Progress) *pool {
	progress(0, total)
	return &pool{total: total, progress: progress}
}

// run starts the jobs in order until one fails, and lets those that have started end. So the
// error that it returns, the earliest job's, is the same for any number of workers.
func (p *pool) run(ctx context.Context, workers int, jobs []func() error) error {
	errs := make([]error, len(jobs))
	var taken atomic.Int64
	var failed atomic.Bool
	var group sync.WaitGroup
	for range min(workers, len(jobs)) {
		group.Go(func() {
			for ctx.Err() == nil && !failed.Load() {
				i := int(taken.Add(1)) - 1
				if i >= len(jobs) {
					return
				}
				errs[i] = jobs[i]()
				if errs[i] != nil {
					failed.Store(true)
					return
				}
				p.count()
			}
		})
	}
	group.Wait()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

func (p *pool) count() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.progress(p.done, p.total)
}
