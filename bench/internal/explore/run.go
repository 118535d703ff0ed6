package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A Run is one run, by agent and by task.
type Run struct {
	header
	Runner      string        `json:"runner"`
	Backend     string        `json:"backend,omitempty"`
	Interrupted bool          `json:"interrupted"`
	Wall        time.Duration `json:"wall_ns"`
	outcome.Figures
	// IdealLatency is the simulator's, to stand beside Latency.
	IdealLatency *outcome.Latency `json:"ideal_latency,omitempty"`

	Events ledger.Events           `json:"events"`
	Review *flowcore.DecisionStats `json:"review,omitempty"`
	Agents []*outcome.Agent        `json:"agents"`
	Tasks  []taskResult            `json:"tasks"` // by ledger ID
	// CriticalPath names the tasks that set the ideal time, first to last.
	CriticalPath []string `json:"critical_path"`
	// By is nil unless there are keys to split by.
	By *split `json:"by,omitempty"`

	Warnings []string `json:"-"`
}

// A taskResult is a task, or the summary, over all its attempts.
type taskResult struct {
	Name     string         `json:"name"`
	Agent    string         `json:"agent"`
	Summary  bool           `json:"summary,omitempty"`
	Outcome  ledger.Outcome `json:"outcome"`
	Attempts int            `json:"attempts"`
	Value    int64          `json:"value"`
	Cost     ledger.Money   `json:"cost_nanousd"`
	Critical bool           `json:"critical"`

	span *doc.Span // from its first attempt's start to its last one's end; nil if none started
}

// add is given the attempts in order, so that the last one's outcome stays.
func (t *taskResult) add(e *ledger.Entry) {
	t.Name = e.Task
	t.Agent = e.Agent
	t.Outcome = e.Outcome
	t.Value = e.Value
	t.Cost += e.Cost
	if !e.Unstarted {
		t.Attempts++
		t.span = cmp.Or(t.span, &doc.Span{Name: e.Task, From: e.Start})
		t.span.To = max(t.span.To, e.End)
	}
}

// Run makes one run, and splits it by the keys, if there are any. Check them with [CheckKeys].
// If ctx ends, it may return the run so far together with the error.
func (e Experiment) Run(ctx context.Context, by ...string) (*Run, error) {
	run := &Run{header: e.header(), Runner: e.Engine.Name(), Tasks: []taskResult{}, CriticalPath: []string{}}
	groups := splitter{split: split{Keys: by, Groups: []*group{}}, scenario: e.Scenario, byLabels: map[string]*group{}}
	tally := outcome.NewTally(e.Scenario)
	result, err := e.Engine.run(ctx, e.Scenario, run.Scope, func(entry *ledger.Entry) {
		tally.Add(entry)
		if len(by) > 0 {
			groups.add(entry, tally.TaskOf(entry.ID))
		}
		elementAt(&run.Tasks, entry.ID).add(entry)
	})
	if result == nil {
		return nil, err
	}
	ideal := &result.plan.Ideal
	run.Backend = result.backend
	run.Interrupted = err != nil && ctx.Err() != nil
	run.Wall = result.Wall
	run.Figures = result.Figures
	run.IdealLatency = run.Scope.Figures(*ideal).Latency
	run.Events = result.Events
	run.Review = result.review
	run.Agents = tally.Agents(ideal)
	run.Warnings = result.warnings
	if e.Scenario.Summary != nil {
		run.Tasks[len(result.plan.Steps)].Summary = true
	}
	for _, id := range ideal.CriticalPath {
		run.Tasks[id].Critical = true
		run.CriticalPath = append(run.CriticalPath, run.Tasks[id].Name)
	}
	if len(by) > 0 {
		run.By = groups.finish(run.Fees, run.Priced)
	}
	return run, err
}

// Without returns the experiment without those agents, and the tasks that need them.
func (e Experiment) Without(agents []string) (Experiment, error) {
	all := e.Scenario.Agents()
	for _, agent := range agents {
		if slices.Contains(all, agent) && !slices.Contains(e.Scenario.Agents(), agent) {
			continue // it went with an agent that it needs
		}
		rest, err := e.Scenario.Without(agent)
		if err != nil {
			return e, err
		}
		e.Scenario = rest
	}
	return e, nil
}

// elementAt grows a list that is by ledger ID until it has that one.
func elementAt[T any](list *[]T, id int64) *T {
	if missing := id + 1 - int64(len(*list)); missing > 0 {
		*list = append(*list, make([]T, missing)...)
	}
	return &(*list)[id]
}

