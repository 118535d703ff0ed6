package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// A split is a run's success and cost, by the labels of some keys.
type split struct {
	Keys []string `json:"keys"`
	// Groups are in the order of their labels, with missing labels last. Their costs and Fees add up to the bill.
	Groups []*group     `json:"groups"`
	Fees   ledger.Money `json:"fees_nanousd"`
	// Total counts each task once, though it may be in two groups. Its cost includes Fees.
	Total group `json:"total"`
	// Cause is nil unless keys are crossed, and one of them clearly explains the failures.
	Cause *stats.Cause `json:"cause"`
}

// A group is the attempts that have the same labels, and their tasks.
type group struct {
	// Labels has one for each key, which is "" if the tasks lack it.
	Labels map[string]string `json:"labels,omitempty"`
	labels []string          // the same, in the order of the keys

	// Tasks is the sum of the next four. A task that failed here and went on to another group has failed here.
	Tasks     int64 `json:"tasks"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
	Rejected  int64 `json:"rejected"`
	Cancelled int64 `json:"cancelled"`
	Attempts  int64 `json:"attempts"`
	// Success is the share that succeeded of those not cancelled. It is nil if all were.
	Success *float64 `json:"success"`

	Cost ledger.Money `json:"cost_nanousd"`
	// CostPerSuccess is nil if nothing succeeded, or the cost is unknown.
	CostPerSuccess *ledger.Money `json:"cost_per_success_nanousd"`
	Value          int64         `json:"value"`
	Valued         bool          `json:"valued"` // some task declares a value, or did_work: false
	ledger.Certainty
}

// CheckKeys returns the keys as typed, without spaces around them or repeats. It fails for one that no task has.
func CheckKeys(s *fixtures.Scenario, typed []string) ([]string, error) {
	var keys []string
	for _, key := range typed {
		key = strings.TrimSpace(key)
		if key == "" || slices.Contains(keys, key) {
			continue
		}
		if err := s.CheckLabel(key); err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("it names no key; give one, such as model or context")
	}
	return keys, nil
}

// A splitter puts a run's attempts into groups, as they come.
type splitter struct {
	split
	scenario *fixtures.Scenario
	byLabels map[string]*group
	// endings is by ledger ID. A task is in two groups if its fail.model is another.
	endings [][]groupEnding
}

type groupEnding struct {
	group  *group
	ending ending
}

// add takes an attempt, with its task's index in the scenario.
func (s *splitter) add(e *ledger.Entry, index int) {
	task := s.task(index)
	var labels []string
	for _, key := range s.Keys {
		labels = append(labels, task.Label(key, e.Model))
	}
	name := fmt.Sprintf("%q", labels)
	if s.byLabels[name] == nil {
		s.byLabels[name] = &group{Labels: map[string]string{}, labels: labels}
		s.Groups = append(s.Groups, s.byLabels[name])
	}
	endings := elementAt(&s.endings, e.ID)
	for _, g := range []*group{s.byLabels[name], &s.Total} {
		g.bill(task, e)
		if i := slices.IndexFunc(*endings, func(ge groupEnding) bool { return ge.group == g }); i >= 0 {
			(*endings)[i].ending = max((*endings)[i].ending, endingOf(e))
		} else {
			*endings = append(*endings, groupEnding{g, endingOf(e)})
		}
	}
}

// task gives the summary the name that tables have for it, so that it joins no task or agent called "summary".
func (s *splitter) task(index int) *fixtures.Task {
	if index == len(s.scenario.Tasks) {
		return &fixtures.Task{Name: "(summary)", Value: s.scenario.Summary.Value}
	}
	return &s.scenario.Tasks[index]
}

func (s *splitter) finish(fees ledger.Money, priced bool) *split {
	for _, ofTask := range s.endings {
		for _, ge := range ofTask {
			ge.group.count(ge.ending)
		}
	}
	slices.SortFunc(s.Groups, func(a, b *group) int { return slices.CompareFunc(a.labels, b.labels, compareLabels) })
	var tries []stats.Tries // in which a rejected result is a failure, and a cancelled task is none
	for _, g := range s.Groups {
		g.finish(priced)
		for i, key := range s.Keys {
			g.Labels[key] = g.labels[i]
		}
		tries = append(tries, stats.Tries{Labels: g.labels, Count: g.Tasks - g.Cancelled, Failures: g.Failed + g.Rejected})
	}
	s.Cause = stats.FindCause(s.Keys, tries)
	s.Fees = fees
	s.Total.Cost += fees
	s.Total.finish(priced)
	return &s.split
}

// compareLabels puts a missing label last.
func compareLabels(a, b string) int {
	if a == "" || b == "" {
		return strings.Compare(b, a)
	}
	return strings.Compare(a, b)
}

func (g *group) bill(task *fixtures.Task, e *ledger.Entry) {
	g.Cost += e.Cost
	g.Value += e.Value
	g.Valued = g.Valued || task.Value != nil || task.NoWork
	if !e.Unstarted {
		g.Attempts++
		g.Certainty = g.And(ledger.Certainty{LowerBound: e.Unpriced || task.Unmetered, Estimated: task.Estimated})
	}
}

func (g *group) count(end ending) {
	g.Tasks++
	switch end {
	case succeeded:
		g.Succeeded++
	case rejected:
		g.Rejected++
	case failed, failedOver:
		g.Failed++
	case cancelled, lostHedge:
		g.Cancelled++
	}
}

func (g *group) finish(priced bool) {
	g.Unknown = !priced
	g.LowerBound = g.LowerBound && priced
	if decided := g.Tasks - g.Cancelled; decided > 0 {
		g.Success = new(float64(g.Succeeded) / float64(decided))
	}
	costKnown := priced && (g.Cost > 0 || !g.LowerBound)
	cost, ok := ledger.Totals{Cost: g.Cost, Completed: g.Succeeded}.CostPerSuccess()
	if ok && costKnown {
		g.CostPerSuccess = &cost
	}
}

// An ending says how an attempt went. In a group, a task ends as the greatest of its attempts there
// does. So its last attempt, which is cancelled or above, goes before those that led up to it.
type ending uint8

const (
	lostHedge  ending = iota // it only lost a hedge
	failedOver               // it failed, and the task went on
	cancelled
	failed
	rejected
	succeeded
)

func endingOf(e *ledger.Entry) ending {
	switch {
	case e.Retried && e.Outcome == ledger.Failed:
		return failedOver
	case e.Retried:
		return lostHedge
	case e.Outcome == ledger.Failed:
		return failed
	case e.Outcome != ledger.Completed:
		return cancelled
	case e.Rejected:
		return rejected
	}
	return succeeded
}

// write adds the table that --by asks for. It comes last, so that its conclusion does.
func (s *split) write(d *doc.Doc) {
	table := doc.NewTable(
		doc.Name.Columns(s.Keys...),
		doc.Figure.Columns("tasks", "failed", "cancelled", "attempts", "success", "cost", "per success", "value"),
	)
	add := func(labels []string, cells ...string) {
		table.Add(slices.Concat(labels, make([]string, len(s.Keys)-len(labels)), cells)...)
	}
	shown, _ := costliest(s.Groups, func(g *group) ledger.Money { return g.Cost })
	var rest group
	for _, g := range s.Groups {
		if !slices.Contains(shown, g) {
			rest.Cost += g.Cost
			rest.Certainty = rest.And(g.Certainty)
			continue
		}
		var labels []string
		for _, label := range g.labels {
			labels = append(labels, doc.Label(label))
		}
		add(labels, g.cells()...)
	}
	lines := s.notes()
	if more := len(s.Groups) - len(shown); more > 0 {
		add([]string{fmt.Sprintf("(%d more)", more)}, "", "", "", "", "", outcome.FormatCost(rest.Cost, rest.Certainty))
		lines = append(lines, fmt.Sprintf("Only the %d groups that cost most are shown; --format json has all.", doc.MostRows))
	}
	if s.Fees > 0 {
		add([]string{"(event fees)"}, "", "", "", "", "", s.Fees.String())
	}
	add([]string{"(total)"}, s.Total.cells()...)
	if s.Cause != nil {
		lines = append(lines, s.Cause.Sentence())
	}
	d.Table(table)
	d.Say(lines...)
}

func (g *group) cells() []string {
	success := doc.Undefined
	if g.Success != nil {
		success = doc.Share(*g.Success)
	}
	perSuccess := doc.Known(g.Succeeded == 0 && !g.Unknown, doc.Undefined)
	if g.CostPerSuccess != nil {
		perSuccess = g.Qualify(g.CostPerSuccess.String())
	}
	return []string{
		number(g.Tasks), number(g.Failed + g.Rejected), number(g.Cancelled), number(g.Attempts), success,
		outcome.FormatCost(g.Cost, g.Certainty), perSuccess, doc.Known(g.Valued, g.Value),
	}
}

// notes explains the figures that would otherwise seem not to add up.
func (s *split) notes() (lines []string) {
	var tasks, cancelled int64
	for _, g := range s.Groups {
		tasks += g.Tasks
		cancelled += g.Cancelled
	}
	if s.Total.Rejected > 0 {
		lines = append(lines, fmt.Sprintf("This table counts %s as failed.", doc.Count(s.Total.Rejected, "rejected result")))
	}
	if cancelled > 0 {
		lines = append(lines, "The share of success leaves out cancelled tasks; the costs include them.")
	}
	if tasks > s.Total.Tasks {
		lines = append(lines, "A task that went from one model to another counts for each, and once in the total.")
	}
	return lines
}
