package trend

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// mostHistoryPlots bounds the plots of one machine.
const mostHistoryPlots = 24

// historyKey says what the colours of a history's plots mean.
var historyKey = []doc.Swatch{
	{Meaning: "median", Colour: chart.Blue},
	{Meaning: "range of the samples, as far as it fits", Colour: chart.Sky},
	{Meaning: "worse", Colour: chart.Vermilion},
	{Meaning: "better", Colour: chart.Green},
	{Meaning: "changed", Colour: chart.Purple},
	{Meaning: "spike", Colour: chart.Grey},
}

// Summary returns the sentence that leads to the history, from the top of a page.
func (h *History) Summary() string { return "History: " + View{History: h}.Conclusion() }

// WriteSection adds to an HTML page what flowbench trend says, with plots.
func (h *History) WriteSection(d *doc.Doc) {
	view := View{History: byFolderName(h)}
	newest := view.Snapshots[len(view.Snapshots)-1]
	d.Title("History")
	d.Say(view.Conclusion() + " The rest of this page is of the newest, " + newest.Dir + ".")
	d.Say(view.Notes()...)
	d.Note("An upright dashed line is a step, and a thick line is creep. The medians' line breaks where a snapshot lacks the figure.")
	for _, m := range view.MachineViews() {
		d.Subtitle(m.Title())
		d.Table(m.Table())
		for _, event := range m.Events() {
			d.Say(event...)
		}
		notes := m.Notes()
		figures := slices.DeleteFunc(slices.Clone(m.Figures), hasNothingToDraw)
		if len(figures) > mostHistoryPlots {
			const note = "Only the first %d of %d plots are drawn; flowbench trend --all lists every figure."
			notes = append(notes, fmt.Sprintf(note, mostHistoryPlots, len(figures)))
			figures = figures[:mostHistoryPlots]
		}
		gallery := doc.Gallery{Key: historyKey, Small: true}
		for _, f := range figures {
			gallery.Add(m.Label(f)+", "+describeVerdict(f), historyPlot(f, m.Snapshots, view.History))
		}
		d.Gallery(gallery)
		d.Note(notes...)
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

// hasNothingToDraw is true of a single point, and of a constant other than the wall time.
func hasNothingToDraw(f *Figure) bool {
	varies := slices.ContainsFunc(f.Points, func(p Point) bool { return p.Value != f.Points[0].Value })
	return len(f.Points) < 2 || !varies && f.Unit != samples.Wall
}
