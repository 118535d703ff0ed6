package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/ledger"
)

// A header starts each result of an experiment. It says what was run, and how to read the figures.
type header struct {
	Scenario string `json:"scenario"`
	outcome.Scope
	// Seed is nil if nothing is drawn.
	Seed *int64 `json:"seed,omitempty"`
}

func (e Experiment) header() header {
	h := header{Scenario: e.Scenario.Name, Scope: outcome.ScopeOf(e.Scenario)}
	if h.ByWorkflow {
		h.Speed = e.Speed
	}
	if e.Scenario.HasChance() {
		h.Seed = new(outcome.SeedOf(e.Scenario))
	}
	return h
}

// total writes a cost that all tasks have a part in.
func (h header) total(cost ledger.Money) string { return outcome.FormatCost(cost, h.Certainty) }

// perOutcome tells a cost that is undefined, for want of outcomes, from one that is not known.
func (h header) perOutcome(cost *ledger.Money, outcomesKnown bool) string {
	if cost == nil {
		return doc.Known(outcomesKnown && h.Priced, doc.Undefined)
	}
	return h.total(*cost)
}

func (h header) caveats() []string {
	if h.Seed == nil {
		return h.Notes()
	}
	return append(h.Notes(), fmt.Sprintf("These are the draws of one seed (%d); flowbench simulate shows how much the figures vary.", *h.Seed))
}

// speedLines says which times are scaled back, if any are.
func (h header) speedLines() []string {
	if h.Speed == 0 || h.Speed == 1 {
		return nil
	}
	return []string{fmt.Sprintf("Percentiles are in the scenario's own time, scaled back from --speed %g. Other times are as run.", h.Speed)}
}

// What goes under figures that are by workflow, and under the times of the simulator.
const (
	latencyMeaning = "Percentiles are over the workflows that succeed, each from its arrival to the end of its last task."
	sharesMeaning  = "Critical-path shares are over each workflow's own path."
	simulatedTimes = "Times are simulated: they are those of a scheduler with no overhead."
)

// where says what made a run, to follow the scenario's name in a title.
func where(runner, backend string) string {
	if runner == "" || runner == SimulatorName {
		return "in the simulator"
	}
	return "on " + doc.Runner(runner, backend)
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func unsuccessfulShare(l *outcome.Latency) string {
	return doc.Share(float64(l.Unsuccessful()) / float64(max(1, l.Workflows)))
}

// describeLatency returns a clause such as "200 workflows, of which 1% did not succeed; p50 2 s, p95 8 s".
func describeLatency(l *outcome.Latency) string {
	workflows := doc.Count(l.Workflows, "workflow")
	p50, p95, _ := l.Percentiles()
	switch l.Succeeded {
	case 0:
		return workflows + ", of which none succeeded"
	case l.Workflows:
		return fmt.Sprintf("%s, all of which succeeded; p50 %s, p95 %s", workflows, p50, p95)
	}
	return fmt.Sprintf("%s, of which %s did not succeed; p50 %s, p95 %s", workflows, unsuccessfulShare(l), p50, p95)
}

// costliest keeps a table by workflow to one screen: many traces can have an agent each.
// If it leaves agents out, it returns a line that says so.
func costliest[T any](agents []T, cost func(T) ledger.Money) (shown []T, lines []string) {
	if len(agents) <= doc.MostRows {
		return agents, nil
	}
	byCost := slices.SortedStableFunc(slices.Values(agents), func(a, b T) int { return cmp.Compare(cost(b), cost(a)) })
	line := fmt.Sprintf("Only the %d of %d agents that cost most are shown; --format json has all.", doc.MostRows, len(agents))
	return doc.FirstRows(byCost), []string{line}
}
