package explore

import "math"

// A Recommendation is the choice among rows.
type Recommendation struct {
	Row *Row // nil if none meets the targets
	// Cheapest has the lowest mean cost of those that do, whole costs first. If it is not Row, the two tie.
	Cheapest *Row
	// Ties is the number of other rows that meet the targets and tie with Cheapest.
	Ties int
	// Doubts are the rows on which the choice turns, and whose intervals cross a target.
	Doubts []*Row
}

// Recommend chooses the cheapest row that meets the targets, and of those that tie in cost
// the one with the smallest settings. A row whose cost is unsure wins only if no other qualifies.
func Recommend(rows []*Row, t Targets) Recommendation {
	var rec Recommendation
	for _, r := range rows {
		if t.MetBy(r) && (rec.Cheapest == nil || cheaper(r, rec.Cheapest)) {
			rec.Cheapest = r
		}
	}
	rec.Row = rec.Cheapest
	for _, r := range rows {
		if r == rec.Cheapest || !t.MetBy(r) || !costsTie(r, rec.Cheapest) {
			continue
		}
		rec.Ties++
		if smaller(r, rec.Row) {
			rec.Row = r
		}
	}
	for _, r := range rows {
		if t.InDoubt(r) && (rec.Row == nil || r == rec.Row || preferred(r, rec.Row)) {
			rec.Doubts = append(rec.Doubts, r)
		}
	}
	return rec
}

// preferred reports whether a would be chosen over b if both met the targets.
func preferred(a, b *Row) bool {
	if costsTie(a, b) {
		return smaller(a, b)
	}
	return cheaper(a, b)
}

// cheaper puts an unsure cost above any whole one, as its unknown part can be of any size.
func cheaper(a, b *Row) bool {
	if a.CostUnsure != b.CostUnsure {
		return b.CostUnsure
	}
	return a.Cost.Mean < b.Cost.Mean
}

// widestTie is the most by which costs that tie may differ, as a share of the lower. Without it,
// a few seeds that disagree would make any two costs a tie.
const widestTie = 0.01

// costsTie reports whether the costs are equal, or differ only by noise. A limit changes the
// bill by a stray retry or two, and that should not decide between a limit of 16 and one of 256.
// Rows share their draws, so the difference is taken seed by seed.
func costsTie(a, b *Row) bool {
	if a.CostUnsure != b.CostUnsure {
		return false
	}
	if math.Abs(a.Cost.Mean-b.Cost.Mean) > widestTie*min(a.Cost.Mean, b.Cost.Mean) {
		return false
	}
	differences := make([]float64, max(len(a.Runs), len(b.Runs)))
	for n := range differences {
		differences[n] = float64(a.RunOf(n).Totals.Cost - b.RunOf(n).Totals.Cost)
	}
	difference := meanOf(differences)
	return math.Abs(difference.Mean) <= difference.Margin
}
