package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// conclusions returns the answer, and then whatever else bears on it.
func (f *Forecast) conclusions() []string {
	if f.choice.Row == nil {
		return slices.Concat(f.noChoice(), f.overloads(), f.doubts())
	}
	return slices.Concat(f.describeChoice(), f.risks(), f.doubts(), f.highestLoad(), f.bestByLoad(), f.overloads())
}

// goal follows "the cheapest row that".
func (f *Forecast) goal() string {
	var targets []string
	if f.targets.P95 != nil {
		targets = append(targets, "p95 ≤ "+doc.Time(*f.targets.P95))
	}
	if f.targets.Success != nil {
		targets = append(targets, "success ≥ "+f.successTarget())
	}
	if len(targets) == 0 {
		return "keeps up and has some success"
	}
	return "meets " + strings.Join(targets, " and ")
}

func (f *Forecast) describeChoice() []string {
	if len(f.rows) == 1 {
		return f.onlyRow()
	}
	chosen := f.choice.Row
	lead := "Recommended: " + describe(chosen.Varied)
	notWhole := func(r *gridRow) bool {
		return f.targets.metBy(r) && !f.choice.losesWork(r) && !r.IsWhole() && chosen.IsWhole()
	}
	var sentences []string
	switch {
	case f.choice.byTime:
		sentences = []string{lead + ", the smallest of those that lose the least work and are within 5% of their best time."}
	case !f.anyRow(isPriced):
		sentences = []string{lead + ", the smallest or first that " + f.goal() + ". Costs are unknown."}
	case f.anyRow(notWhole):
		sentences = []string{
			lead + ", the cheapest fully priced row that " + f.goal() + ".",
			"Passed over, as the cost is unknown or only a lower bound: " + f.names(notWhole) + ".",
		}
	default:
		sentences = []string{lead + ", the cheapest that " + f.goal() + "."}
	}
	if lossy := func(r *gridRow) bool { return f.targets.metBy(r) && f.choice.losesWork(r) }; f.anyRow(lossy) {
		sentences = append(sentences, "Passed over, for losing more work: "+f.names(lossy)+". Add --success to allow some loss.")
	}
	switch cheapest := f.choice.cheapest; {
	case f.choice.byTime, !f.anyRow(isPriced):
	case chosen.Cost.Mean != cheapest.Cost.Mean:
		const noise = "%s costs %s less, which is within the noise of the seeds, so the smaller setting wins."
		sentences = append(sentences, fmt.Sprintf(noise, f.rowLabel(cheapest), doc.Share(1-cheapest.Cost.Mean/chosen.Cost.Mean)))
	case f.choice.ties > 0:
		sentences = append(sentences, "It ties in cost with "+doc.Count(f.choice.ties, "other row")+", so the smallest or first wins.")
	}
	if !f.targets.given() {
		sentences = append(sentences, "No target was given; add --p95 or --success to ask for more.")
	}
	return sentences
}

// onlyRow is for a forecast with nothing to choose from.
func (f *Forecast) onlyRow() (sentences []string) {
	if f.targets.given() {
		sentences = append(sentences, "The scenario "+f.goal()+".")
	}
	if demands := f.rows[0].Demands; len(demands) > 0 {
		sentences = append(sentences, "The tightest limit: "+demand(demands[0])+".")
	}
	return sentences
}

// risks says what may have made the chosen row look better than it is.
func (f *Forecast) risks() (sentences []string) {
	chosen := f.choice.Row
	if f.targets.Success == nil && chosen.Success.Mean < 1 {
		const loses = "WARNING: it loses %s of its workflows, which the percentiles leave out: %s. Add --success to set a floor."
		sentences = append(sentences, fmt.Sprintf(loses, doc.Share(1-chosen.Success.Mean), whyFailing(chosen)))
	}
	if len(chosen.PriceOnly) > 0 {
		const borrowed = "WARNING: its times are the tasks' own delays, and not those of %s."
		sentences = append(sentences, fmt.Sprintf(borrowed, describe(chosen.PriceOnly)))
	}
	if len(f.rows) > 1 && !f.choice.byTime && f.anyRow(isPriced) && !chosen.IsWhole() {
		sentences = append(sentences, "WARNING: part of its cost is unknown, so it may not be the cheapest.")
	}
	return sentences
}

func (f *Forecast) noChoice() []string {
	if f.choice.rival != nil {
		rivalry := f.choice.describeRival("loses the least work", f.rowLabel)
		return []string{"No recommendation: " + rivalry + ".", "Add --success to say how much may be lost."}
	}
	lead := "No recommendation: " + f.noneOf(f.rows) + "."
	if !f.anyRow((*gridRow).keepsUp) {
		return []string{lead} // overloads has the causes
	}
	keepingUp := stats.Filter(f.rows, (*gridRow).keepsUp)
	nearest := slices.MinFunc(keepingUp, func(a, b *gridRow) int {
		return cmp.Or(cmp.Compare(f.shortfall(a), f.shortfall(b)), cmp.Compare(a.P95.Mean, b.P95.Mean))
	})
	if len(f.rows) == 1 {
		return []string{lead, "The cause: " + f.reason(nearest) + "."}
	}
	return []string{lead, "The nearest is " + f.rowLabel(nearest) + ", where " + f.reason(nearest) + "."}
}

