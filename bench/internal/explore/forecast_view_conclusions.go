package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// Conclusions returns the answer, and then whatever else bears on it.
func (f *Forecast) Conclusions() []string {
	if f.Choice.Row == nil {
		return slices.Concat(f.noChoice(), f.overloads(), f.doubts())
	}
	return slices.Concat(f.choice(), f.risks(), f.doubts(), f.highestLoad(), f.bestByLoad(), f.overloads())
}

// goal follows "the cheapest row that".
func (f *Forecast) goal() string {
	var targets []string
	if f.Targets.P95 != nil {
		targets = append(targets, "p95 ≤ "+doc.Time(*f.Targets.P95))
	}
	if f.Targets.Success != nil {
		targets = append(targets, "success ≥ "+f.successTarget())
	}
	if len(targets) == 0 {
		return "keeps up and has some success"
	}
	return "meets " + strings.Join(targets, " and ")
}

func (f *Forecast) choice() []string {
	chosen := f.Choice.Row
	if len(f.Rows) == 1 {
		return f.onlyRow()
	}
	lead := "Recommended: " + Describe(chosen.Varied)
	if !f.anyRow(isPriced) {
		return []string{lead + ", the smallest or first that " + f.goal() + ". Costs are unknown."}
	}
	sentences := []string{lead + ", the cheapest that " + f.goal() + "."}
	passedOver := func(r *Row) bool { return f.Targets.MetBy(r) && r.CostUnsure && !chosen.CostUnsure }
	if f.anyRow(passedOver) {
		sentences = []string{
			lead + ", the cheapest fully priced row that " + f.goal() + ".",
			"Passed over, as the cost is unknown or only a lower bound: " + f.names(passedOver) + ".",
		}
	}
	cheapest := f.Choice.Cheapest
	switch {
	case chosen.Cost.Mean != cheapest.Cost.Mean:
		const noise = "%s costs %s less, which is within the noise of the seeds, so the smaller setting wins."
		sentences = append(sentences, fmt.Sprintf(noise, f.Label(cheapest.Varied), percentOf(1-cheapest.Cost.Mean/chosen.Cost.Mean)))
	case f.Choice.Ties > 0:
		sentences = append(sentences, "It ties in cost with "+doc.Count(f.Choice.Ties, "other row")+", so the smallest or first wins.")
	}
	if !f.Targets.Any() {
		sentences = append(sentences, "No target was given; add --p95 or --success to ask for more.")
	}
	return sentences
}

// onlyRow is for a forecast with nothing to choose from.
func (f *Forecast) onlyRow() (sentences []string) {
	if f.Targets.Any() {
		sentences = append(sentences, "The scenario "+f.goal()+".")
	}
	if demands := f.Rows[0].Demands; len(demands) > 0 {
		sentences = append(sentences, "The tightest limit: "+demand(demands[0])+".")
	}
	return sentences
}

// risks says what may have made the chosen row look better than it is.
func (f *Forecast) risks() (sentences []string) {
	chosen := f.Choice.Row
	if f.Targets.Success == nil && chosen.Success.Mean < 1 {
		const loses = "WARNING: it loses %s of its workflows, which the percentiles leave out: %s. Add --success to set a floor."
		sentences = append(sentences, fmt.Sprintf(loses, percentOf(1-chosen.Success.Mean), whyFailing(chosen)))
		losesNone := func(r *Row) bool { return f.Targets.MetBy(r) && r.Success.Mean == 1 }
		if f.anyRow(losesNone) {
			sentences = append(sentences, "These lose none: "+f.names(losesNone)+".")
		}
	}
	if len(chosen.PriceOnly) > 0 {
		const borrowed = "WARNING: its times are the tasks' own delays, and not those of %s."
		sentences = append(sentences, fmt.Sprintf(borrowed, Describe(chosen.PriceOnly)))
	}
	if len(f.Rows) > 1 && f.anyRow(isPriced) && chosen.CostUnsure {
		sentences = append(sentences, "WARNING: part of its cost is unknown, so it may not be the cheapest.")
	}
	return sentences
}

func (f *Forecast) noChoice() []string {
	lead := "No recommendation: " + f.noneOf(f.Rows) + "."
	if !f.anyRow((*Row).KeepsUp) {
		return []string{lead} // overloads has the causes
	}
	keepingUp := slices.DeleteFunc(slices.Clone(f.Rows), func(r *Row) bool { return !r.KeepsUp() })
	nearest := slices.MinFunc(keepingUp, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(f.shortfall(a), f.shortfall(b)), cmp.Compare(a.P95.Mean, b.P95.Mean))
	})
	if len(f.Rows) == 1 {
		return []string{lead, "The cause: " + f.reason(nearest) + "."}
	}
	return []string{lead, "The nearest is " + f.Label(nearest.Varied) + ", where " + f.reason(nearest) + "."}
}

