// Package verdicts writes the outcome of gate, diff and bisect for people.
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// mostRows are shown unless all are asked for.
const mostRows = 10

// A View is a report that can write itself. Its JSON is the report's.
type View struct {
	*Report
	All bool `json:"-"`
}

// Write shows the worst rows, why each fails, what to do about it, and then the outcome.
func (v View) Write(p *doc.Doc) {
	p.Title(fmt.Sprintf("%s against %s", v.New, v.Old))
	shown, folded := v.chooseRows()
	v.writeTable(p, shown)
	if len(folded) > 0 {
		p.Say(fmt.Sprintf("%s not shown: %s. --all lists them.", areCounted(len(folded)), tally(folded)))
	}
	v.writeFailures(p)
	for _, row := range v.WorstFirst() {
		if row.Verdict == CannotTell && row.Undecided() {
			p.Say(whyItCannotTell(v.name(row), row))
		}
	}

	var remarks []string
	if slices.ContainsFunc(shown, func(row *Row) bool { return row.Simulated }) {
		remarks = append(remarks, outcome.Simulated)
	}
	for _, what := range v.LeftOut {
		remarks = append(remarks, "Left out: "+what+".")
	}
	p.Say(slices.Concat(remarks, blindSpot(folded), v.Remarks)...)

	writeCommand(p, "To measure the worst again:", v.Reproduce)
	writeCommand(p, "If the change is intended:", v.Accept)
	p.Say(v.outcome())
}

// chooseRows shows all of a short report but its unchanged metrics other than the headlines.
// Of a long one it shows what needs attention and, if much does, only each benchmark's worst row.
func (v View) chooseRows() (shown, folded []*Row) {
	rows := v.WorstFirst()
	if v.All {
		return rows, nil
	}
	dull := func(row *Row) bool {
		return row.Verdict == Unchanged && !row.Slight && !isHeadline(row)
	}
	notable := slices.DeleteFunc(slices.Clone(rows), dull)
	if len(notable) <= mostRows {
		return notable, nil
	}
	manyFail := len(v.Failing()) > mostRows
	for _, row := range rows {
		onlyNoisy := row.Verdict == Inconclusive && (row.Detectable != nil || row.DifferenceLow != nil)
		quiet := row.Verdict == Unchanged && !isSlightlyWorse(row) || onlyNoisy && !row.Fails && !row.TooFewSamples
		repeated := slices.ContainsFunc(shown, func(other *Row) bool {
			return manyFail && other.Package == row.Package && other.Benchmark == row.Benchmark
		})
		if len(shown) < mostRows && !quiet && !repeated {
			shown = append(shown, row)
		} else {
			folded = append(folded, row)
		}
	}
	return shown, folded
}

func isSlightlyWorse(row *Row) bool { return row.Slight && row.Worsening() > 0 }

// isHeadline reports whether the row is one that a reader looks for first.
func isHeadline(row *Row) bool {
	if row.OfProgram {
		return row.Unit == samples.Cost || row.Unit == samples.WorkflowP95
	}
	return row.Unit == samples.Wall
}

// writeFailures says why each row fails. If they are many, it speaks only of the worst for each cause.
func (v View) writeFailures(p *doc.Doc) {
	v.writePrograms(p)
	failing := slices.DeleteFunc(v.Failing(), func(row *Row) bool { return row.Callers != nil })
	byCause := map[string][]*Row{}
	for _, row := range failing {
		byCause[firstCause(row)] = append(byCause[firstCause(row)], row)
	}
	for _, row := range failing {
		alike := byCause[firstCause(row)]
		folds := !v.All && len(failing) > mostRows
		if folds && row != alike[0] {
			continue
		}
		p.Say(WhyItFails(v.name(row), row))
		lines := DescribeCauses(row)
		if folds && len(lines) > 0 && len(alike) > 1 {
			lines = append(lines, fmt.Sprintf("%s is also the first cause in %s.", firstCause(row), doc.Count(len(alike)-1, "other row")))
		}
		p.Code(lines...)
	}
}

func firstCause(row *Row) string {
	if len(row.Causes) == 0 {
		return ""
	}
	return row.Causes[0].Function
}

func areCounted(rows int) string {
	if rows == 1 {
		return "1 row is"
	}
	return fmt.Sprintf("%d rows are", rows)
}

func (v View) writeTable(p *doc.Doc, rows []*Row) {
	var lines [][]string
	for _, row := range rows {
		lines = append(lines, cells(v.name(row), row))
	}
	if len(lines) > 0 {
		table := doc.NewTable(
			doc.Name.Columns("benchmark", "metric"),
			doc.Figure.Columns("old", "new", "change", "interval", "n"),
			doc.Word.Columns("verdict"),
			doc.Remark.Columns("note"),
		)
		table.Rows = lines
		p.Table(table)
	}
}

// name includes the package if there are several.
func (v View) name(row *Row) string {
	if v.SpansPackages() {
		return row.Package + "." + row.Benchmark
	}
	return row.Benchmark
}

// blindSpot says how large a change the inconclusive rows that are not shown could hide.
func blindSpot(rows []*Row) []string {
	var percents []float64
	for _, row := range rows {
		if row.Detectable != nil {
			percents = append(percents, 100**row.Detectable)
		}
	}
	if len(percents) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The inconclusive rows among them could have seen a change of %.1f%% (median), "+
		"or %.1f%% at worst.", stats.Median(percents), slices.Max(percents))}
}

func writeCommand(p *doc.Doc, purpose, command string) {
	if command != "" {
		p.Say(purpose)
		p.Code(strings.Split(command, "\n")...)
	}
}

// outcome returns the last line, such as "Failed: 1 regressed, 8 unchanged."
func (v View) outcome() string {
	word := "Failed"
	switch {
	case v.Passed:
		word = "Passed"
	case v.Undecided:
		word = "Cannot tell"
	}
	return word + ": " + tally(v.Rows) + "."
}

// The kinds of row that are counted under another name than their verdict.
const (
	tooFew           = "with too few samples"
	accepted         = "accepted"
	paidFor          = "dearer but worth more"
	describeNotGated = "worse but not gated"
	unseen           = "not seen"
	slightlyWorse    = "worse within the threshold"
)

var worstFirst = []string{
	string(Regressed), string(Removed), string(OverCeiling), unseen, tooFew,
	accepted, paidFor, describeNotGated, string(Improved), string(Added), slightlyWorse,
	string(Redefined), string(NotJudged), string(Inconclusive), string(Unchanged),
}

func tally(rows []*Row) string {
	counts := map[string]int{}
	for _, row := range rows {
		counts[kindOf(row)]++
	}
	var parts []string
	for _, kind := range worstFirst {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	return strings.Join(parts, ", ")
}

// kindOf counts a row as regressed or removed only if it fails.
func kindOf(row *Row) string {
	switch {
	case row.TooFewSamples:
		return tooFew
	case row.Excuse == Accepted, row.Excuse != "" && row.Verdict == CannotTell:
		return accepted
	case row.Excuse == PaidFor:
		return paidFor
	case row.Excuse == NotGated && row.Verdict != Inconclusive:
		return describeNotGated
	case row.Undecided():
		return unseen
	case isSlightlyWorse(row):
		return slightlyWorse
	}
	return string(row.Verdict)
}
