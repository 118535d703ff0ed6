package rounds

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// A talliedRun is a stored run, with its attempts added up by agent.
type talliedRun struct {
	workload.Run
	scenario *fixtures.Scenario
	agents   []*outcome.Agent
}

// An identity tells the summary from a task or an agent of the same name.
type identity struct {
	name    string
	summary bool
}

// runsOf returns the group's runs that have attempts. They are all of one scenario.
func runsOf(s *snapshot.Stored, group Group) ([]talliedRun, error) {
	var runs []talliedRun
	var plan *fixtures.Plan
	for _, run := range s.Runs.Runs {
		scenario := s.Runs.Workloads[run.Workload].Scenario
		inGroup := slices.ContainsFunc(group.Results, func(r Result) bool { return r.Benchmark == run.Benchmark })
		if !inGroup || scenario == nil || len(run.Attempts) == 0 {
			continue
		}
		var err error
		if plan == nil || plan.Scenario != scenario {
			plan, err = scenario.Simulate(nil)
			if err != nil {
				return nil, err
			}
		}
		agents, err := tally(run, plan)
		if err != nil {
			return nil, err
		}
		runs = append(runs, talliedRun{run, scenario, agents})
	}
	return runs, nil
}

// tally takes from the plan what a stored attempt leaves out: its ID, its model and its usage.
func tally(run workload.Run, plan *fixtures.Plan) ([]*outcome.Agent, error) {
	ids := map[identity]int64{}
	for id := range plan.Steps {
		ids[identity{plan.Steps[id].Name, false}] = int64(id)
	}
	if plan.Summary != nil {
		ids[identity{plan.Summary.Name, true}] = int64(len(plan.Steps))
	}
	sums := outcome.NewTally(plan.Scenario)
	for _, attempt := range run.Attempts {
		id, known := ids[identity{attempt.Task, attempt.Summary}]
		if !known {
			return nil, fmt.Errorf("the run on %s has a task %q that its scenario lacks; save the snapshot again", run.Runner, attempt.Task)
		}
		planned := plan.Entry(id, attempt.Attempt)
		sums.Add(&ledger.Entry{
			ID:        id,
			Outcome:   attempt.Outcome,
			Unstarted: attempt.Unstarted,
			Unpriced:  !attempt.Unstarted && !plan.Scenario.Rates.Covers(planned.Model, planned.Usage),
			Cost:      attempt.Cost,
			Value:     attempt.Value,
		})
	}
	return sums.Agents(&plan.Ideal), nil
}
