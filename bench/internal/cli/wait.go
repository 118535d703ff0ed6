package cli

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// longWait is the time over which a command says how long it will take. Estimates are
// nanoseconds in a float64, as many runs of a long recording overflow a Duration.
const longWait = float64(time.Minute)

// tellIfLong says how long it takes to make that many real runs at each limit, if that is long.
func (a *app) tellIfLong(ctx context.Context, engine explore.Engine, s *fixtures.Scenario, limits []int, runs int) {
	runner, isReal := engine.(explore.Runner)
	if !isReal {
		return
	}
	var total float64
	for _, limit := range limits {
		limited := *s
		limited.Limit = limit
		plan, err := limited.Plan()
		if err != nil || ctx.Err() != nil {
			return // the run itself reports it
		}
		total += float64(runs) * roundTime(ctx, plan, []runners.Runner{runner.Runner})
	}
	if total > longWait {
		a.tell("this will take about " + doc.Roughly(total) + "; --speed or --runner simulator shortens it" + denserArrivals(s))
	}
}

// denserArrivals returns a clause with one more way to shorten a run, if the scenario has arrivals.
func denserArrivals(s *fixtures.Scenario) string {
	if s.Arrivals == nil {
		return ""
	}
	return ", and so does a higher arrivals.rate in the file"
}

// roundTime estimates how many nanoseconds one run on each runner takes.
func roundTime(ctx context.Context, plan *fixtures.Plan, chosen []runners.Runner) float64 {
	var total float64
	for _, r := range chosen {
		runTime := plan.Ideal.Time
		if _, serial := r.(runners.Serial); serial {
			runTime, _ = workload.SerialTime(ctx, plan.Scenario) // 0 if the runner will be skipped
		}
		if deadline := plan.Scenario.Deadline; deadline > 0 {
			runTime = min(runTime, deadline)
		}
		total += float64(runTime)
	}
	return total
}
