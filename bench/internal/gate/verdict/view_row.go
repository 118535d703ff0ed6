package verdict

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

func cells(name string, row *Row) []string {
	count := ""
	if row.Samples > 0 {
		count = strconv.Itoa(row.Samples)
	}
	return []string{
		name, row.Unit, figure(row.Old, row.Unit), figure(row.New, row.Unit),
		DescribeChange(row), interval(row), count, string(row.Verdict), row.Note,
	}
}

func figure(value *float64, unit string) string {
	if value == nil {
		return ""
	}
	return samples.Format(*value, unit)
}

// DescribeChange writes a percentage or, from zero, a difference.
func DescribeChange(row *Row) string {
	if row.Difference != nil {
		return signed(*row.Difference, row.Unit)
	}
	return percent(row.Change)
}

func percent(fraction *float64) string {
	if fraction == nil {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", *fraction*100)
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
	if row.DifferenceLow != nil {
		return signed(*row.DifferenceLow, row.Unit), signed(*row.DifferenceHigh, row.Unit)
	}
	return percent(row.Low), percent(row.High)
}

func interval(row *Row) string {
	low, high := bounds(row)
	switch {
	case row.Approximate:
		return "partial or estimated"
	case row.Exact:
		return "exact"
	case low != "":
		return low + " to " + high
	}
	return ""
}

func WhyItFails(name string, row *Row) string {
	subject := name
	if row.Unit != "" {
		subject += ": " + row.Unit
	}
	moved := "rose"
	if row.HigherIsBetter {
		moved = "fell"
	}
	low, high := bounds(row)
	switch {
	case row.Verdict == OverCeiling:
		return fmt.Sprintf("%s is %s, over its ceiling of %s.", subject, figure(row.New, row.Unit), figure(row.Ceiling, row.Unit))
	case row.Verdict != Regressed:
		return fmt.Sprintf("%s is %s%s.", subject, row.Verdict, noteAs(" (%s)", row))
	case row.Exact || low == high:
		return fmt.Sprintf("%s %s from %s to %s%s.",
			subject, moved, figure(row.Old, row.Unit), figure(row.New, row.Unit), noteAs("; %s", row))
	}
	// On a noisy machine, the two medians say less than the estimated change does.
	return fmt.Sprintf("%s %s: %s, between %s and %s%s.", subject, moved, DescribeChange(row), low, high, noteAs("; %s", row))
}

// whyItCannotTell names the doubt as a trailer would.
func whyItCannotTell(name string, row *Row) string {
	return fmt.Sprintf("%s %s: %s.", name, row.Unit, strings.TrimSuffix(row.Reason+"; "+row.Remedy, "; "))
}

// noteAs formats the row's note, if it has one.
func noteAs(format string, row *Row) string {
	if row.Note == "" {
		return ""
	}
	return fmt.Sprintf(format, row.Note)
}

// DescribeCauses returns a line for each function that grew.
func DescribeCauses(row *Row) []string {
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
