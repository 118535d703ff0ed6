package rounds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// Write adds the tables, the notes on them and the conclusions.
func (s *Summary) Write(d *doc.Doc) {
	d.Table(s.tables()...)
	d.Say(append([]string{s.legend()}, s.Notes()...)...)
	d.Say(s.conclusions()...)
}

// tables gives each benchmark with runners a table, with a row for each runner.
// A package's other benchmarks share one table, with a row each.
func (s *Summary) tables() []doc.Table {
	severalPackages := slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Package != s.Groups[0].Package })
	headingOf := func(g Group) string {
		heading := g.Title
		if len(g.Results) == 1 && g.Results[0].Runner == "" {
			heading = "benchmark"
		}
		if severalPackages {
			return g.Package + ": " + heading
		}
		return heading
	}
	var tables []doc.Table
	for _, groups := range stats.GroupBy(s.Groups, headingOf) {
		var results []Result
		for _, g := range groups {
			results = append(results, g.Results...)
		}
		tables = append(tables, tableOf(headingOf(groups[0]), results, s.columnsFor(results)))
	}
	return tables
}

// tableOf has a row for each result.
func tableOf(heading string, results []Result, columns []column) doc.Table {
	table := doc.FigureTable(heading)
	for _, c := range columns {
		table.AddFigures(c.heading)
	}
	for _, r := range results {
		row := []string{r.label}
		for _, c := range columns {
			row = append(row, c.cell(r))
		}
		table.Add(row...)
	}
	return table
}

type column struct {
	heading string
	cell    func(Result) string
}

// figureColumn says "unknown" for a benchmark that does not report the unit.
func figureColumn(heading, unit string) column {
	return column{heading, func(r Result) string { return r.figure(unit) }}
}

var idealColumn = column{"ideal", func(r Result) string { return doc.Time(r.Ideal) }}

// scenarioColumns follow the wall time of a scenario. They are there even if
// their figures are unknown, so that the gap is seen.
var scenarioColumns = []column{
	idealColumn,
	figureColumn("overhead", samples.Overhead),
	figureColumn("cpu", samples.CPU),
	figureColumn("value", samples.Value),
	figureColumn("cost", samples.Cost),
	figureColumn("events", samples.Events),
}

// programColumns follow the wall time of a program, which is real. They are simulated.
var programColumns = []column{
	figureColumn("p50", samples.WorkflowP50),
	figureColumn("p95", samples.WorkflowP95),
	figureColumn("failed", samples.Failed),
	figureColumn("calls", samples.Calls),
	figureColumn("refused", samples.Refused),
	figureColumn("value", samples.Value),
	figureColumn("cost", samples.Cost),
}

var programUnits = []string{
	samples.WorkflowP50, samples.WorkflowP95, samples.WorkflowMean,
	samples.Failed, samples.Calls, samples.Refused, samples.Unmodelled, samples.Abandoned, samples.Unclosed,
}

// scenarioUnits get no column of their own in a scenario's table. They are in
// scenarioColumns, or are left to the JSON and to benchstat's tables.
var scenarioUnits = []string{
	samples.Overhead, samples.CPU, samples.Value, samples.Cost, samples.Events,
	samples.Bytes, samples.Allocs, samples.Messages, samples.Tokens, samples.CostPerUseful,
}

// columnsFor starts with the wall time, and ends with any other unit that the results have.
func (s *Summary) columnsFor(results []Result) []column {
	columns := []column{unitColumn("wall", samples.Wall)}
	covered := []string{samples.Wall}
	if s.Rounds >= roundsForInterval {
		columns = append(columns, column{"±", noise})
	}
	switch {
	case slices.ContainsFunc(results, Result.ranScenario):
		columns = append(columns, scenarioColumns...)
		covered = append(covered, scenarioUnits...)
	case !slices.ContainsFunc(results, func(r Result) bool { return !r.ranProgram() }):
		columns = append(columns, programColumns...)
		covered = slices.Concat(covered, programUnits, scenarioUnits)
	case results[0].Raw.Hash != "": // Dispatch, where all the wall time is overhead
		covered = append(covered, samples.Overhead)
	}
	for _, r := range results {
		for _, unit := range r.Raw.Units {
			if !slices.Contains(covered, unit) {
				columns = append(columns, unitColumn(headingFor(unit), unit))
				covered = append(covered, unit)
			}
		}
	}
	return columns
}

// unitColumn is blank for a benchmark that does not report the unit.
func unitColumn(heading, unit string) column {
	return column{heading, func(r Result) string {
		if !r.has(unit) {
			return ""
		}
		return r.figure(unit)
	}}
}

// headingFor takes the "-ns" out of a time's unit, as each figure has its own.
func headingFor(unit string) string {
	if name, per, ok := strings.Cut(unit, "-ns/"); ok && samples.IsTime(unit) {
		return name + "/" + per
	}
	return strings.TrimSuffix(unit, "-ns")
}

// noise writes the distance from the median wall time to the farther end of its interval.
func noise(r Result) string {
	low, high, ok := r.interval(samples.Wall)
	if !ok {
		return ""
	}
	median := r.Medians[samples.Wall]
	return doc.Time(max(median-low, high-median))
}

func (s *Summary) legend() string {
	legend := "Medians of " + doc.Count(s.Rounds, "shuffled round") + "."
	if s.Rounds < roundsForInterval {
		return fmt.Sprintf("%s It takes %d to show the noise.", legend, roundsForInterval)
	}
	return legend + " ± is the noise in the wall time, at 95% confidence."
}

// Notes returns what a reader of the figures has to know, a line for each.
func (s *Summary) Notes() (notes []string) {
	for _, skipped := range s.Skipped {
		notes = append(notes, fmt.Sprintf("Skipped %s: %s.", skipped.Benchmark, skipped.Reason))
	}
	for _, r := range s.Results {
		if r.ranScenario() && !r.has(samples.Value) {
			notes = append(notes, outcome.NoValues)
		}
		if r.ranScenario() && !r.has(samples.Cost) {
			notes = append(notes, outcome.NoPrices)
		}
		if r.ranProgram() {
			notes = append(notes, "A program's wall time is real, and its p50 and p95 are simulated.")
		}
		for _, warning := range r.Raw.Warnings {
			notes = append(notes, "Warning: "+r.Benchmark+": "+warning+".")
		}
		notes = append(notes, outcome.Caveats(r.Coverage)...)
	}
	if note := s.simulationNote(); note != "" {
		notes = append(notes, note)
	}
	return doc.Distinct(notes)
}

func (s *Summary) simulationNote() string {
	var sentences []string
	if slices.ContainsFunc(s.Results, func(r Result) bool { return r.has(samples.Cost) }) {
		sentences = append(sentences, outcome.Simulated)
	}
	if s.Lateness.Median > 0 {
		sentences = append(sentences, fmt.Sprintf("The responder's median lateness was %s.", doc.Time(s.Lateness.Median)))
	}
	return strings.Join(sentences, " ")
}
