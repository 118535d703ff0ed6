// Package replay turns the run of a program into a scenario, whose tasks are the calls that it made.
package outcome

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// A Workflow is what became of one arrival. Its times are on the provider's clock.
type Workflow struct {
	Arrived, Ended time.Duration
	Value          int64
	Err            error
}

// Latency returns the time from its arrival to its end.
func (w Workflow) Latency() time.Duration { return w.Ended - w.Arrived }

// The SDKs' own defaults. A program that was seen to retry more often gets more.
const (
	leastRetries = 2
	backoff      = 500 * time.Millisecond
)

// resultName is the task that stands for the workflow's return, and has its value. On the last
// call, that value would go to whichever agent happens to speak last.
const resultName = "result"

// A Recording is a run, with each workflow's calls in order.
type Recording struct {
	file      *fixtures.Scenario
	workflows []Workflow
	steps     [][]*step // by workflow; the last of each is its result
	retries   int
}

// New orders the calls, which must be in the order of their sending. It leaves out those of no workflow.
func New(file *fixtures.Scenario, workflows []Workflow, calls []provider.Call) *Recording {
	r := &Recording{file: file, workflows: workflows, steps: make([][]*step, len(workflows)), retries: leastRetries}
	byWorkflow := make([][]provider.Call, len(workflows))
	for _, call := range calls {
		if call.Arrival >= 0 {
			byWorkflow[call.Arrival] = append(byWorkflow[call.Arrival], call)
		}
	}
	for n, w := range workflows {
		r.steps[n] = order(foldRetries(byWorkflow[n]), w)
		for _, s := range r.steps[n] {
			r.retries = max(r.retries, s.retries)
		}
	}
	return r
}

// Whole returns all the workflows, at their recorded times.
func (r *Recording) Whole() *fixtures.Scenario {
	s := r.emptyScenario()
	s.Arrivals = &fixtures.Arrivals{}
	for n, w := range r.workflows {
		s.Arrivals.Times = append(s.Arrivals.Times, w.Arrived-r.workflows[0].Arrived)
		s.Tasks = append(s.Tasks, r.tasks(n, strconv.Itoa(n))...)
	}
	return s
}

// One returns a workflow by itself, as it went. Nothing competes with it there, so what it waited for is in its tasks' waits.
func (r *Recording) One(n int) *fixtures.Scenario {
	s := r.emptyScenario()
	s.Models = nil
	s.Tasks = r.tasks(n, "")
	for i, step := range r.steps[n] {
		s.Tasks[i].Wait += step.Sent - step.began
		s.Tasks[i].Retries = 0
		s.Tasks[i].Backoff = 0
	}
	return s
}

func (r *Recording) emptyScenario() *fixtures.Scenario {
	rates := r.file.Rates
	s := &fixtures.Scenario{
		Seed:   r.file.Seed,
		Rates:  ledger.Rates{Models: rates.Models, Tiers: rates.Tiers, Per1KTokens: rates.Per1KTokens},
		Models: maps.Clone(r.file.Models),
	}
	for name, model := range s.Models {
		// The calls have their own times, and include what the program did about wrong answers.
		model.FirstToken = nil
		model.PerToken = nil
		model.Fail = 0
		s.Models[name] = model
	}
	return s
}

// tasks returns one for each of a workflow's steps. workflow is "" if it is the only one.
func (r *Recording) tasks(n int, workflow string) []fixtures.Task {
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
			task.Usage = fixtures.FixedUsage(s.Usage)
			task.Retries = r.retries
			task.Backoff = backoff
		}
		tasks = append(tasks, task)
	}
	result := &tasks[len(tasks)-1]
	if w := r.workflows[n]; w.Err == nil {
		result.Value = new(max(0, w.Value))
	} else {
		result.Fail = &fixtures.Failure{Times: 1}
	}
	return tasks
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
