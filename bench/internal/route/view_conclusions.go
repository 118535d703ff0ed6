package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// Conclusions say what to choose, and what to expect of it.
func (r *Routes) Conclusions() []string {
	if r.Best == nil {
		return []string{r.noBest()}
	}
	return slices.Concat(r.best(), r.doubts(), r.unseen())
}

func achieves(totals Totals) string {
	if totals.Estimate != nil {
		return "solves " + estimated(*totals.Estimate)
	}
	t := totals.Tally
	if t.Solved == 0 {
		return fmt.Sprintf("solves none of %d, for %s in all", t.Count, t.Cost)
	}
	return fmt.Sprintf("solves %d of %d (%s) at %s a success", t.Solved, t.Count, solved(t), perSuccess(t))
}

func estimated(e Rates) string {
	if e.Solved == 0 {
		return "an estimated " + percent(0)
	}
	return fmt.Sprintf("an estimated %s at %s a success", percent(e.Solved), dollars(e.Cost/e.Solved))
}

func (r *Routes) noBest() string {
	if len(r.Frontier) == 0 {
		return "No best policy: too few tries are recorded to estimate any. " + recordMore
	}
	most := r.Frontier[len(r.Frontier)-1]
	if r.partial() {
		return fmt.Sprintf("No best policy for a floor of %s among those that this table can tell of. Of them %s does most: it %s. Another order may do better. %s",
			rate(r.Floor), Name(most.Models), achieves(most.Totals), recordMore)
	}
	if most.Rates().Solved == 0 {
		return "No best policy: none solves a task."
	}
	fix := "Lower --floor"
	if r.Depth < len(r.Singles) {
		fix += ", raise --depth,"
	}
	if r.Missing.Pairs > 0 {
		return fmt.Sprintf("No policy of up to %s is estimated to meet the floor of %s. The nearest is %s, which %s. %s or add a model.",
			doc.Count(min(r.Depth, len(r.Singles)), "model"), rate(r.Floor), Name(most.Models), achieves(most.Totals), fix)
	}
	return fmt.Sprintf("No policy of up to %s meets the floor of %s. The most that can be reached is by %s, which %s. %s or add a model.",
		doc.Count(min(r.Depth, len(r.Singles)), "model"), rate(r.Floor), Name(most.Models), achieves(most.Totals), fix)
}

func (r *Routes) best() []string {
	name := Name(r.Best.Models)
	figures := "It " + achieves(r.Best.Totals) + "."
	switch {
	case r.Best.Thin != nil:
		return []string{"Policy: " + name + ".", tooFew(*r.Best.Thin), recordMore}
	case len(r.Policy) > 0 && !r.Best.Meets(r.Floor):
		return []string{"Policy: " + name + ".", figures + " That misses the floor of " + rate(r.Floor) + "."}
	case len(r.Policy) > 0:
		return []string{"Policy: " + name + ".", figures}
	case r.Floor == 0 && r.Best.Rates().Solved < 1:
		return []string{"Best with no floor: " + name + ".", figures + " To solve more, give a --floor."}
	case r.Floor == 0:
		return []string{"Best with no floor: " + name + ".", figures}
	}
	return []string{"Best for a floor of " + rate(r.Floor) + ": " + name + ".", figures}
}

func (r *Routes) unseen() []string {
	u := r.Unseen
	switch {
	case r.Best.Thin != nil:
		return nil
	case r.Tasks < Folds:
		return []string{fmt.Sprintf("There are too few tasks to say what it would do on others: that takes %d, and the table has %d.", Folds, r.Tasks)}
	case u == nil || u.Count == 0:
		return []string{"Too few tasks are recorded for the same models to say what it would do on others."}
	}
	figures := fmt.Sprintf("%s at %s a success", solved(u.Tally), perSuccess(u.Tally))
	intervals := fmt.Sprintf("The 95%% intervals are %s, and %s.", span(u.Intervals.Success, percent), span(u.Intervals.CostPerSuccess, dollars))
	if u.Solved == 0 {
		figures = "none"
	}
	if u.Estimate != nil {
		figures = estimated(*u.Estimate)
	}
	if len(r.Policy) > 0 && (r.partial() || u.Estimate != nil) {
		return []string{intervals + " They allow for chance, not for how the recorded tries were picked."}
	}
	if len(r.Policy) > 0 {
		return []string{intervals + " They hold on other such tasks, unless you chose the policy from this table."}
	}

	sentences := []string{"On unseen tasks, such a choice solves " + figures + ".", intervals}
	same := 0
	for _, choice := range u.Choices {
		if slices.Equal(choice.Models, r.Best.Models) {
			same = choice.Folds
		}
	}
	method := fmt.Sprintf("Of %d folds, %d made the same choice.", Folds, same)
	if u.UnderFloor > 0 {
		method += fmt.Sprintf(" In %d no policy met the floor, and the one that solved most was taken.", u.UnderFloor)
	}
	sentences = append(sentences, method)
	if !u.Meets(r.Floor) {
		sentences = append(sentences, "That share is under the floor. To be sure of the floor on new tasks, ask for a higher one.")
	}
	return sentences
}

// Caveats say where the table is not one row for each task and model, and what was done about it.
func (r *Routes) Caveats() (caveats []string) {
	if len(r.MatchedBy) > 0 {
		caveats = append(caveats, "Rows are matched within the same "+strings.Join(r.MatchedBy, " and ")+".")
	}
	if r.Repeated > 0 {
		caveats = append(caveats, "Some pairs of task and model occur several times. The k-th row of a pair belongs to a k-th trial "+
			"of its task, and each trial counts as a task. That adds "+doc.Count(r.Repeated, "trial")+".")
	}
	if r.Rounded > 0 {
		caveats = append(caveats, "Rounded to the nearest nano-dollar: "+doc.Count(r.Rounded, "cost")+".")
	}
	caveats = append(caveats, r.lookalikes()...)
	if r.Missing.Pairs > 0 {
		caveats = append(caveats, r.gaps()...)
	}
	return caveats
}
