package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sort"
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
	if n := slices.IndexFunc(r.Workflows, func(w Workflow) bool { return w.Err == nil && w.latency() == f.Latency.P95 }); n >= 0 {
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
	steps   [][]*step // by workflow; the last of each is its result
	retries int
	rates   ledger.Rates // the scenario's, and the well-known models' that the run used
}

// newReplay leaves out the calls of no workflow.
func newReplay(record *Record) *replay {
	r := &replay{Record: record, steps: make([][]*step, len(record.Workflows)), retries: leastRetries}
	byWorkflow := make([][]provider.Call, len(record.Workflows))
	card := r.Scenario.RateCard()
	r.rates = ledger.Rates{Models: card.Models, Tiers: card.Tiers, Per1KTokens: card.Per1KTokens}
	for _, call := range r.Calls {
		if _, isPriced := r.rates.Models[call.Model]; !isPriced && call.Marks&provider.ListedPrice != 0 && card.Per1KTokens == 0 {
			known, _ := prices.FindKnown(cmp.Or(r.Scenario.Models[call.Model].Like, call.Model))
			r.rates.Models[call.Model], r.rates.Tiers[call.Model] = known.Rates, known.Tiers
		}
		if call.Arrival >= 0 && !call.Free {
			byWorkflow[call.Arrival] = append(byWorkflow[call.Arrival], call)
		}
	}
	for n, w := range r.Workflows {
		r.steps[n] = order(foldRetries(byWorkflow[n]), w)
		for _, s := range r.steps[n] {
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
		s.Tasks[i].Wait += step.Sent - step.began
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
		task := fixtures.Task{Name: names[s], Agent: s.agent(), Workflow: workflow, Wait: s.wait, Delay: fixtures.Fixed(s.Ended - s.Sent)}
		for _, earlier := range s.after {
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
func nameSteps(steps []*step, workflow string) map[*step]string {
	prefix := ""
	if workflow != "" {
		prefix = workflow + "/"
	}
	names := map[*step]string{}
	counts := map[string]int{}
	for _, s := range steps {
		name := cmp.Or(s.Tool, s.agent())
		counts[name]++
		names[s] = fmt.Sprintf("%s%s-%d", prefix, name, counts[name])
	}
	return names
}

// A step is a call that was answered, with the tries that came before it, or a use of a tool.
type step struct {
	provider.Call
	began   time.Duration // when the first try was sent
	retries int

	after []*step
	wait  time.Duration // from the end of the last of those, or from the arrival
}

func (s *step) agent() string { return cmp.Or(s.Agent, s.Tool, s.Model, resultName) }

// foldRetries makes steps of one workflow's calls. Refusals and errors are not kept, as the
// scenario has the provider's limits, and a simulation meets them again unless they are changed.
func foldRetries(calls []provider.Call) []*step {
	var steps []*step
	unanswered := map[uint64][]*step{} // by the request's digest
	for _, call := range calls {
		s := &step{Call: call, began: call.Sent}
		waiting := unanswered[call.Digest]
		if at := slices.IndexFunc(waiting, func(try *step) bool { return try.Ended <= call.Sent }); at >= 0 {
			s.began = waiting[at].began
			s.retries = waiting[at].retries + 1
			unanswered[call.Digest] = slices.Delete(waiting, at, at+1)
		}
		switch {
		case call.Problem != "":
		case call.Tool != "" || call.Status == http.StatusOK:
			steps = append(steps, s)
		default:
			unanswered[call.Digest] = append(unanswered[call.Digest], s)
		}
	}
	return steps
}

// order says what each step waited for, and appends the workflow's result.
//
// In virtual time a step starts in the very instant at which the one that set it off ends, so it
// comes after the last to have ended. Those that set nothing off are branches of a join, which
// is taken to be the next step of another agent.
func order(steps []*step, w Workflow) []*step {
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.began, b.began) })
	byEnd := slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return cmp.Compare(a.Ended, b.Ended) })
	result := &step{Call: provider.Call{Sent: w.Ended, Ended: w.Ended}, began: w.Ended}
	steps = append(steps, result)

	followed := map[*step]bool{}
	for _, s := range steps {
		s.wait = s.began - w.Arrived
		ended := sort.Search(len(byEnd), func(i int) bool { return byEnd[i].Ended > s.began })
		if ended > 0 && byEnd[ended-1] != s {
			last := byEnd[ended-1]
			s.after = []*step{last}
			s.wait = s.began - last.Ended
			followed[last] = true
		}
	}
	for _, branch := range byEnd {
		if !followed[branch] {
			join(branch, steps)
		}
	}
	return steps
}

// join has the first steps of another agent that began after the branch wait for it too.
func join(branch *step, steps []*step) {
	isLater := func(s *step) bool {
		return s.began >= branch.Ended && s.began > branch.began && s.agent() != branch.agent()
	}
	first := slices.IndexFunc(steps, isLater)
	if first < 0 { // it outlasted its workflow
		return
	}
	for _, s := range steps[first:] {
		if s.began == steps[first].began && isLater(s) {
			s.after = append(s.after, branch)
		}
	}
}