// noneOf is for rows of which none can be recommended. It does not deny figures that look fine.
func (f *Forecast) noneOf(rows []*Row) string {
	looksFine := func(r *Row) bool {
		return r.Succeeded.Mean > 0 && !f.Targets.TooSlow(r) && !f.Targets.LosesTooMany(r)
	}
	if f.Targets.Any() && slices.ContainsFunc(rows, looksFine) {
		return "no row both keeps up and " + f.goal()
	}
	return "no row " + f.goal()
}

// shortfall orders rows by how far they are from the share that has to succeed.
func (f *Forecast) shortfall(r *Row) float64 {
	switch {
	case r.Succeeded.Mean == 0:
		return 1
	case f.Targets.LosesTooMany(r):
		return *f.Targets.Success - r.Success.Mean
	}
	return 0
}

// overloads names the rows that do not keep up, with each cause once.
func (f *Forecast) overloads() (sentences []string) {
	const mostCauses = 4
	var causes []string
	rowsOf := map[string][]string{}
	for _, r := range f.Rows {
		if !r.KeepsUp() {
			cause := whyBehind(r)
			causes = appendNew(causes, cause)
			rowsOf[cause] = append(rowsOf[cause], f.Label(r.Varied))
		}
	}
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		subject := doc.List(rowsOf[cause], ", ")
		sentences = append(sentences, subject+" cannot keep up: "+cause+".")
	}
	if len(causes) > mostCauses {
		sentences = append(sentences, "More rows cannot keep up; --format json has the reason of each.")
	}
	if len(causes) > 0 {
		sentences = append(sentences, "If such a load goes on, the queue grows without end, or calls are refused.")
	}
	return sentences
}

func (f *Forecast) doubts() (sentences []string) {
	const mostDoubts = 3
	doubts := f.Choice.Doubts
	for _, r := range doubts[:min(len(doubts), mostDoubts)] {
		var intervals []string
		if f.Targets.P95InDoubt(r) {
			intervals = append(intervals, "p95 is from "+doc.Time(r.P95.Low())+" to "+doc.Time(r.P95.High()))
		}
		if f.Targets.SuccessInDoubt(r) {
			intervals = append(intervals, "success is from "+percentOf(r.Success.Low())+" to "+percentOf(min(1, r.Success.High())))
		}
		const doubt = "Too close to call: with %s, %s, which crosses the target."
		sentences = append(sentences, fmt.Sprintf(doubt, f.Label(r.Varied), strings.Join(intervals, " and ")))
	}
	if len(doubts) > 0 {
		fix := "raise --seeds"
		if f.allRows(hasArrivalCount) {
			fix += ", or arrivals.count"
		}
		sentences = append(sentences, "More seeds are needed to be sure; "+fix+".")
	}
	if f.Seeds == 1 && f.anyRow(hasChance) && (f.Targets.Any() || len(f.Rows) > 1) {
		sentences = append(sentences, "One seed cannot say how sure this is; use more seeds.")
	}
	return sentences
}

// highestLoad is what someone who varies only the load wants to know, rather than the cheapest.
func (f *Forecast) highestLoad() []string {
	if len(f.Grid.Axes) != 1 || f.Grid.LoadAxis() != 0 || len(f.Rows) == 1 {
		return nil
	}
	highest := f.Choice.Row
	for _, r := range f.Rows {
		if f.Targets.MetBy(r) && r.Load() > highest.Load() {
			highest = r
		}
	}
	return []string{"The highest load that " + f.goal() + " is " + highest.Varied[0].Value + "."}
}

// bestByLoad chooses again for each load, since a load is seldom the user's to choose.
func (f *Forecast) bestByLoad() []string {
	axis := f.Grid.LoadAxis()
	if axis < 0 || len(f.Grid.Axes) == 1 || len(f.Grid.Axes[axis].Values) == 1 {
		return nil
	}
	sentences := []string{"The recommendation holds only for its load, " + f.Choice.Row.Varied[axis].Value + "."}
	for _, load := range f.Grid.Axes[axis].Values {
		rows := slices.DeleteFunc(slices.Clone(f.Rows), func(r *Row) bool { return r.Varied[axis].Value != load })
		best := Recommend(rows, f.Targets).Row
		if best == nil {
			sentences = append(sentences, "At "+load+", "+f.noneOf(rows)+".")
			continue
		}
		others := slices.Delete(slices.Clone(best.Varied), axis, axis+1)
		sentences = append(sentences, "At "+load+", the best is "+Describe(others)+".")
	}
	return sentences
}
