// Package forecast runs a scenario in the simulator under several settings and seeds, and
// recommends one of the settings.
//
// A [Grid] makes the rows, [Simulate] runs them, and [Recommend] chooses. Every run has its own
// place in the result, so nothing depends on the order in which the runs end.
package explore

import (
	"context"
	"fmt"
	"math"

	"github.com/flowbench/flowbench/fixtures"
)

// Limits on one forecast.
const (
	MaxRows  = 1_000
	MaxSeeds = 10_000
	MaxRuns  = 100_000 // rows times seeds

	maxRowTasks = 2_000_000 // each row has its own copy of the tasks
)

// Simulate fills in the rows' demands and runs. A row's seeds count up from its scenario's.
// Progress is told of the runs that have ended, by one goroutine at a time.
func Simulate(ctx context.Context, rows []*Row, seeds int, progress func(done, total int)) error {
	var demands, firstRuns, laterRuns []job
	for _, row := range rows {
		if row.FirstSeed() > math.MaxInt64-int64(seeds-1) {
			return fmt.Errorf("there is no room for %d seeds from %d on; use a smaller seed", seeds, row.FirstSeed())
		}
		row.Exact = !row.Scenario.HasChance()
		row.CostUnsure = !row.Scenario.Priced() || row.Scenario.Coverage().LowerBound
		row.Runs = make([]SeedRun, seeds)
		if row.Exact {
			row.Runs = make([]SeedRun, 1)
		}
		demands = append(demands, job{row, row.findDemands})
		firstRuns = append(firstRuns, runJob(row, 0))
		for n := 1; n < len(row.Runs); n++ {
			laterRuns = append(laterRuns, runJob(row, n))
		}
	}

	// Each pass tells the next which rows need much memory.
	p := pool{progress: progress, total: len(demands) + len(firstRuns) + len(laterRuns)}
	for _, pass := range []struct {
		jobs      []job
		runsAlone func(*Row) bool
	}{
		{demands, func(*Row) bool { return false }},
		{firstRuns, func(r *Row) bool { return r.pilesUp() || r.arrivingTasks() > fixtures.MaxTasks }},
		{laterRuns, func(r *Row) bool { return r.pilesUp() || r.Runs[0].Swamped }},
	} {
		if err := p.run(ctx, pass.jobs, pass.runsAlone); err != nil {
			return err
		}
	}
	for _, row := range rows {
		row.Means = figuresOf(row.Runs)
	}
	return nil
}

func runJob(row *Row, n int) job {
	return job{row, func(ctx context.Context) error {
		seeded := *row.Scenario
		seeded.Seed = new(row.FirstSeed() + int64(n))
		ideal, err := seeded.Forecast(ctx)
		ideal.CriticalShares = nil // it has a figure for every task
		row.Runs[n] = ideal
		return err
	}}
}

// pilesUp reports whether a run is bound to hold a great many tasks at once.
func (r *Row) pilesUp() bool {
	const many = 100_000
	return r.arrivingTasks() > many && (r.Overloaded() || r.Load() == 0)
}

// arrivingTasks returns about how many tasks one run has.
func (r *Row) arrivingTasks() float64 {
	s := r.Scenario
	tasks := float64(len(s.Tasks))
	if s.Arrivals == nil {
		return tasks * float64(max(1, s.Copies))
	}
	return tasks * float64(arrivalCount(s.Arrivals)) / float64(max(1, len(s.Workflows())))
}

func arrivalCount(a *fixtures.Arrivals) int64 {
	if a.Count > 0 {
		return a.Count
	}
	return int64(len(a.Times))
}
