package rounds

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/chart"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// Timeline returns an SVG of the first scenario, on its first runner and its last, to one scale.
func Timeline(s *snapshot.Stored) ([]byte, error) {
	for _, group := range Summarize(&s.Snapshot).Groups {
		runs, err := runsOf(s, group)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			continue
		}
		first := runs[0]
		last := runs[len(runs)-1]
		upTo := max(first.Wall, last.Wall)
		if len(runs) == 1 {
			return chart.SideBySide(timeline(first, upTo))
		}
		return chart.SideBySide(timeline(first, upTo), timeline(last, upTo))
	}
	return nil, errors.New("the snapshot has no scenario to draw; save one with flowbench compare --save DIR")
}

// timeline draws each attempt as a bar on its task's row. The time axis reaches upTo.
func timeline(run talliedRun, upTo time.Duration) *chart.Chart {
	byStart := func(a, b workload.Attempt) int { return cmp.Compare(a.Start, b.Start) }
	attempts := slices.SortedStableFunc(slices.Values(run.Attempts), byStart)
	agents := map[identity]*outcome.Agent{}
	for _, agent := range run.agents {
		agents[identity{agent.Name, agent.Summary}] = agent
	}

	d := chart.New(0)
	var names []string
	rows := map[identity]int{}
	for _, a := range attempts {
		agent := agents[identity{a.Agent, a.Summary}]
		colour, mark := barStyle(a.Outcome, agent != nil && agent.Valued, agent != nil && agent.Value > 0)
		task := identity{a.Task, a.Summary}
		if _, seen := rows[task]; !seen {
			if len(names) == doc.MostRows {
				continue
			}
			rows[task] = len(names)
			names = append(names, chart.Label(a.Task)+mark)
		}
		y := chart.RowY(rows[task])
		end := max(a.End, a.Start+upTo/300) // so that the briefest shows
		d.Line(plotter.XYs{{X: float64(a.Start), Y: y}, {X: float64(end), Y: y}}, draw.LineStyle{Color: colour, Width: 9})
	}

	d.NameRows(names, float64(run.Ideal))
	d.Height = vg.Length(50 + 15*len(names))
	d.Title.Text = chart.Label(run.Runner) + ": " + doc.Time(run.Wall)
	chart.LabelTimes(&d.X)
	chart.SetRange(&d.X, 0, 1.02*float64(max(upTo, run.Ideal, 1)))
	return d
}

// barStyle returns an attempt's colour, as in timelineKey, and what to add to its task's name.
func barStyle(outcome ledger.Outcome, valueKnown, agentEarned bool) (colour color.Color, mark string) {
	switch {
	case outcome == ledger.Failed:
		return chart.Vermilion, ""
	case outcome == ledger.Cancelled:
		return chart.Grey, ""
	case !valueKnown:
		return chart.Sky, ""
	case !agentEarned:
		return chart.Orange, " (no value)"
	}
	return chart.Blue, ""
}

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
		if len(runs) == 0 || scenario != runs[len(runs)-1].scenario {
			var err error
			plan, err = scenario.Plan()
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