// noneOf is for rows of which none can be recommended. It does not deny figures that look fine.
func (f *Forecast) noneOf(rows []*gridRow) string {
	looksFine := func(r *gridRow) bool {
		return r.Succeeded.Mean > 0 && !f.targets.tooSlow(r) && !f.targets.losesTooMany(r)
	}
	if slices.ContainsFunc(rows, f.targets.metBy) {
		return "no row that loses the least work " + f.goal()
	}
	if f.targets.given() && slices.ContainsFunc(rows, looksFine) {
		return "no row both keeps up and " + f.goal()
	}
	return "no row " + f.goal()
}

// shortfall orders rows by how far they are from the share that has to succeed.
func (f *Forecast) shortfall(r *gridRow) float64 {
	switch {
	case r.Succeeded.Mean == 0:
		return 1
	case f.targets.losesTooMany(r):
		return *f.targets.Success - r.Success.Mean
	}
	return 0
}

// overloads names the rows that do not keep up, with each cause once.
func (f *Forecast) overloads() (sentences []string) {
	const mostCauses = 4
	byCause := stats.GroupBy(stats.Filter(f.rows, func(r *gridRow) bool { return !r.keepsUp() }), whyBehind)
	for _, rows := range byCause[:min(len(byCause), mostCauses)] {
		sentences = append(sentences, doc.ListOf(rows, f.rowLabel)+" cannot keep up: "+whyBehind(rows[0])+".")
	}
	if len(byCause) > mostCauses {
		sentences = append(sentences, "More rows cannot keep up; --format json has the reason of each.")
	}
	if len(byCause) > 0 {
		sentences = append(sentences, "If such a load goes on, the queue grows without end, or calls are refused.")
	}
	return sentences
}

func (f *Forecast) doubts() (sentences []string) {
	const mostDoubts = 3
	doubts := f.choice.doubts
	for _, r := range doubts[:min(len(doubts), mostDoubts)] {
		var intervals []string
		if f.targets.p95InDoubt(r) {
			intervals = append(intervals, "p95 is from "+doc.Time(r.P95.Low())+" to "+doc.Time(r.P95.High()))
		}
		if f.targets.successInDoubt(r) {
			intervals = append(intervals, "success is from "+doc.Share(r.Success.Low())+" to "+doc.Share(min(1, r.Success.High())))
		}
		const doubt = "Too close to call: with %s, %s, which crosses the target."
		sentences = append(sentences, fmt.Sprintf(doubt, f.rowLabel(r), strings.Join(intervals, " and ")))
	}
	if len(doubts) > 0 {
		fix := "raise --seeds"
		if f.allRows(hasArrivalCount) {
			fix += ", or arrivals.count"
		}
		sentences = append(sentences, "More seeds are needed to be sure; "+fix+".")
	}
	if f.seeds == 1 && f.anyRow(hasChance) && (f.targets.given() || len(f.rows) > 1) {
		sentences = append(sentences, "One seed cannot say how sure this is; use more seeds.")
	}
	return sentences
}

// highestLoad is what someone who varies only the load wants to know, rather than the cheapest.
func (f *Forecast) highestLoad() []string {
	if len(f.grid.Axes) != 1 || f.grid.loadAxis() != 0 || len(f.rows) == 1 {
		return nil
	}
	passing := append([]*gridRow{f.choice.Row}, stats.Filter(f.rows, f.targets.metBy)...) // the chosen row wins a tie
	highest := slices.MaxFunc(passing, func(a, b *gridRow) int { return cmp.Compare(a.load(), b.load()) })
	return []string{"The highest load that " + f.goal() + " is " + highest.Varied[0].Value + "."}
}

// bestByLoad chooses again for each load, since a load is seldom the user's to choose.
func (f *Forecast) bestByLoad() []string {
	axis := f.grid.loadAxis()
	if axis < 0 || len(f.grid.Axes) == 1 || len(f.grid.Axes[axis].Values) == 1 {
		return nil
	}
	sentences := []string{"The recommendation holds only for its load, " + f.choice.Row.Varied[axis].Value + "."}
	for _, load := range f.grid.Axes[axis].Values {
		rows := stats.Filter(f.rows, func(r *gridRow) bool { return r.Varied[axis].Value == load })
		best := recommend(rows, f.targets).Row
		if best == nil {
			sentences = append(sentences, "At "+load+", "+f.noneOf(rows)+".")
			continue
		}
		sentences = append(sentences, "At "+load+", the best is "+describe(withoutLoad(best))+".")
	}
	return sentences
}
