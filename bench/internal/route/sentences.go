package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

const recordMore = "To compare all orders, try every model on the same random sample of the tasks."

// conclusions say what to choose, and what to expect of it.
func (r *Result) conclusions() []string {
	switch {
	case r.Best == nil:
		return []string{r.noBest()}
	case r.Best.TooFew != nil:
		s := r.Best.TooFew
		why := fmt.Sprintf("It cannot be estimated: %s is recorded on %d of the %s that would reach it, and that takes %d or %d%%.",
			s.Model, s.Recorded, doc.Count(s.Reached, "task"), leastRecorded, leastPercent)
		return []string{"Policy: " + policyName(r.Best.Models) + ".", why, recordMore}
	}
	return slices.Concat(r.best(), r.assumptions(), r.onUnseen())
}

// partial reports whether there are policies that the table cannot tell of, or tells of unfairly.
func (r *Result) partial() bool { return r.LeftOut > 0 || len(r.Missing.Selected) > 0 }

func achieves(t totals) string {
	switch {
	case t.Estimate != nil:
		return "solves " + estimated(*t.Estimate)
	case t.Solved == 0:
		return fmt.Sprintf("solves none of %d, for %s in all", t.Count, t.Cost)
	}
	return fmt.Sprintf("solves %d of %d (%s) at %s a success", t.Solved, t.Count, t.percentSolved(), perSuccess(t.Cost, t.Solved))
}

func estimated(e rates) string {
	if e.Solved == 0 {
		return "an estimated " + percent(0)
	}
	return fmt.Sprintf("an estimated %s at %s a success", percent(e.Solved), dollars(e.Cost/e.Solved))
}

func (r *Result) noBest() string {
	if len(r.Frontier) == 0 {
		return "No best policy: too few tries are recorded to estimate any. " + recordMore
	}
	most := r.Frontier[len(r.Frontier)-1]
	if r.partial() {
		return fmt.Sprintf("No best policy for a floor of %s among those that this table can tell of. Of them %s does most: it %s. Another order may do better. %s",
			givenShare(r.Floor), policyName(most.Models), achieves(most.totals), recordMore)
	}
	if most.rates().Solved == 0 {
		return "No best policy: none solves a task."
	}
	fix := "Lower --floor"
	if r.Depth < len(r.Singles) {
		fix += ", raise --depth,"
	}
	format := "No policy of up to %s meets the floor of %s. The most that can be reached is by %s, which %s. %s or add a model."
	if r.Missing.Pairs > 0 {
		format = "No policy of up to %s is estimated to meet the floor of %s. The nearest is %s, which %s. %s or add a model."
	}
	depth := doc.Count(min(r.Depth, len(r.Singles)), "model")
	return fmt.Sprintf(format, depth, givenShare(r.Floor), policyName(most.Models), achieves(most.totals), fix)
}

func (r *Result) best() []string {
	heading := "Best for a floor of " + givenShare(r.Floor)
	figures := "It " + achieves(r.Best.totals) + "."
	switch {
	case len(r.Policy) > 0:
		heading = "Policy"
		if !r.Best.MeetsFloor {
			figures += " That misses the floor of " + givenShare(r.Floor) + "."
		}
	case r.Floor == 0:
		heading = "Best with no floor"
		if r.Best.rates().Solved < 1 {
			figures += " To solve more, give a --floor."
		}
	}
	return []string{heading + ": " + policyName(r.Best.Models) + ".", figures}
}

// assumptions say what the best policy's figures rest on.
func (r *Result) assumptions() (sentences []string) {
	var gaps []string
	for _, s := range r.Best.Steps {
		if s.hasGaps() {
			gaps = append(gaps, fmt.Sprintf("%s on %d of %d", s.Model, s.Recorded, s.Reached))
		}
	}
	if len(gaps) > 0 {
		sentences = append(sentences, "Of the tasks that reach each model, these are recorded: "+strings.Join(gaps, ", ")+".")
	}
	for _, s := range r.Best.Selected {
		really, lacks := bias(s)
		sentences = append(sentences, fmt.Sprintf("It may do %s than that: the tasks that %s lacks look %s, by the results of %s.", really, s.Model, lacks, s.After))
	}
	if r.LeftOut > 0 && len(r.Policy) == 0 {
		sentences = append(sentences, fmt.Sprintf("This table cannot tell of %d of the %d policies, and one of them may be better.", r.LeftOut, r.Policies))
	}
	return sentences
}

// bias says how a model may really do, and what the tasks that it lacks are like.
func bias(s selection) (really, lacks string) {
	if s.lacksHarder() {
		return "worse", "harder"
	}
	return "better", "easier"
}

