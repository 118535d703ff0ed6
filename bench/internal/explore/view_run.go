package explore

import (
	"fmt"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A RunView is the scoreboard of one run.
type RunView struct {
	Subject
	*Run
}

// NewRun returns the scoreboard of a run of the scenario.
func NewRun(s *fixtures.Scenario, run *Run) *RunView { return &RunView{subjectOf(s), run} }

// Write implements the command's result.
func (r *RunView) Write(p *doc.Doc) {
	subject := r.Scenario + " " + where(r.Runner, r.Backend)
	simulated := r.Runner == SimulatorName
	switch {
	case r.Interrupted:
		p.Title(fmt.Sprintf("%s: interrupted after %s, with this bill so far", subject, doc.Time(r.Wall)))
	case simulated:
		p.Title(fmt.Sprintf("%s: ideal %s", subject, doc.Time(r.Ideal)))
	default:
		p.Title(fmt.Sprintf("%s: %s, ideal %s", subject, doc.Time(r.Wall), doc.Time(r.Ideal)))
	}
	agents := r.Agents
	var notes []string
	if r.Latency != nil {
		r.writeLatency(p, simulated)
		agents, notes = costliest(agents, func(a *outcome.Agent) ledger.Money { return a.Cost })
	}
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Word.Columns("outcome"),
		doc.Figure.Columns("attempts", "time", "tokens", "messages", "cost", "value", "critical path"),
	)
	table.Rows = r.rows(agents)
	p.Table(table)

	e := r.Events
	lines := []string{
		fmt.Sprintf("Events: %d push, %d pull, %d async, %d pop, %d complete, %d error, %d cancel.",
			e.Push, e.Pull, e.Async, e.Pop, e.Complete, e.Error, e.Cancel),
		fmt.Sprintf("Cost per successful outcome: %s. Per useful outcome: %s.",
			r.perOutcome(r.CostPerSuccess, true), r.perOutcome(r.CostPerUseful, r.Valued)),
	}
	lines = append(lines, notes...)
	if r.Latency != nil {
		lines = append(lines, latencyMeaning, sharesMeaning)
		lines = append(lines, speedLines(r.Speed)...)
	} else if len(r.CriticalPath) > 0 {
		lines = append(lines, "Critical path: "+doc.List(r.CriticalPath, " → ")+".")
	}
	lines = append(lines, reviewLines(r.Review)...)
	if simulated {
		lines = append(lines, simulatedTimes)
	}
	lines = append(lines, r.caveats()...)
	p.Say(append(lines, r.idleLines()...)...)
	if r.By != nil {
		r.writeSplit(p)
	}
}

func (r *RunView) writeLatency(p *doc.Doc, simulated bool) {
	row := func(name string, l *Latency) []string {
		p50, p95, p99 := percentiles(l)
		return []string{name, number(l.Workflows), number(l.Succeeded), unsuccessfulShare(l), p50, p95, p99}
	}
	var rows [][]string
	if !simulated {
		rows = append(rows, row("real", r.Latency))
	}
	rows = append(rows, row("ideal", r.IdealLatency))
	table := doc.FigureTable("run", "workflows", "succeeded", "did not", "p50", "p95", "p99")
	table.Rows = rows
	p.Table(table)
}

// rows has those agents, and the total of all.
func (r *RunView) rows(agents []*outcome.Agent) [][]string {
	var attempts int64
	for _, a := range r.Agents {
		attempts += a.Attempts
	}
	var rows [][]string
	for _, a := range agents {
		critical := ""
		if a.CriticalShare > 0 {
			critical = fmt.Sprintf("%.0f%%", 100*a.CriticalShare)
		}
		rows = append(rows, []string{
			a.Label(), outcomes(a.Totals.Completed, a.Totals.Failed, a.Totals.Cancelled), number(a.Attempts), doc.Time(a.Time),
			number(a.Tokens), number(a.Messages), r.agentCost(a), doc.Known(a.Valued, a.Value), critical,
		})
	}
	if r.Fees > 0 {
		rows = append(rows, []string{"(event fees)", "", "", "", "", "", r.Fees.String()})
	}
	return append(rows, []string{
		"(total)", outcomes(r.Completed, r.Failed, r.Cancelled), number(attempts), "",
		number(r.Tokens), number(r.Messages), r.total(r.Cost), doc.Known(r.Valued, r.Value),
	})
}

// outcomes writes "completed" for one task, and "2 completed, 1 failed" for several.
func outcomes(completed, failed, cancelled int64) string {
	var parts []string
	add := func(n int64, outcome ledger.Outcome) {
		switch {
		case n == 0:
		case completed+failed+cancelled == 1:
			parts = append(parts, outcome.String())
		default:
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	add(completed, ledger.Completed)
	add(failed, ledger.Failed)
	add(cancelled, ledger.Cancelled)
	return strings.Join(parts, ", ")
}

// idleLines names the agents that ran and earned nothing, unless the run was cut off before they could.
func (r *RunView) idleLines() []string {
	var names []string
	var together outcome.Agent
	for _, a := range r.Agents {
		if a.Valued && a.Value == 0 && a.Attempts > 0 && !a.Summary {
			names = append(names, a.Name)
			together.Cost += a.Cost
			together.PartlyPriced = together.PartlyPriced || a.PartlyPriced
		}
	}
	if len(names) == 0 || r.Interrupted {
		return nil
	}
	sentence := doc.List(names, ", ") + " earned nothing"
	switch {
	case r.PartlyPriced && together.Cost > 0: // a share of a partial bill would mean nothing
		sentence += " for " + r.agentCost(&together)
	case !r.PartlyPriced && r.Cost > 0:
		sentence += fmt.Sprintf(" for %v, %.0f%% of the bill", together.Cost, percent(together.Cost, r.Cost))
	}
	pronoun := "it"
	if len(names) > 1 {
		pronoun = "each"
	}
	return []string{sentence + "; flowbench ablate shows what would be lost without " + pronoun + "."}
}

func reviewLines(s *flowcore.DecisionStats) []string {
	if s == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("Decision queue: peak depth %d; %d accepted, %d rejected, %d turned down unseen, %d cancelled.",
		s.Peak, s.Accepted, s.Rejected, s.AutoRejected, s.Withdrawn)}
	var waits []string
	for i, bucket := range s.Waits {
		switch {
		case bucket.Count == 0:
		case i == len(s.Waits)-1: // the last bucket has no upper end
			waits = append(waits, fmt.Sprintf("%d over %v", bucket.Count, s.Waits[i-1].UpTo))
		default:
			waits = append(waits, fmt.Sprintf("%d up to %v", bucket.Count, bucket.UpTo))
		}
	}
	if len(waits) > 0 {
		lines = append(lines, "Waits for a decision: "+strings.Join(waits, ", ")+".")
	}
	return lines
}
