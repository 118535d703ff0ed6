package samples

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// This file has what passes between the benchmark of a user's program and the gate.
// The two may be built from different releases, so nothing here may be renamed.

// The environment variables that a program's benchmark reads.
const (
	// SeedVariable replaces the scenario's seed.
	SeedVariable = "FLOWBENCH_SEED"
	// PairedVariable says that the sample is one of a pair. The runs that only check
	// whether the figures repeat are then left out, as the pairs show that too.
	PairedVariable = "FLOWBENCH_PAIRED"
	// WriteLoadVariable names a file to which the benchmark writes its scenario. ReadLoadVariable names
	// such a file, whose arrivals, models and tools replace the benchmark's own.
	WriteLoadVariable = "FLOWBENCH_WRITE_LOAD"
	ReadLoadVariable  = "FLOWBENCH_READ_LOAD"
)

// The units that only a program has.
const (
	Calls = "calls/op" // all that came to the provider, refused ones too
	// Unmodelled counts the calls and uses of tools whose time or price is unknown. If it
	// were not judged, a change could pass as a gain by making a cost unknown.
	Unmodelled = "unmodelled/op"
	Abandoned  = "abandoned/op" // calls and uses of tools that the program left before their end
	Unclosed   = "unclosed/op"  // answers whose bodies it never closed

	WorkflowMean   = "mean-ns/workflow" // which, unlike a percentile, shows the slowest few
	FirstOutputP95 = "p95-ns/first-output"
)

// ProgramUnitLines declares the units of a program's benchmark. [Calls] is not among
// the [UnitLines], as other benchmarks may have a unit of their own by that name.
const ProgramUnitLines = `Unit cpu-ns/op better=lower
Unit p50-ns/workflow better=lower
Unit p95-ns/workflow better=lower
Unit mean-ns/workflow better=lower
Unit p95-ns/first-output better=lower
Unit calls/op assume=exact better=lower
Unit abandoned/op assume=exact better=lower
Unit unclosed/op assume=exact better=lower
Unit refused/op assume=exact better=lower
Unit unmodelled/op assume=exact better=lower
Unit failed/op assume=exact better=lower
Unit value/op assume=exact better=higher
Unit tokens/op assume=exact better=lower
Unit nanousd/op assume=exact better=lower
Unit nanousd/useful assume=exact better=lower
`

var seededUnits = []string{
	WorkflowP50, WorkflowP95, WorkflowMean, FirstOutputP95,
	Calls, Refused, Unmodelled, Abandoned, Unclosed, Failed, Value, Tokens, Cost, CostPerUseful,
}

// Seeded reports whether the unit's figures follow from the program and the seed, on any machine.
func (w Workload) Seeded(unit string) bool { return w.Program && slices.Contains(seededUnits, unit) }

// A Caller is what one agent asked of one model, in one run of a program.
type Caller struct {
	Agent, Model      string // Agent is "" for calls with no label
	Answered, Refused int64
	// These are sums over the calls that were answered. Input includes Cached.
	Input, Cached, Output int64
	Cost                  ledger.Money
	// These are means over those calls. Start counts from the workflow's arrival.
	Start, Took time.Duration
	// Failed counts the calls that got an error other than a refusal.
	Failed, Abandoned, Unclosed int64
}

const (
	callerPrefix  = "# calls "   // then the benchmark and a callerFormat
	warningPrefix = "# warning " // then the benchmark and the warning

	callerFormat = "agent=%q model=%q answered=%d refused=%d input=%d cached=%d output=%d nanousd=%d start-ns=%d took-ns=%d" +
		" failed=%d abandoned=%d unclosed=%d"
	// leastCallerFields is how many of those every stored result has.
	leastCallerFields = 10
)

// Details are what a program's benchmark says beside its figures.
type Details struct {
	Callers  []Caller
	Warnings []string
	Basis    *Basis // nil if the benchmark did not give one
}

// Comments returns the lines that tie the details to a benchmark.
func (d Details) Comments(benchmark string) string {
	var text strings.Builder
	for _, c := range d.Callers {
		fmt.Fprintf(&text, callerPrefix+"%s "+callerFormat+"\n",
			benchmark, c.Agent, c.Model, c.Answered, c.Refused, c.Input, c.Cached, c.Output, c.Cost, c.Start, c.Took,
			c.Failed, c.Abandoned, c.Unclosed)
	}
	text.WriteString(d.Basis.comment(benchmark))
	for _, warning := range d.Warnings {
		text.WriteString(WarningComment(benchmark, warning))
	}
	return text.String()
}

// WarningComment returns the line that gives a warning about a benchmark.
func WarningComment(benchmark, warning string) string {
	return warningPrefix + benchmark + " " + doc.Message(warning) + "\n"
}

// cutComment returns the benchmark that a comment with the prefix is about, and the rest of it.
func cutComment(line, prefix string) (benchmark, rest string, ok bool) {
	rest, ok = strings.CutPrefix(line, prefix)
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, " ")
}

func parseCaller(text string) (c Caller, ok bool) {
	fields, _ := fmt.Sscanf(text, callerFormat,
		&c.Agent, &c.Model, &c.Answered, &c.Refused, &c.Input, &c.Cached, &c.Output, &c.Cost, &c.Start, &c.Took,
		&c.Failed, &c.Abandoned, &c.Unclosed)
	return c, fields >= leastCallerFields
}
