package trend

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// value writes an exact figure in full, and a measured one without the digits that a fit makes up.
func value(f *Figure, x float64) string {
	if f.Exact {
		return InFull(x, f.Unit)
	}
	if samples.IsTime(f.Unit) {
		return duration(x, rounded)
	}
	return samples.Format(rounded(x), f.Unit)
}

// InFull writes a value with all its digits. [table.Time] would make 12 µs of
// both 11.6 and 12.4, between which there is room for a step.
func InFull(x float64, unit string) string {
	if samples.IsTime(unit) {
		return duration(x, func(x float64) float64 { return x })
	}
	return samples.Format(x, unit)
}

// duration writes nanoseconds in the largest unit that they fill.
func duration(ns float64, round func(float64) float64) string {
	size := ns
	unit := "ns"
	for _, larger := range []string{"µs", "ms", "s"} {
		if math.Abs(size) >= 1000 {
			size /= 1000
			unit = larger
		}
	}
	return samples.Format(round(size), "") + " " + unit
}

// rounded keeps four digits, or all those before the point.
func rounded(x float64) float64 {
	if math.Abs(x) >= 1000 {
		return math.Round(x)
	}
	return doc.Significant(x, 4)
}

// change writes a move as a percentage. One from 0 has none, and one of an
// exact figure may be too small for it, so those are written as differences.
func change(f *Figure, m Move) string {
	const leastPercent = 0.05 // what rounds to 0.1%
	switch {
	case m.After == m.Before:
		return "0%"
	case m.Change != nil && (!f.Exact || math.Abs(100**m.Change) >= leastPercent):
		return fmt.Sprintf("%+.1f%%", 100**m.Change)
	case m.Rose():
		return "+" + value(f, difference(m))
	}
	return "-" + value(f, difference(m))
}

// difference is the size of a move, without the digits that the subtraction makes up.
func difference(m Move) float64 {
	size := math.Abs(m.After - m.Before)
	if size == math.Trunc(size) {
		return size
	}
	return rounded(size)
}

func shortName(benchmark string) string {
	return cmp.Or(strings.TrimPrefix(benchmark, "Benchmark"), benchmark)
}

func shortHash(hash string) string { return hash[:min(len(hash), 8)] }
