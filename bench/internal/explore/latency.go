package explore

import (
	"math"
	"time"

	"github.com/flowbench/flowbench/fixtures"
)

// Latency is [fixtures.Latency] as results have it.
type Latency struct {
	Workflows int64 `json:"workflows"`
	Succeeded int64 `json:"succeeded"`
	// Times is nil if none succeeded.
	*Times
}

// Times are the latencies of the workflows that succeeded, each from its arrival.
type Times struct {
	Mean time.Duration `json:"mean_ns"`
	P50  time.Duration `json:"p50_ns"`
	P95  time.Duration `json:"p95_ns"`
	P99  time.Duration `json:"p99_ns"`
}

// NewLatency converts the latency of a run.
func NewLatency(l fixtures.Latency) *Latency {
	latency := &Latency{Workflows: l.Workflows, Succeeded: l.Succeeded}
	if l.Succeeded > 0 {
		latency.Times = &Times{Mean: l.Mean, P50: l.P50, P95: l.P95, P99: l.P99}
	}
	return latency
}

// SucceededShare is 0 if there are no workflows.
func (l *Latency) SucceededShare() float64 {
	return float64(l.Succeeded) / float64(max(1, l.Workflows))
}

// scaleBack does nothing if there are no times.
func (l *Latency) scaleBack(speed float64) {
	if l != nil && l.Times != nil {
		scaleBack(speed, &l.Mean, &l.P50, &l.P95, &l.P99)
	}
}

// scaleBack turns times of a run at that speed into the scenario's own. A latency is
// held against a target, such as 20 s, which knows nothing of the speed.
func scaleBack(speed float64, times ...*time.Duration) {
	if speed == 1 { // a float64 would round a duration of months
		return
	}
	const longest = float64(1 << 62) // so that the product cannot overflow
	for _, d := range times {
		*d = time.Duration(min(math.Round(float64(*d)*speed), longest))
	}
}
