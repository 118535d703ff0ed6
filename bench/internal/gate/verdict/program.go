package verdict

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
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
	chance, _ := m.chanceInProgram()
	row.Exact = m.Identical || !m.Paired && chance == ""
}

// chanceInProgram returns why stored results of a program may differ by chance, or "" if nothing shows
// that they can. sampled says whether the samples show that chance, so that more of them would do.
func (m Match) chanceInProgram() (why string, sampled bool) {
	if m.Paired || !m.OfProgram() {
		return "", false
	}
	varies := false
	differs := false
	for _, unit := range slices.DeleteFunc(m.metrics(), func(unit string) bool { return !m.New.Seeded(unit) }) {
		varies = varies || !steady(m.Old.Values[unit]) || !steady(m.New.Values[unit])
		before, _ := m.Old.Median(unit)
		differs = differs || math.Abs(m.differenceIn(unit)) > leastChange*math.Abs(before)
	}
	before := m.Old.Basis
	after := m.New.Basis
	switch {
	case m.Old.Unrepeatable || m.New.Unrepeatable || varies:
		return "its runs differ from each other", true
	case before == nil || after == nil || m.workloadChanged() || !differs:
		return "", false
	case before.Seed != after.Seed:
		return "the two results are of different seeds", false
	case before.Binary != 0 && before.Binary == after.Binary:
		return "one binary gave both results", false
	case relabelled(before.Calls, after.Calls):
		return "calls have another agent's label, and so other random draws", false
	}
	return "", false
}

// relabelled reports whether a reply has passed from one agent to another.
func relabelled(before, after []samples.CallGroup) bool {
	type key struct{ reply, agent string }
	gains := map[key]int64{}
	for _, g := range before {
		gains[key{g.Reply, g.Agent}] -= g.Count
	}
	for _, g := range after {
		gains[key{g.Reply, g.Agent}] += g.Count
	}
	return slices.ContainsFunc(after, func(to samples.CallGroup) bool {
		isNew := !slices.ContainsFunc(before, func(g samples.CallGroup) bool { return g.Agent == to.Agent })
		return isNew && slices.ContainsFunc(before, func(from samples.CallGroup) bool {
			return from.Reply == to.Reply && gains[key{from.Reply, from.Agent}] < 0
		})
	})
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
