package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/ledger"
)

// An Ablation is what each agent adds to a scenario.
type Ablation struct {
	header
	// Runner is empty where the figures are the simulator's.
	Runner string `json:"runner,omitempty"`
	outcome.Ablation
	Conclusion string `json:"conclusion"`
}

// Ablate takes each agent out in turn. If it has to stop after some agents have their verdicts,
// it returns those together with the error.
func (e Experiment) Ablate(ctx context.Context, progress Progress) (*Ablation, error) {
	a := &Ablation{header: e.header()}
	if e.Engine.Name() != SimulatorName {
		a.Runner = e.Engine.Name()
	}
	tally := outcome.NewTally(e.Scenario)
	whole, err := e.Engine.run(ctx, e.Scenario, a.Scope, tally.Add)
	if err != nil {
		return nil, err
	}
	a.With = whole.Figures

	agents := slices.DeleteFunc(tally.Agents(&whole.plan.Ideal), func(a *outcome.Agent) bool { return a.Summary })
	parts := make([]*outcome.Ablated, len(agents))
	var jobs []func() error
	for i, agent := range agents {
		jobs = append(jobs, func() error {
			without, err := e.Engine.runWithout(ctx, whole.plan, a.Scope, agent.Name)
			if err != nil {
				return fmt.Errorf("without %q: %w", agent.Name, err)
			}
			parts[i] = outcome.Judge(agent, a.With, without)
			return nil
		})
	}
	err = newPool(len(jobs), progress).run(ctx, e.Engine.workers(), jobs)
	for i, part := range parts {
		if part == nil {
			a.Unfinished = append(a.Unfinished, agents[i].Name)
		} else {
			a.Agents = append(a.Agents, part)
		}
	}
	if err != nil && len(a.Agents) == 0 {
		return nil, err
	}
	a.Conclusion = strings.Join(a.Conclusions(a.Scope), " ")
	return a, err
}

// Write adds the result to a document.
func (a *Ablation) Write(d *doc.Doc) {
	d.Title(fmt.Sprintf("%s with and without each agent, %s", a.Scenario, where(a.Runner, "")))
	agents := a.Agents
	var lines []string
	if a.ByWorkflow {
		agents, lines = costliest(agents, func(agent *outcome.Ablated) ledger.Money { return agent.DeltaCost })
	}
	d.Table(a.Table(a.Scope, agents))
	d.Table(a.costTable(agents))
	if a.ByWorkflow {
		d.Say("With every agent: " + describeLatency(a.With.Latency) + ".")
		d.Table(effectTable(agents))
		lines = append(lines, a.latencyLines()...)
	}
	lines = append(lines, a.caveats()...)
	lines = append(lines, "Value is what the scenario declares; flowbench does not judge the work.")
	d.Say(append(lines, a.Conclusions(a.Scope)...)...)
}

// costTable divides what each agent adds to the bill. With no prices it is empty.
func (a *Ablation) costTable(agents []*outcome.Ablated) doc.Table {
	table := doc.FigureTable("cost of", "direct", "fees", "elsewhere")
	for _, agent := range agents {
		if a.Priced {
			table.Add(agent.Name, outcome.FormatCost(agent.DirectCost, agent.Certainty), agent.DeltaFees.String(), agent.CostElsewhere.String())
		}
	}
	return table
}

// effectTable shows what each agent does to the workflows.
func effectTable(agents []*outcome.Ablated) doc.Table {
	table := doc.FigureTable("agent", "critical path", "p50 without", "it adds", "p95 without", "it adds", "succeed without", "it adds")
	for _, agent := range agents {
		without := agent.Without.Latency
		p50, p95, _ := without.Percentiles()
		succeeded := doc.Share(without.SucceededShare())
		if without.Workflows == 0 {
			succeeded = doc.Undefined
		}
		table.Add(agent.Name, doc.Percent(agent.CriticalShare, 0),
			p50, signed(agent.DeltaP50, doc.Time), p95, signed(agent.DeltaP95, doc.Time), succeeded, signed(agent.DeltaSucceeded, doc.Share))
	}
	return table
}

// signed writes a difference with its sign, and nothing for nil.
func signed[T time.Duration | float64](delta *T, format func(T) string) string {
	switch {
	case delta == nil:
		return ""
	case *delta == 0:
		return "0"
	case *delta > 0:
		return "+" + format(*delta)
	}
	return "-" + format(-*delta)
}

// latencyLines says how to read the table of latencies.
func (a *Ablation) latencyLines() []string {
	lines := []string{latencyMeaning, sharesMeaning, "Every run has the same arrivals and the same draws."}
	emptiesSome := func(agent *outcome.Ablated) bool {
		return agent.Without.Latency.Workflows < a.With.Latency.Workflows
	}
	if slices.ContainsFunc(a.Agents, emptiesSome) {
		lines = append(lines, "A workflow that is left with no tasks is not counted, so removing a quick one can raise the percentiles.")
	}
	return append(lines, a.speedLines()...)
}