// Write adds the result to a document.
func (r *Run) Write(d *doc.Doc) {
	subject := r.Scenario + " " + where(r.Runner, r.Backend)
	simulated := r.Runner == SimulatorName
	switch {
	case r.Interrupted:
		d.Title(fmt.Sprintf("%s: interrupted after %s, with this bill so far", subject, doc.Time(r.Wall)))
	case simulated:
		d.Title(fmt.Sprintf("%s: ideal %s", subject, doc.Time(r.Ideal)))
	default:
		d.Title(fmt.Sprintf("%s: %s, ideal %s", subject, doc.Time(r.Wall), doc.Time(r.Ideal)))
	}
	agents := r.Agents
	var notes []string
	if r.Latency != nil {
		d.Table(r.latencyTable())
		agents, notes = costliest(agents, func(a *outcome.Agent) ledger.Money { return a.Cost })
	}
	d.Table(r.agentTable(agents))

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
		lines = append(lines, r.speedLines()...)
	} else if len(r.CriticalPath) > 0 {
		lines = append(lines, "Critical path: "+doc.List(r.CriticalPath, " → ")+".")
	}
	lines = append(lines, reviewLines(r.Review)...)
	if simulated {
		lines = append(lines, simulatedTimes)
	}
	lines = append(lines, r.caveats()...)
	d.Say(append(lines, r.idleLines()...)...)
	if r.By != nil {
		r.By.write(d)
	}
}

// WritePage adds the tasks' timeline.
func (r *Run) WritePage(d *doc.Doc) {
	r.Write(d)
	d.Warn(r.Warnings...)
	timeline := doc.Timeline{Title: "The run took " + doc.Time(r.Wall)}
	for _, task := range r.Tasks {
		if task.span != nil {
			task.span.Critical = task.Critical
			timeline.Spans = append(timeline.Spans, *task.span)
		}
	}
	slices.SortStableFunc(timeline.Spans, func(a, b doc.Span) int { return cmp.Compare(a.From, b.From) })
	d.Title("Timeline")
	d.Timelines(timeline)
}

func (r *Run) latencyTable() doc.Table {
	table := doc.FigureTable("run", "workflows", "succeeded", "did not", "p50", "p95", "p99")
	add := func(name string, l *outcome.Latency) {
		p50, p95, p99 := l.Percentiles()
		table.Add(name, number(l.Workflows), number(l.Succeeded), unsuccessfulShare(l), p50, p95, p99)
	}
	if r.Runner != SimulatorName {
		add("real", r.Latency)
	}
	add("ideal", r.IdealLatency)
	return table
}

// agentTable has those agents, and the total of all.
func (r *Run) agentTable(agents []*outcome.Agent) doc.Table {
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Word.Columns("outcome"),
		doc.Figure.Columns("attempts", "time", "tokens", "messages", "cost", "value", "critical path"),
	)
	for _, a := range agents {
		critical := ""
		if a.CriticalShare > 0 {
			critical = doc.Percent(a.CriticalShare, 0)
		}
		table.Add(a.Label(), outcomes(a.Totals.Completed, a.Totals.Failed, a.Totals.Cancelled), number(a.Attempts), doc.Time(a.Time),
			number(a.Tokens), number(a.Messages), outcome.FormatCost(a.Cost, a.Certainty), doc.Known(a.Valued, a.Value), critical)
	}
	if r.Fees > 0 {
		table.Add("(event fees)", "", "", "", "", "", r.Fees.String())
	}
	table.Add("(total)", outcomes(r.Completed, r.Failed, r.Cancelled), number(r.Attempts), "",
		number(r.Tokens), number(r.Messages), r.total(r.Cost), doc.Known(r.Valued, r.Value))
	return table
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
func (r *Run) idleLines() []string {
	var names []string
	var together outcome.Agent
	for _, a := range r.Agents {
		if a.Valued && a.Value == 0 && a.Attempts > 0 && !a.Summary {
			names = append(names, a.Name)
			together.Cost += a.Cost
			together.Certainty = together.And(a.Certainty)
		}
	}
	if len(names) == 0 || r.Interrupted {
		return nil
	}
	sentence := doc.List(names, ", ") + " earned nothing"
	switch {
	case r.LowerBound && together.Cost > 0: // a share of a partial bill would mean nothing
		sentence += " for " + outcome.FormatCost(together.Cost, together.Certainty)
	case !r.LowerBound && r.Cost > 0:
		sentence += fmt.Sprintf(" for %v, %s of the bill", together.Cost, doc.Percent(float64(together.Cost)/float64(r.Cost), 0))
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
