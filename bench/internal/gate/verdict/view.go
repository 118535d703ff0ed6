package verdict

import (
	"fmt"
	"math"
	"slices"
	"strconv"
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
	// Stories adds each program's timelines and its bill by part.
	Stories bool `json:"-"`
}

// Write shows the worst rows, why each fails, what to do about it, and then the outcome.
func (v View) Write(d *doc.Doc) {
	d.Title(fmt.Sprintf("%s against %s", v.New, v.Old))
	shown, folded := v.chooseRows()
	v.writeTable(d, shown)
	if len(folded) > 0 {
		verb := "are"
		if len(folded) == 1 {
			verb = "is"
		}
		d.Say(fmt.Sprintf("%s %s not shown: %s. --all lists them.", doc.Count(len(folded), "row"), verb, tally(folded)))
	}
	v.writeFailures(d)
	for _, row := range v.worstFirst() {
		if row.Verdict == CannotTell && row.undecided() {
			d.Say(fmt.Sprintf("%s %s: %s.", v.name(row), row.Unit, joinClauses(row.Reason, row.Remedy)))
		}
	}
	if v.Stories {
		v.writeStories(d)
	}

	var remarks []string
	if slices.ContainsFunc(shown, func(row *Row) bool { return row.simulated }) {
		remarks = append(remarks, outcome.Simulated)
	}
	for _, what := range v.LeftOut {
		remarks = append(remarks, "Left out: "+what+".")
	}
	d.Say(slices.Concat(remarks, blindSpot(folded), v.Remarks)...)

	writeCommand(d, "To measure the worst again:", v.Reproduce)
	writeCommand(d, "If the change is intended:", v.Accept)
	d.Say(v.outcome())
}

// WritePage leads with the outcome, and ends with each program's transcripts.
func (v View) WritePage(d *doc.Doc) {
	d.Say(v.outcome())
	v.Write(d)
	v.writeTranscripts(d)
}

// chooseRows shows all of a short report but its unchanged metrics other than the headlines.
// Of a long one it shows what needs attention and, if much does, only each benchmark's worst row.
func (v View) chooseRows() (shown, folded []*Row) {
	rows := v.worstFirst()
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
	if row.ofProgram {
		return row.Unit == samples.Cost || row.Unit == samples.WorkflowP95
	}
	return row.Unit == samples.Wall
}

// writeTable keeps the rows in their order, the worst first. Where they are too wide for a terminal,
// package doc puts each benchmark's name above its rows, and each note below its row.
func (v View) writeTable(d *doc.Doc, rows []*Row) {
	table := doc.NewTable(
		doc.Name.Columns("benchmark", "metric"),
		doc.Figure.Columns("old", "new", "change", "interval", "n"),
		doc.Word.Columns("verdict"),
		doc.Remark.Columns("note"),
	)
	for _, row := range rows {
		count := ""
		if row.Samples > 0 {
			count = strconv.Itoa(row.Samples)
		}
		table.Add(v.name(row), row.Unit, figure(row.Old, row.Unit), figure(row.New, row.Unit),
			row.DescribeChange(), interval(row), count, string(row.Verdict), row.Note)
	}
	d.Table(table)
}

// writeFailures says why each row fails. If they are many, it speaks only of the worst for each cause.
func (v View) writeFailures(d *doc.Doc) {
	v.writePrograms(d)
	failing := slices.DeleteFunc(v.Failing(), (*Row).isExplained)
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
		d.Say(row.WhyItFails(v.name(row)))
		lines := row.DescribeCauses()
		if folds && len(lines) > 0 && len(alike) > 1 {
			lines = append(lines, fmt.Sprintf("%s is also the first cause in %s.", firstCause(row), doc.Count(len(alike)-1, "other row")))
		}
		d.Code(lines...)
	}
}

func firstCause(row *Row) string {
	if len(row.Causes) == 0 {
		return ""
	}
	return row.Causes[0].Function
}

func (v View) name(row *Row) string { return v.withPackage(row, row.Benchmark) }

// blindSpot says how large a change the inconclusive rows that are not shown could hide.
func blindSpot(rows []*Row) []string {
	var changes []float64
	for _, row := range rows {
		if row.Detectable != nil {
			changes = append(changes, *row.Detectable)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The inconclusive rows among them could have seen a change of %s (median), or %s at worst.",
		doc.Percent(stats.Median(changes), 1), doc.Percent(slices.Max(changes), 1))}
}

