package verdict

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

const (
	// FewestLayouts give an interval at all.
	FewestLayouts = 5
	// EnoughLayouts show how much a layout matters. With fewer they could all
	// lean one way by chance, so the interval is widened by layoutEffect.
	EnoughLayouts = 8
	// layoutEffect is about the most that moving a hot loop changes its time.
	layoutEffect = 0.3

	// Gross is a worsening that must not pass as inconclusive.
	Gross = 0.25
)

// judgeMeasured judges a metric that needs statistics.
func (m Match) judgeMeasured(row *Row, look Look) {
	row.inconclusive("too few samples to see any change")
	row.open = true
	row.TooFewSamples = true
	row.risk = 0.5

	scale := m.scaleOf(row)
	row.erratic = (scale.divisor != 0 || IsMemory(row.Unit)) && m.overlaps(row.Unit)
	var shift stats.Shift
	switch {
	case !m.Paired:
		shift = m.unpairedShift(row, scale, look.Alpha)
	case m.OfProgram():
		shift = m.seededShift(row, scale, look.Alpha)
	default:
		shift = m.pairedShift(row, scale, look.Alpha)
	}
	if row.Samples == 0 {
		row.compareMedians()
		return
	}
	change := scale.change(shift)
	bounded := !math.IsInf(shift.Low, 0) && !math.IsInf(change.High, 0)
	row.setChange(change, bounded)
	if !bounded {
		return
	}

	row.compared = true
	row.Verdict = look.verdict(change, row)
	row.Note = ""
	row.open = row.Verdict == Inconclusive
	row.TooFewSamples = row.open && (m.Paired && max(row.Layouts, row.Seeds) < EnoughLayouts || row.LooksGross() || row.looksRegressed())
	row.risk = riskOf(row, shift.StandardError)
	if row.open && row.Change != nil {
		row.Detectable = new(max(row.threshold, (change.High-change.Low)/2))
		row.Note = fmt.Sprintf("could have seen a change of %.1f%%", 100**row.Detectable)
	}
	if row.TooFewSamples {
		row.Note = "too few samples to decide"
	}
	// With stored results there is no counting again, but one more byte is too little for a whole allocation.
	if !m.Paired && row.MayBeRounding() && m.differenceIn(samples.Bytes) == *row.New-*row.Old {
		row.inconclusive("may be rounding: go test drops the fraction")
	}
}

func (m Match) differenceIn(unit string) float64 {
	before, _ := m.Old.Median(unit)
	after, _ := m.New.Median(unit)
	return after - before
}

// MayBeRounding reports whether the row's change could be from 9.999 allocations to 10, which go test prints as 9 and 10.
func (row *Row) MayBeRounding() bool {
	return row.Unit == samples.Allocs && (row.Verdict == Regressed || row.Verdict == Improved) && math.Abs(*row.New-*row.Old) <= 1
}

// Recount takes a bound on the true change in a row that may be rounding.
func (row *Row) Recount(mostChange float64) {
	if mostChange > row.threshold*max(1, *row.Old) {
		return
	}
	row.Verdict = Unchanged
	row.Note = "only go test's rounding"
	row.Change, row.Low, row.High = nil, nil, nil
	row.Difference, row.DifferenceLow, row.DifferenceHigh = nil, nil, nil
}

// LooksGross reports whether the figures so far suggest a gross regression.
// From zero that takes a whole unit, as go test rounds B/op to one.
func (row *Row) LooksGross() bool {
	switch {
	case row.erratic:
		return false
	case row.Difference != nil:
		return row.Worsening() >= max(1, row.threshold)
	}
	return row.Worsening() > max(Gross, row.threshold)
}

// overlaps reports whether the middle halves of the two sides' samples do.
func (m Match) overlaps(unit string) bool {
	before := slices.Clone(m.Old.Values[unit])
	after := slices.Clone(m.New.Values[unit])
	return stats.Quantile(after, 0.25) <= stats.Quantile(before, 0.75) &&
		stats.Quantile(before, 0.25) <= stats.Quantile(after, 0.75)
}

func (row *Row) setChange(change stats.Shift, bounded bool) {
	var low, high *float64
	if bounded {
		low = &change.Low
		high = &change.High
	}
	if *row.Old == 0 && change.Estimate != 0 {
		row.Difference = &change.Estimate
		row.DifferenceLow = low
		row.DifferenceHigh = high
		return
	}
	row.Change = &change.Estimate
	row.Low = low
	row.High = high
}

