package samples

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// The units of flowbench's benchmarks.
const (
	Wall     = "ns/op"
	Overhead = "overhead-ns/op"
	CPU      = "cpu-ns/op"
	Bytes    = "B/op"
	Allocs   = "allocs/op"

	// Scale's own: from a reply being written to its task seeing it.
	LatencyP50 = "p50-ns"
	LatencyP99 = "p99-ns"

	// Those of a scenario whose figures are by workflow. The percentiles are of those that succeeded.
	WorkflowP50 = "p50-ns/workflow"
	WorkflowP95 = "p95-ns/workflow"
	WorkflowP99 = "p99-ns/workflow"
	Failed      = "failed/op"  // workflows that did not succeed
	Refused     = "refused/op" // calls that a capacity or a rate limit turned away

	// The responder's own. They say how far to trust the others, so they have no better= and are not judged.
	ResponderIntake = "responder-intake-p99-ns"
	ResponderLate   = "responder-late-p99-ns"
	ResponderCPU    = "responder-cpu-ns/op"

	Value         = "value/op"
	Cost          = "nanousd/op"
	Events        = "events/op"
	Messages      = "messages/op"
	Tokens        = "tokens/op"
	CostPerUseful = "nanousd/useful"
)

// UnitLines declares them in the Go benchmark format.
const UnitLines = `Unit overhead-ns/op better=lower
Unit cpu-ns/op better=lower
Unit p50-ns better=lower
Unit p99-ns better=lower
Unit p50-ns/workflow better=lower
Unit p95-ns/workflow better=lower
Unit p99-ns/workflow better=lower
Unit failed/op assume=exact better=lower
Unit refused/op assume=exact better=lower
Unit value/op assume=exact better=higher
Unit nanousd/op assume=exact better=lower
Unit events/op assume=exact better=lower
Unit messages/op assume=exact better=lower
Unit tokens/op assume=exact better=lower
Unit nanousd/useful assume=exact better=lower
`

// UnitInfo is what Unit lines say about a unit. A key that they leave out is "".
type UnitInfo struct {
	Assume string // "exact" or "nothing"
	Better string // "higher" or "lower"
}

// Exact reports whether the unit's samples are declared not to vary.
func (u UnitInfo) Exact() bool { return u.Assume == "exact" }

// With returns u with the keys that later declares. Unit lines add up key by key.
func (u UnitInfo) With(later UnitInfo) UnitInfo {
	return UnitInfo{Assume: cmp.Or(later.Assume, u.Assume), Better: cmp.Or(later.Better, u.Better)}
}

// OwnUnits returns what [UnitLines] declares, in a new map.
func OwnUnits() map[string]UnitInfo {
	units := map[string]UnitInfo{}
	for line := range strings.Lines(UnitLines) {
		var info UnitInfo
		if strings.Contains(line, "assume=exact") {
			info.Assume = "exact"
		}
		_, info.Better, _ = strings.Cut(strings.TrimSpace(line), "better=")
		units[strings.Fields(line)[1]] = info
	}
	return units
}

// KnownUnits returns what is known about each unit: Go's own, which have no Unit
// lines; flowbench's own, for output that has lost them; and what the sets
// declare. A later set has the last word.
func KnownUnits(sets ...*Set) map[string]UnitInfo {
	units := OwnUnits()
	for _, unit := range []string{Wall, Bytes, Allocs, "sec/op"} {
		units[unit] = UnitInfo{Better: "lower"}
	}
	for _, unit := range []string{"MB/s", "B/s"} {
		units[unit] = UnitInfo{Better: "higher"}
	}
	for _, set := range sets {
		for unit, info := range set.Units {
			units[unit] = units[unit].With(info)
		}
	}
	return units
}

// DescribesResponder reports whether the unit is one of the responder's own, which are never judged.
func DescribesResponder(unit string) bool {
	return unit == ResponderIntake || unit == ResponderLate || unit == ResponderCPU
}

// IsTime reports whether a unit is in nanoseconds.
func IsTime(unit string) bool {
	quantity := unit
	for _, per := range []string{"/op", "/workflow", "/first-output"} {
		quantity = strings.TrimSuffix(quantity, per)
	}
	return quantity == "ns" || strings.HasSuffix(quantity, "-ns")
}

// Format writes a value in a benchmark unit.
func Format(value float64, unit string) string {
	switch {
	case IsTime(unit):
		return doc.Time(value)
	case unit == Cost || unit == CostPerUseful:
		return ledger.Money(math.Round(value)).String()
	case value != math.Trunc(value):
		// The median of 0.1 and 0.2 is 0.15000000000000002 in binary floating point.
		value = doc.Significant(value, 15)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
