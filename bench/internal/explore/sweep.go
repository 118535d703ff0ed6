package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// A Sweep is one run at each of several limits.
type Sweep struct {
	Runner string  `json:"runner"`
	Copies int     `json:"copies"`
	Limits []Point `json:"limits"` // smallest first
	// Skipped has the limits that were asked for, but have no run.
	Skipped []SkippedLimit `json:"skipped,omitempty"`
	// Recommended can be nil only for arrivals: if there is a TradeOff, or no workflow succeeded.
	Recommended *int      `json:"recommended_limit"`
	TradeOff    *TradeOff `json:"-"`
	// Speed is set by ScaleBack.
	Speed float64 `json:"speed,omitempty"`

	Warnings []string `json:"-"`
}

// A Point is the run at one limit. A copy's time is from the start of the run
// to the end of its last task, so it includes its time in the queue.
// If the point has a Latency, the copies' percentiles are those of its workflows instead.
type Point struct {
	Limit int           `json:"limit"`
	Wall  time.Duration `json:"wall_ns"`
	Figures
	CopyMedian     time.Duration `json:"copy_p50_ns"`
	CopyP95        time.Duration `json:"copy_p95_ns"`
	FailedAttempts int64         `json:"failed_attempts"`
}

// A SkippedLimit says why a limit has no run.
type SkippedLimit struct {
	Limit  int    `json:"limit"`
	Reason string `json:"reason"`
}

// SweepLimits runs the scenario at each limit, 0 meaning none. A limit that the runner cannot
// take is skipped. Any other error ends the sweep, which is returned with it if a run has finished.
func SweepLimits(ctx context.Context, engine Engine, s *fixtures.Scenario, limits []int, progress Progress) (*Sweep, error) {
	limits = smallestFirst(limits)
	sweep := &Sweep{Runner: engine.Name(), Copies: max(1, s.Copies)}
	var firstSkip, failure error
	for i, limit := range limits {
		progress(i, len(limits))
		err := cmp.Or(failure, ctx.Err())
		if err == nil {
			err = sweep.run(ctx, engine, withLimit(s, limit))
		}
		if err == nil {
			continue
		}
		atLimit := fmt.Errorf("at limit %d: %w", limit, err)
		reason := "the sweep was cut short"
		if skip, ok := errors.AsType[*runners.SkipError](err); ok {
			reason = skip.Reason
			firstSkip = cmp.Or(firstSkip, atLimit)
		} else {
			failure = cmp.Or(failure, atLimit)
		}
		sweep.Skipped = append(sweep.Skipped, SkippedLimit{limit, reason})
	}
	if len(sweep.Limits) == 0 {
		return nil, cmp.Or(failure, firstSkip)
	}
	sweep.choose(s)
	return sweep, failure
}

func smallestFirst(limits []int) []int {
	size := func(limit int) int { return cmp.Or(limit, math.MaxInt) }
	sorted := slices.SortedFunc(slices.Values(limits), func(a, b int) int { return cmp.Compare(size(a), size(b)) })
	return slices.Compact(sorted)
}

// run adds the point at the scenario's limit.
func (sweep *Sweep) run(ctx context.Context, engine Engine, s *fixtures.Scenario) error {
	var settled []time.Duration // by ledger ID
	result, err := engine.Run(ctx, s, func(e *ledger.Entry) {
		for int64(len(settled)) <= e.ID {
			settled = append(settled, 0)
		}
		settled[e.ID] = max(settled[e.ID], e.Settled)
	})
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		sweep.Warnings = append(sweep.Warnings, fmt.Sprintf("at limit %d, %s", s.Limit, warning))
	}
	point := Point{Limit: s.Limit, Wall: result.Wall, Figures: result.Figures(), FailedAttempts: result.Totals.Events.Error}
	if point.Latency != nil {
		point.CopyMedian = result.Latency.P50
		point.CopyP95 = result.Latency.P95
	} else {
		times := copyTimes(result.Plan, settled)
		point.CopyMedian = stats.Quantile(times, 0.5)
		point.CopyP95 = stats.Quantile(times, 0.95)
	}
	sweep.Limits = append(sweep.Limits, point)
	return nil
}

// copyTimes returns when each copy ended, however it ended.
func copyTimes(plan *fixtures.Plan, settled []time.Duration) []time.Duration {
	times := make([]time.Duration, max(1, plan.Scenario.Copies))
	for id := range plan.Steps {
		n := plan.Steps[id].Copy
		times[n] = max(times[n], settled[id])
	}
	return times
}

// ScaleBack puts the percentiles of runs at that speed into the scenario's own time.
func (sweep *Sweep) ScaleBack(speed float64) {
	sweep.Speed = speed
	for i := range sweep.Limits {
		point := &sweep.Limits[i]
		point.Latency.scaleBack(speed)
		scaleBack(speed, &point.CopyMedian, &point.CopyP95)
	}
}
