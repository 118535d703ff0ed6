package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// basisPairs holds what the two sides' figures rest on, seed by seed: which replies answered, which
// settings were ignored, and what was left out. Where those differ, there is a [doubt].
type basisPairs struct {
	pairs     [][2]*samples.Basis // the old and the new
	threshold float64
	// agents says which sides have each. A label that only one has was added, dropped or renamed.
	agents presence[string]
}

func newBasisPairs(m Match, threshold float64) basisPairs {
	c := basisPairs{threshold: threshold, agents: presence[string]{}}
	for _, pair := range m.pairsOrWhole() {
		if pair.Old.Basis != nil && pair.New.Basis != nil {
			c.pairs = append(c.pairs, [2]*samples.Basis{pair.Old.Basis, pair.New.Basis})
		}
	}
	c.eachGroup(func(_, side int, g samples.CallGroup) { c.agents.add(g.Agent, side) })
	return c
}

// The sides, as indexes.
const oldSide, newSide = 0, 1

// A presence says which sides have each of its keys.
type presence[K comparable] map[K][2]bool

func (p presence[K]) add(key K, side int) {
	has := p[key]
	has[side] = true
	p[key] = has
}

func (p presence[K]) inBoth(key K) bool { return p[key][oldSide] && p[key][newSide] }

func (c basisPairs) eachGroup(visit func(pair, side int, g samples.CallGroup)) {
	for i, pair := range c.pairs {
		for side, basis := range pair {
			for _, g := range basis.Calls {
				visit(i, side, g)
			}
		}
	}
}

// sharedAgent takes a group's agent as unknown unless both sides have it, so that relabelling is no change.
func (c basisPairs) sharedAgent(g samples.CallGroup) string {
	if !c.agents.inBoth(g.Agent) {
		return ""
	}
	return g.Agent
}

// amounts holds one amount, such as a number of calls, by side and then by pair.
type amounts [2][]float64

func (c basisPairs) newAmounts() *amounts {
	return &amounts{make([]float64, len(c.pairs)), make([]float64, len(c.pairs))}
}

// amountsIn returns the one under a key, which it makes if need be.
func amountsIn[K comparable](c basisPairs, all map[K]*amounts, key K) *amounts {
	if all[key] == nil {
		all[key] = c.newAmounts()
	}
	return all[key]
}

func (s *amounts) mean(side int) float64 {
	sum := 0.0
	for _, amount := range s[side] {
		sum += amount
	}
	return sum / float64(len(s[side]))
}

// moved returns 1 if the amount rose and -1 if it fell, by more than chance and the threshold's share of scale.
func (c basisPairs) moved(s *amounts, scale float64) int {
	before := s.mean(oldSide)
	after := s.mean(newSide)
	var differences []stats.Group
	nonZero := 0
	for i := range c.pairs {
		differences = append(differences, stats.Group{Shift: s[newSide][i] - s[oldSide][i], Pairs: 1})
		if differences[i].Shift != 0 {
			nonZero++
		}
	}
	var beyondChance bool
	switch {
	case before == 0 || after == 0: // one side never has it
		beyondChance = 2*nonZero >= len(c.pairs)
	case len(c.pairs) < FewestGroups: // chance moves a count by about its root
		beyondChance = math.Abs(after-before) > 3*math.Sqrt(min(before, after))
	default:
		const alpha = 0.002 // low, as a program has dozens of amounts
		shift := stats.Grouped(differences, alpha)
		beyondChance = shift.Low > 0 || shift.High < 0
	}
	if !beyondChance || !differ(scale, scale+after-before, c.threshold) {
		return 0
	}
	return int(math.Copysign(1, after-before))
}

// gapDoubts compares what the two sides' figures leave out. If the new side leaves out more, it may
// be worse than it looks. If the old one does, it may only look better than the new.
func (c basisPairs) gapDoubts() []doubt {
	type key struct{ name, measure string }
	var order []key
	gaps := map[key]samples.Gap{}
	amounts := map[key]*amounts{}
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
				amountsIn(c, amounts, k)[side][i] = gap.Amount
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
		d := doubt{name: k.name, reason: gap.What, remedy: gap.Fix, touches: touchedBy(gap.Kind), mayHideRegression: grew > 0, mayFakeRegression: grew < 0}
		switch {
		case grew != 0 && gap.Measure != "":
			d.reason += fmt.Sprintf(" (%.0f -> %.0f %s)", s.mean(oldSide), s.mean(newSide), gap.Measure)
		case grew < 0:
			d.reason = "in the base, " + d.reason
		case grew > 0:
		case gap.Always && sides[k][newSide]:
			d.mayHideRegression = true
		case gap.Measure == "" && sides[k][newSide] && c.lostCalls():
			d.reason = "there are fewer calls, which may only have gone out of sight: " + d.reason
			d.mayHideRegression = true
		default:
			continue
		}
		doubts = append(doubts, d)
	}
	return doubts
}

func nameOf(gap samples.Gap) string { return strings.TrimSuffix(string(gap.Kind)+":"+gap.Name, ":") }

// LostFromScenario returns a row for each figure, or part of one, that the old scenario gave and the new one does not.
// The match must hold each side's run under its own scenario. Pairs cannot show the loss, as they share a completed one.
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
		ofScenario := slices.Contains([]samples.GapKind{samples.NoPrice, samples.NoTime, samples.Unscripted, samples.Unmatched, samples.Unsupported}, gap.Kind)
		if name := nameOf(gap); ofScenario && gap.LeavesOut() && !known[name] {
			known[name] = true
			rows = append(rows, p.doubtRow(m, doubt{name: name, reason: gap.What, remedy: gap.Fix}))
		}
	}
	return rows
}

// touchedBy returns a test for the units that a kind of gap could change, or nil for all.
func touchedBy(kind samples.GapKind) func(unit string) bool {
	switch kind {
	case samples.NoPrice:
		return isCost
	case samples.NoTime, samples.RealWait, samples.Failures:
		return samples.IsTime
	}
	return nil
}
