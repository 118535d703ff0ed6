package explore

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// A Split is a run's success and cost, by the labels of some keys.
type Split struct {
	Keys []string `json:"keys"`
	// Groups are in the order of their labels, with missing labels last. Their costs and Fees add up to the bill.
	Groups []*Group     `json:"groups"`
	Fees   ledger.Money `json:"fees_nanousd"`
	// Total counts each task once, though it may be in two groups. Its cost includes Fees.
	Total Group `json:"total"`
	// Cause is nil unless keys are crossed, and one of them clearly explains the failures.
	Cause *stats.Cause `json:"cause"`
}

// A Group is the attempts that have the same labels, and their tasks.
type Group struct {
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
	// These are as for an [Agent] and for the whole run.
	Valued       bool `json:"valued"`
	PartlyPriced bool `json:"partly_priced,omitempty"`
	Estimated    bool `json:"estimated,omitempty"`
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

func newSplit(keys []string, result *Result, ts turns) *Split {
	plan := result.Plan
	priced := plan.Scenario.Priced()
	split := &Split{Keys: keys, Groups: []*Group{}, Fees: result.Totals.Fees}
	groups := map[string]*Group{}
	for id, ofTask := range ts {
		task := taskOf(plan, int64(id))
		endings := map[*Group]ending{}
		for _, t := range ofTask {
			labels := map[string]string{}
			for _, key := range keys {
				labels[key] = task.Label(key, t.model)
			}
			name := nameOf(labels, keys)
			if groups[name] == nil {
				groups[name] = &Group{Labels: labels}
			}
			for _, g := range []*Group{groups[name], &split.Total} {
				g.bill(task, t)
				endings[g] = max(endings[g], t.ending)
			}
		}
		for g, end := range endings {
			g.count(end)
		}
	}
	split.Groups = slices.AppendSeq(split.Groups, maps.Values(groups))
	slices.SortFunc(split.Groups, split.compare)
	for _, g := range split.Groups {
		g.finish(priced)
	}
	split.Total.Cost += split.Fees
	split.Total.finish(priced)
	split.Cause = stats.FindCause(keys, split.tries())
	return split
}

// tries counts a rejected result as a failure, and leaves out cancelled tasks.
func (s *Split) tries() (tries []stats.Tries) {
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

func (s *Split) compare(a, b *Group) int {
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

func (g *Group) bill(task *fixtures.Task, t turn) {
	g.Attempts += t.attempts
	g.Cost += t.cost
	g.Value += t.value
	g.Valued = g.Valued || task.Value != nil || task.NoWork
	if t.attempts > 0 {
		g.PartlyPriced = g.PartlyPriced || t.unpriced || task.Unmetered
		g.Estimated = g.Estimated || task.Estimated
	}
}

func (g *Group) count(end ending) {
	g.Tasks++
	switch end {
	case succeeded:
		g.Succeeded++
	case rejected:
		g.Rejected++
	case failed, handedOver:
		g.Failed++
	case cancelled, outrun:
		g.Cancelled++
	}
}

func (g *Group) finish(priced bool) {
	g.PartlyPriced = g.PartlyPriced && priced
	if decided := g.Tasks - g.Cancelled; decided > 0 {
		g.Success = new(float64(g.Succeeded) / float64(decided))
	}
	costKnown := priced && (g.Cost > 0 || !g.PartlyPriced)
	cost, ok := ledger.Totals{Cost: g.Cost, Completed: g.Succeeded}.CostPerSuccess()
	if ok && costKnown {
		g.CostPerSuccess = &cost
	}
}
