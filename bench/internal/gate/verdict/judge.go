package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// Alpha is the chance that any interval of a whole comparison misses the truth. It is divided among the
// benchmarks, their looks and their metrics, so with no real change at most about 1 comparison in 20 fails.
const Alpha = 0.05

// A Look is one test of the samples so far, as in sequential analysis. Each is another chance
// of a false alarm, so the gate takes few, and divides [Alpha] among them.
type Look struct {
	Alpha float64 // the benchmark's share of [Alpha]
	// Early is set where more samples can be had. A change is then called only
	// if its whole interval is past the threshold.
	Early bool
}

// Judge returns a benchmark's rows: one for each metric, or one for the whole if a side lacks it.
func (p Policy) Judge(m Match, look Look) []*Row {
	switch {
	case m.Old == nil:
		return []*Row{m.Row(Added, "")}
	case m.New == nil:
		return []*Row{m.Row(Removed, "")}
	}
	var rows []*Row
	if m.workloadChanged() && !m.OfProgram() {
		rows = append(rows, m.Row(Inconclusive, "the workload changed, so its timings cannot be compared"))
	}
	look.Alpha /= float64(max(1, m.chancesOfError()))
	for _, unit := range m.metrics() {
		if m.workloadChanged() && !m.Units[unit].Exact() && !m.New.Seeded(unit) {
			continue
		}
		if m.Identical && m.Redefined && unit == samples.Wall {
			continue // its time is not unchanged, which [Match.Redefinition] shows
		}
		row := p.newRow(m, unit)
		m.judge(row, look)
		rows = append(rows, row)
	}
	rows = p.applyDoubts(m, rows)
	for _, row := range rows {
		switch {
		case m.Edited && row.Verdict == Improved:
			row.inconclusive("the gain may come from the edit to the benchmark or its data")
		case m.Edited && row.Verdict == Regressed:
			row.addNote("the benchmark or its data was edited")
		}
		if row.seeded && row.Verdict == Regressed {
			row.Callers = m.changedCallers(p.Threshold)
			row.Reasons = m.reasons(p.Threshold)
		}
	}
	return rows
}

// Redefinition returns the row that compares the time of a benchmark that was edited with what it was.
func (m Match) Redefinition() *Row {
	row := m.Row(Redefined, "it is another benchmark now")
	row.Unit = samples.Wall
	row.gated = false
	before, hasOld := m.Old.Median(row.Unit)
	after, hasNew := m.New.Median(row.Unit)
	if hasOld && hasNew {
		row.Old = &before
		row.New = &after
		row.Samples = len(m.Pairs)
		row.compareMedians()
	}
	return row
}

// chancesOfError counts the metrics that share the benchmark's error rate. One
// whose samples are all the same, as allocations often are, cannot be misjudged.
func (m Match) chancesOfError() int {
	count := 0
	for _, unit := range m.metrics() {
		before := m.Old.Values[unit]
		after := m.New.Values[unit]
		info := m.Units[unit]
		declared := info.Exact() || info.Better != ""
		if declared && !steady(slices.Concat(before, after)) {
			count++
		}
	}
	return count
}

// newRow returns a metric's row with all but its verdict: its medians, its kind and its threshold.
func (p Policy) newRow(m Match, unit string) *Row {
	info := m.Units[unit]
	before := m.Old.Values[unit]
	after := m.New.Values[unit]

	row := m.Row("", "")
	row.Unit = unit
	row.Exact = info.Exact()
	isRate := strings.HasSuffix(unit, "/s")
	row.higherIsBetter = info.Better == "higher" || info.Better == "" && isRate
	if isCost(unit) {
		row.certainty = m.certainty()
		row.simulated = m.New.Hash != ""
	}
	row.gated = p.gates(row)
	switch {
	case m.OfProgram():
		m.adaptToProgram(row)
	case row.Exact && !m.timingDependent() && (!steady(before) || !steady(after)):
		row.Exact = false
		row.varies = true
	}

	// Of identical binaries there is only one cold run, whose time would mislead.
	hasFigures := !m.Identical || row.Exact
	if hasFigures && before != nil {
		row.Old = new(stats.Median(before))
	}
	if hasFigures && after != nil {
		row.New = new(stats.Median(after))
	}
	p.setThreshold(m, row)
	return row
}