// onUnseen says what to expect on other tasks.
func (r *Result) onUnseen() []string {
	u := r.Unseen
	switch {
	case r.Tasks < foldCount:
		return []string{fmt.Sprintf("There are too few tasks to say what it would do on others: that takes %d, and the table has %d.", foldCount, r.Tasks)}
	case u == nil || u.Count == 0:
		return []string{"Too few tasks are recorded for the same models to say what it would do on others."}
	}
	figures := fmt.Sprintf("%s at %s a success", u.percentSolved(), perSuccess(u.Cost, u.Solved))
	intervals := fmt.Sprintf("The 95%% intervals are %s, and %s.", formatInterval(u.Intervals.Success, percent), formatInterval(u.Intervals.CostPerSuccess, dollars))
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
	method := fmt.Sprintf("Of %d folds, %d made the same choice.", foldCount, same)
	if u.UnderFloor > 0 {
		method += fmt.Sprintf(" In %d no policy met the floor, and the one that solved most was taken.", u.UnderFloor)
	}
	sentences = append(sentences, method)
	if !u.MeetsFloor {
		sentences = append(sentences, "That share is under the floor. To be sure of the floor on new tasks, ask for a higher one.")
	}
	return sentences
}

// warnings say where the table is not one row for each task and model, and what was done about it.
func (r *Result) warnings(table *Table, m *matrix) []string {
	warnings := []string{}
	if len(m.matchedBy) > 0 {
		warnings = append(warnings, "Rows are matched within the same "+strings.Join(m.matchedBy, " and ")+".")
	}
	if m.repeated > 0 {
		warnings = append(warnings, "Some pairs of task and model occur several times. The k-th row of a pair belongs to a k-th trial "+
			"of its task, and each trial counts as a task. That adds "+doc.Count(m.repeated, "trial")+".")
	}
	if table.rounded > 0 {
		warnings = append(warnings, "Rounded to the nearest nano-dollar: "+doc.Count(table.rounded, "cost")+".")
	}
	warnings = append(warnings, similarNames(m.modelNames)...)
	if r.Missing.Pairs > 0 {
		warnings = append(warnings, r.gaps()...)
	}
	return warnings
}

// similarNames warns of models that are probably one, spelled in several ways.
func similarNames(models []string) []string {
	groups := stats.Gather(models, func(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "")) })
	groups = slices.DeleteFunc(groups, func(spellings []string) bool { return len(spellings) == 1 })
	if len(groups) == 0 {
		return nil
	}
	first := slices.MinFunc(groups, slices.Compare)
	hint := fmt.Sprintf("The models %q and %q differ only in letter case or spacing, and count as two.", first[0], first[1])
	if len(groups) > 1 {
		hint += fmt.Sprintf(" In all, %d names have several spellings.", len(groups))
	}
	return []string{hint + " If they are one model, spell it one way."}
}

func (r *Result) gaps() []string {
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
	if r.bestHasFigures() && len(r.Checked) < len(r.ErrorRates) {
		gaps = append(gaps, "A checker that rejects right answers is not shown: the tries that would follow are not recorded.")
	}
	gaps = append(gaps, r.selections(true)...)
	gaps = append(gaps, r.selections(false)...)
	if r.partial() && r.bestHasFigures() { // otherwise the conclusions have said it
		gaps = append(gaps, recordMore)
	}
	return gaps
}

// selections names the models that lack the harder tasks, or those that lack the easier.
func (r *Result) selections(lackHarder bool) (sentences []string) {
	const spelledOut = 2
	rule := "as in a router's ledger, so it is not put first"
	if lackHarder {
		rule = "so it is not put where it needs a missing try"
	}
	var others []string
	for _, s := range r.Missing.Selected {
		if s.lacksHarder() != lackHarder {
			continue
		}
		if len(sentences) == spelledOut {
			others = append(others, s.Model)
			continue
		}
		really, lacks := bias(s)
		sentences = append(sentences, fmt.Sprintf(
			"The rows of %s look selected, %s unless --policy names it. The tasks that it lacks are %s: %s solves %s of them, and %s of the rest. Alone, %[1]s may do %[7]s than its rows show.",
			s.Model, rule, lacks, s.After, percent(s.SuccessElsewhere), percent(s.SuccessThere), really))
	}
	if len(others) > 0 {
		sentences = append(sentences, "The same goes for "+doc.List(others, ", ")+".")
	}
	return sentences
}

// attribution says which of the --by columns are confounded, and which explains the failures.
func (r *Result) attribution() (sentences []string) {
	if r.Split == nil {
		return nil
	}
	for _, pair := range r.Split.Confounded {
		sentences = append(sentences, fmt.Sprintf(
			"%s and %s are confounded: they change together, so these rows cannot tell their effects apart. Record each value of one with several of the other.",
			pair[0], pair[1]))
	}
	if r.Split.Cause != nil {
		sentences = append(sentences, r.Split.Cause.Sentence())
	}
	return sentences
}
