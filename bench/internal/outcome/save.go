package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/prices"
)

// Scenarios turns the run into scenarios whose tasks are its calls: the whole run, under that name, and its
// workflow at the p95 for a timeline. The warnings say how the first differs from the run.
func (r *Record) Scenarios(name string) (scenarios []*fixtures.Scenario, warnings []string, err error) {
	unattributed := len(stats.Filter(r.Calls, func(c provider.Call) bool { return c.Arrival < 0 }))
	if unattributed > 0 && unattributed == len(r.Calls) {
		return nil, nil, errors.New("the run cannot be saved, as no call has a workflow's context; pass that on to the model calls")
	}
	if unattributed > 0 {
		warnings = append(warnings, "the saved run leaves out "+doc.Count(unattributed, "call")+" with no workflow's context")
	}
	f := r.Figures()
	if f.Refused > 0 && f.Failed > 0 {
		warnings = append(warnings, "the saved run lacks the calls that failed workflows never got to make, "+
			"so it is a lighter load; to size a limit, save a run without one")
	}
	if slices.ContainsFunc(r.Calls, func(c provider.Call) bool {
		m := r.Scenario.Models[c.Model]
		return m.TPM > 0 && m.RateRules != "plain" || m.OutputTPM > 0
	}) {
		warnings = append(warnings, "the saved run counts all input and output against tpm, where the provider counts as each vendor does, so it meets that limit otherwise")
	}
	replay := newReplay(r)
	scenarios = append(scenarios, replay.whole(name))
	if n := r.workflowAtP95(); n >= 0 {
		scenarios = append(scenarios, replay.one(name+".p95", n))
	}
	return scenarios, warnings, nil
}

// The SDKs' own defaults. A program that was seen to retry more often gets more.
const (
	leastRetries = 2
	backoff      = 500 * time.Millisecond
)

// resultName is the task that stands for the workflow's return, and has its value. On the last
// call, that value would go to whichever agent happens to speak last.
const resultName = "result"

// A replay is a run as the tasks of a scenario: each workflow's calls, and what each waited for.
type replay struct {
	*Record
	steps   [][]*Step // by workflow; the last of each is its result
	retries int
	rates   ledger.Rates // the scenario's, and the well-known models' that the run used
}

// newReplay leaves out the calls of no workflow.
func newReplay(record *Record) *replay {
	r := &replay{Record: record, steps: record.Steps(), retries: leastRetries}
	card := r.Scenario.RateCard()
	r.rates = ledger.Rates{Models: card.Models, Tiers: card.Tiers, Per1KTokens: card.Per1KTokens}
	for _, call := range r.Calls {
		if _, isPriced := r.rates.Models[call.Model]; !isPriced && call.Marks&provider.ListedPrice != 0 && card.Per1KTokens == 0 {
			known, _ := prices.FindKnown(cmp.Or(r.Scenario.Models[call.Model].Like, call.Model))
			r.rates.Models[call.Model], r.rates.Tiers[call.Model] = known.Rates, known.Tiers
		}
	}
	for _, steps := range r.steps {
		for _, s := range steps {
			r.retries = max(r.retries, s.retries)
		}
	}
	return r
}

// whole returns all the workflows, at their recorded times.
func (r *replay) whole(name string) *fixtures.Scenario {
	s := r.emptyScenario(name)
	s.Arrivals = &fixtures.Arrivals{}
	for n, w := range r.Workflows {
		s.Arrivals.Times = append(s.Arrivals.Times, w.Arrived-r.Workflows[0].Arrived)
		s.Tasks = append(s.Tasks, r.tasks(n, strconv.Itoa(n))...)
	}
	return s
}

// one returns a workflow by itself, as it went. Nothing competes with it there, so what it waited for is in its tasks' waits.
func (r *replay) one(name string, n int) *fixtures.Scenario {
	s := r.emptyScenario(name)
	s.Models = nil
	s.Tasks = r.tasks(n, "")
	for i, step := range r.steps[n] {
		s.Tasks[i].Wait += step.Sent - step.Began
		s.Tasks[i].Retries = 0
		s.Tasks[i].Backoff = 0
	}
	return s
}

func (r *replay) emptyScenario(name string) *fixtures.Scenario {
	s := &fixtures.Scenario{
		Name:   name,
		Seed:   r.Scenario.Seed,
		Rates:  r.rates,
		Models: maps.Clone(r.Scenario.Models),
	}
	for name, model := range s.Models {
		// The calls have their own times, and include what the program did about wrong answers.
		model.FirstToken = nil
		model.PerToken = nil
		model.PerInputToken = nil
		model.Fail = 0
		model.Rules = fixtures.Rules{}
		s.Models[name] = model
	}
	return s
}

// tasks returns one for each of a workflow's steps. workflow is "" if it is the only one.
func (r *replay) tasks(n int, workflow string) []fixtures.Task {
	steps := r.steps[n]
	names := nameSteps(steps, workflow)
	var tasks []fixtures.Task
	for _, s := range steps {
		task := fixtures.Task{Name: names[s], Agent: s.agent(), Workflow: workflow, Wait: s.Wait, Delay: fixtures.Fixed(s.Ended - s.Sent)}
		for _, earlier := range s.After {
			task.After = append(task.After, names[earlier])
		}
		if s.Model != "" {
			task.Model = s.Model
			r.setUsage(&task, &s.Call)
			task.Retries = r.retries
			task.Backoff = backoff
		}
		tasks = append(tasks, task)
	}
	result := &tasks[len(tasks)-1]
	if w := r.Workflows[n]; w.Err == nil {
		result.Value = new(max(0, w.Value))
	} else {
		result.Fail = &fixtures.Failure{Times: 1}
	}
	return tasks
}

// setUsage marks a task that costs otherwise than its call did. A task has no searches, tiers of service or writes for an hour.
func (r *replay) setUsage(task *fixtures.Task, call *provider.Call) {
	usage := call.Usage
	usage.Searches, usage.CacheWrite1hTokens = 0, 0
	cost, _ := r.rates.Quote(call.Model, "", usage)
	certainty := call.Marks.Certainty()
	task.Usage = fixtures.FixedUsage(usage)
	task.Unmetered = certainty.LowerBound || cost < call.Cost
	task.Estimated = certainty.Estimated || cost > call.Cost
}

// nameSteps numbers each agent's steps. The number comes last, so no two names are the same.
func nameSteps(steps []*Step, workflow string) map[*Step]string {
	prefix := ""
	if workflow != "" {
		prefix = workflow + "/"
	}
	names := map[*Step]string{}
	counts := map[string]int{}
	for _, s := range steps {
		name := cmp.Or(s.Tool, s.agent())
		counts[name]++
		names[s] = fmt.Sprintf("%s%s-%d", prefix, name, counts[name])
	}
	return names
}