func (m Match) certainty() ledger.Certainty { return m.Old.Certainty.And(m.New.Certainty) }

// judge sets the row's verdict, by the kind of its metric.
func (m Match) judge(row *Row, look Look) {
	switch {
	case m.Identical:
		row.Verdict = Unchanged
		row.Note = "same binary and data"
		if m.NewScenario {
			row.Note = "same program, on the new scenario"
		}
		row.compared = true
	case row.Exact:
		m.judgeExact(row)
	case !row.varies && m.Units[row.Unit].Better == "":
		row.Verdict = NotJudged
		row.compareMedians()
	case row.Old == nil:
		row.Verdict = Added
	case row.New == nil && (row.varies || row.seeded):
		row.Verdict = Removed
	case row.New == nil:
		row.Verdict = CannotTell
		row.Reason = "only the old side reports it"
	default:
		m.judgeMeasured(row, look)
	}
	m.weighAgainstValue(row)
	if row.ofProgram && !row.seeded && row.Verdict == Unchanged && row.Worsening() > layoutEffect && m.growthInCalls() > 1 {
		row.addNote("in step with the calls")
	}
	row.markIfSlight()
}

// leastChange is the smallest that is not written as 0.0%.
const leastChange = 0.001

// markIfSlight shows a change that is proven and too small to count, since several of them add up.
func (row *Row) markIfSlight() {
	ofProcess := row.ofProgram && !row.seeded // its time and memory, of which one layout proves nothing
	if row.Verdict != Unchanged || row.Change == nil || math.Abs(*row.Change) < leastChange || ofProcess {
		return
	}
	if row.Exact || row.Low != nil && (*row.Low > 0 || *row.High < 0) {
		row.Slight = true
		direction := "better"
		if row.Worsening() > 0 {
			direction = "worse"
		}
		row.addNote(direction + ", within the threshold")
	}
}

// compareMedians sets the change from the two figures alone.
func (row *Row) compareMedians() {
	switch {
	case row.Old == nil || row.New == nil:
	case *row.Old != 0:
		row.Change = new((*row.New - *row.Old) / math.Abs(*row.Old))
	case *row.New != 0:
		row.Difference = new(*row.New)
	}
}

// adaptToProgram sets the kind of a program's row. A program has two kinds of figures. The real ones are the time
// and memory of the process. The seeded ones, such as calls, cost and latency, come from virtual time and follow from
// the seed. Any edit to a prompt moves those a little, so unlike other exact metrics they have a threshold.
// In the gate each pair has another seed, so there they are judged as measured.
func (m Match) adaptToProgram(row *Row) {
	row.ofProgram = true
	if !m.New.Seeded(row.Unit) {
		return
	}
	row.seeded = true
	row.gated = true // it does not depend on the machine
	chance, _ := m.chanceInProgram()
	row.Exact = m.Identical || !m.Paired && chance == ""
}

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
	allowed := row.Threshold * math.Abs(*row.Old)
	if row.seeded && *row.Old == 0 { // as where it is measured
		allowed = row.Threshold
	}
	switch {
	case row.New == nil:
		row.Verdict = Removed
	case math.Abs(*row.New-*row.Old) <= allowed:
		row.Verdict = Unchanged
	default:
		row.Verdict = verdictOfMove(*row.New > *row.Old, row.higherIsBetter)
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
	oldValue, newValue := m.medians(samples.Value)
	mayRise := slices.Contains(costUnits, row.Unit) || row.seeded && row.Unit == samples.Calls
	if row.Verdict != Regressed || m.Old.Values[samples.Value] == nil || !mayRise {
		return
	}
	values := fmt.Sprintf("from %.10g to %.10g", oldValue, newValue)

	// The ratios are multiplied out, as either old figure may be 0. The slack is for rounding.
	inProportion := oldValue >= 0 && *row.New*oldValue <= *row.Old*newValue*(1+1e-12)
	switch {
	case newValue <= oldValue:
		row.Note = "value did not rise"
	case m.valueMayDiffer():
		row.Note = "the rise in value does not count"
	case inProportion:
		row.Excuse = PaidFor
		row.Note = "passes, as value rose too, " + values
	default:
		row.Note = "value rose less, " + values
	}
}
