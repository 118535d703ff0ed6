package outcome

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// The verdicts on an agent.
const (
	Valuable = "valuable" // earns value, and the run earns less without it
	Enabler  = "enabler"  // earns nothing, but the run earns less without it
	NoValue  = "no-value" // the run earns as much without it, or more
	Unvalued = "unvalued" // there is no value to go by
)

// An Ablation is what each agent adds: the run with all agents, beside a run without each.
type Ablation struct {
	With   Figures    `json:"with"`
	Agents []*Ablated `json:"agents"`
	// Unfinished names the agents that an error or an interruption left without a verdict.
	Unfinished []string `json:"unfinished,omitempty"`
}

// Ablated is one agent's part. Each delta is the run with it minus the run without.
type Ablated struct {
	Name       string        `json:"name"`
	Verdict    string        `json:"verdict"`
	DeltaValue int64         `json:"delta_value"`
	DeltaCost  ledger.Money  `json:"delta_cost_nanousd"`
	DeltaIdeal time.Duration `json:"delta_ideal_ns"`
	// These three add up to DeltaCost: the price of its own attempts, event fees, and what it
	// makes other tasks and the summary spend.
	DirectCost       ledger.Money `json:"direct_cost_nanousd"`
	DeltaFees        ledger.Money `json:"delta_fees_nanousd"`
	CostElsewhere    ledger.Money `json:"cost_elsewhere_nanousd"`
	Without          Figures      `json:"without"`
	ledger.Certainty              // of its own cost
	// Effect is nil unless the scope is by workflow.
	*Effect
}

// An Effect is what an agent does to the workflows. A delta is nil if one of the two runs lacks the figure.
type Effect struct {
	CriticalShare  float64        `json:"critical_share"`
	DeltaP50       *time.Duration `json:"delta_p50_ns"`
	DeltaP95       *time.Duration `json:"delta_p95_ns"`
	DeltaSucceeded *float64       `json:"delta_succeeded_share"`
}

// Judge gives the agent its verdict, from the runs with it and without it.
func Judge(agent *Agent, with, without Figures) *Ablated {
	part := &Ablated{
		Name:       agent.Name,
		DeltaValue: with.Value - without.Value,
		DeltaCost:  with.Cost - without.Cost,
		DeltaIdeal: with.Ideal - without.Ideal,
		DirectCost: agent.Cost,
		DeltaFees:  with.Fees - without.Fees,
		Without:    without,
		Certainty:  agent.Certainty,
	}
	part.CostElsewhere = part.DeltaCost - part.DirectCost - part.DeltaFees
	if with.Latency != nil {
		part.Effect = effectOf(agent, with.Latency, without.Latency)
	}
	switch {
	case !agent.Valued:
		part.Verdict = Unvalued
	case part.DeltaValue <= 0:
		part.Verdict = NoValue
	case agent.Value == 0:
		part.Verdict = Enabler
	default:
		part.Verdict = Valuable
	}
	return part
}

// Judged returns the agents with that verdict.
func (a *Ablation) Judged(verdict string) []*Ablated {
	return stats.Filter(a.Agents, func(part *Ablated) bool { return part.Verdict == verdict })
}

func effectOf(agent *Agent, with, without *Latency) *Effect {
	e := &Effect{CriticalShare: agent.CriticalShare}
	if without.Workflows > 0 {
		e.DeltaSucceeded = new(with.SucceededShare() - without.SucceededShare())
	}
	if with.Times != nil && without.Times != nil {
		e.DeltaP50 = new(with.P50 - without.P50)
		e.DeltaP95 = new(with.P95 - without.P95)
	}
	return e
}

// A ProgramAblation is that of a user's program.
type ProgramAblation struct {
	Ablation
	Scope
}

// AblateProgram judges a program's agents, from its whole run and a run without each.
func AblateProgram(whole *Record, without []*Record) *ProgramAblation {
	values := map[int64]bool{} // all that a workflow returned with success
	for _, r := range append([]*Record{whole}, without...) {
		for _, w := range r.Workflows {
			if w.Err == nil {
				values[w.Value] = true
			}
		}
	}
	scope := whole.Scope()
	a := Ablation{With: whole.Figures(), Agents: []*Ablated{}}
	for _, r := range without {
		// Only a workflow has a value, so an agent is credited with what is lost without it.
		// If nothing is, and the value never varies, then the value measures nothing.
		figures := r.Figures()
		lost := a.With.Value - figures.Value
		isValued := scope.Valued && r.Scope().Valued
		agent := &Agent{Name: r.Without, Value: lost, Valued: isValued && (lost > 0 || len(values) > 1), Certainty: scope.Certainty}
		a.Agents = append(a.Agents, Judge(agent, a.With, figures))
	}
	return &ProgramAblation{a, scope}
}

// Write writes the ablation for people.
func (a *ProgramAblation) Write(d *doc.Doc) {
	d.Table(a.Table(a.Scope, a.Agents))
	d.Table(a.workflowTable())
	var conclusions []string
	switch judged := (Ablation{With: a.With, Agents: a.Agents}); {
	case !a.Valued:
		conclusions = []string{NoValueLine}
	case len(a.Judged(Unvalued)) > 0:
		conclusions = append(judged.Conclusions(a.Scope), "Every workflow returns the same value; make it depend on what the agents contribute.")
	case len(a.Judged(NoValue)) > 0 || len(a.Unfinished) == 0: // or it would speak for every agent
		conclusions = judged.Conclusions(a.Scope)
	}
	if len(a.Unfinished) > 0 {
		conclusions = append(conclusions, "There is no verdict on "+doc.List(a.Unfinished, ", ")+": with its reply made up, the program does not end.")
	}
	d.Say(conclusions...)
}

