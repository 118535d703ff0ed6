package trend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A View is a history as people read it. Its JSON is the whole history, whatever All is.
type View struct {
	*History
	All bool `json:"-"` // no figure is folded into a count
}

// Write adds the history to a document, for a terminal.
func (v View) Write(d *doc.Doc) {
	d.Say(v.conclusion())
	var hasRows, hidesFigures bool
	for _, machine := range v.Machines {
		m := v.of(machine)
		d.Title(m.title())
		m.writeChanges(d)
		d.Say(m.notes()...)
		hasRows = hasRows || len(m.shown) > 0
		hidesFigures = hidesFigures || len(m.hidden) > 0
	}
	notes := v.handoverNotes()
	if hasRows {
		notes = append(notes, sparklineKey)
	}
	if hidesFigures {
		notes = append(notes, "--all shows every figure.")
	}
	d.Say(notes...)
}

// Summary returns the sentence that leads to the history, from the top of a page.
func (h *History) Summary() string { return "History: " + View{History: h}.conclusion() }

// WriteSection adds to an HTML page what flowbench trend says, with plots.
func (h *History) WriteSection(d *doc.Doc) {
	v := View{History: byFolderName(h)}
	newest := v.Snapshots[len(v.Snapshots)-1]
	d.Title("History")
	d.Say(v.conclusion() + " The rest of this page is of the newest, " + newest.Dir + ".")
	d.Say(v.handoverNotes()...)
	d.Note("An upright dashed line is a step, and a thick line is creep. The medians' line breaks where a snapshot lacks the figure.")
	for _, machine := range v.Machines {
		m := v.of(machine)
		d.Subtitle(m.title())
		m.writeChanges(d)
		plotNotes := m.writePlots(d)
		d.Note(append(m.notes(), plotNotes...)...)
	}
}

// byFolderName returns the history without absolute paths, since a page is passed around.
func byFolderName(h *History) *History {
	named := *h
	named.Snapshots = slices.Clone(h.Snapshots)
	for i, s := range named.Snapshots {
		if filepath.IsAbs(s.Dir) {
			named.Snapshots[i].Dir = filepath.Base(s.Dir)
		}
	}
	return &named
}

