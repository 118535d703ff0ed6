package explore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// A gridRow is the scenario under one combination of settings.
type gridRow struct {
	Varied   []fixtures.Setting // one for each axis of the grid
	Scenario *fixtures.Scenario
	// PriceOnly has the settings that give a task another model, but leave it its own delay.
	PriceOnly []fixtures.Setting
	// visit, if set, is given the attempts of the row's only run.
	visit func(*ledger.Entry)

	// runRows sets the rest.
	outcome.Scope
	Demands []fixtures.Demand // the tightest first
	// Exact is set if nothing is left to chance. One run then stands for all the seeds.
	Exact    bool
	Runs     []outcome.Figures // by seed
	skipped  *runners.SkipError
	warnings []string
	means
}

// runRows makes the rows' runs, whose seeds count up from their scenario's. Every run has its own
// place, so nothing depends on the order in which they end. After an error, some rows may have ended.
func runRows(ctx context.Context, engine Engine, rows []*gridRow, seeds int, speed float64, progress Progress) error {
	total := 0
	for _, row := range rows {
		if first := outcome.SeedOf(row.Scenario); first > math.MaxInt64-int64(seeds-1) {
			return fmt.Errorf("there is no room for %d seeds from %d on; use a smaller seed", seeds, first)
		}
		row.Scope = outcome.ScopeOf(row.Scenario)
		row.ByWorkflow = true // one piece of work is one workflow
		row.Speed = speed
		row.Exact = !row.Scenario.HasChance()
		row.Runs = make([]outcome.Figures, seeds)
		if row.Exact {
			row.Runs = make([]outcome.Figures, 1)
		}
		total += len(row.Runs)
	}

	// A run in which tasks pile up can take hundreds of megabytes, so those go one at a time.
	// The demands tell which first runs will, and the first runs which of the others.
	var jobs []func() error
	for _, alike := range stats.GroupBy(rows, (*gridRow).allButLimit) {
		jobs = append(jobs, func() error { return findDemands(ctx, alike) })
	}
	p := newPool(len(jobs)+total, progress)
	err := p.run(ctx, runtime.GOMAXPROCS(0), jobs)
	for _, isFirst := range []bool{true, false} {
		var together, alone []func() error
		for _, row := range rows {
			queue := &together
			if row.pilesUp() || row.Runs[0].Swamped || isFirst && row.arrivingTasks() > fixtures.MaxTasks {
				queue = &alone
			}
			for n := range row.Runs {
				if isFirst == (n == 0) {
					*queue = append(*queue, func() error { return row.run(ctx, engine, n) })
				}
			}
		}
		if err == nil {
			err = p.run(ctx, engine.workers(), together)
		}
		if err == nil {
			err = p.run(ctx, 1, alone)
		}
	}
	for _, row := range rows {
		if row.hasEnded() {
			row.means = meansOf(row.Runs)
		}
	}
	return err
}

func isLimit(s fixtures.Setting) bool { return canonical(s.Path) == "limit" }

// allButLimit is the same for rows that differ only in their limit. It has the load, since the
// points of a curve differ in that and not in their settings.
func (r *gridRow) allButLimit() string {
	others := slices.DeleteFunc(slices.Clone(r.Varied), isLimit)
	return fmt.Sprintf("%q %v", others, r.load())
}

// findDemands takes rows that differ at most in their limit, so that they share the runs that it makes.
func findDemands(ctx context.Context, rows []*gridRow) error {
	var limits []int
	for _, row := range rows {
		limits = append(limits, row.Scenario.Limit)
	}
	demands, err := rows[0].Scenario.Demands(ctx, limits)
	for i, row := range rows {
		row.Demands = demands[i]
	}
	return rows[0].explain(err)
}

// run makes the run of the nth seed, counted from 0. A runner that cannot take the row skips it.
func (r *gridRow) run(ctx context.Context, engine Engine, n int) error {
	seeded := *r.Scenario
	seeded.Seed = new(outcome.SeedOf(r.Scenario) + int64(n))
	result, err := engine.run(ctx, &seeded, r.Scope, r.visit)
	if skip, ok := errors.AsType[*runners.SkipError](err); ok {
		r.skipped = skip
		return nil
	}
	if err != nil {
		return r.explain(err)
	}
	r.Runs[n] = result.Figures
	if n == 0 {
		r.warnings = result.warnings
	}
	return nil
}

// explain adds the row's settings to an error, which may be nil.
func (r *gridRow) explain(err error) error {
	if err == nil || len(r.Varied) == 0 {
		return err
	}
	return fmt.Errorf("with %s: %w", describe(r.Varied), err)
}

func (r *gridRow) hasEnded() bool {
	return !slices.ContainsFunc(r.Runs, func(run outcome.Figures) bool { return run.Latency == nil })
}

