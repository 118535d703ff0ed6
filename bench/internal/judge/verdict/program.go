package verdict

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/judge/stats"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A user's program has two kinds of figures. The seeded ones, such as its calls, cost and
// latency, come from virtual time. Any edit to a prompt moves them a little, so unlike other
// exact metrics they have a threshold. The real ones are the time and memory of the process.

// OfProgram reports whether both sides are benchmarks of a user's program.
func (m Match) OfProgram() bool {
	return m.Old != nil && m.New != nil && m.Old.Program && m.New.Program
}

// adaptToProgram says whether a row is exact. Pairs have different seeds, so there none is.
func (m Match) adaptToProgram(row *Row) {
	row.OfProgram = true
	if !m.New.Seeded(row.Unit) {
		return
	}
	row.seeded = true
	row.gated = true // it does not depend on the machine
	row.Exact = m.Identical || !m.Paired && m.chanceInProgram() == ""
}

// chanceInProgram returns why stored results of a program may differ by chance, or "" if nothing shows that they can.
func (m Match) chanceInProgram() string {
	varies := false
	differs := false
	for _, unit := range slices.DeleteFunc(m.metrics(), func(unit string) bool { return !m.New.Seeded(unit) }) {
		varies = varies || !steady(m.Old.Values[unit]) || !steady(m.New.Values[unit])
		differs = differs || m.differenceIn(unit) != 0
	}
	before := m.Old.Basis
	after := m.New.Basis
	switch {
	case m.Old.Unrepeatable || m.New.Unrepeatable || varies:
		return "its runs differ from each other"
	case before == nil || after == nil || m.workloadChanged():
		return ""
	case before.Seed != after.Seed:
		return "the two results are of different seeds"
	case differs && before.Binary != 0 && before.Binary == after.Binary:
		return "one binary gave both results"
	}
	return ""
}

// isCostOrLatency picks the simulated figures that more seeds can always decide. So unlike a timing
// on a noisy machine, or a count of rare failures, they do not pass while they may well have regressed.
func (row *Row) isCostOrLatency() bool {
	return row.seeded && (row.InDollars() || samples.IsTime(row.Unit))
}

func (row *Row) looksRegressed() bool {
	return row.isCostOrLatency() && row.Worsening() > row.threshold
}

// programThreshold returns the threshold of a row that no rule names by its unit.
func (m Match) programThreshold(row *Row) float64 {
	switch {
	case !row.seeded:
		// These are taken in one layout, and are mostly the SDK's and the simulated provider's.
		// So they grow with the calls, which are judged by themselves.
		return (1+max(row.threshold, layoutEffect))*m.growthInCalls() - 1
	case row.Unit == samples.Refused:
		// Refusals are what is over a limit, so 1% more load can double them. They count as a share of all calls.
		calls, _ := m.Old.Median(samples.Calls)
		if row.Old == nil || *row.Old == 0 {
			return row.threshold * calls
		}
		return row.threshold * calls / m.typicalCount(row.Unit)
	}
	return row.threshold
}

// growthInCalls returns a factor, of at least 1.
func (m Match) growthInCalls() float64 {
	before, _ := m.Old.Median(samples.Calls)
	after, _ := m.New.Median(samples.Calls)
	return max(1, after/max(1, before))
}

// typicalCount returns the old side's mean. A few seeds may have nearly all the refusals or
// failures, and a change in their mean could then be many times their median.
func (m Match) typicalCount(unit string) float64 {
	sum := 0.0
	for _, value := range m.Old.Values[unit] {
		sum += math.Abs(value)
	}
	return sum / float64(len(m.Old.Values[unit]))
}

// seededShift takes each pair, which has a seed of its own, as a unit of evidence. It also counts the row's samples.
func (m Match) seededShift(row *Row, scale scale, alpha float64) stats.Shift {
	var seeds []stats.Group
	for _, pair := range m.Pairs {
		before := pair.Old.Values[row.Unit]
		after := pair.New.Values[row.Unit]
		if before != nil && after != nil {
			seeds = append(seeds, stats.Group{Shift: scale.of(after[0]) - scale.of(before[0]), Pairs: 1})
		}
	}
	row.Samples = len(seeds)
	row.Seeds = len(seeds)
	shift := stats.Grouped(seeds, alpha)
	if row.Seeds < FewestLayouts {
		shift.Low = math.Inf(-1)
		shift.High = math.Inf(1)
	}
	return shift
}

// Suspect reports whether the row is pending, and either cannot pass yet or may well have regressed.
func (row *Row) Suspect() bool {
	likely := 0.8
	if row.isCostOrLatency() {
		likely = 0.05
	}
	return row.Pending() && (row.TooFewSamples || row.risk > likely)
}

// Fails reports whether any of the rows would fail the comparison as a regression.
func (p Policy) Fails(rows []*Row) bool {
	return slices.ContainsFunc(rows, func(row *Row) bool {
		return row.Verdict == Regressed && p.stands(row)
	})
}
