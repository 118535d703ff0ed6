package verdict

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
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

// An Acceptance is a commit's word that a benchmark's change is intended.
type Acceptance struct {
	Benchmark string // a name, which covers its sub-benchmarks, or "*"
	Unit      string // "" for all, and for the benchmark's removal
	Commit    string
}

// gates is asked while row.Exact is still as declared.
func (p Policy) gates(row *Row) bool {
	switch {
	case row.Exact:
		return true
	case IsMemory(row.Unit):
		return p.GateMemory
	}
	return p.GateTime
}

// IsMemory reports whether the unit is one of those that -benchmem adds.
func IsMemory(unit string) bool { return unit == samples.Bytes || unit == samples.Allocs }

// setThreshold may also stop the row from failing.
func (p Policy) setThreshold(m Match, row *Row) {
	if !row.Exact || row.seeded {
		row.threshold = p.Threshold
	}
	rule, ruled := p.ruleFor(row)
	switch {
	case rule.Off:
		row.gated = false
	case ruled:
		row.threshold = rule.Threshold
	}
	if m.OfProgram() && rule.Unit == "" {
		row.threshold = m.programThreshold(row)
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

func (p Policy) excludes(name string) bool {
	return slices.ContainsFunc(p.Exclude, func(pattern samples.Pattern) bool { return pattern.Matches(name) })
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

// covers takes the name literally, so that accepting BenchmarkSort says nothing of BenchmarkSortLarge.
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
