package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures"
)

// reason says why the row meets the targets or does not. It is a sentence with no capital and no full stop.
func (f *Forecast) reason(r *gridRow) string {
	switch {
	case !r.keepsUp():
		return whyBehind(r)
	case r.Succeeded.Mean == 0:
		return "no workflow succeeds: " + whyFailing(r)
	}
	var misses []string
	if f.targets.losesTooMany(r) {
		const miss = "%s of the workflows succeed, which is under %s: %s"
		misses = append(misses, fmt.Sprintf(miss, doc.Share(r.Success.Mean), f.successTarget(), whyFailing(r)))
	}
	if f.targets.tooSlow(r) {
		const miss = "p95 is %s, which is over %s: %s"
		misses = append(misses, fmt.Sprintf(miss, doc.Time(r.P95.Mean), doc.Time(*f.targets.P95), f.whySlow(r)))
	}
	if len(misses) > 0 {
		return strings.Join(misses, "; and ")
	}
	return fmt.Sprintf("p95 is %s, and %s of the workflows succeed", doc.Time(r.P95.Mean), doc.Share(r.Success.Mean))
}

// whyBehind is for a row that does not keep up.
func whyBehind(r *gridRow) string {
	var causes []string
	for _, d := range r.Demands {
		if d.Overloaded {
			causes = append(causes, demand(d))
		}
	}
	if r.swamped() {
		const swamped = "over %d tasks were waiting or running at once, so the arrivals were ended early"
		causes = append(causes, fmt.Sprintf(swamped, fixtures.MaxTasks))
	}
	return strings.Join(causes, "; ")
}

// demand names the key, as "the tier" does not say whose.
func demand(d fixtures.Demand) string {
	if d.Path == "limit" {
		return d.String()
	}
	return fmt.Sprintf("%v (%s)", d, d.Path)
}

// tightest returns a clause about the tightest limit, if it is tight enough to be a cause.
func tightest(r *gridRow) string {
	if len(r.Demands) == 0 || r.Demands[0].Needs < r.Demands[0].Has/2 {
		return ""
	}
	return "; " + demand(r.Demands[0])
}

func (f *Forecast) whySlow(r *gridRow) string {
	calls := r.Calls.Mean
	// A refused hedge leaves a slow call to run on, so its harm shows as time in the calls.
	if r.Refused.Mean > 0 {
		return whereTimeGoes(r) + "; " + refusals(r) + tightest(r) + "; try a higher capacity, rpm or tpm for the model"
	}
	if calls > float64(*f.targets.P95) && !isHeldBack(r) {
		return "the calls alone take " + doc.Time(calls) + " on average, so no limit can help" + f.fasterCalls(r)
	}
	if calls > float64(*f.targets.P95) || calls >= 0.95*r.Mean.Mean {
		return whereTimeGoes(r) + tightest(r) + f.fasterCalls(r)
	}
	return whereTimeGoes(r) + tightest(r)
}

// whereTimeGoes names the calls, and the longest of the other activities.
func whereTimeGoes(r *gridRow) string {
	mean := doc.Time(r.Mean.Mean)
	calls := doc.Time(r.Calls.Mean)
	others := slices.DeleteFunc(slices.Clone(activities), func(a activity) bool { return a.heading == "calls" })
	longest := slices.MaxFunc(others, func(a, b activity) int { return cmp.Compare(a.of(r).Mean, b.of(r).Mean) })
	if longest.of(r).Mean == 0 {
		return "all of the mean latency of " + mean + " goes to the calls"
	}
	return fmt.Sprintf("of the mean latency of %s, %s go to %s and %s to the calls", mean, doc.Time(longest.of(r).Mean), longest.phrase, calls)
}

// isHeldBack reports whether a limit may have delayed a call. A hedge's wait is in no figure of its own.
func isHeldBack(r *gridRow) bool {
	hedgeMayWait := isHedged(r) && (r.Scenario.Limit > 0 || r.Scenario.Pace)
	return r.Queue.Mean > 0 || r.RateLimit.Mean > 0 || hedgeMayWait
}

func isHedged(r *gridRow) bool {
	return slices.ContainsFunc(r.Scenario.Tasks, func(t fixtures.Task) bool { return t.Hedge > 0 })
}

// fasterCalls returns a clause with the untried ways to shorten the calls, if there are any.
func (f *Forecast) fasterCalls(r *gridRow) string {
	var byModel, byChance bool
	for i := range r.Scenario.Tasks {
		t := &r.Scenario.Tasks[i]
		if hasOwnDelay(t) {
			byChance = byChance || t.Delay.Drawn.Varies()
			continue
		}
		model := r.Scenario.Models[t.Model]
		byModel = byModel || model.Timed()
		byChance = byChance || model.TimeVaries()
	}
	var remedies []string
	if byModel {
		remedies = append(remedies, "a faster model")
	}
	if byChance && !f.anyRow(isHedged) {
		remedies = append(remedies, "a hedge")
	}
	if len(remedies) == 0 {
		return ""
	}
	return "; try " + strings.Join(remedies, ", or ")
}

func refusals(r *gridRow) string {
	return fmt.Sprintf("the provider refused %s of %s attempts", count(r.Refused.Mean), count(r.Attempts.Mean))
}

func whyFailing(r *gridRow) string {
	var causes []string
	if r.FailedTasks.Mean > 0 {
		causes = append(causes, tasks(r.FailedTasks.Mean)+" failed with no retry left")
	}
	if r.CancelledTasks.Mean > 0 {
		causes = append(causes, tasks(r.CancelledTasks.Mean)+" got cancelled"+whyCancelled(r))
	}
	if len(causes) == 0 {
		return "the scenario starts none"
	}
	text := "in a run, " + strings.Join(causes, " and ")
	if r.Refused.Mean > 0 {
		text += "; " + refusals(r) + tightest(r)
	}
	return text
}

func whyCancelled(r *gridRow) string {
	s := r.Scenario
	for i := range r.Runs {
		if s.Budget > 0 && r.Runs[i].Cost >= s.Budget {
			return ", as the budget of " + s.Budget.String() + " ran out"
		}
		if s.Deadline > 0 && r.Runs[i].Wall >= s.Deadline {
			return ", as the deadline of " + doc.Time(s.Deadline) + " passed"
		}
	}
	return ""
}

func tasks(mean float64) string {
	if count(mean) == "1" {
		return "1 task"
	}
	return count(mean) + " tasks"
}

func (f *Forecast) successTarget() string { return significant(100**f.targets.Success, 10) + "%" }
