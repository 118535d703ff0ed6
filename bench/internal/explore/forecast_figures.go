package explore

import "time"

// Means are a row's means over its seeds. Times are in nanoseconds and costs in nano-dollars.
type Means struct {
	Workflows, Succeeded Estimate
	Success              Estimate // the share of the workflows

	// These are of the workflows that succeeded, so a seed with none has no part in them.
	Mean, P50, P95, P99 Estimate
	Spent               Spent

	Attempts, Refused           Estimate
	FailedTasks, CancelledTasks Estimate
	Tokens, Value, Cost         Estimate
	// These divide the cost of all seeds by the outcomes of all, so what a seed with no
	// outcome spent still counts.
	CostPerUseful, CostPerSuccess Estimate
}

// Spent divides the mean latency, as [fixtures.Breakdown] does for one run.
type Spent struct {
	Wait, Queue, RateLimit, Backoff, Calls, Review Estimate
}

func figuresOf(runs []SeedRun) Means {
	counts := func(of func(*SeedRun) int64) (values []float64) {
		for i := range runs {
			values = append(values, float64(of(&runs[i])))
		}
		return values
	}
	latency := func(of func(*SeedRun) time.Duration) Estimate {
		var values []float64
		for i := range runs {
			if runs[i].Latency.Succeeded > 0 {
				values = append(values, float64(of(&runs[i])))
			}
		}
		return meanOf(values)
	}
	workflows := counts(func(r *SeedRun) int64 { return r.Latency.Workflows })
	succeeded := counts(func(r *SeedRun) int64 { return r.Latency.Succeeded })
	useful := counts(func(r *SeedRun) int64 { return r.Totals.Useful })
	costs := counts(func(r *SeedRun) int64 { return int64(r.Totals.Cost) })

	return Means{
		Workflows: meanOf(workflows),
		Succeeded: meanOf(succeeded),
		Success:   ratioOf(succeeded, workflows),

		Mean: latency(func(r *SeedRun) time.Duration { return r.Latency.Mean }),
		P50:  latency(func(r *SeedRun) time.Duration { return r.Latency.P50 }),
		P95:  latency(func(r *SeedRun) time.Duration { return r.Latency.P95 }),
		P99:  latency(func(r *SeedRun) time.Duration { return r.Latency.P99 }),
		Spent: Spent{
			Wait:      latency(func(r *SeedRun) time.Duration { return r.Breakdown.Wait }),
			Queue:     latency(func(r *SeedRun) time.Duration { return r.Breakdown.Queue }),
			RateLimit: latency(func(r *SeedRun) time.Duration { return r.Breakdown.RateLimit }),
			Backoff:   latency(func(r *SeedRun) time.Duration { return r.Breakdown.Backoff }),
			Calls:     latency(func(r *SeedRun) time.Duration { return r.Breakdown.Calls }),
			Review:    latency(func(r *SeedRun) time.Duration { return r.Breakdown.Review }),
		},

		Attempts:       meanOf(counts(func(r *SeedRun) int64 { return r.Totals.Attempts })),
		Refused:        meanOf(counts(func(r *SeedRun) int64 { return r.Refused })),
		FailedTasks:    meanOf(counts(func(r *SeedRun) int64 { return r.Totals.Failed })),
		CancelledTasks: meanOf(counts(func(r *SeedRun) int64 { return r.Totals.Cancelled })),
		Tokens:         meanOf(counts(func(r *SeedRun) int64 { return r.Totals.Usage.TotalTokens() })),
		Value:          meanOf(counts(func(r *SeedRun) int64 { return r.Totals.Value })),
		Cost:           meanOf(costs),
		CostPerUseful:  ratioOf(costs, useful),
		CostPerSuccess: ratioOf(costs, succeeded),
	}
}
