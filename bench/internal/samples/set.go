// Package samples holds results in the Go benchmark format, which is the only format in which samples
// pass between flowbench's parts. It writes that format, and package logs reads it.
//
// units.go has the units. What a result line cannot hold goes in comment lines (comments.go). program.go
// has all that passes between a program's benchmark and the gate: variables one way, and comments back.
package samples

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// NamePrefix starts the name of every benchmark.
const NamePrefix = "Benchmark"

// MachineKeys are the "key: value" lines with which go test describes the machine.
var MachineKeys = []string{"goos", "goarch", "cpu"}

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

// NewSet returns an empty set.
func NewSet() *Set {
	return &Set{Skipped: map[string]string{}, Machine: map[string]string{}, Units: map[string]UnitInfo{}}
}

// A Benchmark is all the samples under one name, in the units as written.
type Benchmark struct {
	Package string
	Name    string   // as printed, with "Benchmark" and any GOMAXPROCS suffix
	Runs    int      // the iterations of the last sample
	Units   []string // in order of first appearance
	Values  map[string][]float64
	Workload
	Details // only a program has them
}

// Median returns the median in a unit, if there are samples in it.
func (b *Benchmark) Median(unit string) (float64, bool) {
	values := b.Values[unit]
	return stats.Median(values), len(values) > 0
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

// SkipReason returns why a benchmark did not run, if it or one of its parents was skipped.
// The name has no GOMAXPROCS suffix.
func (s *Set) SkipReason(name string) (reason string, skipped bool) {
	for {
		if reason, skipped := s.Skipped[name]; skipped {
			return reason, true
		}
		parentEnd := strings.LastIndex(name, "/")
		if parentEnd < 0 {
			return "", false
		}
		name = name[:parentEnd]
	}
}

// ProcsSuffix returns what the testing package appends to names at that GOMAXPROCS.
func ProcsSuffix(procs int) string {
	if procs == 1 {
		return ""
	}
	return "-" + strconv.Itoa(procs)
}

// ShortName returns a name without [NamePrefix], unless that is all of it.
func ShortName(name string) string { return cmp.Or(strings.TrimPrefix(name, NamePrefix), name) }

// Function returns the name of the Benchmark function that a benchmark is part of.
func Function(name string) string {
	function, _, _ := strings.Cut(name, "/")
	return function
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

// Groups puts together the benchmarks that differ only in their runner= part, in order.
func (s *Set) Groups() [][]*Benchmark {
	return stats.GroupBy(s.Benchmarks, func(b *Benchmark) [2]string {
		_, name := Key(s.Name(b), "runner")
		return [2]string{b.Package, name}
	})
}

// A Pattern chooses benchmarks as go test's -skip does: it has a regular
// expression for each level of a name, and covers the sub-benchmarks of a match.
// The zero Pattern matches every benchmark.
type Pattern struct{ levels []*regexp.Regexp }

// ParsePattern reads regular expressions that are separated by slashes.
func ParsePattern(text string) (Pattern, error) {
	var p Pattern
	for level := range strings.SplitSeq(text, "/") {
		expression, err := regexp.Compile(level)
		if err != nil {
			return Pattern{}, err
		}
		p.levels = append(p.levels, expression)
	}
	return p, nil
}

// Chooses reports whether a value for -bench, which may join several patterns with "|", covers the benchmark.
func Chooses(bench, name string) (chosen bool, err error) {
	depth, start := 0, 0
	for i := 0; i <= len(bench); i++ {
		switch {
		case i == len(bench) || bench[i] == '|' && depth == 0:
			pattern, err := ParsePattern(bench[start:i])
			if err != nil {
				return false, err
			}
			chosen, start = chosen || pattern.Matches(name), i+1
		case bench[i] == '\\' && i+1 < len(bench):
			i++
		case bench[i] == '(' || bench[i] == '[':
			depth++
		case bench[i] == ')' || bench[i] == ']':
			depth--
		}
	}
	return chosen, nil
}

// Only returns the pattern that matches one name.
func Only(name string) Pattern {
	var p Pattern
	for level := range strings.SplitSeq(name, "/") {
		valid := strings.ToValidUTF8(level, "\ufffd") // which is how a regular expression reads a stray byte
		p.levels = append(p.levels, regexp.MustCompile("^"+regexp.QuoteMeta(valid)+"$"))
	}
	return p
}

// Matches reports whether the pattern covers the benchmark.
func (p Pattern) Matches(name string) bool {
	levels := strings.Split(name, "/")
	if len(levels) < len(p.levels) {
		return false
	}
	for i, expression := range p.levels {
		if !expression.MatchString(levels[i]) {
			return false
		}
	}
	return true
}

// String returns the pattern as a value for -bench or -skip. Several can be joined with "|".
func (p Pattern) String() string {
	var levels []string
	for _, expression := range p.levels {
		level := expression.String()
		if strings.Contains(level, "|") {
			level = "(" + level + ")" // or go test would split the whole pattern there
		}
		levels = append(levels, level)
	}
	return strings.Join(levels, "/")
}
