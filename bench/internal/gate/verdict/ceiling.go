package verdict

import (
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A Ceiling is the most that a figure may be, however small the steps by which it got there.
type Ceiling struct {
	Benchmark samples.Pattern
	Unit      string
	Max       float64
}

// HasCeiling reports whether one applies to a benchmark's new results.
func (p Policy) HasCeiling(m Match) bool {
	return slices.ContainsFunc(p.Ceilings, func(c Ceiling) bool { return c.Benchmark.Matches(m.Name) && m.New.Values[c.Unit] != nil })
}

// CeilingRows returns a row for each ceiling that the new side is over, or may be.
func (p Policy) CeilingRows(m Match) []*Row {
	var rows []*Row
	for _, ceiling := range p.Ceilings {
		if m.New == nil || !ceiling.Benchmark.Matches(m.Name) {
			continue
		}
		values := m.New.Values[ceiling.Unit]
		seeded := m.New.Seeded(ceiling.Unit)
		if seeded && m.Paired { // every gate has these seeds, so that all give the same figure
			values = values[:min(len(values), FewestLayouts)]
		}
		row := m.Row(OverCeiling, "")
		row.Unit = ceiling.Unit
		row.gated = seeded || m.Units[row.Unit].Exact() || p.gates(row)
		row.New = new(stats.Median(values))
		row.Ceiling = &ceiling.Max
		switch gap := gapIn(m.New, ceiling.Unit); {
		case len(values) > 0 && *row.New > ceiling.Max:
			rows = append(rows, row)
		case gap != nil && seeded:
			rows = append(rows, p.doubtRow(m, doubt{
				name: "ceiling:" + ceiling.Unit, reason: ceiling.Unit + " may be over its ceiling, as " + gap.What, remedy: gap.Fix,
			}))
		}
	}
	return rows
}

// gapIn returns one that makes a figure a lower bound, or nil.
func gapIn(b *samples.Benchmark, unit string) *samples.Gap {
	if b.Basis == nil {
		return nil
	}
	for _, gap := range b.Basis.Gaps {
		if touches := touchedBy(gap.Kind); gap.LeavesOut() && (touches == nil || touches(unit)) {
			return &gap
		}
	}
	return nil
}
