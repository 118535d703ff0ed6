package explore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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

func newSplit(keys []string, result *result, uses modelUses, priced bool) *split {
	s := &split{Keys: keys, Groups: []*group{}, Fees: result.Fees}
	groups := map[string]*group{}
	for id, ofTask := range uses {
		task := taskOf(result.plan, int64(id))
		endings := map[*group]ending{}
		for _, use := range ofTask {
			labels := map[string]string{}
			for _, key := range keys {
				labels[key] = task.Label(key, use.model)
			}
			name := nameOf(labels, keys)
			if groups[name] == nil {
				groups[name] = &group{Labels: labels}
			}
			for _, g := range []*group{groups[name], &s.Total} {
				g.bill(task, use)
				endings[g] = max(endings[g], use.ending)
			}
		}
		for g, end := range endings {
			g.count(end)
		}
	}
	s.Groups = slices.AppendSeq(s.Groups, maps.Values(groups))
	slices.SortFunc(s.Groups, s.compare)
	for _, g := range s.Groups {
		g.finish(priced)
	}
	s.Total.Cost += s.Fees
	s.Total.finish(priced)
	s.Cause = stats.FindCause(keys, s.tries())
	return s
}

// tries counts a rejected result as a failure, and leaves out cancelled tasks.
func (s *split) tries() (tries []stats.Tries) {
	for _, g := range s.Groups {
		t := stats.Tries{Count: g.Tasks - g.Cancelled, Failures: g.Failed + g.Rejected}
		for _, key := range s.Keys {
			t.Labels = append(t.Labels, g.Labels[key])
		}
		tries = append(tries, t)
	}
	return tries
}

// taskOf gives the summary the name that tables have for it, so that it joins no task or agent called "summary".
func taskOf(plan *fixtures.Plan, id int64) *fixtures.Task {
	step := plan.Step(id)
	if step == plan.Summary {
		return &fixtures.Task{Name: "(summary)", Value: plan.Scenario.Summary.Value}
	}
	return step.Task
}

// nameOf is the same for two sets of labels only if they agree on those keys.
func nameOf(labels map[string]string, keys []string) string {
	var name []byte
	for _, key := range keys {
		name = fmt.Appendf(name, "%q", labels[key])
	}
	return string(name)
}

func (s *split) compare(a, b *group) int {
	for _, key := range s.Keys {
		switch {
		case a.Labels[key] == b.Labels[key]:
		case a.Labels[key] == "":
			return 1
		case b.Labels[key] == "":
			return -1
		default:
			return strings.Compare(a.Labels[key], b.Labels[key])
		}
	}
	return 0
}

func (g *group) bill(task *fixtures.Task, use modelUse) {
	g.Attempts += use.attempts
	g.Cost += use.cost
	g.Value += use.value
	g.Valued = g.Valued || task.Value != nil || task.NoWork
	if use.attempts > 0 {
		g.Certainty = g.And(ledger.Certainty{LowerBound: use.unpriced || task.Unmetered, Estimated: task.Estimated})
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

// A modelUse is all of one task's attempts at one model. A task has two if its fail.model is another.
type modelUse struct {
	model    string
	attempts int64
	cost     ledger.Money
	value    int64
	unpriced bool
	ending   ending
}

// An ending says how a modelUse went. A task's uses in one group end as the greatest of them does,
// so the task's last attempt, which is cancelled or above, goes before what led up to it.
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

// modelUses is by ledger ID. They are put in groups only after the run: the simulator reports attempts
// before there is a plan to say whose they are.
type modelUses [][]modelUse

func (uses *modelUses) add(e *ledger.Entry) {
	ofTask := elementAt((*[][]modelUse)(uses), e.ID)
	i := slices.IndexFunc(*ofTask, func(use modelUse) bool { return use.model == e.Model })
	if i < 0 {
		i = len(*ofTask)
		*ofTask = append(*ofTask, modelUse{model: e.Model})
	}
	use := &(*ofTask)[i]
	if !e.Unstarted {
		use.attempts++
	}
	use.cost += e.Cost
	use.value += e.Value
	use.unpriced = use.unpriced || e.Unpriced
	use.ending = max(use.ending, endingOf(e))
}

// write adds the table that --by asks for. It comes last, so that its conclusion does.
func (s *split) write(p *doc.Doc) {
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
		for _, key := range s.Keys {
			labels = append(labels, cmp.Or(g.Labels[key], "(none)"))
		}
		add(labels, g.cells()...)
	}
	lines := s.notes()
	if more := len(s.Groups) - len(shown); more > 0 {
		add([]string{fmt.Sprintf("(%d more)", more)}, "", "", "", "", "", outcome.FormatCost(rest.Cost, rest.Certainty))
		lines = append(lines, fmt.Sprintf("Only the %d groups that cost most are shown; --format json has all.", mostRows))
	}
	if s.Fees > 0 {
		add([]string{"(event fees)"}, "", "", "", "", "", s.Fees.String())
	}
	add([]string{"(total)"}, s.Total.cells()...)
	if s.Cause != nil {
		lines = append(lines, s.Cause.Sentence())
	}
	p.Table(table)
	p.Say(lines...)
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
