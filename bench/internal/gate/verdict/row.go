// Package verdict judges new benchmark results against old ones. It runs nothing: package gate
// takes the samples, or [Diff] is given stored ones.
//
// A benchmark's samples become "Passed", "Failed" or "Cannot tell" in four steps:
//
//  1. A [Match] holds both sides' samples of the benchmark (row.go).
//  2. [Policy.Judge] makes a [Row] for each metric (judge.go). An exact metric is compared as it is, and a
//     measured one by its interval (measured.go), against the threshold of the [Policy] (policy.go).
//     Judge is a pure function, so the gate calls it again as samples come in.
//  3. Judge then adds a "cannot tell" row for each difference that the figures do not show (doubt.go).
//  4. [Report.Conclude] decides which rows fail (report.go). If any does, the verdict is "Failed". If none does
//     but one cannot tell or has too few samples, it is "Cannot tell". [View] writes it (view.go).
//
// A user's program takes the same path. Package program counts its calls at the simulated provider, and prints them
// with the benchmark's result, which package logs reads into a [samples.Benchmark]. The totals, such as calls, cost
// and latency, are its metrics. Cost and calls are exact for one seed, but the gate gives each pair
// another seed, so step 2 judges them as measured ([Match.adaptToProgram]). Its Basis feeds step 3, and its Callers
// say whose calls changed (callers.go). Its Breakdown says which part of the bill or of the critical path grew (reasons.go).
//
// Package cli turns the verdict into the exit code, in printVerdict: 0 for "Passed", 1 for "Failed", 2 for "Cannot tell".
package verdict

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
)

// A Verdict is what became of one metric of one benchmark.
type Verdict string

// The verdicts.
const (
	Regressed    Verdict = "regressed"
	Improved     Verdict = "improved"
	Unchanged    Verdict = "unchanged"
	Inconclusive Verdict = "inconclusive"
	Added        Verdict = "added"
	Removed      Verdict = "removed"
	NotJudged    Verdict = "not judged" // nothing says which way is better
	// CannotTell is a difference that could change a figure, and that the figures do not show.
	CannotTell  Verdict = "cannot tell"
	OverCeiling Verdict = "over ceiling"
	// Redefined compares a benchmark that was edited with what it was. That says nothing of the code under test.
	Redefined Verdict = "redefined"
)

// An Excuse is why a row passes that would otherwise fail.
type Excuse string

// The excuses.
const (
	Accepted Excuse = "accepted"  // by --accept or a trailer
	NotGated Excuse = "not gated" // the policy only shows this metric
	PaidFor  Excuse = "paid for"  // it is a cost, and value rose as much
)

// A Match holds one benchmark's samples from the old side, the new side, or both. It is what [Policy.Judge] takes.
type Match struct {
	Package, Name string
	Selector      Selector
	Old, New      *samples.Benchmark // all the samples; nil on a side that lacks it
	Units         map[string]samples.UnitInfo

	// Paired is set by the gate, which samples the sides back to back. Only Pairs then count as evidence
	// of a change in a measured metric.
	Paired bool
	Pairs  []Pair
	// Identical is set where both sides have the same binary and data.
	Identical bool
	// NewScenario is set with Identical where the sides are one program, and both were given the new version of its scenario.
	NewScenario bool
	// Edited is set where the two sides did not run the same benchmark, on the same data.
	Edited bool
	// OwnBenchmarks is set with Edited, and also where the benchmark is itself all the code under test.
	OwnBenchmarks bool
	// Redefined is set where both sides ran the new version of a benchmark that was edited.
	Redefined bool
}

// A Selector is the package and the --bench pattern that run one benchmark again. Stored results have none.
type Selector struct{ Package, Bench string }

// A Pair is one sample of each side, taken back to back.
type Pair struct {
	Layout   int // of the code in both binaries; a program has only one, and a seed for each pair
	Old, New *samples.Benchmark
}

// AddPair adds a pair's samples. The first pair replaces the trial runs that the match was made with.
func (m *Match) AddPair(p Pair) {
	p.New = withOldNames(p.Old, p.New)
	if len(m.Pairs) == 0 {
		m.Old = &samples.Benchmark{Workload: p.Old.Workload, Details: p.Old.Details}
		m.New = &samples.Benchmark{Workload: p.New.Workload, Details: p.New.Details}
	}
	m.Pairs = append(m.Pairs, p)
	addSample(m.Old, p.Old)
	addSample(m.New, p.New)
}

func addSample(all, sample *samples.Benchmark) {
	for _, unit := range sample.Units {
		value, _ := sample.Median(unit)
		all.Add(unit, value)
	}
}

// pairsOrWhole makes one pair of results that were not taken in pairs.
func (m Match) pairsOrWhole() []Pair {
	if len(m.Pairs) == 0 {
		return []Pair{{Old: m.Old, New: withOldNames(m.Old, m.New)}}
	}
	return m.Pairs
}

// metrics returns the units that either side has, in the old side's order.
func (m Match) metrics() []string {
	units := doc.Distinct(slices.Concat(m.Old.Units, m.New.Units))
	return slices.DeleteFunc(units, samples.DescribesResponder)
}

func (m Match) workloadChanged() bool {
	return m.Old != nil && m.New != nil && m.Old.Hash != "" && m.New.Hash != "" && m.Old.Hash != m.New.Hash
}

// medians returns 0 for a side that lacks the unit.
func (m Match) medians(unit string) (before, after float64) {
	before, _ = m.Old.Median(unit)
	after, _ = m.New.Median(unit)
	return before, after
}

func (m Match) timingDependent() bool { return m.Old.TimingDependent || m.New.TimingDependent }

