package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// An AblationView shows what each agent adds to a scenario.
type AblationView struct {
	Subject
	*Ablation
	Conclusion string `json:"conclusion"`
}

// NewAblation draws the conclusion from an ablation of the scenario.
func NewAblation(s *fixtures.Scenario, ablation *Ablation) *AblationView {
	a := &AblationView{Subject: subjectOf(s), Ablation: ablation}
	a.Conclusion = a.conclude()
	return a
}

func (a *AblationView) conclude() string {
	idle := a.Judged(NoValue)
	unvalued := a.Judged(Unvalued)
	switch {
	case len(a.Unfinished) > 0:
		return "The ablation was cut short, so there is no verdict on " + doc.List(a.Unfinished, ", ") + "."
	case len(idle) > 1:
		return "These agents add no value, as the run earns no less without any one of them: " + listAgents(idle) + "." +
			describeHarm(idle) + a.describeFailures(idle)
	case len(idle) == 1:
		return a.describeIdle(idle[0]) + describeHarm(idle) + a.describeFailures(idle)
	case len(unvalued) > 0:
		return "The scenario gives no value for " + listAgents(unvalued) + ", so it cannot say whether every agent is worth its cost."
	}
	return "Every agent adds value, or lets another earn it."
}

// describeHarm names the agent that most keeps others from earning, as by using up a deadline, if any does.
func describeHarm(idle []*Ablated) string {
	worst := slices.MinFunc(idle, func(a, b *Ablated) int { return cmp.Compare(a.DeltaValue, b.DeltaValue) })
	if worst.DeltaValue == 0 {
		return ""
	}
	return fmt.Sprintf(" Without %s the run earns %d more.", worst.Name, -worst.DeltaValue)
}

func listAgents(agents []*Ablated) string {
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	return doc.List(names, ", ")
}

func (a *AblationView) describeIdle(agent *Ablated) string {
	sentence := agent.Name + " adds no value"
	switch {
	case agent.DeltaCost <= 0:
	case a.PartlyPriced: // a share of a partial bill would mean nothing
		sentence += ", and " + outcome.Part(agent.DeltaCost, agent.PartlyPriced) + " to the bill"
	default:
		sentence += fmt.Sprintf(", and %v to the bill (%.0f%% of it)", agent.DeltaCost, percent(agent.DeltaCost, a.With.Cost))
	}
	switch {
	case agent.Effect == nil && agent.DeltaIdeal > 0:
		sentence += ", and " + doc.Time(agent.DeltaIdeal) + " to the time"
	case agent.Effect != nil && agent.DeltaP95 != nil && *agent.DeltaP95 > 0:
		sentence += ", and " + doc.Time(*agent.DeltaP95) + " to the p95"
	}
	return sentence + "."
}

// Write implements the command's result.
func (a *AblationView) Write(p *doc.Doc) {
	p.Title(fmt.Sprintf("%s with and without each agent, %s", a.Scenario, where(a.Runner, "")))
	var lines []string
	if a.With.Latency == nil {
		a.writeVerdicts(p, a.Agents)
	} else {
		agents, notes := costliest(a.Agents, func(agent *Ablated) ledger.Money { return agent.DeltaCost })
		a.writeVerdicts(p, agents)
		a.writeLatency(p, agents)
		lines = slices.Concat(notes, a.latencyLines())
	}
	lines = append(lines, a.caveats()...)
	p.Say(append(lines, "Value is what the scenario declares; flowbench does not judge the work.", a.Conclusion)...)
}

// writeVerdicts leaves the ideal time out of a table by workflow, since the last workflow alone sets it.
func (a *AblationView) writeVerdicts(p *doc.Doc, agents []*Ablated) {
	timed := a.With.Latency == nil
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Word.Columns("verdict"),
		doc.Figure.Columns("value with", "without", "cost with", "without", "direct", "fees", "elsewhere"),
	)
	if timed {
		table.Columns = append(table.Columns, doc.Figure.Columns("ideal with", "without")...)
	}
	var rows [][]string
	for _, agent := range agents {
		row := []string{
			agent.Name, agent.Verdict,
			doc.Known(a.Valued, a.With.Value), doc.Known(a.Valued, agent.Without.Value),
			a.total(a.With.Cost), a.total(agent.Without.Cost),
			doc.Known(a.Priced, outcome.Part(agent.DirectCost, agent.PartlyPriced)), a.money(agent.DeltaFees), a.money(agent.CostElsewhere),
		}
		if timed {
			row = append(row, doc.Time(a.With.Ideal), doc.Time(agent.Without.Ideal))
		}
		rows = append(rows, row)
	}
	table.Rows = rows
	p.Table(table)
}
