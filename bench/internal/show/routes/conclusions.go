package routes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/measure/cascade"
	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

// Conclusions say what to choose, and what to expect of it.
func (r *Routes) Conclusions() []string {
	if r.Best == nil {
		return []string{r.noBest()}
	}
	return slices.Concat(r.best(), r.unseen())
}

func achieves(t outcomes.Tally) string {
	if t.Solved == 0 {
		return fmt.Sprintf("solves none of %d, for %s in all", t.Count, t.Cost)
	}
	return fmt.Sprintf("solves %d of %d (%s) at %s a success", t.Solved, t.Count, solved(t), perSuccess(t))
}

func (r *Routes) noBest() string {
	if len(r.Frontier) == 0 {
		return fmt.Sprintf("No best policy: none can be judged on %d%% of the tasks. Record more models on the same tasks.", cascade.LeastJudged)
	}
	most := r.Frontier[len(r.Frontier)-1]
	if most.Solved == 0 {
		return "No best policy: none solves a task."
	}
	fix := "Lower --floor"
	if r.Depth < len(r.Singles) {
		fix += ", raise --depth,"
	}
	return fmt.Sprintf("No policy of up to %s meets the floor of %s. The most that can be reached is by %s, which %s. %s or add a model.",
		table.Count(min(r.Depth, len(r.Singles)), "model"), rate(r.Floor), Name(most.Models), achieves(most.Tally), fix)
}

func (r *Routes) best() []string {
	name := Name(r.Best.Models)
	figures := "It " + achieves(r.Best.Tally) + "."
	switch {
	case r.Best.Count == 0:
		return []string{"Policy: " + name + ". It cannot be judged, as no task is recorded for all its models."}
	case len(r.Policy) > 0 && !r.Best.Meets(r.Floor):
		return []string{"Policy: " + name + ".", figures + " That misses the floor of " + rate(r.Floor) + "."}
	case len(r.Policy) > 0:
		return []string{"Policy: " + name + ".", figures}
	case r.Floor == 0 && r.Best.Solved < r.Best.Count:
		return []string{"Best with no floor: " + name + ".", figures + " To solve more, give a --floor."}
	case r.Floor == 0:
		return []string{"Best with no floor: " + name + ".", figures}
	}
	return []string{"Best for a floor of " + rate(r.Floor) + ": " + name + ".", figures}
}

func (r *Routes) unseen() []string {
	u := r.Unseen
	switch {
	case r.Best.Count == 0:
		return nil
	case r.Tasks < cascade.Folds:
		return []string{fmt.Sprintf("There are too few tasks to say what it would do on others: that takes %d, and the table has %d.", cascade.Folds, r.Tasks)}
	case u == nil || u.Count == 0:
		return []string{"Too few tasks are recorded for the same models to say what it would do on others."}
	}
	figures := fmt.Sprintf("%s at %s a success", solved(u.Tally), perSuccess(u.Tally))
	intervals := fmt.Sprintf("The 95%% intervals are %s, and %s.", span(u.Intervals.Success, percent), span(u.Intervals.CostPerSuccess, dollars))
	if u.Solved == 0 {
		figures = "none"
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
	method := fmt.Sprintf("Of %d folds, %d made the same choice.", cascade.Folds, same)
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
			"of its task, and each trial counts as a task. That adds "+table.Count(r.Repeated, "trial")+".")
	}
	if r.Rounded > 0 {
		caveats = append(caveats, "Rounded to the nearest nano-dollar: "+table.Count(r.Rounded, "cost")+".")
	}
	if r.Missing.Pairs > 0 {
		caveats = append(caveats, r.gaps()...)
	}
	return caveats
}

func (r *Routes) gaps() []string {
	var examples []string
	for _, pair := range r.Missing.Examples[:min(len(r.Missing.Examples), 3)] {
		examples = append(examples, pair.Model+" on "+pair.Task)
	}
	gaps := []string{
		fmt.Sprintf("Missing: %d of the %d pairs of task and model, such as %s. None counts as free or as a failure.",
			r.Missing.Pairs, r.Trials*len(r.Singles), strings.Join(slices.Compact(examples), ", ")),
		"A policy that needs a missing try is judged only on the tasks for which all its models are recorded.",
	}
	if r.LeftOut > 0 {
		gaps = append(gaps, fmt.Sprintf("Left out of the best and the frontier, as judged on under %d%% of the tasks: %d of the %d policies.",
			cascade.LeastJudged, r.LeftOut, r.Policies))
	}
	if r.Best != nil && r.Best.Count > 0 && !r.JudgedEnough(r.Best) {
		gaps = append(gaps, fmt.Sprintf("The policy that you gave is judged on only %d of the %d tasks.", r.Best.Count, r.Trials))
	}
	if r.Best != nil && r.Best.Count > 0 && len(r.Checked) < len(r.Mistakes) {
		gaps = append(gaps, "A checker that rejects right answers is not shown: the tries that would follow are not recorded.")
	}
	return append(gaps, r.selections()...)
}

func (r *Routes) selections() (sentences []string) {
	const spelledOut = 3
	var others []string
	for i, s := range r.Missing.Selected {
		if i >= spelledOut {
			others = append(others, s.Model)
			continue
		}
		sentences = append(sentences, fmt.Sprintf(
			"The rows of %s look selected, as in a router's ledger: %s solves %s of those tasks, and %s of the rest. Alone, %[1]s may do better than its rows show.",
			s.Model, s.After, percent(s.SuccessThere), percent(s.SuccessElsewhere)))
	}
	if len(others) > 0 {
		sentences = append(sentences, "So do those of "+table.List(others, ", ")+".")
	}
	return sentences
}
