package explore

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/fixtures"
)

// A SeedRun is the simulator's result for one seed.
type SeedRun = fixtures.Ideal

// A Row is the scenario under one combination of settings.
type Row struct {
	Varied   []fixtures.Setting // one for each axis of the grid
	Scenario *fixtures.Scenario
	// PriceOnly has the settings that give a task another model, but leave it its own delay.
	PriceOnly []fixtures.Setting

	// [Simulate] sets the rest.
	Demands []fixtures.Demand // the tightest first
	// Exact is set if nothing is left to chance. One run then stands for all the seeds.
	Exact bool
	// CostUnsure is set if the cost is unknown, or only a lower bound.
	CostUnsure bool
	Runs       []SeedRun
	Means
}

// FirstSeed returns the seed of the first run.
func (r *Row) FirstSeed() int64 {
	if r.Scenario.Seed == nil {
		return 1
	}
	return *r.Scenario.Seed
}

// RunOf returns the run of the nth seed, counted from 0.
func (r *Row) RunOf(n int) *SeedRun {
	if r.Exact {
		return &r.Runs[0]
	}
	return &r.Runs[n]
}

// Load returns the arrivals a minute. It is 0 if all workflows start at once.
func (r *Row) Load() float64 {
	a := r.Scenario.Arrivals
	if a == nil || math.IsInf(a.MeanPerMinute(), 0) {
		return 0
	}
	return a.MeanPerMinute()
}

// Overloaded reports whether the load needs more of something than there is.
func (r *Row) Overloaded() bool {
	return slices.ContainsFunc(r.Demands, func(d fixtures.Demand) bool { return d.Overloaded })
}

// Swamped reports whether so much piled up in any run that its arrivals were ended early.
func (r *Row) Swamped() bool {
	return slices.ContainsFunc(r.Runs, func(run SeedRun) bool { return run.Swamped })
}

// KeepsUp reports whether the load could go on for ever.
func (r *Row) KeepsUp() bool { return !r.Overloaded() && !r.Swamped() }

func (r *Row) findDemands(ctx context.Context) error {
	demands, err := r.Scenario.Demands(ctx)
	r.Demands = demands
	return err
}

// Describe writes settings as they would be typed: "limit=8 pace=true".
func Describe(settings []fixtures.Setting) string {
	var words []string
	for _, s := range settings {
		words = append(words, s.String())
	}
	return strings.Join(words, " ")
}
