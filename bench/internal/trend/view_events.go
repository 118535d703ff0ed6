package trend

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// mostInEvent bounds the figures that are named under one event. Each has a row in the table too.
const mostInEvent = 10

// An event is the marks of one kind that lie between the same two snapshots.
type event struct {
	kind  Kind
	span  Span
	lines []string // one for each figure
	// harmful is set unless every figure got better.
	harmful bool
	// feelsLoad is set if a busy machine could have moved any of them.
	feelsLoad bool
}

// Events returns the lines of each step and each stretch of creep, those of the worst figure first.
func (m MachineView) Events() [][]string {
	var events []*event
	for _, f := range m.Figures {
		for _, mark := range f.Marks {
			i := slices.IndexFunc(events, func(e *event) bool { return e.kind == mark.Kind && e.span == mark.Span })
			if i < 0 {
				i = len(events)
				events = append(events, &event{kind: mark.Kind, span: mark.Span})
			}
			m.addMark(events[i], f, mark)
		}
	}
	var blocks [][]string
	for _, e := range events {
		blocks = append(blocks, m.view.describe(e))
	}
	return blocks
}

func (m MachineView) addMark(e *event, f *Figure, mark Mark) {
	line := fmt.Sprintf("- %s: %s to %s (%s), %s",
		m.Label(f), value(f, mark.Before), value(f, mark.After), change(f, mark.Move), mark.Verdict)
	if mark.Unconfirmed {
		line += "; one side is a single snapshot, which may be a spike"
	}
	newWork := WorkloadChange{Span: mark.Span, Package: f.Package, Benchmark: f.Benchmark}
	if slices.Contains(m.WorkloadChanges, newWork) {
		line += "; its workload changed"
	}
	e.lines = append(e.lines, line)
	e.harmful = e.harmful || mark.Verdict != Better
	e.feelsLoad = e.feelsLoad || f.FeelsLoad()
}

func (v View) describe(e *event) []string {
	heading := "A step " + v.between(e.span) + ":"
	if e.kind == Creep {
		heading = "Creep " + v.between(e.span) + ", with no step that stands out:"
	}
	lines := append([]string{heading}, e.lines...)
	if !v.All && len(e.lines) > mostInEvent {
		lines = append(lines[:1+mostInEvent], fmt.Sprintf("- and %d more", len(e.lines)-mostInEvent))
	}
	before := v.Snapshots[e.span.From]
	after := v.Snapshots[e.span.To]
	lines = append(lines, otherCauses(before, after)...)
	if e.feelsLoad {
		lines = slices.Concat(lines, warningsOf(before), warningsOf(after))
	}
	if e.kind == Step && e.harmful && before.Commit != after.Commit && hasCommit(before) && hasCommit(after) {
		lines = append(lines, "To find the commit: flowbench bisect "+shortHash(before.Commit)+".."+shortHash(after.Commit))
	}
	return lines
}

// otherCauses says what, other than a commit, may lie behind a move.
func otherCauses(before, after Snapshot) []string {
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
	for _, s := range []Snapshot{before, after} {
		if s.Dirty {
			causes = append(causes, s.Dir+" had uncommitted changes.")
		}
	}
	return causes
}

// commitHash keeps whatever else a manifest may hold out of a command that people will paste.
var commitHash = regexp.MustCompile(`^[0-9a-zA-Z]+$`)

func hasCommit(s Snapshot) bool { return commitHash.MatchString(s.Commit) }

// warningsOf drops the remedy from each warning, as it is too late for that.
func warningsOf(s Snapshot) []string {
	var lines []string
	for _, warning := range s.Warnings {
		trouble, _, _ := strings.Cut(warning, "; ")
		lines = append(lines, s.Dir+" has a warning: "+trouble+".")
	}
	return lines
}

// between names two snapshots by their commits, or by their folders if the commits do not tell them apart.
func (v View) between(span Span) string {
	before := v.Snapshots[span.From]
	after := v.Snapshots[span.To]
	if hasCommit(before) && hasCommit(after) && before.Commit != after.Commit {
		return "between " + shortHash(before.Commit) + " and " + shortHash(after.Commit)
	}
	return "between " + before.Dir + " and " + after.Dir
}

// Tick names a snapshot on the axis of a plot.
func Tick(s Snapshot) string {
	if hasCommit(s) {
		return shortHash(s.Commit)
	}
	return s.Time.UTC().Format("Jan 2")
}
