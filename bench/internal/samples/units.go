package samples

import (
	"cmp"
	"math"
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

	// Only a program has these.
	Calls = "calls/op" // all that came to the provider, refused ones too
	// Unmodelled counts the calls and uses of tools whose time or price is unknown. If it
	// were not judged, a change could pass as a gain by making a cost unknown.
	Unmodelled = "unmodelled/op"
	Abandoned  = "abandoned/op" // calls and uses of tools that the program left before their end
	Unclosed   = "unclosed/op"  // answers whose bodies it never closed

	WorkflowMean   = "mean-ns/workflow" // which, unlike a percentile, shows the slowest few
	FirstOutputP95 = "p95-ns/first-output"
)

// The units that each kind of benchmark can report, in order. A program's are not among a runner's,
// as other benchmarks may have a unit of their own that is called [Calls].
var (
	RunnerUnits = []string{
		Wall, Overhead, CPU, Bytes, Allocs, LatencyP50, LatencyP99, ResponderIntake, ResponderLate, ResponderCPU,
		WorkflowP50, WorkflowP95, WorkflowP99, Failed, Refused, Value, Cost, Events, Messages, Tokens, CostPerUseful,
	}
	ProgramUnits = []string{
		CPU, WorkflowP50, WorkflowP95, WorkflowMean, FirstOutputP95,
		Calls, Abandoned, Unclosed, Refused, Unmodelled, Failed, Value, Tokens, Cost, CostPerUseful,
	}
	SimulatorUnits = []string{Wall, WorkflowP50, WorkflowP95, WorkflowP99, Failed, Refused, Value, Tokens, Cost, CostPerUseful}
)

// The lines that declare those units. The simulator's counts are not exact, as each sample has another seed.
var (
	UnitLines          = declare(RunnerUnits, "")
	ProgramUnitLines   = declare(ProgramUnits, "")
	SimulatorUnitLines = declare(SimulatorUnits, "nothing")
)

// Declare returns the Unit lines of a program that has those units.
func Declare(units []string) string { return declare(units, "") }

// declare returns the Unit lines. If assume is set, it replaces what each unit assumes by itself.
func declare(units []string, assume string) string {
	var lines strings.Builder
	for _, unit := range units {
		info, declared := infoOf(unit)
		if !declared {
			continue
		}
		lines.WriteString("Unit " + unit)
		if assumed := cmp.Or(assume, info.Assume); assumed != "" {
			lines.WriteString(" assume=" + assumed)
		}
		lines.WriteString(" better=" + info.Better + "\n")
	}
	return lines.String()
}

// infoOf describes one of flowbench's units. Those of Go and of the responder are not declared.
func infoOf(unit string) (info UnitInfo, declared bool) {
	switch {
	case unit == Wall, IsMemory(unit), DescribesResponder(unit):
		return UnitInfo{}, false
	case IsTime(unit):
		return UnitInfo{Better: "lower"}, true
	case unit == Value:
		return UnitInfo{Assume: "exact", Better: "higher"}, true
	}
	return UnitInfo{Assume: "exact", Better: "lower"}, true
}

// A Metric is a figure with its benchmark unit, such as "ns/op".
type Metric struct {
	Value float64
	Unit  string
}

// Select returns the values in those units, in their order and rounded. A time is never 0,
// which benchstat would put in a table of its own.
func Select(values map[string]float64, units []string) []Metric {
	var metrics []Metric
	for _, unit := range units {
		value, known := values[unit]
		if !known {
			continue
		}
		value = math.Round(value)
		if value == 0 && IsTime(unit) {
			value = 1
		}
		metrics = append(metrics, Metric{value, unit})
	}
	return metrics
}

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
	for _, unit := range RunnerUnits {
		if info, declared := infoOf(unit); declared {
			units[unit] = info
		}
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

// IsMemory reports whether a unit counts what is allocated.
func IsMemory(unit string) bool { return unit == Bytes || unit == Allocs }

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
	return doc.Decimal(value, -1)
}
