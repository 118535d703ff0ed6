package verdict

import (
	"maps"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

const (
	// FewestGroups is the least number of groups of pairs that gives an interval. A group shares a source
	// of bias: a layout, which is an order of the functions in the binary, or for a program a seed.
	FewestGroups = 5
	// EnoughGroups is how many show how much that bias matters. With fewer, they could all
	// lean one way by chance, so the interval is widened by layoutEffect.
	EnoughGroups = 8
	// layoutEffect is about the most that moving a hot loop changes its time.
	layoutEffect = 0.3

	// gross is the least worsening that must not pass as inconclusive.
	gross = 0.25
)

// judgeMeasured judges a metric whose samples vary, by an interval around its change.
// The row starts as one with too few samples, and stays so if no interval can be had.
func (m Match) judgeMeasured(row *Row, look Look) {
	row.inconclusive("too few samples to see any change")
	row.open = true
	row.TooFewSamples = true
	row.Risk = 0.5

	scale := m.scaleOf(row)
	row.erratic = (scale.divisor != 0 || samples.IsMemory(row.Unit)) && m.overlaps(row.Unit)
	var shift stats.Shift
	if m.Paired {
		shift = m.pairedShift(row, scale, look.Alpha)
	} else {
		shift = m.unpairedShift(row, scale, look.Alpha)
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
	looksRegressed := row.isCostOrLatency() && row.Worsening() > row.Threshold
	// A command takes seconds to start, which is too dear to pay again only for the noise in its real time.
	needsGroups := m.Paired && (row.seeded || !m.OfCommand())
	row.TooFewSamples = row.open && (needsGroups && max(row.Layouts, row.Seeds) < EnoughGroups || row.LooksGross() || looksRegressed)
	row.Risk = riskOf(row, shift.StandardError)
	if row.open && row.Change != nil {
		row.Detectable = new(max(row.Threshold, (change.High-change.Low)/2))
		row.Note = "could have seen a change of " + doc.Percent(*row.Detectable, 1)
	}
	if row.TooFewSamples {
		row.Note = "too few samples to decide"
	}
	// Stored results cannot be profiled. But if B/op also moved by just one, that is too little for a whole allocation.
	oldBytes, newBytes := m.medians(samples.Bytes)
	if !m.Paired && row.MayBeRounding() && newBytes-oldBytes == *row.New-*row.Old {
		row.inconclusive("may be rounding: go test drops the fraction")
	}
}

// MayBeRounding reports whether the row's change could be from 9.999 allocations to 10, which go test prints as 9 and 10.
func (row *Row) MayBeRounding() bool {
	return row.Unit == samples.Allocs && (row.Verdict == Regressed || row.Verdict == Improved) && math.Abs(*row.New-*row.Old) <= 1
}

// CheckRounding takes the most that the true count can have changed by, and makes the row unchanged if that is too little.
func (row *Row) CheckRounding(mostChange float64) {
	if mostChange > row.Threshold*max(1, *row.Old) {
		return
	}
	row.Verdict = Unchanged
	row.Note = "only go test's rounding"
	row.Change, row.Low, row.High = nil, nil, nil
	row.Difference, row.DifferenceLow, row.DifferenceHigh = nil, nil, nil
}

// LooksGross reports whether the figures so far suggest a regression so large that it must not pass as inconclusive.
// From zero that takes a whole unit, as go test rounds B/op to one.
func (row *Row) LooksGross() bool {
	switch {
	case row.erratic:
		return false
	case row.Difference != nil:
		return row.Worsening() >= max(1, row.Threshold)
	}
	return row.Worsening() > max(gross, row.Threshold)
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

// verdict calls a change that the interval shows, and no change if all of the interval is within the threshold.
func (l Look) verdict(change stats.Shift, row *Row) Verdict {
	fall := stats.Shift{Estimate: -change.Estimate, Low: -change.High, High: -change.Low}
	// A figure cannot fall by 100%, so a larger threshold is read as a factor.
	fallThreshold := row.Threshold / (1 + row.Threshold)
	switch {
	case l.showsRise(change, row.Threshold):
		return verdictOfMove(true, row.higherIsBetter)
	case l.showsRise(fall, fallThreshold):
		return verdictOfMove(false, row.higherIsBetter)
	case fall.High <= fallThreshold && change.High <= row.Threshold:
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

// riskOf returns [Row.Risk], taking the estimate's error to be normal. It only steers the sampling.
func riskOf(row *Row, standardError float64) float64 {
	if standardError == 0 {
		return 0.5
	}
	return math.Erfc((row.Threshold-row.Worsening())/standardError/math.Sqrt2) / 2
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

// pairedShift estimates the change from pairs, and counts the row's samples. Each layout gives one figure,
// the median of its pairs' differences, and the change is their weighted mean with Student's interval. So no
// number of pairs can prove what only one layout shows. For a program, each seed takes the place of a layout.
func (m Match) pairedShift(row *Row, scale scale, alpha float64) stats.Shift {
	differences := map[int][]float64{} // by layout, or by seed
	for seed, pair := range m.Pairs {
		group := pair.Layout
		if m.OfProgram() {
			group = seed
		}
		before := pair.Old.Values[row.Unit]
		after := pair.New.Values[row.Unit]
		if before != nil && after != nil {
			differences[group] = append(differences[group], scale.of(after[0])-scale.of(before[0]))
			row.Samples++
		}
	}
	var groups []stats.Group
	for _, group := range slices.Sorted(maps.Keys(differences)) {
		groups = append(groups, stats.Group{Shift: stats.Median(differences[group]), Pairs: len(differences[group])})
	}
	if m.OfProgram() {
		row.Seeds = len(groups)
	} else {
		row.Layouts = len(groups)
	}

	shift := stats.Grouped(groups, alpha)
	varies := !steady(m.Old.Values[row.Unit]) || !steady(m.New.Values[row.Unit])
	switch {
	case len(groups) < FewestGroups:
		shift.Low = math.Inf(-1)
		shift.High = math.Inf(1)
	case len(groups) < EnoughGroups && varies && !m.OfProgram():
		shift.Low -= math.Log1p(layoutEffect)
		shift.High += math.Log1p(layoutEffect)
	}
	return shift
}

// unpairedShift estimates the change between stored results, and counts the row's samples.
// It is the Hodges-Lehmann estimate, with the interval of Wilcoxon's rank-sum test.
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

// isCostOrLatency picks the simulated figures that more seeds can always decide. So unlike a timing
// on a noisy machine, or a count of rare failures, they do not pass while they may well have regressed.
func (row *Row) isCostOrLatency() bool {
	return row.seeded && (isCost(row.Unit) || samples.IsTime(row.Unit))
}

// Suspect reports whether the row is pending, and either cannot pass yet or may well have regressed.
func (row *Row) Suspect() bool {
	likely := 0.8
	if row.isCostOrLatency() {
		likely = 0.05
	}
	return row.Pending() && (row.TooFewSamples || row.Risk > likely)
}

// typicalCount returns the old side's mean. A few seeds may have nearly all the refusals or
// failures, and a change in their mean could then be many times their median.
func (m Match) typicalCount(unit string) float64 {
	sum := 0.0
	for _, value := range m.Old.Values[unit] {
		sum += math.Abs(value)
	}
	return sum / float64(len(m.Old.Values[unit]))
}
