package verdict

import (
	"cmp"
	"math"
	"slices"
)

// WorstFirst returns the rows in the order in which they need a reader's attention.
func (r *Report) WorstFirst() []*Row {
	return slices.SortedStableFunc(slices.Values(r.Rows), func(a, b *Row) int {
		return cmp.Or(cmp.Compare(r.rank(a), r.rank(b)), cmp.Compare(size(b), size(a)))
	})
}

// rank is lowest for the most urgent kind of row.
func (r *Report) rank(row *Row) int {
	kinds := []bool{
		row.Fails && row.Verdict == Regressed,
		row.Fails,
		row.Undecided() && !row.TooFewSamples,
		row.TooFewSamples,
		row.Verdict == Redefined,
		row.Excuse != "",
		row.Verdict == NotJudged && size(row) > r.Threshold,
		row.Verdict == Inconclusive && !row.open, // more samples would not help, and its note says why
		row.Verdict == Added,
		row.Verdict == Improved,
		row.Slight,
		row.Verdict == Inconclusive,
		true,
	}
	return slices.Index(kinds, true)
}

// size orders the rows of one rank.
func size(row *Row) float64 {
	switch row.Verdict {
	case Improved, NotJudged:
		return math.Abs(row.Worsening())
	case Unchanged:
		if !row.Slight {
			return 0 // they keep their order
		}
	}
	return row.Worsening()
}