// pilesUp reports whether a run is bound to hold a great many tasks at once.
func (r *gridRow) pilesUp() bool {
	const many = 100_000
	return r.arrivingTasks() > many && (r.overloaded() || r.load() == 0)
}

// arrivingTasks returns about how many tasks one run has.
func (r *gridRow) arrivingTasks() float64 {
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

// runOf returns the run of the nth seed, counted from 0.
func (r *gridRow) runOf(n int) outcome.Figures { return r.Runs[min(n, len(r.Runs)-1)] }

// load returns the arrivals a minute. It is 0 if all workflows start at once.
func (r *gridRow) load() float64 {
	a := r.Scenario.Arrivals
	if a == nil || math.IsInf(a.MeanPerMinute(), 0) {
		return 0
	}
	return a.MeanPerMinute()
}

// overloaded reports whether the load needs more of something than there is.
func (r *gridRow) overloaded() bool {
	return slices.ContainsFunc(r.Demands, func(d fixtures.Demand) bool { return d.Overloaded })
}

// swamped reports whether so much piled up in any run that its arrivals were ended early.
func (r *gridRow) swamped() bool {
	return slices.ContainsFunc(r.Runs, func(run outcome.Figures) bool { return run.Swamped })
}

// keepsUp reports whether the load could go on for ever.
func (r *gridRow) keepsUp() bool { return !r.overloaded() && !r.swamped() }

// describe writes settings as they would be typed: "limit=8 pace=true".
func describe(settings []fixtures.Setting) string {
	var words []string
	for _, s := range settings {
		words = append(words, s.String())
	}
	return strings.Join(words, " ")
}

// means are a row's means over its seeds. Times are in nanoseconds and costs in nano-dollars.
type means struct {
	Workflows, Succeeded stats.Estimate
	Success              stats.Estimate // the share of the workflows

	// These are of the workflows that succeeded, so a seed with none has no part in them.
	Mean, P50, P95, P99 stats.Estimate
	// These divide Mean, as [fixtures.Breakdown] does for one run.
	Wait, Queue, RateLimit, Backoff, Calls, Review stats.Estimate

	Wall, Attempts, Refused                     stats.Estimate
	CompletedTasks, FailedTasks, CancelledTasks stats.Estimate
	Tokens, Value, Cost                         stats.Estimate
	// These divide the cost of all seeds by the outcomes of all, so what a seed with no
	// outcome spent still counts.
	CostPerUseful, CostPerSuccess stats.Estimate
}

func meansOf(runs []outcome.Figures) means {
	type run = outcome.Figures
	withLatency := stats.Filter(runs, func(r run) bool { return r.Latency.Succeeded > 0 })
	latency := func(of func(run) time.Duration) stats.Estimate { return stats.MeanOf(bySeed(withLatency, of)) }
	workflows := bySeed(runs, func(r run) int64 { return r.Latency.Workflows })
	succeeded := bySeed(runs, func(r run) int64 { return r.Latency.Succeeded })
	costs := bySeed(runs, func(r run) ledger.Money { return r.Cost })

	return means{
		Workflows: stats.MeanOf(workflows),
		Succeeded: stats.MeanOf(succeeded),
		Success:   stats.RatioOf(succeeded, workflows),

		Mean:      latency(func(r run) time.Duration { return r.Latency.Mean }),
		P50:       latency(func(r run) time.Duration { return r.Latency.P50 }),
		P95:       latency(func(r run) time.Duration { return r.Latency.P95 }),
		P99:       latency(func(r run) time.Duration { return r.Latency.P99 }),
		Wait:      latency(func(r run) time.Duration { return r.Spent.Wait }),
		Queue:     latency(func(r run) time.Duration { return r.Spent.Queue }),
		RateLimit: latency(func(r run) time.Duration { return r.Spent.RateLimit }),
		Backoff:   latency(func(r run) time.Duration { return r.Spent.Backoff }),
		Calls:     latency(func(r run) time.Duration { return r.Spent.Calls }),
		Review:    latency(func(r run) time.Duration { return r.Spent.Review }),

		Wall:           stats.MeanOf(bySeed(runs, func(r run) time.Duration { return r.Wall })),
		Attempts:       stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Attempts })),
		Refused:        stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Refused })),
		CompletedTasks: stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Completed })),
		FailedTasks:    stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Failed })),
		CancelledTasks: stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Cancelled })),
		Tokens:         stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Tokens })),
		Value:          stats.MeanOf(bySeed(runs, func(r run) int64 { return r.Value })),
		Cost:           stats.MeanOf(costs),
		CostPerUseful:  stats.RatioOf(costs, bySeed(runs, func(r run) int64 { return r.Useful })),
		CostPerSuccess: stats.RatioOf(costs, succeeded),
	}
}

// bySeed returns one figure of each run.
func bySeed[T ~int64](runs []outcome.Figures, of func(outcome.Figures) T) (values []float64) {
	for _, r := range runs {
		values = append(values, float64(of(r)))
	}
	return values
}