func writeCommand(d *doc.Doc, purpose, command string) {
	if command != "" {
		d.Say(purpose)
		d.Code(strings.Split(command, "\n")...)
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
	worseNotGated = "worse but not gated"
	unseen        = "not seen"
	slightlyWorse = "worse within the threshold"
)

var tallyOrder = []string{
	string(Regressed), string(Removed), string(OverCeiling), unseen, tooFew,
	accepted, paidFor, worseNotGated, string(Improved), string(Added), slightlyWorse,
	string(Redefined), string(NotJudged), string(Inconclusive), string(Unchanged),
}

func tally(rows []*Row) string {
	counts := map[string]int{}
	for _, row := range rows {
		counts[kindOf(row)]++
	}
	var parts []string
	for _, kind := range tallyOrder {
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
		return worseNotGated
	case row.undecided():
		return unseen
	case isSlightlyWorse(row):
		return slightlyWorse
	}
	return string(row.Verdict)
}

func figure(value *float64, unit string) string {
	if value == nil {
		return ""
	}
	return samples.Format(*value, unit)
}

// DescribeChange writes a percentage or, from zero, a difference.
func (row *Row) DescribeChange() string {
	switch {
	case row.Difference != nil:
		return signed(*row.Difference, row.Unit)
	case row.Change != nil:
		return doc.Change(*row.Change)
	}
	return ""
}

// WhyItFails returns a sentence about a row that fails, under that name of its benchmark.
func (row *Row) WhyItFails(name string) string {
	subject := name
	if row.Unit != "" {
		subject += ": " + row.Unit
	}
	moved := "rose"
	if row.higherIsBetter {
		moved = "fell"
	}
	low, high := bounds(row)
	// On a noisy machine, the two medians say less than the estimated change does.
	move := fmt.Sprintf("%s %s: %s, between %s and %s", subject, moved, row.DescribeChange(), low, high)
	switch {
	case row.Verdict == OverCeiling:
		return fmt.Sprintf("%s is %s, over its ceiling of %s.", subject, figure(row.New, row.Unit), figure(row.Ceiling, row.Unit))
	case row.Verdict != Regressed && row.Note != "":
		return fmt.Sprintf("%s is %s (%s).", subject, row.Verdict, row.Note)
	case row.Verdict != Regressed:
		return fmt.Sprintf("%s is %s.", subject, row.Verdict)
	case row.Exact || low == high:
		move = fmt.Sprintf("%s %s from %s to %s", subject, moved, figure(row.Old, row.Unit), figure(row.New, row.Unit))
	}
	return joinClauses(move, row.Note) + "."
}

// signed writes an estimated difference, without the digits that only averaging made.
func signed(difference float64, unit string) string {
	size := math.Abs(difference)
	if size < 1000 {
		size = doc.Significant(size, 3)
	} else {
		size = math.Round(size)
	}
	if difference < 0 {
		return "-" + samples.Format(size, unit)
	}
	return "+" + samples.Format(size, unit)
}

// bounds returns the ends of the row's interval, or "".
func bounds(row *Row) (low, high string) {
	switch {
	case row.DifferenceLow != nil:
		return signed(*row.DifferenceLow, row.Unit), signed(*row.DifferenceHigh, row.Unit)
	case row.Low != nil:
		return doc.Change(*row.Low), doc.Change(*row.High)
	}
	return "", ""
}

func interval(row *Row) string {
	low, high := bounds(row)
	switch {
	case !row.certainty.IsExact():
		return "partial or estimated"
	case row.Exact:
		return "exact"
	case low != "":
		return low + " to " + high
	}
	return ""
}

// DescribeCauses returns a line for each function that grew.
func (row *Row) DescribeCauses() []string {
	var lines []string
	for _, c := range row.Causes {
		line := "most likely"
		switch {
		case c.Growth == nil:
		case c.Unit == samples.Wall:
			line = signed(*c.Growth, c.Unit) + " of CPU in"
		default:
			line = signed(*c.Growth, c.Unit) + " " + c.Unit + " in"
		}
		line += " " + c.Function
		if c.File != "" {
			line += fmt.Sprintf(" (%s:%d)", c.File, c.Line)
		}
		if c.Edited {
			line += ", which was edited"
		}
		if c.Callee != "" {
			line += ", calling " + c.Callee
		}
		if c.EditedCaller != "" {
			line += ", under the edited " + c.EditedCaller
		}
		lines = append(lines, line)
	}
	return lines
}
