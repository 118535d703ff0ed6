package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Side is the stored results of one side of a [Diff].
type Side struct {
	Name    string
	Samples *samples.Set
	// Kernel is known only for snapshots.
	Kernel string
}

// Diff judges stored results, whose samples were not taken in pairs.
func Diff(before, after Side, p Policy) (*Report, error) {
	for _, side := range []Side{before, after} {
		if len(side.Samples.Benchmarks) == 0 {
			return nil, fmt.Errorf("%s has no benchmark results; give a snapshot, or the output of go test -bench",
				side.Name)
		}
	}
	r := &Report{Old: before.Name, New: after.Name}
	if differences := machineDifferences(before, after); differences != "" {
		if p.GateTime {
			return nil, fmt.Errorf("--gate-time needs results from one machine, and these differ in %s; "+
				"leave it out, or use flowbench gate", differences)
		}
		r.Remark("The machines differ in " + differences + ".")
	}

	r.addStored(before.Samples, after.Samples, p)
	r.Conclude(p)
	if err := r.checkStored(p, before.Samples, after.Samples); err != nil {
		return nil, err
	}
	switch {
	case p.GateTime || !r.has(func(row *Row) bool { return !row.gated }):
	case p.GateMemory:
		r.Remark("Time is shown but not gated.")
	default:
		r.Remark("Time and memory are shown but not gated: stored results come from another hour or machine. " +
			"Use flowbench gate, or --gate-time, or --allocs-only.")
	}
	if !r.Passed && !r.Undecided && r.WorkloadChanged {
		r.Remark("If the change of workload is intended, accept it with a new baseline: make baseline.")
	}
	return r, nil
}

func (r *Report) addStored(before, after *samples.Set, p Policy) {
	all := slices.DeleteFunc(matches(before, after), func(m Match) bool { return !p.judges(m) })
	onBothSides := 0
	for _, m := range all {
		if m.Old != nil && m.New != nil {
			onBothSides++
		}
	}
	look := Look{Alpha: Alpha / float64(max(1, onBothSides))}
	units := samples.KnownUnits(before, after)
	for _, m := range all {
		m.Units = units
		if reason, skipped := after.SkipReason(m.Name); skipped && m.New == nil {
			// Another machine may well lack a runner, and that is no fault of the code.
			r.Add(m, m.Row(Inconclusive, "skipped: "+reason))
		} else {
			r.Add(m, append(p.Judge(m, look), p.CeilingRows(m)...)...)
		}
	}
}

// checkStored refuses to pass results in which there was nothing to gate.
func (r *Report) checkStored(p Policy, before, after *samples.Set) error {
	if !r.Compared() && !r.nothingJudged() {
		return fmt.Errorf("nothing could be compared, as %s", r.whyNothing(p, before, after))
	}
	hasMemory := r.has(func(row *Row) bool { return samples.IsMemory(row.Unit) && row.Samples > 0 })
	if p.GateMemory && !p.GateTime && !hasMemory {
		return fmt.Errorf("%s and %s have no allocations in common to compare; run both with -benchmem", r.Old, r.New)
	}
	return nil
}

func (r *Report) whyNothing(p Policy, before, after *samples.Set) string {
	shared := slices.DeleteFunc(matches(before, after), func(m Match) bool { return m.Old == nil || m.New == nil })
	both := r.Old + " and " + r.New
	switch {
	case len(shared) == 0:
		return both + " have no benchmark in common; check the names, the packages and --bench"
	case !slices.ContainsFunc(shared, p.judges):
		return "the benchmarks that " + both + " have in common are all excluded, or are runs with an agent turned off"
	case r.WorkloadChanged:
		return both + " are of different workloads, with no exact metric in common; measure both on one scenario"
	case slices.ContainsFunc(shared, Match.timingDependent):
		return "the metrics that " + both + " have in common depend on timing"
	}
	return both + " have benchmarks in common, but no unit; report the same metrics in both"
}

// judges is false for a benchmark that is excluded, and for a program's run with an agent turned off.
func (p Policy) judges(m Match) bool {
	excluded := slices.ContainsFunc(p.Exclude, func(pattern samples.Pattern) bool { return pattern.Matches(m.Name) })
	return !excluded && !cmp.Or(m.New, m.Old).Ablated
}

func machineDifferences(before, after Side) string {
	var differences []string
	compare := func(key, a, b string) {
		if a != b {
			differences = append(differences, fmt.Sprintf("%s (%q, %q)", key, a, b))
		}
	}
	for _, key := range []string{"goos", "goarch", "cpu"} {
		compare(key, before.Samples.Machine[key], after.Samples.Machine[key])
	}
	compare("gomaxprocs", before.procs(), after.procs())
	if before.Kernel != "" && after.Kernel != "" {
		compare("kernel", before.Kernel, after.Kernel)
	}
	return strings.Join(differences, ", ")
}

func (s Side) procs() string { return cmp.Or(strings.TrimPrefix(s.Samples.Procs, "-"), "1") }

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
	lacksPackage := func(b *samples.Benchmark) bool { return b.Package == "" }
	byPackage := !slices.ContainsFunc(slices.Concat(before.Benchmarks, after.Benchmarks), lacksPackage)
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
