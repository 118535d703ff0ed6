package route

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
)

// Folds is the number of parts that the tasks are dealt into, and so the fewest tasks that will do.
const Folds = 10

// Unseen is what choosing achieves on tasks that the choice was not made on.
type Unseen struct {
	Totals
	Intervals Intervals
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
// choice on the fold. It returns nil if some fold leaves nothing to choose from, or to play it on.
func (m *Matrix) crossValidate(ctx context.Context, o Options) (*Unseen, error) {
	u := m.newHeldOut()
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
		if !m.playHeldOut(u, choice.order, fold, o) {
			return nil, nil
		}
	}
	slices.SortStableFunc(u.Choices, func(a, b Choice) int { return cmp.Compare(b.Folds, a.Folds) })
	return u.finish(), nil
}

// given returns the figures of a policy that was not chosen here, and so has seen no task.
func (m *Matrix) given(order []int, o Options) *Unseen {
	u := m.newHeldOut()
	if !m.playHeldOut(u, order, m.all, o) {
		return nil
	}
	return u.finish()
}

// heldOut gathers the folds' results by task, both as counted and as estimated.
type heldOut struct {
	Unseen
	sample   Sample
	parts    Parts
	heaviest float64 // the most trials that one try stands for; over 1 if any is missing
}

func (m *Matrix) newHeldOut() *heldOut {
	return &heldOut{sample: make(Sample, m.tasks), parts: make(Parts, m.tasks)}
}

// playHeldOut lets the whole table say what a try stands for, as a fold alone often has no try of
// a late step. It reports whether every step that is reached has a try.
func (m *Matrix) playHeldOut(u *heldOut, order []int, fold set, o Options) bool {
	c := m.course(order, o.CheckCost)
	if c[len(c)-1].Recorded == 0 {
		return false
	}
	u.heaviest = max(u.heaviest, slices.Max(c.weights()))
	m.spread(c, fold, o.CheckCost, u.parts)
	for trial := range fold.members() {
		r, recorded := m.play(order, trial, o.CheckCost)
		if recorded {
			u.count(r)
			u.sample[m.trials[trial].taskNumber].Add(r.solved, r.cost)
		}
	}
	return true
}

func (u *heldOut) finish() *Unseen {
	if u.heaviest == 1 {
		u.Intervals = u.sample.Intervals()
		return &u.Unseen
	}
	total := u.parts.Total()
	count := float64(total.Count)
	u.Estimate = &Rates{Solved: total.Solved / count, Cost: total.Cost / count, Attempts: total.Attempts / count}
	u.Intervals = u.parts.Intervals(u.heaviest)
	return &u.Unseen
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