// Table has the verdicts on some of the agents. By workflow it leaves out the ideal time, which the last workflow alone sets.
func (a *Ablation) Table(s Scope, agents []*Ablated) doc.Table {
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Word.Columns("verdict"),
		doc.Figure.Columns("value with", "without", "cost with", "without"),
	)
	if !s.ByWorkflow {
		table.AddFigures("ideal with", "without")
	}
	for _, agent := range agents {
		row := []string{
			agent.Name, agent.Verdict,
			doc.Known(s.Valued, a.With.Value), doc.Known(s.Valued, agent.Without.Value),
			FormatCost(a.With.Cost, s.Certainty), FormatCost(agent.Without.Cost, s.Certainty),
		}
		if !s.ByWorkflow {
			row = append(row, doc.Time(a.With.Ideal), doc.Time(agent.Without.Ideal))
		}
		table.Add(row...)
	}
	return table
}

// workflowTable shows what each agent does to a program's workflows.
func (a *Ablation) workflowTable() doc.Table {
	table := doc.FigureTable("agent", "p95 with", "without", "failed with", "without")
	with := a.With.Latency
	_, p95With, _ := with.Percentiles()
	for _, agent := range a.Agents {
		without := agent.Without.Latency
		_, p95Without, _ := without.Percentiles()
		table.Add(agent.Name, p95With, p95Without, fmt.Sprint(with.Unsuccessful()), fmt.Sprint(without.Unsuccessful()))
	}
	return table
}

// Conclusions says which agents are not shown to be worth their cost, and what they cost.
func (a *Ablation) Conclusions(s Scope) []string {
	idle := a.Judged(NoValue)
	unvalued := a.Judged(Unvalued)
	switch {
	case len(a.Unfinished) > 0:
		return []string{"The ablation was cut short, so there is no verdict on " + doc.List(a.Unfinished, ", ") + "."}
	case len(idle) > 1:
		lead := "These agents add no value, as the run earns no less without any one of them: " + listAgents(idle) + "."
		return slices.Concat([]string{lead}, a.describeCostliest(s, idle), a.describeHarm(idle))
	case len(idle) == 1:
		return append([]string{a.describe(s, idle[0])}, a.describeHarm(idle)...)
	case len(unvalued) > 0:
		lead := "There is no value to go by for " + listAgents(unvalued) + ", so there is no telling whether every agent is worth its cost."
		return append([]string{lead}, a.describeCostliest(s, unvalued)...)
	}
	return []string{"Every agent adds value, or lets another earn it."}
}

func listAgents(agents []*Ablated) string {
	return doc.ListOf(agents, func(agent *Ablated) string { return agent.Name })
}

// describeCostliest describes the few of the agents that add most to the bill.
func (a *Ablation) describeCostliest(s Scope, agents []*Ablated) (sentences []string) {
	const most = 3
	byCost := slices.SortedStableFunc(slices.Values(agents), func(a, b *Ablated) int { return cmp.Compare(b.DeltaCost, a.DeltaCost) })
	for _, agent := range byCost {
		if agent.DeltaCost > 0 && len(sentences) < most {
			sentences = append(sentences, a.describe(s, agent))
		}
	}
	return sentences
}

func (a *Ablation) describe(s Scope, agent *Ablated) string {
	sentence := agent.Name + " adds no value"
	if agent.Verdict == Unvalued {
		sentence = agent.Name + " adds an unknown value"
	}
	switch {
	case agent.DeltaCost <= 0:
	case s.LowerBound: // a share of a partial bill would mean nothing
		sentence += ", and " + FormatCost(agent.DeltaCost, agent.Certainty) + " to the bill"
	default:
		share := float64(agent.DeltaCost) / float64(a.With.Cost)
		sentence += fmt.Sprintf(", and %v to the bill (%s of it)", agent.DeltaCost, doc.Percent(share, 0))
	}
	switch {
	case agent.Effect == nil && agent.DeltaIdeal > 0:
		sentence += ", and " + doc.Time(agent.DeltaIdeal) + " to the time"
	case agent.Effect != nil && agent.DeltaP95 != nil && *agent.DeltaP95 > 0:
		sentence += ", and " + doc.Time(*agent.DeltaP95) + " to the p95"
	}
	return sentence + "."
}

// describeHarm names the idle agents that most keep others from earning, and workflows from
// succeeding, as by using up a deadline or a rate limit.
func (a *Ablation) describeHarm(idle []*Ablated) (sentences []string) {
	worst := slices.MinFunc(idle, func(a, b *Ablated) int { return cmp.Compare(a.DeltaValue, b.DeltaValue) })
	if worst.DeltaValue < 0 {
		sentences = append(sentences, fmt.Sprintf("Without %s the run earns %d more.", worst.Name, -worst.DeltaValue))
	}
	harmful := stats.Filter(idle, func(agent *Ablated) bool {
		return agent.Effect != nil && agent.DeltaSucceeded != nil && *agent.DeltaSucceeded < 0
	})
	if len(harmful) == 0 {
		return sentences
	}
	worst = slices.MinFunc(harmful, func(a, b *Ablated) int { return cmp.Compare(*a.DeltaSucceeded, *b.DeltaSucceeded) })
	return append(sentences, fmt.Sprintf("Without %s, %s of workflows succeed rather than %s.",
		worst.Name, doc.Share(worst.Without.Latency.SucceededShare()), doc.Share(a.With.Latency.SucceededShare())))
}
