package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// gapDoubts compares what the two sides' figures leave out. If the new side leaves out more, it may
// be worse than it looks. If the old one does, it may only look better than the new.
func (c bases) gapDoubts() []doubt {
	type key struct{ name, measure string }
	var order []key
	gaps := map[key]samples.Gap{}
	amounts := map[key]*series{}
	sides := presence[key]{}
	for i, pair := range c.pairs {
		for side, basis := range pair {
			for _, gap := range basis.Gaps {
				k := key{nameOf(gap), gap.Measure}
				has, known := sides[k]
				if !known {
					order = append(order, k)
				}
				if !has[newSide] { // so that it is told in the new side's words
					gaps[k] = gap
				}
				sides.add(k, side)
				if gap.Measure == "" {
					gap.Amount = 1
				}
				seriesIn(c, amounts, k)[side][i] = gap.Amount
			}
		}
	}

	var doubts []doubt
	for _, k := range order {
		gap := gaps[k]
		s := amounts[k]
		grew := c.moved(s, max(gap.Scale, s.mean(oldSide)))
		switch {
		case gap.Ambient, gap.Inverse && !sides.inBoth(k):
			grew = 0
		case gap.Inverse:
			grew = -grew
		}
		if gap.OneWay {
			grew = max(0, grew)
		}
		d := doubt{name: k.name, reason: gap.What, remedy: gap.Fix, touches: touchedBy(gap.Kind), hidesLoss: grew > 0, fakesLoss: grew < 0}
		switch {
		case grew != 0 && gap.Measure != "":
			d.reason += fmt.Sprintf(" (%.0f -> %.0f %s)", s.mean(oldSide), s.mean(newSide), gap.Measure)
		case grew < 0:
			d.reason = "in the base, " + d.reason
		case grew > 0:
		case gap.Measure == "" && sides[k][newSide] && c.lostCalls():
			d.reason = "there are fewer calls, which may only have gone out of sight: " + d.reason
			d.hidesLoss = true
		default:
			continue
		}
		doubts = append(doubts, d)
	}
	return doubts
}

func nameOf(gap samples.Gap) string { return strings.TrimSuffix(string(gap.Kind)+":"+gap.Name, ":") }

// LostFromScenario takes each side's run under its own scenario, and returns a row for each figure
// or part of one that the new scenario no longer gives. The pairs cannot show that, as they share a complete one.
func (p Policy) LostFromScenario(m Match) []*Row {
	if cost, wasPriced := m.Old.Median(samples.Cost); wasPriced && m.New.Values[samples.Cost] == nil {
		row := m.Row(Removed, "the scenario has no prices now")
		row.Unit = samples.Cost
		row.Old = &cost
		return []*Row{row}
	}
	if m.Old.Basis == nil || m.New.Basis == nil {
		return nil
	}
	known := map[string]bool{}
	for _, gap := range m.Old.Basis.Gaps {
		known[nameOf(gap)] = known[nameOf(gap)] || gap.LeavesOut()
	}
	var rows []*Row
	for _, gap := range m.New.Basis.Gaps {
		ofScenario := slices.Contains([]samples.GapKind{samples.NoPrice, samples.NoTime, samples.Unscripted, samples.Unsupported}, gap.Kind)
		if name := nameOf(gap); ofScenario && gap.LeavesOut() && !known[name] {
			known[name] = true
			rows = append(rows, p.doubtRow(m, doubt{name: name, reason: gap.What, remedy: gap.Fix}))
		}
	}
	return rows
}

// touchedBy returns nil for a kind that may touch any unit.
func touchedBy(kind samples.GapKind) func(unit string) bool {
	switch kind {
	case samples.NoPrice:
		return isCost
	case samples.NoTime, samples.RealWait, samples.Failures:
		return samples.IsTime
	}
	return nil
}
