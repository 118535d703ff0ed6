package trend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// mostUnclear keeps a noisy machine's figures from burying the marked ones.
const mostUnclear = 5

// A MachineView is one machine's part of a view.
type MachineView struct {
	*Machine
	view View
	// These hold the benchmarks whose name alone would be ambiguous.
	inSeveralPackages map[string]bool
	didOtherWork      map[string]bool
}

// MachineViews returns one for each machine.
func (v View) MachineViews() []MachineView {
	var views []MachineView
	for _, machine := range v.Machines {
		m := MachineView{Machine: machine, view: v, inSeveralPackages: map[string]bool{}, didOtherWork: map[string]bool{}}
		packages := map[string]string{}
		for _, f := range machine.Figures {
			if other, seen := packages[f.Benchmark]; seen && other != f.Package {
				m.inSeveralPackages[f.Benchmark] = true
			}
			packages[f.Benchmark] = f.Package
		}
		for _, change := range machine.WorkloadChanges {
			m.didOtherWork[change.Benchmark] = true
		}
		views = append(views, m)
	}
	return views
}

// Title names the machine, and says when it was used.
func (m MachineView) Title() string {
	const day = "2006-01-02"
	days := m.view.Snapshots[slices.Min(m.Snapshots)].Time.UTC().Format(day)
	if last := m.view.Snapshots[slices.Max(m.Snapshots)].Time.UTC().Format(day); last != days {
		days += " to " + last
	}
	return fmt.Sprintf("%s, %s/%s, GOMAXPROCS %d: %s, %s",
		cmp.Or(m.CPU, "unknown CPU"), m.OS, m.Arch, m.GOMAXPROCS, doc.Count(len(m.Snapshots), "snapshot"), days)
}

// Label tells a figure from the machine's others.
func (m MachineView) Label(f *Figure) string {
	label := m.benchmarkLabel(f.Package, f.Benchmark) + " " + f.Unit
	if f.Workload != "" && m.didOtherWork[f.Benchmark] {
		label += " (workload " + shortHash(f.Workload) + ")"
	}
	return label
}

func (m MachineView) benchmarkLabel(pkg, benchmark string) string {
	if m.inSeveralPackages[benchmark] {
		return pkg + "." + shortName(benchmark)
	}
	return shortName(benchmark)
}

// split returns the figures that get a row, and how many of each verdict do not.
func (m MachineView) split() (shown []*Figure, folded map[Verdict]int) {
	folded = map[Verdict]int{}
	unclear := 0
	for _, f := range m.Figures {
		if f.Verdict == Unclear {
			unclear++
		}
		if m.view.All || len(f.Marks) > 0 || f.Verdict == Unclear && unclear <= mostUnclear {
			shown = append(shown, f)
		} else {
			folded[f.Verdict]++
		}
	}
	return shown, folded
}

func (m MachineView) folds() bool {
	_, folded := m.split()
	return len(folded) > 0
}

// Table has a row for each figure that is shown, the worst first.
func (m MachineView) Table() doc.Table {
	grid := doc.FigureTable("figure", "first", "last", "change", "history", "verdict")
	shown, _ := m.split()
	for _, f := range shown {
		last := value(f, f.Ends.After)
		moved := change(f, f.Ends)
		if f.Verdict == Uncompared {
			last = ""
			moved = ""
		}
		line := sparkline(f, m.Snapshots, m.view.Threshold)
		grid.Rows = append(grid.Rows, []string{m.Label(f), value(f, f.Ends.Before), last, moved, line, describeVerdict(f)})
	}
	return grid
}

// Notes says what the table leaves out, and what limits it.
func (m MachineView) Notes() []string {
	var notes []string
	if len(m.Figures) == 0 {
		return []string{"These snapshots have none of the chosen figures."}
	}
	if slices.ContainsFunc(m.Figures, func(f *Figure) bool { return f.Verdict == Unclear }) {
		notes = append(notes, "An unclear figure did not end where it began, but noise could explain that.")
	}
	_, folded := m.split()
	if n := folded[Unclear]; n > 0 {
		notes = append(notes, "Not shown: "+doc.Count(n, "more unclear figure")+".")
	}
	if n := folded[Steady]; n > 0 {
		notes = append(notes, doc.Count(n, "figure")+" had no step and no creep.")
	}
	if n := folded[Uncompared]; n > 0 {
		notes = append(notes, doc.Count(n, "figure")+" could not be compared, with only one snapshot here.")
	}
	if slices.ContainsFunc(m.Figures, isApproximate) {
		notes = append(notes, "Some costs are partly priced or estimated, so a change may be one of the prices known.")
	}
	return slices.Concat(notes, m.workloadNotes(), m.missingNotes())
}

func isApproximate(f *Figure) bool {
	return slices.ContainsFunc(f.Points, func(p Point) bool { return p.Approximate })
}

func (m MachineView) workloadNotes() []string {
	var changed listsBySpan
	for _, change := range m.WorkloadChanges {
		changed.add(change.Span, m.benchmarkLabel(change.Package, change.Benchmark))
	}
	var notes []string
	for _, span := range changed.spans {
		notes = append(notes, fmt.Sprintf("The workload changed %s, so timings are not compared across it: %s.",
			m.view.between(span), doc.List(changed.lists[span], ", ")))
	}
	return notes
}

// missingNotes names what the machine's newest snapshot lacks, as "steady" says nothing of that today.
func (m MachineView) missingNotes() []string {
	newest := slices.Max(m.Snapshots)
	present := map[Name]bool{}
	ran := map[string]bool{}
	for _, f := range m.Figures {
		if f.Points[len(f.Points)-1].Snapshot == newest {
			present[f.Name] = true
			ran[m.benchmarkLabel(f.Package, f.Benchmark)] = true
		}
	}
	var missing []string
	for _, f := range m.Figures {
		label := m.benchmarkLabel(f.Package, f.Benchmark)
		if ran[label] {
			label += " " + f.Unit
		}
		if !present[f.Name] {
			missing = append(missing, label)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return []string{"Missing from the newest snapshot here: " + doc.List(slices.Compact(missing), ", ") + "."}
}

// describeVerdict words a figure's verdict, with the kinds of marks that led to it.
func describeVerdict(f *Figure) string {
	var kinds []string
	for _, kind := range []Kind{Step, Creep} {
		if slices.ContainsFunc(f.Marks, func(m Mark) bool { return m.Kind == kind }) {
			kinds = append(kinds, string(kind))
		}
	}
	if slices.ContainsFunc(f.Points, func(p Point) bool { return p.Spike }) && len(kinds) == 0 {
		kinds = append(kinds, "spike")
	}
	if len(kinds) == 0 || f.Verdict == CameBack {
		return string(f.Verdict)
	}
	return string(f.Verdict) + ": " + strings.Join(kinds, ", ")
}