func (l Look) verdict(change stats.Shift, row *Row) Verdict {
	fall := stats.Shift{Estimate: -change.Estimate, Low: -change.High, High: -change.Low}
	// A figure cannot fall by 100%, so a larger threshold is read as a factor.
	fallThreshold := row.threshold / (1 + row.threshold)
	switch {
	case l.showsRise(change, row.threshold):
		return verdictOfMove(true, row.HigherIsBetter)
	case l.showsRise(fall, fallThreshold):
		return verdictOfMove(false, row.HigherIsBetter)
	case fall.High <= fallThreshold && change.High <= row.threshold:
		return Unchanged
	}
	return Inconclusive
}

func (l Look) showsRise(change stats.Shift, threshold float64) bool {
	if change.Low > threshold {
		return true
	}
	return !l.Early && change.Low > 0 && change.Estimate > threshold
}

// riskOf takes the estimate's error to be normal. It only steers the sampling.
func riskOf(row *Row, standardError float64) float64 {
	if standardError == 0 {
		return 0.5
	}
	return math.Erfc((row.threshold-row.Worsening())/standardError/math.Sqrt2) / 2
}

// A scale turns figures into numbers whose differences are changes. Where it can,
// it takes logarithms, and so works on ratios. Where a figure is zero or less,
// as overhead can be, it divides by the old figure.
type scale struct{ divisor float64 } // 0 for logarithms

func (m Match) scaleOf(row *Row) scale {
	switch {
	case slices.Min(m.Old.Values[row.Unit]) > 0 && slices.Min(m.New.Values[row.Unit]) > 0:
		return scale{}
	case *row.Old == 0:
		return scale{divisor: 1}
	case row.seeded:
		return scale{divisor: m.typicalCount(row.Unit)}
	}
	return scale{divisor: math.Abs(*row.Old)}
}

func (s scale) of(figure float64) float64 {
	if s.divisor == 0 {
		return math.Log(figure)
	}
	return figure / s.divisor
}

// change returns a shift on this scale as a fraction of the old figure.
func (s scale) change(shift stats.Shift) stats.Shift {
	if s.divisor != 0 {
		return shift
	}
	return stats.Shift{Estimate: math.Expm1(shift.Estimate), Low: math.Expm1(shift.Low), High: math.Expm1(shift.High)}
}

// pairedShift takes the layout as the unit of evidence. It also counts the row's samples.
func (m Match) pairedShift(row *Row, scale scale, alpha float64) stats.Shift {
	differences := map[int][]float64{} // by layout
	for _, pair := range m.Pairs {
		before := pair.Old.Values[row.Unit]
		after := pair.New.Values[row.Unit]
		if before != nil && after != nil {
			differences[pair.Layout] = append(differences[pair.Layout], scale.of(after[0])-scale.of(before[0]))
			row.Samples++
		}
	}
	var groups []stats.Group
	for _, layout := range slices.Sorted(maps.Keys(differences)) {
		groups = append(groups, stats.Group{Shift: stats.Median(differences[layout]), Pairs: len(differences[layout])})
	}
	row.Layouts = len(groups)

	shift := stats.Grouped(groups, alpha)
	varies := !steady(m.Old.Values[row.Unit]) || !steady(m.New.Values[row.Unit])
	margin := 0.0
	switch {
	case row.Layouts < FewestLayouts:
		margin = math.Inf(1)
	case row.Layouts < EnoughLayouts && varies:
		margin = math.Log1p(layoutEffect)
	}
	shift.Low -= margin
	shift.High += margin
	return shift
}

// unpairedShift also counts the row's samples.
func (m Match) unpairedShift(row *Row, scale scale, alpha float64) stats.Shift {
	before := m.Old.Values[row.Unit]
	after := m.New.Values[row.Unit]
	row.Samples = min(len(before), len(after))
	if steady(before) && steady(after) && repeats(row) {
		shift := scale.of(after[0]) - scale.of(before[0])
		return stats.Shift{Estimate: shift, Low: shift, High: shift}
	}
	return stats.Unpaired(thin(before, scale), thin(after, scale), alpha)
}

// repeats reports whether a row whose samples do not vary can be taken at its word.
// A count of allocations can. Bytes vary with pools and growing buffers, so a
// change in them has to be seen a few times.
func repeats(row *Row) bool {
	const enough = 3
	return row.Unit == samples.Allocs || row.Unit == samples.Bytes && (row.Samples >= enough || *row.Old == *row.New)
}

// thin returns an evenly spaced selection of the figures, as the estimate takes quadratic space.
func thin(figures []float64, scale scale) []float64 {
	const most = 2000
	step := 1 + (len(figures)-1)/most
	var kept []float64
	for i := 0; i < len(figures); i += step {
		kept = append(kept, scale.of(figures[i]))
	}
	return kept
}
