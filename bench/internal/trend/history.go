// Package trend is flowbench trend. It follows each figure through snapshots, and marks where it
// stepped or crept. A gate compares only two versions, so ten changes of 2% each all pass it.
//
// [Of] sorts the samples into figures, and judges each. An exact figure steps at any change. For a
// measured one, lines are fitted through its medians (fit.go), and the marks are read off those
// lines (measured.go). rates_test.go measures how often that errs.
package trend

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// A History is every figure's past, machine by machine.
type History struct {
	Threshold float64 `json:"threshold"`
	// Snapshots are in order of time. Everything else refers to one by its index here.
	Snapshots []snapshotInfo `json:"snapshots"`
	// Machines are in order of their last use, the latest first.
	Machines  []*machine `json:"machines"`
	Handovers []handover `json:"handovers"`
}

// A snapshotInfo is when, and of what, one measurement was taken.
type snapshotInfo struct {
	Dir  string    `json:"dir"`
	Time time.Time `json:"time"`
	snapshot.Source
	GoVersion string   `json:"go_version"`
	Kernel    string   `json:"kernel"`
	Warnings  []string `json:"warnings,omitempty"`
}

// hardware tells machines apart. A new kernel or Go version is no new machine,
// since what it does to a figure is worth seeing.
type hardware struct {
	OS         string `json:"os"`
	Arch       string `json:"arch"`
	CPU        string `json:"cpu"`
	GOMAXPROCS int    `json:"gomaxprocs"`
}

// A machine holds the figures that may be compared with each other.
type machine struct {
	hardware
	Snapshots       []int            `json:"snapshots"`
	Figures         []*figure        `json:"figures"` // the worst first
	WorkloadChanges []workloadChange `json:"workload_changes"`
}

// A span is two snapshots, the earlier first.
type span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A workloadChange is a benchmark that did other work than the time before.
type workloadChange struct {
	span
	Package   string `json:"package"`
	Benchmark string `json:"benchmark"`
}

// A handover is an exact figure that differs between its last snapshot on one machine and its first on
// the next. That is no step, and neither machine's history shows it, so it gets a note.
type handover struct {
	span
	figureName
}

// A figureName identifies one metric of one benchmark.
type figureName struct {
	Package   string `json:"package"`
	Benchmark string `json:"benchmark"` // without the GOMAXPROCS suffix
	Unit      string `json:"unit"`
}

// A figure is the history of one metric of one benchmark, on one machine.
type figure struct {
	figureName
	// Workload is the hash of the work that was measured, and other work is
	// another figure. An exact figure has none, as it runs on through such a change.
	Workload string  `json:"workload,omitempty"`
	Exact    bool    `json:"exact"`
	Better   string  `json:"better,omitempty"` // "higher", "lower", or "" if unknown
	Verdict  verdict `json:"verdict"`
	// Ends goes from the first point's value to the last one's.
	Ends move `json:"ends"`
	// Points has none for a snapshot that lacks the figure, and at least one in all.
	Points []point `json:"points"`
	Marks  []mark  `json:"marks"` // in order of time
}

// A point is a figure in one snapshot.
type point struct {
	Snapshot int       `json:"snapshot"`
	Value    float64   `json:"value"` // the median
	Samples  []float64 `json:"samples"`
	// Spike is set if the point lies far from both its neighbours, and so was not judged.
	Spike bool `json:"spike,omitempty"`
	// Approximate is set for a cost that is partly priced or estimated.
	Approximate bool `json:"approximate,omitempty"`
}

// A markKind is a way of moving.
type markKind string

// The kinds of marks.
const (
	step  markKind = "step"  // a change of level from one snapshot to the next
	creep markKind = "creep" // changes that are no steps, and add up past the threshold
)

// A mark is a move that noise does not explain.
type mark struct {
	Kind markKind `json:"kind"`
	span
	move
	Verdict verdict `json:"verdict"` // worse, better or changed
	// Unconfirmed is set for a measured step next to the first or last point,
	// where it cannot be told from a spike.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// A move is a figure at two times.
type move struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is a fraction of Before, and nil if that is 0.
	Change *float64 `json:"change"`
}

