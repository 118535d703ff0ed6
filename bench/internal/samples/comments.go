package samples

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// Comment lines carry what results cannot. They are not "key: value" lines,
// because one of those that differs would split benchstat's tables.
const (
	workloadPrefix = "# workload " // then the benchmark, the hash and any marks
	skippedPrefix  = "# skipped "  // then the benchmark and the reason

	partlyMark    = "partly-priced"
	estimatedMark = "estimated"
	programMark   = "program"
	ablatedMark   = "ablated"
	variesMark    = "unrepeatable"
	timingMark    = "timing-dependent" // written last, where earlier releases look for it
)

// A Workload identifies the work behind one of flowbench's benchmarks.
type Workload struct {
	Hash            string
	TimingDependent bool             // its exact metrics may vary
	Certainty       ledger.Certainty // of its cost
	Program         bool             // it is a user's program, run against the simulated provider
	Ablated         bool             // that program has an agent turned off, so it is not the one to judge
	Unrepeatable    bool             // two runs of that program with one seed may differ
}

// Comment returns the line that ties the workload to a benchmark.
func (w Workload) Comment(benchmark string) string {
	line := workloadPrefix + benchmark + " " + w.Hash
	if w.Certainty.LowerBound {
		line += " " + partlyMark
	}
	if w.Certainty.Estimated {
		line += " " + estimatedMark
	}
	if w.Program {
		line += " " + programMark
	}
	if w.Ablated {
		line += " " + ablatedMark
	}
	if w.Unrepeatable {
		line += " " + variesMark
	}
	if w.TimingDependent {
		line += " " + timingMark
	}
	return line + "\n"
}

func parseWorkloadComment(line string) (benchmark string, w Workload, ok bool) {
	rest, ok := strings.CutPrefix(line, workloadPrefix)
	if !ok {
		return "", Workload{}, false
	}
	fields := strings.Fields(rest)
	if len(fields) < 2 {
		return "", Workload{}, false
	}
	marks := fields[2:]
	return fields[0], Workload{
		Hash:            fields[1],
		TimingDependent: slices.Contains(marks, timingMark),
		Certainty:       ledger.Certainty{LowerBound: slices.Contains(marks, partlyMark), Estimated: slices.Contains(marks, estimatedMark)},
		Program:         slices.Contains(marks, programMark),
		Ablated:         slices.Contains(marks, ablatedMark),
		Unrepeatable:    slices.Contains(marks, variesMark),
	}, true
}

// SkipComment returns the line that says why a benchmark did not run.
func SkipComment(benchmark, reason string) string {
	oneLine := strings.Join(strings.Fields(reason), " ")
	return fmt.Sprintf("%s%s %s\n", skippedPrefix, benchmark, oneLine)
}

// A Commentary is what the comments say of one benchmark.
type Commentary struct {
	Workload
	Details
}

// Comments holds each benchmark's commentary, under the name that the comments give it.
type Comments map[string]*Commentary

// Read takes a line, which need not be a comment. The reason for a skip goes into the set.
func (c Comments) Read(line string, set *Set) {
	if benchmark, workload, ok := parseWorkloadComment(line); ok {
		if earlier := c[benchmark]; earlier != nil && earlier.Unrepeatable {
			workload.Unrepeatable = true // one of a file's runs that shows it is enough
		}
		c[benchmark] = &Commentary{Workload: workload}
	}
	if benchmark, rest, ok := cutComment(line, basisPrefix); ok && c.isProgram(benchmark) {
		c[benchmark].Basis = parseBasis(rest)
	}
	if benchmark, rest, ok := cutComment(line, callerPrefix); ok && c.isProgram(benchmark) {
		if caller, ok := parseCaller(rest); ok {
			c[benchmark].Callers = append(c[benchmark].Callers, caller)
		}
	}
	if benchmark, warning, ok := cutComment(line, warningPrefix); ok && c.isProgram(benchmark) {
		c[benchmark].Warnings = append(c[benchmark].Warnings, warning)
	}
	if rest, ok := strings.CutPrefix(line, skippedPrefix); ok {
		benchmark, reason, _ := strings.Cut(rest, " ")
		set.Skipped[benchmark] = reason
	}
}

func (c Comments) isProgram(benchmark string) bool {
	return c[benchmark] != nil && c[benchmark].Program
}
