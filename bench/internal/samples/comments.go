package samples

import (
	"fmt"
	"slices"
	"strings"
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
	TimingDependent bool // its exact metrics may vary
	PartlyPriced    bool // its cost is a lower bound
	Estimated       bool // its cost is an estimate
	Program         bool // it is a user's program, run against the simulated provider
	Ablated         bool // that program has an agent turned off, so it is not the one to judge
	Unrepeatable    bool // two runs of that program with one seed may differ
}

// Approximate reports whether the cost is other than the whole, exact bill.
func (w Workload) Approximate() bool { return w.PartlyPriced || w.Estimated }

// Comment returns the line that ties the workload to a benchmark.
func (w Workload) Comment(benchmark string) string {
	line := workloadPrefix + benchmark + " " + w.Hash
	if w.PartlyPriced {
		line += " " + partlyMark
	}
	if w.Estimated {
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
		PartlyPriced:    slices.Contains(marks, partlyMark),
		Estimated:       slices.Contains(marks, estimatedMark),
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

func parseSkipComment(line string) (benchmark, reason string, ok bool) {
	rest, ok := strings.CutPrefix(line, skippedPrefix)
	if !ok {
		return "", "", false
	}
	benchmark, reason, _ = strings.Cut(rest, " ")
	return benchmark, reason, true
}