// Row returns a row of this benchmark, with no unit yet.
func (m Match) Row(v Verdict, note string) *Row {
	return &Row{Package: m.Package, Benchmark: m.Name, Selector: m.Selector, Verdict: v, Note: note, gated: true}
}

// steady reports whether the samples are all the same.
func steady(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != values[0] })
}

// OfProgram reports whether both sides are benchmarks of a user's program.
func (m Match) OfProgram() bool {
	return m.Old != nil && m.New != nil && m.Old.Program && m.New.Program
}

// A Row is the verdict on one metric of one benchmark, with the figures behind it. A row about
// a whole benchmark, such as one that was removed, has no unit.
type Row struct {
	Package   string   `json:"package,omitempty"`
	Benchmark string   `json:"benchmark"`
	Unit      string   `json:"unit,omitempty"`
	Exact     bool     `json:"exact"`
	Old       *float64 `json:"old,omitempty"` // medians
	New       *float64 `json:"new,omitempty"`
	// Change and its interval are fractions of the old figure.
	Change *float64 `json:"change,omitempty"`
	Low    *float64 `json:"low,omitempty"`
	High   *float64 `json:"high,omitempty"`
	// Difference and its interval stand in for them where the old figure is 0. They are in the row's unit.
	Difference     *float64 `json:"difference,omitempty"`
	DifferenceLow  *float64 `json:"difference_low,omitempty"`
	DifferenceHigh *float64 `json:"difference_high,omitempty"`
	// Detectable is the smallest change that an inconclusive row could have shown.
	Detectable *float64 `json:"detectable,omitempty"`
	Samples    int      `json:"samples,omitempty"` // a side, or pairs
	Layouts    int      `json:"layouts,omitempty"`
	Seeds      int      `json:"seeds,omitempty"` // a program has them in place of layouts

	Verdict Verdict `json:"verdict"`
	Fails   bool    `json:"fails"`
	// TooFewSamples marks an inconclusive row that could hide a gross regression, and so cannot pass.
	TooFewSamples bool   `json:"too_few_samples,omitempty"`
	Excuse        Excuse `json:"excuse,omitempty"`
	Note          string `json:"note,omitempty"`
	// Slight marks an unchanged row that is proven to have moved, by less than its threshold.
	Slight bool `json:"slight,omitempty"`
	// Doubted marks an inconclusive row whose change may come from what another row cannot tell.
	Doubted bool `json:"doubted,omitempty"`
	// Reason says why a row cannot tell, and Remedy how to settle that, other than by accepting it.
	Reason  string   `json:"reason,omitempty"`
	Remedy  string   `json:"remedy,omitempty"`
	Ceiling *float64 `json:"ceiling,omitempty"`
	Causes  []Cause  `json:"causes,omitempty"`
	// Callers and Reasons stand in for the causes in a program.
	Callers []*callerChange `json:"callers,omitempty"`
	Reasons []reason        `json:"reasons,omitempty"`

	Selector  Selector `json:"-"`
	Threshold float64  `json:"-"` // the smallest change that counts in this row
	// Risk is the chance, by the samples so far, that a pending row is worse by more than its threshold.
	Risk float64 `json:"-"`

	higherIsBetter bool
	certainty      ledger.Certainty // of both sides, if the row is a cost
	simulated      bool             // it is the cost of a scenario
	ofProgram      bool
	gated          bool // it can fail
	compared       bool // there was enough to tell something
	varies         bool // it is declared exact, and is not
	seeded         bool // it is a program's, and follows from the seed
	open           bool // more samples could decide it
	// erratic marks a figure near zero, or a count of allocations, whose two sides overlap.
	// One stray allocation in a short sample is then a huge share of it.
	erratic bool
}

// A Cause is a function whose part in a regressed metric grew.
type Cause struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"` // from the top of the repository
	Line     int    `json:"line,omitempty"`
	// Growth is for one operation, in Unit. It is absent where the profiles are too
	// coarse to show it, and the function is only the likeliest.
	Growth *float64 `json:"growth,omitempty"`
	Unit   string   `json:"unit"`
	Edited bool     `json:"edited"` // the change touched its code
	// Callee is the function outside the repository that most of the growth is in.
	Callee string `json:"callee,omitempty"`
	// EditedCaller is the nearest function above it that the change touched.
	EditedCaller string `json:"edited_caller,omitempty"`
}

// CanFail reports whether the policy gates the row.
func (row *Row) CanFail() bool { return row.gated && row.Excuse == "" }

// undecided reports whether the row keeps a comparison from passing, without failing it.
func (row *Row) undecided() bool {
	return row.TooFewSamples || row.Verdict == CannotTell && row.Excuse == ""
}

// Pending reports whether the row can fail, and more samples could decide it.
func (row *Row) Pending() bool { return row.open && row.gated }

// Worsening returns how many times worse the figure is, less 1. It is below 0
// for a gain, and ranks a halved rate with a doubled time. A rise from zero
// counts each unit as 100%.
func (row *Row) Worsening() float64 {
	change := 0.0
	switch {
	case row.Change != nil:
		change = *row.Change
	case row.Difference != nil:
		change = *row.Difference
	}
	if row.higherIsBetter {
		return 1/math.Max(0, 1+change) - 1
	}
	return change
}

func (row *Row) inconclusive(why string) {
	row.Verdict = Inconclusive
	row.Note = why
}

func (row *Row) addNote(note string) { row.Note = joinClauses(row.Note, note) }

// joinClauses puts a semicolon between two clauses, either of which may be empty.
func joinClauses(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// verdictOfMove judges a metric that is known to have risen or fallen.
func verdictOfMove(rose, higherIsBetter bool) Verdict {
	if rose == higherIsBetter {
		return Improved
	}
	return Regressed
}
