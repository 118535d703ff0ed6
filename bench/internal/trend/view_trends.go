// Package trends shows a history: a table for each machine, and what happened when.
package trend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// A View is a history as people read it. Its JSON is the whole history, whatever All is.
type View struct {
	*History
	All bool `json:"-"` // no figure is folded into a count
}

// Write adds the history to a page.
func (v View) Write(p *doc.Doc) {
	p.Say(v.Conclusion())
	drewLines := false
	for _, m := range v.MachineViews() {
		p.Title(m.Title())
		if grid := m.Table(); len(grid.Rows) > 0 {
			p.Table(grid)
			drewLines = true
		}
		for _, event := range m.Events() {
			p.Say(event...)
		}
		p.Say(m.Notes()...)
	}
	notes := v.Notes()
	if drewLines {
		notes = append(notes, sparklineKey)
	}
	if slices.ContainsFunc(v.MachineViews(), MachineView.folds) {
		notes = append(notes, "--all shows every figure.")
	}
	p.Say(notes...)
}

// Conclusion counts the figures by verdict.
func (v View) Conclusion() string {
	counts := map[Verdict]int{}
	total := 0
	for _, m := range v.Machines {
		for _, f := range m.Figures {
			counts[f.Verdict]++
			total++
		}
	}
	subject := doc.Count(len(v.Snapshots), "snapshot")
	if len(v.Machines) > 1 {
		subject += " on " + doc.Count(len(v.Machines), "machine")
	}
	if counts[Uncompared] == total {
		return "Nothing could be compared: in " + subject + ", no figure was measured twice " +
			"on one machine with one workload. Save another snapshot of the same benchmarks."
	}
	var parts []string
	for _, verdict := range Verdicts {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", doc.Count(total, "figure"), subject, strings.Join(parts, ", "))
}

// Notes says what changed between machines, where no table shows it.
func (v View) Notes() []string {
	var moved listsBySpan
	for _, h := range v.Handovers {
		moved.add(h.Span, shortName(h.Benchmark)+" "+h.Unit)
	}
	var notes []string
	for _, span := range moved.spans {
		notes = append(notes, fmt.Sprintf(
			"These exact figures differ between two machines, which is no step: %s. See flowbench diff %s %s",
			doc.List(moved.lists[span], ", "), v.Snapshots[span.From].Dir, v.Snapshots[span.To].Dir))
	}
	return notes
}

// listsBySpan gathers lines under the two snapshots that they are about.
type listsBySpan struct {
	spans []Span // in order of first appearance
	lists map[Span][]string
}

func (l *listsBySpan) add(span Span, line string) {
	if l.lists == nil {
		l.lists = map[Span][]string{}
	}
	if l.lists[span] == nil {
		l.spans = append(l.spans, span)
	}
	l.lists[span] = append(l.lists[span], line)
}
