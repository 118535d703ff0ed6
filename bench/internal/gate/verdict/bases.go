package verdict

import (
	"math"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// bases compares what the two sides' figures rest on, seed by seed.
type bases struct {
	pairs     [][2]*samples.Basis // the old and the new
	threshold float64
	// agents says which sides have each. A label that only one has was added, dropped or renamed.
	agents presence[string]
}

func newBases(m Match, threshold float64) bases {
	c := bases{threshold: threshold, agents: presence[string]{}}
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

func (c bases) eachGroup(visit func(pair, side int, g samples.CallGroup)) {
	for i, pair := range c.pairs {
		for side, basis := range pair {
			for _, g := range basis.Calls {
				visit(i, side, g)
			}
		}
	}
}

// sharedAgent takes a group's agent as unknown unless both sides have it, so that relabelling is no change.
func (c bases) sharedAgent(g samples.CallGroup) string {
	if !c.agents.inBoth(g.Agent) {
		return ""
	}
	return g.Agent
}

// A series is one amount on each side, in each pair.
type series [2][]float64

func (c bases) newSeries() *series {
	return &series{make([]float64, len(c.pairs)), make([]float64, len(c.pairs))}
}

// seriesIn returns the one under a key, which it makes if need be.
func seriesIn[K comparable](c bases, all map[K]*series, key K) *series {
	if all[key] == nil {
		all[key] = c.newSeries()
	}
	return all[key]
}

func (s *series) mean(side int) float64 {
	sum := 0.0
	for _, amount := range s[side] {
		sum += amount
	}
	return sum / float64(len(s[side]))
}

// moved returns 1 if the amount rose and -1 if it fell, by more than chance and the threshold's share of scale.
func (c bases) moved(s *series, scale float64) int {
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
	case len(c.pairs) < FewestLayouts: // chance moves a count by about its root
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
