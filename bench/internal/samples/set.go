// Package samples reads and writes results in the Go benchmark format.
package samples

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Set is the results of one file.
type Set struct {
	Benchmarks []*Benchmark // in order of first appearance
	// Skipped gives the reason for each benchmark that said why it did not run.
	Skipped map[string]string
	// Machine holds goos, goarch and cpu where the file has them.
	Machine map[string]string
	Units   map[string]UnitInfo
	// Procs is the suffix, such as "-8", that all the names share.
	Procs string
}

// UnitInfo is what Unit lines say about a unit.
type UnitInfo struct {
	Exact  bool
	Better string // "higher", "lower" or ""
}

// A Benchmark is all the samples under one name, in the units as written.
type Benchmark struct {
	Package string
	Name    string // as printed, with "Benchmark" and any GOMAXPROCS suffix
	Runs    int    // the iterations of the last sample
	Units   []string
	Values  map[string][]float64
	Workload
}

// A Workload identifies the work behind one of flowbench's benchmarks.
type Workload struct {
	Hash            string
	TimingDependent bool // its exact metrics may vary
	PartlyPriced    bool // its cost is a lower bound
	Estimated       bool // its cost is an estimate
}

// Approximate reports whether the cost is other than the whole, exact bill.
func (w Workload) Approximate() bool { return w.PartlyPriced || w.Estimated }

// Median returns the median in a unit, if there are samples in it.
func (b *Benchmark) Median(unit string) (float64, bool) {
	return Median(b.Values[unit]), len(b.Values[unit]) > 0
}

// Add appends a sample's value.
func (b *Benchmark) Add(unit string, value float64) {
	if b.Values == nil {
		b.Values = map[string][]float64{}
	}
	if b.Values[unit] == nil {
		b.Units = append(b.Units, unit)
	}
	b.Values[unit] = append(b.Values[unit], value)
}

// Name returns b's name without the set's GOMAXPROCS suffix.
func (s *Set) Name(b *Benchmark) string { return strings.TrimSuffix(b.Name, s.Procs) }

// ProcsSuffix returns what the testing package appends to names at that GOMAXPROCS.
func ProcsSuffix(procs int) string {
	if procs == 1 {
		return ""
	}
	return "-" + strconv.Itoa(procs)
}

// Key returns the value of a name's key=value part, and the name without it.
func Key(name, key string) (value, rest string) {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if value, ok := strings.CutPrefix(part, key+"="); ok {
			return value, strings.Join(slices.Delete(parts, i, i+1), "/")
		}
	}
	return "", name
}

// A Group is the benchmarks that differ only in their runner.
type Group struct {
	Name       string
	Runners    []string
	Benchmarks []*Benchmark
}

// Groups returns the set's groups in order. Outside flowbench's own benchmarks
// each has one member, with no runner.
func (s *Set) Groups() []*Group {
	var groups []*Group
	byName := map[[2]string]*Group{}
	for _, b := range s.Benchmarks {
		runner, name := Key(s.Name(b), "runner")
		g := byName[[2]string{b.Package, name}]
		if g == nil {
			g = &Group{Name: name}
			byName[[2]string{b.Package, name}], groups = g, append(groups, g)
		}
		g.Runners, g.Benchmarks = append(g.Runners, runner), append(g.Benchmarks, b)
	}
	return groups
}

// Comment lines carry what results cannot. They are no "key: value" lines,
// because one of those that differs would split benchstat's tables.
const (
	workloadPrefix = "# workload "
	skippedPrefix  = "# skipped "
	partlyMark     = "partly-priced"
	estimatedMark  = "estimated"
	timingMark     = "timing-dependent" // last, where earlier releases look for it
)

// Comment returns the line that ties the workload to a benchmark.
func (w Workload) Comment(benchmark string) string {
	line := workloadPrefix + benchmark + " " + w.Hash
	if w.PartlyPriced {
		line += " " + partlyMark
	}
	if w.Estimated {
		line += " " + estimatedMark
	}
	if w.TimingDependent {
		line += " " + timingMark
	}
	return line + "\n"
}

// SkipComment returns the line that says why a benchmark did not run.
func SkipComment(benchmark, reason string) string {
	return fmt.Sprintf("%s%s %s\n", skippedPrefix, benchmark, strings.Join(strings.Fields(reason), " "))
}
