package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// DefaultThreshold is the smallest change in a measured metric that counts.
const DefaultThreshold = 0.03

// A Policy says which changes count, and which of them fail.
type Policy struct {
	Threshold float64
	Rules     []Rule // the last that applies wins
	Ceilings  []Ceiling
	Exclude   []samples.Pattern
	Strict    bool // inconclusive fails too
	// Exact metrics can always fail. These say which measured ones can.
	GateMemory bool // B/op and allocs/op
	GateTime   bool // all the others

	// Accept lets rows through. It is matched against "BENCHMARK UNIT" and each alone.
	Accept   *regexp.Regexp
	Trailers []Acceptance
}

// A Rule gives some rows a threshold of their own.
type Rule struct {
	Benchmark samples.Pattern
	// Unit is "" for every measured metric. An exact one gets a threshold only by name.
	Unit      string
	Threshold float64
	Off       bool // the rows are shown, and cannot fail
}

// An Acceptance is a commit trailer which says that a benchmark's change is intended.
type Acceptance struct {
	Benchmark string // a name, which covers its sub-benchmarks, or "*"
	Unit      string // "" for all, and for the benchmark's removal
	Commit    string
}

// gates reports whether a row of this kind can fail. Call it while row.Exact is still as the unit declares.
func (p Policy) gates(row *Row) bool {
	switch {
	case row.Exact:
		return true
	case samples.IsMemory(row.Unit):
		return p.GateMemory
	}
	return p.GateTime
}

// setThreshold applies the policy's threshold and rules to a row. A rule may also stop the row from failing.
func (p Policy) setThreshold(m Match, row *Row) {
	if !row.Exact || row.seeded {
		row.Threshold = p.Threshold
	}
	rule, ruled := p.ruleFor(row)
	switch {
	case rule.Off:
		row.gated = false
	case ruled:
		row.Threshold = rule.Threshold
	}
	if m.OfProgram() && rule.Unit == "" {
		row.Threshold = m.programThreshold(row)
	}
}

func (p Policy) ruleFor(row *Row) (rule Rule, found bool) {
	measured := !row.Exact && !row.varies || row.seeded
	for _, rule := range slices.Backward(p.Rules) {
		coversUnit := rule.Unit == row.Unit || rule.Unit == "" && measured
		if coversUnit && rule.Benchmark.Matches(row.Benchmark) {
			return rule, true
		}
	}
	return Rule{}, false
}

// acceptor returns what accepts the row, or "".
func (p Policy) acceptor(row *Row) string {
	names := []string{row.Benchmark + " " + row.Unit, row.Benchmark, row.Unit}
	if p.Accept != nil && slices.ContainsFunc(names, p.Accept.MatchString) {
		return "--accept"
	}
	for _, trailer := range p.Trailers {
		if trailer.covers(row) {
			return "commit " + trailer.Commit
		}
	}
	return ""
}

var cpuSuffix = regexp.MustCompile(`^-\d+$`)

// covers reports whether the trailer names the row. Accepting BenchmarkSort says nothing of BenchmarkSortLarge.
func (a Acceptance) covers(row *Row) bool {
	if a.Unit != "" && a.Unit != row.Unit {
		return false
	}
	spellings := []string{row.Benchmark, strings.TrimPrefix(row.Benchmark, "Benchmark"), row.Package + "." + row.Benchmark}
	return a.Benchmark == "*" || slices.ContainsFunc(spellings, func(name string) bool {
		rest, found := strings.CutPrefix(name, a.Benchmark)
		return found && (rest == "" || rest[0] == '/' || cpuSuffix.MatchString(rest))
	})
}

// programThreshold returns the threshold of a row that no rule names by its unit.
func (m Match) programThreshold(row *Row) float64 {
	switch {
	case !row.seeded:
		// These are taken in one layout, and are mostly the SDK's and the simulated provider's.
		// So they grow with the calls, which are judged by themselves.
		return (1+max(row.Threshold, layoutEffect))*m.growthInCalls() - 1
	case row.Unit == samples.Refused:
		// Refusals are what is over a limit, so 1% more load can double them. They count as a share of all calls.
		calls, _ := m.Old.Median(samples.Calls)
		if row.Old == nil || *row.Old == 0 {
			return row.Threshold * calls
		}
		return row.Threshold * calls / m.typicalCount(row.Unit)
	}
	return row.Threshold
}

// growthInCalls returns a factor, of at least 1.
func (m Match) growthInCalls() float64 {
	before, after := m.medians(samples.Calls)
	return max(1, after/max(1, before))
}

// isUnsettled reports whether a row can fail the gate, and no trailer or flag accepts it.
func (p Policy) isUnsettled(row *Row) bool { return row.CanFail() && p.acceptor(row) == "" }

// Fails reports whether any of the rows would fail the comparison as a regression.
func (p Policy) Fails(rows []*Row) bool {
	return slices.ContainsFunc(rows, func(row *Row) bool {
		return row.Verdict == Regressed && p.isUnsettled(row)
	})
}

// Objection returns a row of a program's simulated figures that keeps it from passing, or nil.
func (p Policy) Objection(rows []*Row) *Row {
	for _, row := range rows {
		objects := row.Verdict == CannotTell || row.seeded && (row.Verdict == Regressed || row.TooFewSamples)
		if objects && p.isUnsettled(row) {
			return row
		}
	}
	return nil
}

// A Ceiling is the most that a figure may be, however small the steps by which it got there.
type Ceiling struct {
	Benchmark samples.Pattern
	Unit      string
	Max       float64
}

// HasCeiling reports whether one applies to a benchmark's new results.
func (p Policy) HasCeiling(m Match) bool {
	return slices.ContainsFunc(p.Ceilings, func(c Ceiling) bool { return c.Benchmark.Matches(m.Name) && m.New.Values[c.Unit] != nil })
}

// CeilingRows returns a row for each ceiling that the new side is over, or may be.
func (p Policy) CeilingRows(m Match) []*Row {
	var rows []*Row
	for _, ceiling := range p.Ceilings {
		if m.New == nil || !ceiling.Benchmark.Matches(m.Name) {
			continue
		}
		values := m.New.Values[ceiling.Unit]
		seeded := m.New.Seeded(ceiling.Unit)
		if seeded && m.Paired { // every gate has these seeds, so that all give the same figure
			values = values[:min(len(values), FewestGroups)]
		}
		row := m.Row(OverCeiling, "")
		row.Unit = ceiling.Unit
		row.gated = seeded || m.Units[row.Unit].Exact() || p.gates(row)
		row.New = new(stats.Median(values))
		row.Ceiling = &ceiling.Max
		switch gap := gapIn(m.New, ceiling.Unit); {
		case len(values) > 0 && *row.New > ceiling.Max:
			rows = append(rows, row)
		case gap != nil && seeded:
			rows = append(rows, p.doubtRow(m, doubt{
				name: "ceiling:" + ceiling.Unit, reason: ceiling.Unit + " may be over its ceiling, as " + gap.What, remedy: gap.Fix,
			}))
		}
	}
	return rows
}

// gapIn returns a gap that makes the figure a lower bound, or nil.
func gapIn(b *samples.Benchmark, unit string) *samples.Gap {
	if b.Basis == nil {
		return nil
	}
	for _, gap := range b.Basis.Gaps {
		if touches := touchedBy(gap.Kind); gap.LeavesOut() && (touches == nil || touches(unit)) {
			return &gap
		}
	}
	return nil
}
