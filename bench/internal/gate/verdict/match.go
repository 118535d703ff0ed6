package verdict

import (
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Match is a benchmark in the old results, the new ones, or both.
type Match struct {
	Package, Name string
	Old, New      *samples.Benchmark // all the samples; nil on a side that lacks it
	Units         map[string]samples.UnitInfo

	// Paired is set where only Pairs are evidence of a change in a measured metric.
	Paired bool
	Pairs  []Pair
	// Identical is set where both sides have the same binary and data.
	Identical bool
	// NewScenario is set with it where they are one program, and both were given the new version of its scenario.
	NewScenario bool
	// Edited is set where the two sides did not run the same benchmark, on the same data.
	Edited bool
	// OwnBenchmarks is set with Edited, and also where the benchmark is itself all the code under test.
	OwnBenchmarks bool
	// Redefined is set where both sides ran the new version of a benchmark that was edited.
	Redefined bool
}

// A Pair is one sample of each side, taken back to back.
type Pair struct {
	Layout   int // of the code in both binaries; a program has only one, and a seed for each pair
	Old, New *samples.Benchmark
}

// AddPair adds a pair's samples. The first pair displaces any that were not taken in pairs.
func (m *Match) AddPair(p Pair) {
	if len(m.Pairs) == 0 {
		m.Old = &samples.Benchmark{Workload: p.Old.Workload, Details: p.Old.Details}
		m.New = &samples.Benchmark{Workload: p.New.Workload, Details: p.New.Details}
	}
	m.Pairs = append(m.Pairs, p)
	addSample(m.Old, p.Old)
	addSample(m.New, p.New)
}

// pairsOrWhole makes one pair of results that were not taken in pairs.
func (m Match) pairsOrWhole() []Pair {
	if len(m.Pairs) == 0 {
		return []Pair{{Old: m.Old, New: m.New}}
	}
	return m.Pairs
}

func addSample(all, sample *samples.Benchmark) {
	for _, unit := range sample.Units {
		value, _ := sample.Median(unit)
		all.Add(unit, value)
	}
}

// matches pairs the benchmarks by package and name, whatever their GOMAXPROCS.
func matches(before, after *samples.Set) []Match {
	// At GOMAXPROCS 1, the end of a name such as "size-100" looks like a suffix.
	// So each side is tried with and without its own, and the most pairs win.
	var best []Match
	for _, suffixes := range [][2]string{{before.Procs, after.Procs}, {"", after.Procs}, {before.Procs, ""}, {"", ""}} {
		found := matchWithout(before, after, suffixes[0], suffixes[1])
		if best == nil || len(found) < len(best) {
			best = found
		}
	}
	return best
}

func matchWithout(before, after *samples.Set, oldSuffix, newSuffix string) []Match {
	// Output that was cut down to its result lines has no packages to go by.
	byPackage := namesPackages(before) && namesPackages(after)
	type key struct{ pkg, name string }
	keyOf := func(m Match) key {
		if byPackage {
			return key{m.Package, m.Name}
		}
		return key{name: m.Name}
	}

	var matches []Match
	unpaired := map[key]int{} // indexes of the matches that have only an old side
	for _, b := range before.Benchmarks {
		m := Match{Package: b.Package, Name: strings.TrimSuffix(b.Name, oldSuffix), Old: b}
		unpaired[keyOf(m)] = len(matches)
		matches = append(matches, m)
	}
	for _, b := range after.Benchmarks {
		m := Match{Package: b.Package, Name: strings.TrimSuffix(b.Name, newSuffix), New: b}
		if i, ok := unpaired[keyOf(m)]; ok {
			matches[i].New = b
			delete(unpaired, keyOf(m))
		} else {
			matches = append(matches, m)
		}
	}
	return matches
}

func namesPackages(set *samples.Set) bool {
	return !slices.ContainsFunc(set.Benchmarks, func(b *samples.Benchmark) bool { return b.Package == "" })
}

// metrics returns the units that either side has, in the old side's order.
func (m Match) metrics() []string {
	units := slices.Clone(m.Old.Units)
	for _, unit := range m.New.Units {
		if !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	return slices.DeleteFunc(units, samples.DescribesResponder)
}

func (m Match) workloadChanged() bool {
	return m.Old != nil && m.New != nil && m.Old.Hash != "" && m.New.Hash != "" && m.Old.Hash != m.New.Hash
}

// Row returns a row for the benchmark as a whole.
func (m Match) Row(v Verdict, note string) *Row {
	return &Row{Package: m.Package, Benchmark: m.Name, Verdict: v, Note: note, gated: true}
}

// steady reports whether the samples are all the same.
func steady(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != values[0] })
}
