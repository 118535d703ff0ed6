package cascade

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
)

// Folds is the number of parts that the tasks are dealt into, and so the fewest tasks that will do.
const Folds = 10

// Unseen is what choosing achieves on tasks that the choice was not made on.
type Unseen struct {
	Totals
	Intervals outcomes.Intervals
	Choices   []Choice // the commonest first; none if the policy was given
	// UnderFloor counts the folds in which no policy met the floor. They take the one that solves most.
	UnderFloor int
}

// A Choice is a policy, and the number of folds that chose it.
type Choice struct {
	Models []string `json:"models"`
	Folds  int      `json:"folds"`
}

// crossValidate holds out each fold in turn, repeats the whole choice on the others, and plays that
// choice on the fold. It returns nil if some fold leaves nothing to choose from.
func (m *Matrix) crossValidate(ctx context.Context, o Options) (*Unseen, error) {
	u := &Unseen{}
	sample := make(outcomes.Sample, m.tasks)
	others := newSet(len(m.trials))
	for _, fold := range m.deal(o.Seed) {
		others.subtract(m.all, fold)
		found, err := m.search(ctx, others, o)
		if err != nil || len(found.frontier) == 0 {
			return nil, err
		}
		choice := found.best
		if choice == nil {
			choice = &found.frontier[len(found.frontier)-1]
			u.UnderFloor++
		}
		u.vote(m.names(choice.order))
		m.playHeldOut(u, sample, choice.order, fold, o)
	}
	slices.SortStableFunc(u.Choices, func(a, b Choice) int { return cmp.Compare(b.Folds, a.Folds) })
	u.Intervals = intervals(sample)
	return u, nil
}

// given returns the figures of a policy that was not chosen here, and so has seen no task.
func (m *Matrix) given(order []int, o Options) *Unseen {
	u := &Unseen{}
	sample := make(outcomes.Sample, m.tasks)
	m.playHeldOut(u, sample, order, m.all, o)
	u.Intervals = intervals(sample)
	return u
}

// playHeldOut lets the whole table say which trials count. If the fold did, one that happened to
// need no missing try would count in full, and easy folds would weigh more.
func (m *Matrix) playHeldOut(u *Unseen, sample outcomes.Sample, order []int, fold set, o Options) {
	trials := m.judged(order)
	trials.intersect(trials, fold)
	for trial := range trials.members() {
		r := m.play(order, trial, o.CheckCost)
		u.count(r)
		sample[m.trials[trial].taskNumber].Add(r.solved, r.cost)
	}
}

func intervals(sample outcomes.Sample) outcomes.Intervals {
	return slices.DeleteFunc(sample, func(task outcomes.Tally) bool { return task.Count == 0 }).Intervals()
}

// deal keeps all trials of a task in one fold, or the choice would have seen the task.
func (m *Matrix) deal(seed uint64) []set {
	places := rand.New(rand.NewPCG(seed, foldStream)).Perm(m.tasks)
	folds := make([]set, Folds)
	for i := range folds {
		folds[i] = newSet(len(m.trials))
	}
	for i, trial := range m.trials {
		folds[places[trial.taskNumber]%Folds].add(i)
	}
	return folds
}

func (u *Unseen) vote(models []string) {
	at := slices.IndexFunc(u.Choices, func(c Choice) bool { return slices.Equal(c.Models, models) })
	if at < 0 {
		u.Choices = append(u.Choices, Choice{Models: models, Folds: 1})
		return
	}
	u.Choices[at].Folds++
}
