// Package verdict judges new benchmark results against old ones.
//
// A comparison has three steps. A [Match] holds both sides' samples of one
// benchmark. [Policy.Judge] turns it into a row for each metric; it is a pure
// function, so the gate can call it again as samples come in. [Report.Conclude]
// decides which rows fail. [Diff] does all three for stored results.
package verdict

import "math"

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

// A Row is one judgement. One for a whole benchmark has no unit.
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
	// Callers stand in for the causes in a program.
	Callers []CallerChange `json:"callers,omitempty"`

	HigherIsBetter bool `json:"-"`
	Approximate    bool `json:"-"` // it is a cost that is not the whole, exact bill
	Simulated      bool `json:"-"` // it is the cost of a scenario
	OfProgram      bool `json:"-"`

	threshold float64
	gated     bool // it can fail
	compared  bool // there was enough to tell something
	varies    bool // it is declared exact, and is not
	seeded    bool // it is a program's, and follows from the seed
	open      bool // more samples could decide it
	// erratic marks a figure near zero, or a count of allocations, whose two sides overlap.
	// One stray allocation in a short sample is then a huge share of it.
	erratic bool
	risk    float64 // the chance that it is worse by more than the threshold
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

// InDollars reports whether the row's figures are money.
func (row *Row) InDollars() bool { return isCost(row.Unit) }

// Threshold returns the smallest change that counts in this row.
func (row *Row) Threshold() float64 { return row.threshold }

// CanFail reports whether the policy gates the row.
func (row *Row) CanFail() bool { return row.gated && row.Excuse == "" }

// Undecided reports whether the row keeps a comparison from passing, without failing it.
func (row *Row) Undecided() bool {
	return row.TooFewSamples || row.Verdict == CannotTell && row.Excuse == ""
}

// Pending reports whether the row can fail, and more samples could decide it.
func (row *Row) Pending() bool { return row.open && row.gated }

// Risk returns the chance, by the samples so far, that a pending row is worse by more than its threshold.
func (row *Row) Risk() float64 { return row.risk }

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
	if row.HigherIsBetter {
		return 1/math.Max(0, 1+change) - 1
	}
	return change
}

func (row *Row) inconclusive(why string) {
	row.Verdict = Inconclusive
	row.Note = why
}

func (row *Row) addNote(note string) {
	if row.Note != "" {
		row.Note += "; "
	}
	row.Note += note
}

// verdictOfMove judges a metric that is known to have risen or fallen.
func verdictOfMove(rose, higherIsBetter bool) Verdict {
	if rose == higherIsBetter {
		return Improved
	}
	return Regressed
}
