package verdict

import (
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// Alpha is the chance that any interval of a whole comparison misses the truth.
const Alpha = 0.05

// A Look is one examination of a benchmark.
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

func (p Policy) newRow(m Match, unit string) *Row {
	info := m.Units[unit]
	before := m.Old.Values[unit]
	after := m.New.Values[unit]

	row := m.Row("", "")
	row.Unit = unit
	row.Exact = info.Exact()
	isRate := strings.HasSuffix(unit, "/s")
	row.HigherIsBetter = info.Better == "higher" || info.Better == "" && isRate
	row.Approximate = row.InDollars() && (!m.Old.Certainty.IsExact() || !m.New.Certainty.IsExact())
	row.Simulated = row.InDollars() && m.New.Hash != ""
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

func (m Match) timingDependent() bool { return m.Old.TimingDependent || m.New.TimingDependent }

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
	if row.OfProgram && !row.seeded && row.Verdict == Unchanged && row.Worsening() > layoutEffect && m.growthInCalls() > 1 {
		row.addNote("in step with the calls")
	}
	row.markIfSlight()
}

// leastChange is the smallest that is not written as 0.0%.
const leastChange = 0.001

// markIfSlight shows a change that is proven and too small to count, since several of them add up.
func (row *Row) markIfSlight() {
	isReal := row.OfProgram && !row.seeded // one layout proves nothing of those
	if row.Verdict != Unchanged || row.Change == nil || math.Abs(*row.Change) < leastChange || isReal {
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