// conclusion counts the figures by verdict.
func (v View) conclusion() string {
	counts := map[verdict]int{}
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
	if counts[uncompared] == total {
		return "Nothing could be compared: in " + subject + ", no figure was measured twice " +
			"on one machine with one workload. Save another snapshot of the same benchmarks."
	}
	var parts []string
	for _, verdict := range verdicts {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", doc.Count(total, "figure"), subject, strings.Join(parts, ", "))
}

// handoverNotes says what changed between machines, where no table shows it.
func (v View) handoverNotes() (notes []string) {
	for _, same := range stats.GroupBy(v.Handovers, func(h handover) span { return h.span }) {
		names := doc.ListOf(same, func(h handover) string { return samples.ShortName(h.Benchmark) + " " + h.Unit })
		notes = append(notes, fmt.Sprintf(
			"These exact figures differ between two machines, which is no step: %s. See flowbench diff %s %s",
			names, v.Snapshots[same[0].From].Dir, v.Snapshots[same[0].To].Dir))
	}
	return notes
}

// mostUnclear keeps a noisy machine's figures from burying the marked ones.
const mostUnclear = 5

// A machineView is one machine's part of a view.
type machineView struct {
	*machine
	view   View
	shown  []*figure       // those that get a row
	hidden map[verdict]int // how many of the others have each verdict
	// inSeveralPackages holds the benchmarks whose name alone would be ambiguous.
	inSeveralPackages map[string]bool
}

func (v View) of(one *machine) machineView {
	m := machineView{machine: one, view: v, hidden: map[verdict]int{}, inSeveralPackages: map[string]bool{}}
	packages := map[string]string{}
	unclearSoFar := 0
	for _, f := range m.Figures {
		if other, seen := packages[f.Benchmark]; seen && other != f.Package {
			m.inSeveralPackages[f.Benchmark] = true
		}
		packages[f.Benchmark] = f.Package

		if f.Verdict == unclear {
			unclearSoFar++
		}
		if v.All || len(f.Marks) > 0 || f.Verdict == unclear && unclearSoFar <= mostUnclear {
			m.shown = append(m.shown, f)
		} else {
			m.hidden[f.Verdict]++
		}
	}
	return m
}

// title names the machine, and says when it was used.
func (m machineView) title() string {
	const day = "2006-01-02"
	days := m.view.Snapshots[slices.Min(m.Snapshots)].Time.UTC().Format(day)
	if last := m.view.Snapshots[slices.Max(m.Snapshots)].Time.UTC().Format(day); last != days {
		days += " to " + last
	}
	return fmt.Sprintf("%s, %s/%s, GOMAXPROCS %d: %s, %s",
		cmp.Or(m.CPU, "unknown CPU"), m.OS, m.Arch, m.GOMAXPROCS, doc.Count(len(m.Snapshots), "snapshot"), days)
}

// label tells a figure from the machine's others.
func (m machineView) label(f *figure) string {
	label := m.benchmarkLabel(f.Package, f.Benchmark) + " " + f.Unit
	didOtherWork := slices.ContainsFunc(m.WorkloadChanges, func(c workloadChange) bool { return c.Benchmark == f.Benchmark })
	if f.Workload != "" && didOtherWork {
		label += " (workload " + shortHash(f.Workload) + ")"
	}
	return label
}

func (m machineView) benchmarkLabel(pkg, benchmark string) string {
	if m.inSeveralPackages[benchmark] {
		return pkg + "." + samples.ShortName(benchmark)
	}
	return samples.ShortName(benchmark)
}

// writeChanges adds a row for each figure that is shown, the worst first, and then what happened when.
func (m machineView) writeChanges(d *doc.Doc) {
	table := doc.FigureTable("figure", "first", "last", "change", "history", "verdict")
	for _, f := range m.shown {
		var last, change string
		if f.Verdict != uncompared {
			last = f.format(f.Ends.After)
			change = f.formatChange(f.Ends)
		}
		line := sparkline(f, m.Snapshots, m.view.Threshold)
		table.Add(m.label(f), f.format(f.Ends.Before), last, change, line, describeVerdict(f))
	}
	d.Table(table)
	for _, e := range m.events() {
		d.Say(m.describe(e)...)
	}
}

// notes says what the table leaves out, and what limits it.
func (m machineView) notes() []string {
	var notes []string
	if len(m.Figures) == 0 {
		return []string{"These snapshots have none of the chosen figures."}
	}
	if slices.ContainsFunc(m.Figures, func(f *figure) bool { return f.Verdict == unclear }) {
		notes = append(notes, "An unclear figure did not end where it began, but noise could explain that.")
	}
	if n := m.hidden[unclear]; n > 0 {
		notes = append(notes, "Not shown: "+doc.Count(n, "more unclear figure")+".")
	}
	if n := m.hidden[steady]; n > 0 {
		notes = append(notes, doc.Count(n, "figure")+" had no step and no creep.")
	}
	if n := m.hidden[uncompared]; n > 0 {
		notes = append(notes, doc.Count(n, "figure")+" could not be compared, with only one snapshot here.")
	}
	if slices.ContainsFunc(m.Figures, isApproximate) {
		notes = append(notes, "Some costs are partly priced or estimated, so a change may be one of the prices known.")
	}
	return slices.Concat(notes, m.workloadNotes(), m.missingNotes())
}

func isApproximate(f *figure) bool {
	return slices.ContainsFunc(f.Points, func(p point) bool { return p.Approximate })
}

func (m machineView) workloadNotes() (notes []string) {
	for _, same := range stats.GroupBy(m.WorkloadChanges, func(c workloadChange) span { return c.span }) {
		names := doc.ListOf(same, func(c workloadChange) string { return m.benchmarkLabel(c.Package, c.Benchmark) })
		notes = append(notes, fmt.Sprintf("The workload changed %s, so timings are not compared across it: %s.",
			m.view.between(same[0].span), names))
	}
	return notes
}

// missingNotes names what the machine's newest snapshot lacks, as "steady" says nothing of that today.
func (m machineView) missingNotes() []string {
	newest := slices.Max(m.Snapshots)
	present := map[figureName]bool{}
	ran := map[string]bool{}
	for _, f := range m.Figures {
		if f.Points[len(f.Points)-1].Snapshot == newest {
			present[f.figureName] = true
			ran[m.benchmarkLabel(f.Package, f.Benchmark)] = true
		}
	}
	var missing []string
	for _, f := range m.Figures {
		label := m.benchmarkLabel(f.Package, f.Benchmark)
		if ran[label] {
			label += " " + f.Unit
		}
		if !present[f.figureName] {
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
func describeVerdict(f *figure) string {
	var kinds []string
	for _, kind := range []markKind{step, creep} {
		if slices.ContainsFunc(f.Marks, func(m mark) bool { return m.Kind == kind }) {
			kinds = append(kinds, string(kind))
		}
	}
	if slices.ContainsFunc(f.Points, func(p point) bool { return p.Spike }) && len(kinds) == 0 {
		kinds = append(kinds, "spike")
	}
	if len(kinds) == 0 || f.Verdict == cameBack {
		return string(f.Verdict)
	}
	return string(f.Verdict) + ": " + strings.Join(kinds, ", ")
}
