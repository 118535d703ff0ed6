package trend

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// mostInEvent bounds the figures that are named under one event. Each has a row in the table too.
const mostInEvent = 10

// A figureMark is a mark with the figure that it is of.
type figureMark struct {
	mark
	figure *figure
}

// events groups the marks of one kind that lie between the same two snapshots, as they
// probably have one cause. Those of the worst figure come first.
func (m machineView) events() [][]figureMark {
	var marks []figureMark
	for _, f := range m.Figures {
		for _, one := range f.Marks {
			marks = append(marks, figureMark{one, f})
		}
	}
	return stats.GroupBy(marks, func(one figureMark) mark { return mark{Kind: one.Kind, span: one.span} })
}

// describe says what moved in an event, and what may have caused that.
func (m machineView) describe(event []figureMark) []string {
	first := event[0]
	lines := []string{"A step " + m.view.between(first.span) + ":"}
	if first.Kind == creep {
		lines[0] = "Creep " + m.view.between(first.span) + ", with no step that stands out:"
	}
	for _, one := range event {
		lines = append(lines, m.describeMark(one))
	}
	if !m.view.All && len(event) > mostInEvent {
		lines = append(lines[:1+mostInEvent], fmt.Sprintf("- and %d more", len(event)-mostInEvent))
	}
	before := m.view.Snapshots[first.From]
	after := m.view.Snapshots[first.To]
	lines = append(lines, otherCauses(before, after)...)
	if slices.ContainsFunc(event, func(one figureMark) bool { return one.figure.dependsOnLoad() }) {
		lines = slices.Concat(lines, warningsOf(before), warningsOf(after))
	}
	harmful := slices.ContainsFunc(event, func(one figureMark) bool { return one.Verdict != better })
	if first.Kind == step && harmful && commitsDiffer(before, after) {
		lines = append(lines, "To find the commit: flowbench bisect "+shortHash(before.Commit)+".."+shortHash(after.Commit))
	}
	return lines
}

func (m machineView) describeMark(one figureMark) string {
	f := one.figure
	line := fmt.Sprintf("- %s: %s to %s (%s), %s",
		m.label(f), f.format(one.Before), f.format(one.After), f.formatChange(one.move), one.Verdict)
	if one.Unconfirmed {
		line += "; one side is a single snapshot, which may be a spike"
	}
	if slices.Contains(m.WorkloadChanges, workloadChange{one.span, f.Package, f.Benchmark}) {
		line += "; its workload changed"
	}
	return line
}

// otherCauses says what, other than a commit, may lie behind a move.
func otherCauses(before, after snapshotInfo) []string {
	var causes []string
	if before.GoVersion != after.GoVersion {
		causes = append(causes, fmt.Sprintf("Go changed too, from %s to %s.", before.GoVersion, after.GoVersion))
	}
	if before.Kernel != after.Kernel {
		causes = append(causes, fmt.Sprintf("The kernel changed too, from %s to %s.", before.Kernel, after.Kernel))
	}
	if hasCommit(before) && before.Commit == after.Commit {
		causes = append(causes, "Both snapshots are of one commit.")
	}
	for _, s := range []snapshotInfo{before, after} {
		if s.Dirty {
			causes = append(causes, s.Dir+" had uncommitted changes.")
		}
	}
	return causes
}

// commitHash keeps whatever else a manifest may hold out of a command that people will paste.
var commitHash = regexp.MustCompile(`^[0-9a-zA-Z]+$`)

func hasCommit(s snapshotInfo) bool { return commitHash.MatchString(s.Commit) }

func commitsDiffer(a, b snapshotInfo) bool {
	return hasCommit(a) && hasCommit(b) && a.Commit != b.Commit
}

// warningsOf drops the remedy from each warning, as it is too late for that.
func warningsOf(s snapshotInfo) []string {
	var lines []string
	for _, warning := range s.Warnings {
		trouble, _, _ := strings.Cut(warning, "; ")
		lines = append(lines, s.Dir+" has a warning: "+trouble+".")
	}
	return lines
}

// between names two snapshots by their commits, or by their folders if the commits do not tell them apart.
func (v View) between(s span) string {
	before := v.Snapshots[s.From]
	after := v.Snapshots[s.To]
	if commitsDiffer(before, after) {
		return "between " + shortHash(before.Commit) + " and " + shortHash(after.Commit)
	}
	return "between " + before.Dir + " and " + after.Dir
}

// format writes an exact figure in full, and a measured one without the digits that a fit makes up.
func (f *figure) format(x float64) string { return formatValue(x, f.Unit, f.Exact) }

// formatValue keeps more digits of a time than [doc.Time], which would make 12 µs
// of both 11.6 and 12.4, between which there is room for a step.
func formatValue(x float64, unit string, inFull bool) string {
	suffix := ""
	if samples.IsTime(unit) {
		size, name := doc.TimeUnit(x)
		x /= size
		suffix = " " + name
		unit = ""
	}
	if !inFull {
		x = rounded(x)
	}
	return samples.Format(x, unit) + suffix
}

// rounded keeps four digits, or all those before the point.
func rounded(x float64) float64 {
	if math.Abs(x) >= 1000 {
		return math.Round(x)
	}
	return doc.Significant(x, 4)
}

// formatChange writes a move as a percentage. One from 0 has none, and one of an
// exact figure may be too small for it, so those are written as differences.
func (f *figure) formatChange(m move) string {
	const leastPercent = 0.05 // what rounds to 0.1%
	switch {
	case m.After == m.Before:
		return "0%"
	case m.Change != nil && (!f.Exact || math.Abs(100**m.Change) >= leastPercent):
		return doc.Change(*m.Change)
	case m.rose():
		return "+" + f.format(difference(m))
	}
	return "-" + f.format(difference(m))
}

// difference is the size of a move, without the digits that the subtraction makes up.
func difference(m move) float64 {
	size := math.Abs(m.After - m.Before)
	if size == math.Trunc(size) {
		return size
	}
	return rounded(size)
}

func shortHash(hash string) string { return hash[:min(len(hash), 8)] }