func newMove(before, after float64) move {
	m := move{Before: before, After: after}
	if change := (after - before) / math.Abs(before); !math.IsInf(change, 0) && !math.IsNaN(change) {
		m.Change = &change
	}
	return m
}

// rose reports whether the figure went up.
func (m move) rose() bool { return m.After > m.Before }

// size is the change without its sign. A move from 0 is larger than any other.
func (m move) size() float64 {
	switch {
	case m.Change != nil:
		return math.Abs(*m.Change)
	case m.After == m.Before:
		return 0
	}
	return math.Inf(1)
}

// exceeds allows for rounding, by which 100 to 103 could be more than 3%.
func (m move) exceeds(threshold float64) bool { return m.size() > threshold*(1+1e-9) }

// A verdict sums up a figure's history.
type verdict string

// The verdicts.
const (
	worse      verdict = "worse"
	changed    verdict = "changed"   // in a unit with no known direction
	cameBack   verdict = "came back" // its marks cancel out
	better     verdict = "better"
	unclear    verdict = "unclear" // it has no mark, but did not end where it began
	steady     verdict = "steady"
	uncompared verdict = "not compared" // it has one point
)

// verdicts lists them, the most pressing first.
var verdicts = []verdict{worse, changed, cameBack, better, unclear, steady, uncompared}

// judge sets the figure's marks and verdict from its points.
func (f *figure) judge(threshold float64) {
	f.Ends = newMove(f.Points[0].Value, f.Points[len(f.Points)-1].Value)
	if f.Exact {
		threshold = 0
		f.Marks = exactMarks(f.Points)
	} else {
		f.Marks = measuredMarks(f.Points, f.Unit, threshold)
	}
	for i, mark := range f.Marks {
		f.Marks[i].Verdict = f.verdictOf(mark.move)
	}

	moved := f.netMove().exceeds(threshold)
	switch {
	case len(f.Points) == 1:
		f.Verdict = uncompared
	case len(f.Marks) > 0 && moved:
		f.Verdict = f.verdictOf(f.netMove())
	case len(f.Marks) > 0:
		f.Verdict = cameBack
	case moved:
		f.Verdict = unclear
	default:
		f.Verdict = steady
	}
}

// exactMarks marks every change. Samples can vary though they are declared
// exact, and then a change counts only if the two snapshots' ranges are apart.
func exactMarks(points []point) []mark {
	marks := []mark{}
	for i := 1; i < len(points); i++ {
		before := points[i-1]
		after := points[i]
		rose := slices.Min(after.Samples) > slices.Max(before.Samples)
		fell := slices.Max(after.Samples) < slices.Min(before.Samples)
		if rose || fell {
			between := span{before.Snapshot, after.Snapshot}
			marks = append(marks, mark{Kind: step, span: between, move: newMove(before.Value, after.Value)})
		}
	}
	return marks
}

// netMove is what the marks come to together or, if there are none, what the ends do.
func (f *figure) netMove() move {
	if len(f.Marks) == 0 {
		return f.Ends
	}
	return newMove(f.Marks[0].Before, f.Marks[len(f.Marks)-1].After)
}

func (f *figure) verdictOf(m move) verdict {
	switch {
	case f.Better != "higher" && f.Better != "lower":
		return changed
	case m.rose() == (f.Better == "higher"):
		return better
	}
	return worse
}

// severity ranks the figures of one verdict: the larger move first, but an unclear loss before any unclear gain.
func (f *figure) severity() float64 {
	move := f.netMove()
	if f.Verdict == unclear && f.verdictOf(move) == better {
		return -move.size()
	}
	return move.size()
}

func worstFirst(a, b *figure) int {
	return cmp.Or(
		cmp.Compare(slices.Index(verdicts, a.Verdict), slices.Index(verdicts, b.Verdict)),
		cmp.Compare(b.severity(), a.severity()),
	)
}
