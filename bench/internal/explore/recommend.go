package explore

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A recommendation is the choice among rows.
type recommendation struct {
	// Row is best, if that meets the targets and has no rival. Otherwise it is nil.
	Row *gridRow
	// complete has the rows that lose no more work than they must, and best is the first choice of those.
	complete []*gridRow
	best     *gridRow
	// rival loses more work, but is far quicker than best, or meets the targets where best does not.
	// Only the user can say whether that is worth the loss.
	rival *gridRow

	// earnsLess is set if a row that loses more workflows earns more than best.
	earnsLess bool

	// byTime is set if the question is only which limit to take. The rest is then not set.
	byTime bool
	// cheapest has the lowest mean cost of those that qualify, whole costs first. If it is not Row, the two tie.
	cheapest *gridRow
	ties     int // other rows that qualify, and tie with cheapest
	// doubts are the rows on which the choice turns, and whose intervals cross a target.
	doubts []*gridRow
}

// recommend chooses a row, for both sweep and simulate.
//
// Failing is quick and cheap, so lost work comes first. A row that loses workflows is never chosen
// while another row loses none, even if that other row is dearer or misses a target. If every row
// loses some, as by failures that come by chance, those within 1% of the best count as equal, so
// that one draw decides nothing. A success target replaces this rule: the user has then
// said how much may be lost.
//
// Of the rows that are left, it takes the cheapest that meets the targets. But if there is no
// target and only the limit varies, as in a sweep, it goes by time, since time is what a limit
// costs. It then takes the smallest limit that earns the most, within 5% of the best such time.
func recommend(rows []*gridRow, t Targets) recommendation {
	varied := rows[0].Varied
	rec := recommendation{complete: rows, byTime: !t.given() && len(varied) == 1 && isLimit(varied[0])}
	if t.Success == nil {
		rec.complete = losingLeast(rows, rec.byTime)
	}
	if rec.byTime {
		rec.chooseByTime(rows)
	} else {
		rec.chooseByCost(t)
	}
	passing := stats.Filter(rows, t.metBy)
	switch {
	case rec.rival != nil:
	case t.metBy(rec.best):
		rec.Row = rec.best
	case len(passing) > 0:
		rec.rival = lowest(passing, p95Of)
	}
	return rec
}

// sameWork is the share by which rows may differ in their work, and count as equal.
const sameWork = 0.01

// losingLeast goes by the workflows that succeed. Among equals it goes by what they earn, if only their limits differ.
func losingLeast(rows []*gridRow, sameButForLimit bool) []*gridRow {
	rows = preferring(rows, func(r *gridRow) bool { return r.Success.Mean == 1 })
	rows = nearHighest(rows, func(r *gridRow) float64 { return r.Success.Mean }, sameWork)
	if sameButForLimit {
		return earningMost(rows)
	}
	return rows
}

// earningMost goes by the tasks completed if there are no values. With arrivals it allows for chance.
func earningMost(rows []*gridRow) []*gridRow {
	earned := func(r *gridRow) float64 {
		if r.Valued {
			return r.Value.Mean
		}
		return r.CompletedTasks.Mean
	}
	if rows[0].Scenario.Arrivals == nil {
		return nearHighest(rows, earned, 0)
	}
	return nearHighest(rows, earned, sameWork)
}

// chooseByTime goes by the time of the whole for a batch, and by p95 for arrivals. There the last
// arrival sets the whole, so a limit can end on time and still keep most workflows waiting.
func (rec *recommendation) chooseByTime(all []*gridRow) {
	arrivals := all[0].Scenario.Arrivals != nil
	timeOf := func(r *gridRow) float64 { return r.Wall.Mean }
	if arrivals {
		timeOf = p95Of
	}
	rows := preferring(rec.complete, isCandidate)
	best := timeOf(lowest(rows, timeOf))
	for _, r := range rows {
		if timeOf(r) <= best+best/20 && (rec.best == nil || smaller(r, rec.best)) {
			rec.best = r
		}
	}
	rec.earnsLess = !slices.Contains(earningMost(all), rec.best)
	if quickest := lowest(all, p95Of); arrivals && rec.losesWork(quickest) && p95Of(rec.best) > 1.5*p95Of(quickest) {
		rec.rival = quickest
	}
}

// chooseByCost takes the smallest settings of those that tie in cost. A row whose cost is
// not whole wins only if no other qualifies.
func (rec *recommendation) chooseByCost(t Targets) {
	passing := stats.Filter(rec.complete, t.metBy)
	if len(passing) == 0 {
		rec.best = lowest(rec.complete, p95Of)
		rec.doubts = stats.Filter(rec.complete, t.inDoubt)
		return
	}
	rec.cheapest = lowest(preferring(passing, (*gridRow).IsWhole), func(r *gridRow) float64 { return r.Cost.Mean })
	rec.best = rec.cheapest
	for _, r := range passing {
		if r == rec.cheapest || !costsTie(r, rec.cheapest) {
			continue
		}
		rec.ties++
		if smaller(r, rec.best) {
			rec.best = r
		}
	}
	rec.doubts = stats.Filter(rec.complete, func(r *gridRow) bool { return t.inDoubt(r) && (r == rec.best || preferred(r, rec.best)) })
}

func (rec *recommendation) losesWork(r *gridRow) bool { return !slices.Contains(rec.complete, r) }

