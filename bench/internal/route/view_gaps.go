package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

const recordMore = "To compare all orders, try every model on the same random sample of the tasks."

// partial reports whether there are policies that the table cannot tell of, or tells of unfairly.
func (r *Routes) partial() bool { return r.LeftOut > 0 || len(r.Missing.Selected) > 0 }

func tooFew(s Step) string {
	return fmt.Sprintf("It cannot be estimated: %s is recorded on %d of the %s that would reach it, and that takes %d or %d%%.",
		s.Model, s.Recorded, doc.Count(s.Reached, "task"), LeastRecorded, LeastPercent)
}

// doubts say what the headline rests on.
func (r *Routes) doubts() (sentences []string) {
	if r.Best.Thin != nil {
		return nil
	}
	var gaps []string
	for _, s := range r.Best.Steps {
		if s.Recorded < s.Reached {
			gaps = append(gaps, fmt.Sprintf("%s on %d of %d", s.Model, s.Recorded, s.Reached))
		}
	}
	if len(gaps) > 0 {
		sentences = append(sentences, "Of the tasks that reach each model, these are recorded: "+strings.Join(gaps, ", ")+".")
	}
	for _, s := range r.Best.Selected {
		lean, lacks := leaning(s)
		sentences = append(sentences, fmt.Sprintf("It may do %s than that: the tasks that %s lacks look %s, by the results of %s.", lean, s.Model, lacks, s.After))
	}
	if r.LeftOut > 0 && len(r.Policy) == 0 {
		sentences = append(sentences, fmt.Sprintf("This table cannot tell of %d of the %d policies, and one of them may be better.", r.LeftOut, r.Policies))
	}
	return sentences
}

// leaning says how a model may really do, and what the tasks that it lacks are like.
func leaning(s Selection) (really, lacks string) {
	if s.Flatters() {
		return "worse", "harder"
	}
	return "better", "easier"
}

func (r *Routes) lookalikes() []string {
	var names []string
	for _, single := range r.Singles {
		names = append(names, single.Models[0])
	}
	groups := Lookalikes(names)
	if len(groups) == 0 {
		return nil
	}
	hint := fmt.Sprintf("The models %q and %q differ only in letter case or spacing, and count as two.", groups[0][0], groups[0][1])
	if len(groups) > 1 {
		hint += fmt.Sprintf(" In all, %d names have several spellings.", len(groups))
	}
	return []string{hint + " If they are one model, spell it one way."}
}

func (r *Routes) gaps() []string {
	var examples []string
	for _, pair := range r.Missing.Examples[:min(len(r.Missing.Examples), 3)] {
		examples = append(examples, pair.Model+" on "+pair.Task)
	}
	gaps := []string{fmt.Sprintf("Missing: %d of the %d pairs of task and model, such as %s. None counts as free or as a failure.",
		r.Missing.Pairs, r.Trials*len(r.Singles), strings.Join(slices.Compact(examples), ", "))}
	if r.Missing.EmptyRows > 0 {
		gaps = append(gaps, "The success or the cost is empty in "+doc.Count(r.Missing.EmptyRows, "row")+
			". A ledger leaves the cost empty if the usage was not metered or the model has no price.")
	}
	gaps = append(gaps, "A policy that needs a missing try is estimated (~): at each step, the tasks that have the model recorded stand for all that reach it.")
	if r.LeftOut > 0 {
		gaps = append(gaps, fmt.Sprintf("Left out of the best and the frontier, as a step has too few tries or selected ones: %d of the %d policies.",
			r.LeftOut, r.Policies))
	}
	if r.Best != nil && r.Best.Thin == nil && len(r.Checked) < len(r.Mistakes) {
		gaps = append(gaps, "A checker that rejects right answers is not shown: the tries that would follow are not recorded.")
	}
	gaps = append(gaps, r.selections(true)...)
	gaps = append(gaps, r.selections(false)...)
	if r.partial() && r.Best != nil && r.Best.Thin == nil { // otherwise the conclusions have said it
		gaps = append(gaps, recordMore)
	}
	return gaps
}

// selections names the models whose rows flatter them, or those whose rows do the opposite.
func (r *Routes) selections(flattering bool) (sentences []string) {
	const spelledOut = 2
	rule := "as in a router's ledger, so it is not put first"
	if flattering {
		rule = "so it is not put where it needs a missing try"
	}
	var others []string
	for _, s := range r.Missing.Selected {
		if s.Flatters() != flattering {
			continue
		}
		if len(sentences) == spelledOut {
			others = append(others, s.Model)
			continue
		}
		lean, lacks := leaning(s)
		sentences = append(sentences, fmt.Sprintf(
			"The rows of %s look selected, %s unless --policy names it. The tasks that it lacks are %s: %s solves %s of them, and %s of the rest. Alone, %[1]s may do %[7]s than its rows show.",
			s.Model, rule, lacks, s.After, percent(s.SuccessElsewhere), percent(s.SuccessThere), lean))
	}
	if len(others) > 0 {
		sentences = append(sentences, "The same goes for "+doc.List(others, ", ")+".")
	}
	return sentences
}
