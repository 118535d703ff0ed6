package trend

import (
	"cmp"
	"slices"
)

// A Verdict sums up a figure's history.
type Verdict string

// The verdicts.
const (
	Worse      Verdict = "worse"
	Changed    Verdict = "changed"   // in a unit with no known direction
	CameBack   Verdict = "came back" // its marks cancel out
	Better     Verdict = "better"
	Unclear    Verdict = "unclear" // it has no mark, but did not end where it began
	Steady     Verdict = "steady"
	Uncompared Verdict = "not compared" // it has one point
)

// Verdicts lists them, the most pressing first.
var Verdicts = []Verdict{Worse, Changed, CameBack, Better, Unclear, Steady, Uncompared}

// judge sets the figure's marks and verdict from its points.
func (f *Figure) judge(threshold float64) {
	f.Ends = newMove(f.Points[0].Value, f.Points[len(f.Points)-1].Value)
	if f.Exact {
		threshold = 0
		f.Marks = exactMarks(f.Points)
	} else {
		f.Marks = measuredMarks(f.Points, f.Unit, threshold)
	}
	for i, mark := range f.Marks {
		f.Marks[i].Verdict = f.verdictOf(mark.Move)
	}

	moved := f.netMove().exceeds(threshold)
	switch {
	case len(f.Points) == 1:
		f.Verdict = Uncompared
	case len(f.Marks) > 0 && moved:
		f.Verdict = f.verdictOf(f.netMove())
	case len(f.Marks) > 0:
		f.Verdict = CameBack
	case moved:
		f.Verdict = Unclear
	default:
		f.Verdict = Steady
	}
}

// netMove is what the marks come to together or, if there are none, what the ends do.
func (f *Figure) netMove() Move {
	if len(f.Marks) == 0 {
		return f.Ends
	}
	return newMove(f.Marks[0].Before, f.Marks[len(f.Marks)-1].After)
}

func (f *Figure) verdictOf(m Move) Verdict {
	switch {
	case f.Better != "higher" && f.Better != "lower":
		return Changed
	case m.Rose() == (f.Better == "higher"):
		return Better
	}
	return Worse
}

// harm ranks the figures of one verdict: the larger move first, but an unclear loss before any unclear gain.
func (f *Figure) harm() float64 {
	move := f.netMove()
	if f.Verdict == Unclear && f.verdictOf(move) == Better {
		return -move.size()
	}
	return move.size()
}

func worstFirst(a, b *Figure) int {
	return cmp.Or(
		cmp.Compare(slices.Index(Verdicts, a.Verdict), slices.Index(Verdicts, b.Verdict)),
		cmp.Compare(b.harm(), a.harm()),
	)
}
