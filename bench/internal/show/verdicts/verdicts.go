// Package verdicts writes the outcome of gate, diff and bisect for people.
package verdicts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/judge/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

// mostRows are shown unless all are asked for.
const mostRows = 10

// A View is a report that can write itself. Its JSON is the report's.
type View struct {
	*verdict.Report
	All bool `json:"-"`
}

// Write shows the worst rows, why each fails, what to do about it, and then the outcome.
func (v View) Write(p *table.Page) {
	p.Title("%s against %s", v.New, v.Old)
	shown, folded := v.chooseRows()
	v.writeTable(p, shown)
	if len(folded) > 0 {
		p.Wrap(fmt.Sprintf("%s not shown: %s. --all lists them.", areCounted(len(folded)), tally(folded)))
	}
	v.writeFailures(p)
	for _, row := range v.WorstFirst() {
		if row.Verdict == verdict.CannotTell && row.Undecided() {
			p.Wrap(whyItCannotTell(v.name(row), row))
		}
	}

	var remarks []string
	if slices.ContainsFunc(shown, func(row *verdict.Row) bool { return row.Simulated }) {
		remarks = append(remarks, table.Simulated)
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
func (v View) chooseRows() (shown, folded []*verdict.Row) {
	rows := v.WorstFirst()
	if v.All {
		return rows, nil
	}
	dull := func(row *verdict.Row) bool {
		return row.Verdict == verdict.Unchanged && !row.Slight && !isHeadline(row)
	}
	notable := slices.DeleteFunc(slices.Clone(rows), dull)
	if len(notable) <= mostRows {
		return notable, nil
	}
	manyFail := len(v.Failing()) > mostRows
	for _, row := range rows {
		onlyNoisy := row.Verdict == verdict.Inconclusive && (row.Detectable != nil || row.DifferenceLow != nil)
		quiet := row.Verdict == verdict.Unchanged && !isSlightlyWorse(row) || onlyNoisy && !row.Fails && !row.TooFewSamples
		repeated := slices.ContainsFunc(shown, func(other *verdict.Row) bool {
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

func isSlightlyWorse(row *verdict.Row) bool { return row.Slight && row.Worsening() > 0 }

// isHeadline reports whether the row is one that a reader looks for first.
func isHeadline(row *verdict.Row) bool {
	if row.OfProgram {
		return row.Unit == samples.Cost || row.Unit == samples.WorkflowP95
	}
	return row.Unit == samples.Wall
}

// writeFailures says why each row fails. If they are many, it speaks only of the worst for each cause.
func (v View) writeFailures(p *table.Page) {
	v.writePrograms(p)
	failing := slices.DeleteFunc(v.Failing(), func(row *verdict.Row) bool { return row.Callers != nil })
	byCause := map[string][]*verdict.Row{}
	for _, row := range failing {
		byCause[firstCause(row)] = append(byCause[firstCause(row)], row)
	}
	for _, row := range failing {
		alike := byCause[firstCause(row)]
		folds := !v.All && len(failing) > mostRows
		if folds && row != alike[0] {
			continue
		}
		p.Wrap(whyItFails(v.name(row), row))
		lines := causes(row)
		if folds && len(lines) > 0 && len(alike) > 1 {
			lines = append(lines, fmt.Sprintf("%s is also the first cause in %s.", firstCause(row), table.Count(len(alike)-1, "other row")))
		}
		p.Code(lines...)
	}
}

func firstCause(row *verdict.Row) string {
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

func (v View) writeTable(p *table.Page, rows []*verdict.Row) {
	var lines [][]string
	for _, row := range rows {
		lines = append(lines, cells(v.name(row), row))
	}
	if len(lines) > 0 {
		p.Table("benchmark|metric|>old|>new|>change|>interval|>n|verdict|note", lines)
	}
}

// name includes the package if there are several.
func (v View) name(row *verdict.Row) string {
	if v.SpansPackages() {
		return row.Package + "." + row.Benchmark
	}
	return row.Benchmark
}

// blindSpot says how large a change the inconclusive rows that are not shown could hide.
func blindSpot(rows []*verdict.Row) []string {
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
		"or %.1f%% at worst.", samples.Median(percents), slices.Max(percents))}
}

func writeCommand(p *table.Page, purpose, command string) {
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
	tooFew        = "with too few samples"
	accepted      = "accepted"
	paidFor       = "dearer but worth more"
	notGated      = "worse but not gated"
	unseen        = "not seen"
	slightlyWorse = "worse within the threshold"
)

var worstFirst = []string{
	string(verdict.Regressed), string(verdict.Removed), string(verdict.OverCeiling), unseen, tooFew,
	accepted, paidFor, notGated, string(verdict.Improved), string(verdict.Added), slightlyWorse,
	string(verdict.Redefined), string(verdict.NotJudged), string(verdict.Inconclusive), string(verdict.Unchanged),
}

func tally(rows []*verdict.Row) string {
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
func kindOf(row *verdict.Row) string {
	switch {
	case row.TooFewSamples:
		return tooFew
	case row.Excuse == verdict.Accepted, row.Excuse != "" && row.Verdict == verdict.CannotTell:
		return accepted
	case row.Excuse == verdict.PaidFor:
		return paidFor
	case row.Excuse == verdict.NotGated && row.Verdict != verdict.Inconclusive:
		return notGated
	case row.Undecided():
		return unseen
	case isSlightlyWorse(row):
		return slightlyWorse
	}
	return string(row.Verdict)
}
