// Package report draws HTML pages: of a snapshot with any history before it, and of a forecast.
package report

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/judge/trend"
	"github.com/flowbench/flowbench/bench/internal/measure/experiment"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/show/summary"
	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/bench/internal/store/snapshot"
	"github.com/flowbench/flowbench/bench/internal/usertext"
)

//go:embed *.html
var templates embed.FS

// A page is what the template shows.
type page struct {
	Remarks     []string // the conclusion first
	Warnings    []string
	Sections    []section
	Scaling     []figure
	History     *historySection
	Environment []fact
}

// A section is one benchmark, on all its runners.
type section struct {
	Title     string
	Tables    []table.Grid
	Figures   []figure
	Timelines []figure
	Notes     []string
}

type figure struct {
	Caption string
	SVG     template.HTML // drawn by gonum, which escapes its text
}

type fact struct{ Name, Value string }

// HTML returns the page of a snapshot. The history that leads up to it may be nil.
func HTML(s *snapshot.Stored, history *trend.History) ([]byte, error) {
	sum := summary.Of(&s.Snapshot, s.Samples)
	p := page{Warnings: s.Manifest.Warnings, Environment: environment(s.Manifest)}
	if sum.Conclusion != "" {
		p.Remarks = []string{sum.Conclusion}
	}
	p.Remarks = append(p.Remarks, sum.Notes()...)

	var c canvas
	for _, group := range sum.Groups {
		p.Sections = append(p.Sections, c.section(s, group))
	}
	p.Scaling = c.scaling(sum.Groups)
	if history != nil {
		p.History = c.history(history)
	}
	if c.err != nil {
		return nil, c.err
	}
	return fill("page.html", p)
}

// fill executes a template, which may use those of parts.html.
func fill(name string, content any) ([]byte, error) {
	t, err := template.New(name).Funcs(template.FuncMap{"safe": usertext.Safe}).ParseFS(templates, name, "parts.html")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, content)
	return out.Bytes(), err
}

func (c *canvas) section(s *snapshot.Stored, group summary.Group) section {
	if group.Results[0].Raw.Program {
		return programSection(group)
	}
	const caption = "Each sample's time over the ideal, which is the dashed line. A bar marks the median."
	sec := section{
		Title:   group.Title,
		Tables:  []table.Grid{medianTable(group)},
		Figures: []figure{c.figure(caption, samplePlot(group))},
	}
	runs, err := runsOf(s, group)
	c.err = cmp.Or(c.err, err)
	if len(runs) == 0 {
		return sec
	}
	last := runs[len(runs)-1]
	scenario := last.scenario
	c.addAgents(&sec, last)
	sec.Notes = append(sec.Notes, table.Caveats(table.CoverageOf(scenario))...)
	for _, run := range runs {
		sec.Timelines = append(sec.Timelines, c.figure("", timeline(run, run.Wall)))
	}
	if tasks := len(scenario.Tasks) * max(1, scenario.Copies); tasks > mostRows {
		const note = "Only the first %d tasks and agents are shown, of %d tasks; runs.json has them all."
		sec.Notes = append(sec.Notes, fmt.Sprintf(note, mostRows, tasks))
	}
	return sec
}

func medianTable(group summary.Group) table.Grid {
	grid := table.Grid{Headings: []string{
		"runner", "wall", "ideal", "overhead", "95% interval", "cpu", "allocs", "value", "cost", "events",
	}}
	for _, r := range group.Results {
		grid.Rows = append(grid.Rows, []string{
			table.Runner(cmp.Or(r.Runner, r.Benchmark), r.Backend),
			r.Figure(samples.Wall), table.Time(r.Ideal), r.Figure(samples.Overhead), overheadInterval(r),
			r.Figure(samples.CPU), r.Figure(samples.Allocs),
			r.Figure(samples.Value), r.Figure(samples.Cost), r.Figure(samples.Events),
		})
	}
	return grid
}

func overheadInterval(r summary.Result) string {
	low, high, ok := r.Interval(overheadUnit(r))
	if !ok {
		return fmt.Sprintf("needs %d rounds", summary.RoundsForInterval)
	}
	return table.Time(low) + " to " + table.Time(high)
}

// overheadUnit falls back on the wall time: with no ideal time, all of it is overhead.
func overheadUnit(r summary.Result) string {
	if r.Raw.Values[samples.Overhead] == nil {
		return samples.Wall
	}
	return samples.Overhead
}

// addAgents adds what each agent cost and earned in one run, the dearest first.
func (c *canvas) addAgents(sec *section, run talliedRun) {
	agents := slices.SortedStableFunc(slices.Values(run.agents), func(a, b *experiment.Agent) int { return cmp.Compare(b.Cost, a.Cost) })
	agents = agents[:min(len(agents), mostRows)]
	priced := run.scenario.Priced()
	if priced && run.scenario.Valued() {
		caption := "Cost against value by agent, on " + run.Runner + ". Low and to the right is pure cost."
		sec.Figures = append(sec.Figures, c.figure(caption, agentPlot(agents)))
	} else {
		sec.Notes = append(sec.Notes, "Cost is not drawn against value, as the scenario's values or prices are missing.")
	}

	grid := table.Grid{Headings: []string{"agent", "attempts", "cost", "value"}}
	for _, a := range agents {
		cost := table.Known(priced, table.Part(a.Cost, a.PartlyPriced))
		grid.Rows = append(grid.Rows, []string{a.Label(), strconv.FormatInt(a.Attempts, 10), cost, table.Known(a.Valued, a.Value)})
	}
	sec.Tables = append(sec.Tables, grid)
}

func environment(m snapshot.Manifest) []fact {
	commit := cmp.Or(m.Commit, "unknown")
	if m.CommitUnknown != "" {
		commit += ", as " + m.CommitUnknown
	}
	if m.Dirty {
		commit += ", with uncommitted changes"
	}
	return []fact{
		{"measured", m.Time.Format("2006-01-02 15:04 MST")},
		{"commit", commit},
		{"command", strings.Join(m.Command, " ")},
		{"rounds", fmt.Sprintf("%d, shuffled with seed %d", m.Rounds, m.Seed)},
		{"Go", fmt.Sprintf("%s %s/%s, GOMAXPROCS %d", m.GoVersion, m.OS, m.Arch, m.GOMAXPROCS)},
		{"kernel", m.Kernel},
		{"CPU", m.CPU},
	}
}
