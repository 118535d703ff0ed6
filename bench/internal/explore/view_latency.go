package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// What goes under figures that are by workflow.
const (
	latencyMeaning = "Percentiles are over the workflows that succeed, each from its arrival to the end of its last task."
	sharesMeaning  = "Critical-path shares are over each workflow's own path."
)

// percentiles writes "none" for each if no workflow succeeded.
func percentiles(l *Latency) (p50, p95, p99 string) {
	if l.Times == nil {
		return "none", "none", "none"
	}
	return doc.Time(l.P50), doc.Time(l.P95), doc.Time(l.P99)
}

// share never rounds to all or to nothing, which would hide the few workflows that fail.
func share(fraction float64) string {
	switch {
	case fraction > 0 && fraction < 0.001:
		return "<0.1%"
	case fraction > 0.999 && fraction < 1:
		return ">99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*fraction), ".0") + "%"
}

func unsuccessfulShare(l *Latency) string {
	return share(float64(l.Workflows-l.Succeeded) / float64(max(1, l.Workflows)))
}

// describeLatency returns a clause such as "200 workflows, of which 1% did not succeed; p50 2 s, p95 8 s".
func describeLatency(l *Latency) string {
	workflows := doc.Count(l.Workflows, "workflow")
	p50, p95, _ := percentiles(l)
	switch l.Succeeded {
	case 0:
		return workflows + ", of which none succeeded"
	case l.Workflows:
		return fmt.Sprintf("%s, all of which succeeded; p50 %s, p95 %s", workflows, p50, p95)
	}
	return fmt.Sprintf("%s, of which %s did not succeed; p50 %s, p95 %s", workflows, unsuccessfulShare(l), p50, p95)
}

// speedLines says which times are scaled back, if any are.
func speedLines(speed float64) []string {
	if speed == 0 || speed == 1 {
		return nil
	}
	return []string{fmt.Sprintf("Percentiles are in the scenario's own time, scaled back from --speed %g. Other times are as run.", speed)}
}

// costliest keeps a table by workflow to one screen: many traces can have an agent each.
// If it leaves agents out, it returns a line that says so.
func costliest[T any](agents []T, cost func(T) ledger.Money) (shown []T, lines []string) {
	if len(agents) <= mostRows {
		return agents, nil
	}
	byCost := slices.SortedStableFunc(slices.Values(agents), func(a, b T) int { return cmp.Compare(cost(b), cost(a)) })
	line := fmt.Sprintf("Only the %d of %d agents that cost most are shown; --format json has all.", mostRows, len(agents))
	return firstRows(byCost), []string{line}
}
