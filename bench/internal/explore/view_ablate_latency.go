package explore

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// writeLatency shows what each agent does to the workflows.
func (a *AblationView) writeLatency(p *doc.Doc, agents []*Ablated) {
	p.Say("With every agent: " + describeLatency(a.With.Latency) + ".")
	var rows [][]string
	for _, agent := range agents {
		without := agent.Without.Latency
		p50, p95, _ := percentiles(without)
		succeeded := share(without.SucceededShare())
		if without.Workflows == 0 {
			succeeded = "none"
		}
		rows = append(rows, []string{
			agent.Name, fmt.Sprintf("%.0f%%", 100*agent.CriticalShare),
			p50, signedTime(agent.DeltaP50), p95, signedTime(agent.DeltaP95), succeeded, signedShare(agent.DeltaSucceeded),
		})
	}
	table := doc.FigureTable("agent", "critical path", "p50 without", "it adds", "p95 without", "it adds", "succeed without", "it adds")
	table.Rows = rows
	p.Table(table)
}

// latencyLines says how to read the table of latencies.
func (a *AblationView) latencyLines() []string {
	lines := []string{latencyMeaning, sharesMeaning, "Every run has the same arrivals and the same draws."}
	emptiesSome := func(agent *Ablated) bool {
		return agent.Without.Latency.Workflows < a.With.Latency.Workflows
	}
	if slices.ContainsFunc(a.Agents, emptiesSome) {
		lines = append(lines, "A workflow that is left with no tasks is not counted, so removing a quick one can raise the percentiles.")
	}
	return append(lines, speedLines(a.Speed)...)
}

func signedTime(d *time.Duration) string {
	switch {
	case d == nil:
		return ""
	case *d == 0:
		return "0"
	case *d > 0:
		return "+" + doc.Time(*d)
	}
	return doc.Time(*d)
}

func signedShare(delta *float64) string {
	switch {
	case delta == nil:
		return ""
	case *delta == 0:
		return "0"
	case *delta > 0:
		return "+" + share(*delta)
	}
	return "-" + share(-*delta)
}

// describeFailures names the idle agent that makes the most workflows fail, as by using up a rate limit, if any does.
func (a *AblationView) describeFailures(idle []*Ablated) string {
	harmful := slices.DeleteFunc(slices.Clone(idle), func(agent *Ablated) bool {
		return agent.Effect == nil || agent.DeltaSucceeded == nil || *agent.DeltaSucceeded >= 0
	})
	if len(harmful) == 0 {
		return ""
	}
	worst := slices.MinFunc(harmful, func(a, b *Ablated) int { return cmp.Compare(*a.DeltaSucceeded, *b.DeltaSucceeded) })
	return fmt.Sprintf(" Without %s, %s of workflows succeed rather than %s.",
		worst.Name, share(worst.Without.Latency.SucceededShare()), share(a.With.Latency.SucceededShare()))
}
