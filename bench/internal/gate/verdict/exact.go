package verdict

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// judgeExact judges a metric whose samples do not vary, so that any change is real.
func (m Match) judgeExact(row *Row) {
	switch {
	case m.timingDependent():
		row.inconclusive("not gated: in this scenario it depends on timing")
		return
	case row.Old == nil:
		row.Verdict = Added
		return
	}
	row.compared = true
	row.compareMedians()
	allowed := row.threshold * math.Abs(*row.Old)
	if row.seeded && *row.Old == 0 { // as where it is measured
		allowed = row.threshold
	}
	switch {
	case row.New == nil:
		row.Verdict = Removed
	case math.Abs(*row.New-*row.Old) <= allowed:
		row.Verdict = Unchanged
	default:
		row.Verdict = verdictOfMove(*row.New > *row.Old, row.HigherIsBetter)
	}
}

// DroppedMetrics returns a row for each exact metric that neither side has, and that the
// benchmark had before it was edited. With the new benchmark on both sides, Judge cannot see those.
func (m Match) DroppedMetrics(original *samples.Benchmark) []*Row {
	var rows []*Row
	for _, unit := range original.Units {
		if m.Units[unit].Exact() && m.Old.Values[unit] == nil && m.New.Values[unit] == nil {
			row := m.Row(Removed, "")
			row.Unit = unit
			row.Exact = true
			row.Old = new(stats.Median(original.Values[unit]))
			rows = append(rows, row)
		}
	}
	return rows
}

// costUnits may rise in proportion to value.
var costUnits = []string{samples.Cost, samples.CostPerUseful, samples.Events, samples.Messages, samples.Tokens}

// weighAgainstValue excuses a rise in a cost if value rose by as large a share.
func (m Match) weighAgainstValue(row *Row) {
	oldValue, valued := m.Old.Median(samples.Value)
	mayRise := slices.Contains(costUnits, row.Unit) || row.seeded && row.Unit == samples.Calls
	if row.Verdict != Regressed || !valued || !mayRise {
		return
	}
	newValue, _ := m.New.Median(samples.Value)
	values := fmt.Sprintf("from %.10g to %.10g", oldValue, newValue)

	// The ratios are multiplied out, as either old figure may be 0. The slack is for rounding.
	inProportion := oldValue >= 0 && *row.New*oldValue <= *row.Old*newValue*(1+1e-12)
	switch {
	case newValue <= oldValue:
		row.Note = "value did not rise"
	case m.twoJudges():
		row.Note = "the rise in value does not count"
	case inProportion:
		row.Excuse = PaidFor
		row.Note = "passes, as value rose too, " + values
	default:
		row.Note = "value rose less, " + values
	}
}
