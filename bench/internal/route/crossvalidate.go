package route

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// foldCount is the number of parts that the tasks are divided into, and so the fewest tasks that will do.
const foldCount = 10

// unseen is what choosing achieves on tasks that the choice was not made on. The best of
// thousands of policies is best partly by chance, so its own figures promise too much.
type unseen struct {
	Models []string `json:"models"` // of the best on all tasks
	totals
	// Intervals leave out how the choice itself would vary with another
	// table, so they are too narrow if many policies are nearly as good.
	Intervals intervals `json:"intervals"`
	Choices   []choice  `json:"choices"` // the commonest first; none if the policy was given
	// UnderFloor counts the folds in which no policy met the floor. They take the one that solves most.
	UnderFloor int `json:"folds_under_floor"`
}

// A choice is a policy, and the number of folds that chose it.
type choice struct {
	Models []string `json:"models"`
	Folds  int      `json:"folds"`
}

// intervals hold the figures with 95% confidence. One is nil if there are too few tasks to give it.
type intervals struct {
	Success        *stats.Interval `json:"success"`
	CostPerSuccess *stats.Interval `json:"cost_per_success_nanousd"`
}

// intervalsOf takes the tasks to be independent, and not their tries, which tend to end alike.
// The weight is the most trials that one recorded try stands for.
func intervalsOf(tasks []stats.Cluster, weight float64) intervals {
	if len(tasks) < 2 {
		return intervals{}
	}
	return intervals{Success: stats.Wilson(tasks, weight), CostPerSuccess: stats.DeltaMethod(tasks)}
}

// crossValidate holds out each fold in turn, repeats the whole choice on the others, and tests that
// choice on the fold. It returns nil if some fold leaves nothing to choose from, or to test it on.
func (m *matrix) crossValidate(ctx context.Context, chosen []int, o Options) (*unseen, error) {
	if m.tasks < foldCount {
		return nil, nil
	}
	u := &heldOut{
		unseen:    unseen{Models: m.names(chosen), Choices: []choice{}},
		counted:   make([]stats.Cluster, m.tasks),
		estimated: make([]stats.Cluster, m.tasks),
	}
	if len(o.Policy) > 0 { // it was not chosen here, and so has seen no task
		m.test(u, chosen, m.all, o.CheckCost)
		return u.result(o.Floor), nil
	}
	var picks [][]string // one for each fold
	others := newSet(len(m.trials))
	for _, fold := range m.assignFolds(o.Seed) {
		others.subtract(m.all, fold)
		found, err := m.search(ctx, others, o)
		if err != nil || len(found.frontier) == 0 {
			return nil, err
		}
		best := found.best
		if best == nil {
			best = &found.frontier[len(found.frontier)-1]
			u.UnderFloor++
		}
		picks = append(picks, m.names(best.order))
		if !m.test(u, best.order, fold, o.CheckCost) {
			return nil, nil
		}
	}
	for _, same := range stats.GroupBy(picks, func(models []string) string { return fmt.Sprintf("%q", models) }) {
		u.Choices = append(u.Choices, choice{Models: same[0], Folds: len(same)})
	}
	slices.SortStableFunc(u.Choices, func(a, b choice) int { return cmp.Compare(b.Folds, a.Folds) })
	return u.result(o.Floor), nil
}

// assignFolds keeps all trials of a task in one fold, or the choice would have seen the task.
func (m *matrix) assignFolds(seed uint64) []set {
	places := rand.New(rand.NewPCG(seed, foldStream)).Perm(m.tasks)
	folds := make([]set, foldCount)
	for i := range folds {
		folds[i] = newSet(len(m.trials))
	}
	for i, trial := range m.trials {
		folds[places[trial.taskNumber]%foldCount].add(i)
	}
	return folds
}

// heldOut gathers the folds' results by task, both as counted and as estimated.
type heldOut struct {
	unseen
	counted, estimated []stats.Cluster
	estimatedAttempts  float64
	weight             float64 // the most trials that one try stands for; over 1 if any is missing
}

// test adds a policy's results on a fold. The whole table says what a try stands for, as a fold alone
// often has no try of a late step. It reports whether every step that is reached has a try.
func (m *matrix) test(u *heldOut, order []int, fold set, checkCost ledger.Money) bool {
	c := m.cascade(order, checkCost)
	last := c[len(c)-1]
	if last.Recorded == 0 {
		return false
	}
	u.weight = max(u.weight, last.weight)
	ahead := make([]rates, len(c)+1) // what is expected of a trial that reaches each step
	for i := range c {
		ahead[i] = c[i:].rates()
	}
	for trial := range fold.members() {
		task := m.trials[trial].taskNumber
		if r, recorded := m.follow(order, trial, checkCost); recorded {
			u.add(r)
			u.counted[task].Add(r.solved, float64(r.cost))
		}
		part := c.contribution(trial, ahead, checkCost)
		u.estimated[task].Count++
		u.estimated[task].Successes += part.Solved
		u.estimated[task].Cost += part.Cost
		u.estimatedAttempts += part.Attempts
	}
	return true
}

// contribution returns a trial's part of the estimate. That is the estimate, moved by how far each
// of the trial's tries fell from what was expected of it (its influence). So the parts of all
// trials average to the estimate, and if no try is missing each is the trial's own result.
func (c cascade) contribution(trial int, ahead []rates, checkCost ledger.Money) rates {
	part := ahead[0]
	for i, s := range c {
		if !s.tried.has(trial) {
			break
		}
		after := ahead[i+1]
		if s.model.solved.has(trial) {
			after = rates{Solved: 1}
		}
		part.Solved += s.weight * (after.Solved - ahead[i].Solved)
		part.Cost += s.weight * (float64(s.model.cost[trial]+checkCost) + after.Cost - ahead[i].Cost)
		part.Attempts += s.weight * (1 + after.Attempts - ahead[i].Attempts)
	}
	return part
}

func (u *heldOut) result(floor float64) *unseen {
	tasks := u.counted
	if u.weight > 1 {
		tasks = u.estimated
		total := stats.Total(tasks)
		count := total.Count
		u.Estimate = &rates{Solved: total.Successes / count, Cost: total.Cost / count, Attempts: u.estimatedAttempts / count}
	}
	u.Intervals = intervalsOf(tasks, u.weight)
	u.finish(floor)
	return &u.unseen
}