// describeRival returns a clause such as "2 earns the most value, with a p95 of 9 s, while 8 has ...".
func (rec *recommendation) describeRival(merit string, name func(*gridRow) string) string {
	best := fmt.Sprintf("%s %s, with a p95 of %s", name(rec.best), merit, timeOfMean(rec.best.P95))
	if !rec.best.keepsUp() {
		best += ", and cannot keep up"
	}
	return fmt.Sprintf("%s, while %s has a p95 of %s and %s unsuccessful",
		best, name(rec.rival), timeOfMean(rec.rival.P95), doc.Share(1-rec.rival.Success.Mean))
}

// preferred reports whether a would be chosen over b if both met the targets. A cost that
// is not whole is above any whole one, as its unknown part can be of any size.
func preferred(a, b *gridRow) bool {
	switch {
	case costsTie(a, b):
		return smaller(a, b)
	case a.IsWhole() != b.IsWhole():
		return a.IsWhole()
	}
	return a.Cost.Mean < b.Cost.Mean
}

// widestTie is the most by which costs that tie may differ, as a share of the lower. Without it,
// a few seeds that disagree would make any two costs a tie.
const widestTie = 0.01

// costsTie reports whether the costs are equal, or differ only by noise. A limit changes the
// bill by a stray retry or two, and that should not decide between a limit of 16 and one of 256.
// Rows share their draws, so the difference is taken seed by seed.
func costsTie(a, b *gridRow) bool {
	if a.IsWhole() != b.IsWhole() {
		return false
	}
	if math.Abs(a.Cost.Mean-b.Cost.Mean) > widestTie*min(a.Cost.Mean, b.Cost.Mean) {
		return false
	}
	differences := make([]float64, max(len(a.Runs), len(b.Runs)))
	for n := range differences {
		differences[n] = float64(a.runOf(n).Cost - b.runOf(n).Cost)
	}
	difference := stats.MeanOf(differences)
	return math.Abs(difference.Mean) <= difference.Margin
}

// p95Of is infinite if no workflow succeeded.
func p95Of(r *gridRow) float64 {
	if !r.P95.Known() {
		return math.Inf(1)
	}
	return r.P95.Mean
}

// preferring returns the rows that have the property or, if none does, all.
func preferring(rows []*gridRow, has func(*gridRow) bool) []*gridRow {
	if slices.ContainsFunc(rows, has) {
		return stats.Filter(rows, has)
	}
	return rows
}

// lowest returns the first row with the lowest figure.
func lowest(rows []*gridRow, figure func(*gridRow) float64) *gridRow {
	return slices.MinFunc(rows, func(a, b *gridRow) int { return cmp.Compare(figure(a), figure(b)) })
}

// nearHighest returns the rows whose figure is within that share of the highest.
func nearHighest(rows []*gridRow, figure func(*gridRow) float64, share float64) []*gridRow {
	highest := 0.0
	for _, r := range rows {
		highest = max(highest, figure(r))
	}
	return stats.Filter(rows, func(r *gridRow) bool { return figure(r) >= highest-share*highest })
}

// Targets are what a row has to meet. One that is nil is no constraint.
type Targets struct {
	P95     *time.Duration `json:"p95_ns"`
	Success *float64       `json:"success"`
}

// given reports whether there is a target.
func (t Targets) given() bool { return t.P95 != nil || t.Success != nil }

// tooSlow reports whether the row's mean p95 is over the target.
func (t Targets) tooSlow(r *gridRow) bool { return !t.allowsP95(r.P95.Mean) }

// losesTooMany reports whether the share that succeeds is under the target.
func (t Targets) losesTooMany(r *gridRow) bool { return !t.allowsSuccess(r.Success.Mean) }

// metBy reports whether the row keeps up, has some success, and meets the targets.
func (t Targets) metBy(r *gridRow) bool {
	return isCandidate(r) && !t.tooSlow(r) && !t.losesTooMany(r)
}

// p95InDoubt reports whether the interval of the row's p95 has the target in it.
func (t Targets) p95InDoubt(r *gridRow) bool {
	return t.allowsP95(r.P95.Low()) != t.allowsP95(r.P95.High())
}

// successInDoubt reports whether the interval of the share that succeeds has the target in it.
func (t Targets) successInDoubt(r *gridRow) bool {
	if t.Success != nil && *t.Success == 1 {
		return false // one failure settles it
	}
	return t.allowsSuccess(r.Success.Low()) != t.allowsSuccess(r.Success.High())
}

// inDoubt reports whether more seeds could well change metBy.
func (t Targets) inDoubt(r *gridRow) bool {
	surelyTooSlow := t.tooSlow(r) && !t.p95InDoubt(r)
	surelyLosesTooMany := t.losesTooMany(r) && !t.successInDoubt(r)
	if !isCandidate(r) || surelyTooSlow || surelyLosesTooMany {
		return false
	}
	return t.p95InDoubt(r) || t.successInDoubt(r)
}

func (t Targets) allowsP95(ns float64) bool { return t.P95 == nil || ns <= float64(*t.P95) }

func (t Targets) allowsSuccess(share float64) bool { return t.Success == nil || share >= *t.Success }

// isCandidate has the conditions that hold whatever the targets.
func isCandidate(r *gridRow) bool { return r.keepsUp() && hasSuccess(r) }

func hasSuccess(r *gridRow) bool { return r.Succeeded.Mean > 0 }
