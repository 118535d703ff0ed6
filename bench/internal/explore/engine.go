// Package experiment asks questions of a scenario by making single runs of it: what each agent
// adds (Ablate), and what each limit gives (Sweep). An Engine makes the runs.
package explore

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// An Engine makes runs: the simulator in simulated time, or a runner over real sockets.
type Engine interface {
	Name() string
	// Run makes one run, and passes each of its attempts to visit, which must not keep the
	// pointer. If ctx ends, it may return the result so far together with the error.
	Run(ctx context.Context, s *fixtures.Scenario, visit func(*ledger.Entry)) (*Result, error)
	// Without returns a function that makes the plan's run without one agent, and says how many
	// goroutines may call it at once.
	Without(plan *fixtures.Plan) (run RunWithout, goroutines int)
}

// RunWithout returns the figures of a run without the agent.
type RunWithout func(ctx context.Context, agent string) (Figures, error)

// A Result is one run, but for its attempts.
type Result struct {
	Plan     *fixtures.Plan
	Totals   ledger.Totals
	Wall     time.Duration // simulated, if the engine is the simulator
	Latency  fixtures.Latency
	Backend  string
	Review   *flowcore.DecisionStats
	Warnings []string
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
		return Simulator{}, nil
	}
	r, err := runners.Named(name)
	if err != nil {
		return nil, fmt.Errorf("there is no runner %q; use one of %s", name, strings.Join(Names(), ", "))
	}
	return Runner{r}, nil
}

// Simulator is the engine that does not wait. Its run is the one that real runs are audited against.
type Simulator struct{}

// Name implements [Engine].
func (Simulator) Name() string { return SimulatorName }

// Run implements [Engine].
func (Simulator) Run(_ context.Context, s *fixtures.Scenario, visit func(*ledger.Entry)) (*Result, error) {
	plan, err := s.Plan(visit)
	if err != nil {
		return nil, err
	}
	return &Result{Plan: plan, Totals: plan.Ideal.Totals, Wall: plan.Ideal.Time, Latency: plan.Ideal.Latency}, nil
}

// Without implements [Engine]. Simulations do not disturb each other, so it uses every core.
func (Simulator) Without(plan *fixtures.Plan) (RunWithout, int) {
	priced := plan.Scenario.Priced()
	byWorkflow := plan.Scenario.ByWorkflow()
	return func(_ context.Context, agent string) (Figures, error) {
		ideal, err := plan.IdealWithout(agent)
		figures := newFigures(ideal.Time, ideal.Totals, priced)
		if byWorkflow {
			figures.Latency = NewLatency(ideal.Latency)
		}
		return figures, err
	}, runtime.GOMAXPROCS(0)
}

// Runner is the engine that makes real, audited runs.
type Runner struct{ runners.Runner }

// Run implements [Engine].
func (r Runner) Run(ctx context.Context, s *fixtures.Scenario, visit func(*ledger.Entry)) (*Result, error) {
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
	for i := range record.Attempts {
		visit(&record.Attempts[i])
	}
	return &Result{
		Plan:     record.Plan,
		Totals:   record.Totals,
		Wall:     record.Wall,
		Latency:  record.Plan.LatencyOf(record.Attempts),
		Backend:  record.Backend,
		Review:   record.Review,
		Warnings: record.Warnings,
	}, err
}

// Without implements [Engine]. Real runs would change each other's timing, so they take turns.
func (r Runner) Without(plan *fixtures.Plan) (RunWithout, int) {
	return func(ctx context.Context, agent string) (Figures, error) {
		rest, err := plan.Scenario.Without(agent)
		if err != nil {
			return Figures{}, err
		}
		result, err := r.Run(ctx, rest, func(*ledger.Entry) {})
		if err != nil {
			return Figures{}, err
		}
		figures := result.Figures()
		if plan.Scenario.ByWorkflow() { // though only one workflow may be left
			figures.Latency = NewLatency(result.Latency)
		}
		return figures, nil
	}, 1
}
