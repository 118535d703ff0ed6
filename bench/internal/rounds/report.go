package rounds

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/trend"
)

// HTML returns the page of the newest of some snapshots, which are in order of time.
// If there are several, it has their history too.
func HTML(snapshots []*snapshot.Stored) (page []byte, err error) {
	s := snapshots[len(snapshots)-1]
	sum := Summarize(&s.Snapshot)
	var d doc.Doc
	if sum.Conclusion != "" {
		d.Say(sum.Conclusion)
	}
	d.Say(sum.Notes()...)
	d.Warn(s.Manifest.Warnings...)
	var history *trend.History
	if len(snapshots) > 1 {
		history, err = trend.Of(snapshots, trend.Options{Threshold: verdict.DefaultThreshold})
		if err != nil {
			return nil, err
		}
		d.Say(history.Summary())
	}
	for _, group := range sum.Groups {
		d.Title(group.Title)
		if group.Results[0].Raw.Program {
			writeProgram(&d, group)
		} else if err := writeRunners(&d, s, group); err != nil {
			return nil, err
		}
	}
	if plots := scalingPlots(sum.Groups); len(plots.Plots) > 0 {
		d.Title("Scaling")
		d.Gallery(plots)
	}
	if history != nil {
		history.WriteSection(&d)
	}
	d.Title("Environment")
	d.Table(environment(s.Manifest))
	return d.HTML("flowbench report")
}

// timelineKey says what the colours of barStyle mean.
var timelineKey = []doc.Swatch{
	{Meaning: "its agent earned value", Colour: chart.Blue},
	{Meaning: "no value", Colour: chart.Orange},
	{Meaning: "value unknown", Colour: chart.Sky},
	{Meaning: "failed", Colour: chart.Vermilion},
	{Meaning: "cancelled", Colour: chart.Grey},
}

// writeRunners adds one benchmark, on all its runners.
func writeRunners(d *doc.Doc, s *snapshot.Stored, group Group) error {
	d.Table(tableOf("runner", group.Results, runnerColumns))
	var plots doc.Gallery
	plots.Add("Each sample's time over the ideal, which is the dashed line. A bar marks the median.", samplePlot(group))
	runs, err := runsOf(s, group)
	if len(runs) == 0 {
		d.Gallery(plots)
		return err
	}
	last := runs[len(runs)-1]
	scenario := last.scenario
	writeAgents(d, last, plots)

	d.Subtitle("One run on each runner")
	timelines := doc.Gallery{Key: timelineKey, Small: true}
	for _, run := range runs {
		timelines.Add("", timeline(run, run.Wall))
	}
	d.Gallery(timelines)
	notes := append([]string{"The dashed line is the ideal time."}, outcome.Caveats(outcome.CoverageOf(scenario))...)
	if tasks := len(scenario.Tasks) * max(1, scenario.Copies); tasks > doc.MostRows {
		const note = "Only the first %d tasks and agents are shown, of %d tasks; runs.json has them all."
		notes = append(notes, fmt.Sprintf(note, doc.MostRows, tasks))
	}
	d.Note(notes...)
	return nil
}

// runnerColumns are more than a terminal has room for.
var runnerColumns = []column{
	figureColumn("wall", samples.Wall),
	idealColumn,
	figureColumn("overhead", samples.Overhead),
	{"95% interval", overheadInterval},
	figureColumn("cpu", samples.CPU),
	figureColumn("allocs", samples.Allocs),
	figureColumn("value", samples.Value),
	figureColumn("cost", samples.Cost),
	figureColumn("events", samples.Events),
}

func overheadInterval(r Result) string {
	low, high, ok := r.interval(overheadUnit(r))
	if !ok {
		return fmt.Sprintf("needs %d rounds", roundsForInterval)
	}
	return doc.Time(low) + " to " + doc.Time(high)
}

// overheadUnit falls back on the wall time: with no ideal time, all of it is overhead.
func overheadUnit(r Result) string {
	if r.Raw.Values[samples.Overhead] == nil {
		return samples.Wall
	}
	return samples.Overhead
}

// writeAgents adds what each agent cost and earned in one run, the dearest first. Its plot joins the others.
func writeAgents(d *doc.Doc, run talliedRun, plots doc.Gallery) {
	agents := slices.SortedStableFunc(slices.Values(run.agents), func(a, b *outcome.Agent) int { return cmp.Compare(b.Cost, a.Cost) })
	agents = doc.FirstRows(agents)
	table := doc.FigureTable("agent", "attempts", "cost", "value")
	for _, a := range agents {
		table.Add(a.Label(), strconv.FormatInt(a.Attempts, 10), outcome.FormatCost(a.Cost, a.Certainty), doc.Known(a.Valued, a.Value))
	}
	d.Table(table)

	if run.scenario.Priced() && run.scenario.Valued() {
		caption := "Cost against value by agent, on " + run.Runner + ". Low and to the right is pure cost."
		plots.Add(caption, agentPlot(agents))
	} else {
		d.Note("Cost is not drawn against value, as the scenario's values or prices are missing.")
	}
	d.Gallery(plots)
}

func environment(m snapshot.Manifest) doc.Table {
	commit := cmp.Or(m.Commit, "unknown")
	if m.CommitUnknown != "" {
		commit += ", as " + m.CommitUnknown
	}
	if m.Dirty {
		commit += ", with uncommitted changes"
	}
	table := doc.NewTable(doc.Name.Columns("setting"), doc.Remark.Columns("value"))
	table.Add("measured", m.Time.Format("2006-01-02 15:04 MST"))
	table.Add("commit", commit)
	table.Add("command", strings.Join(m.Command, " "))
	table.Add("rounds", fmt.Sprintf("%d, shuffled with seed %d", m.Rounds, m.Seed))
	table.Add("Go", fmt.Sprintf("%s %s/%s, GOMAXPROCS %d", m.GoVersion, m.OS, m.Arch, m.GOMAXPROCS))
	table.Add("kernel", m.Kernel)
	table.Add("CPU", m.CPU)
	return table
}

// writeProgram shows the benchmark of a user's program, and who made its calls.
func writeProgram(d *doc.Doc, group Group) {
	extra := []column{figureColumn("per useful", samples.CostPerUseful), figureColumn("real cpu", samples.CPU)}
	d.Table(tableOf("benchmark", group.Results, slices.Concat(programColumns, extra)))

	callers := doc.FigureTable("agent", "model", "calls", "input tokens", "cached", "output tokens", "cost")
	for _, r := range group.Results {
		_, priced := r.Medians[samples.Cost]
		for _, c := range r.Raw.Callers {
			callers.Add(
				outcome.AgentName(c.Agent), c.Model, strconv.FormatInt(c.Answered, 10), strconv.FormatInt(c.Input, 10),
				doc.Percent(float64(c.Cached)/float64(max(1, c.Input)), 0), strconv.FormatInt(c.Output, 10),
				doc.Known(priced, outcome.FormatCost(c.Cost, r.Certainty)),
			)
		}
	}
	d.Table(callers)
	for _, r := range group.Results {
		certainty := r.Certainty
		_, priced := r.Medians[samples.Cost]
		certainty.Unknown = !priced
		if !r.Raw.Ablated {
			outcome.WriteParts(d, r.Raw.Breakdown, certainty)
		}
	}
}
