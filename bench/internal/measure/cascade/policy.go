package cascade

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
	"github.com/flowbench/flowbench/ledger"
)

// LeastJudged is the percentage of the trials that a policy must be judged on to be chosen.
const LeastJudged = 80

func judgedEnough(judged, all int) bool { return judged > 0 && 100*judged >= LeastJudged*all }

// Totals are what some way of routing achieves. The tally counts trials, and its cost includes the checks.
type Totals struct {
	outcomes.Tally
	Attempts int
}

// Meets reports whether the share solved is at least the floor. Both are the floats nearest to
// their fractions, so equal fractions compare equal, and a floor of up to nine decimals is exact.
func (t Totals) Meets(floor float64) bool { return t.Share() >= floor }

// A Policy is an order of models, with its totals on the trials that it is judged on.
type Policy struct {
	Models []string
	Totals
	Seconds *Seconds // nil if no trial has the time of every try
}

// Seconds sums up how long a policy's tries take together, on the trials where that is known.
type Seconds struct {
	Tasks int     `json:"tasks"`
	Mean  float64 `json:"mean"`
	P95   float64 `json:"p95"`
}

// A candidate is a policy as the search holds it.
type candidate struct {
	order []int
	Totals
}

func (c candidate) clone() candidate {
	c.order = slices.Clone(c.order)
	return c
}

// compareRatios compares a/b with c/d exactly. None is negative.
func compareRatios[T int | ledger.Money](a T, b int, c T, d int) int {
	leftHigh, leftLow := bits.Mul64(uint64(a), uint64(d))
	rightHigh, rightLow := bits.Mul64(uint64(c), uint64(b))
	if leftHigh != rightHigh {
		return cmp.Compare(leftHigh, rightHigh)
	}
	return cmp.Compare(leftLow, rightLow)
}

func compareSuccess(a, b *candidate) int { return compareRatios(a.Solved, a.Count, b.Solved, b.Count) }
func compareCost(a, b *candidate) int    { return compareRatios(a.Cost, a.Count, b.Cost, b.Count) }

// preferable reports whether a costs less for a success. Ties go to the shorter, then to the one
// that solves more, and then by name. Both must have solved something.
func preferable(a, b *candidate) bool {
	if order := compareRatios(a.Cost, a.Solved, b.Cost, b.Solved); order != 0 {
		return order < 0
	}
	return cmp.Or(cmp.Compare(len(a.order), len(b.order)), compareSuccess(b, a), slices.Compare(a.order, b.order)) < 0
}

// order finds the named models.
func (m *Matrix) order(names []string) ([]int, error) {
	known := m.modelNames()
	var order []int
	for _, name := range names {
		at := slices.Index(known, outcomes.Clean(name))
		if at < 0 {
			return nil, fmt.Errorf("--policy names the model %q, which the table lacks; %s", name, outcomes.Suggest(name, known))
		}
		if slices.Contains(order, at) {
			return nil, fmt.Errorf("--policy names %q twice, and a replay has no second answer from it; name each model once", name)
		}
		order = append(order, at)
	}
	return order, nil
}

// judged returns the trials that a policy is judged on.
func (m *Matrix) judged(order []int) set {
	open := slices.Clone(m.all)
	for _, at := range order {
		if !open.within(m.models[at].recorded) {
			return m.common(order)
		}
		open.subtract(open, m.models[at].solved)
	}
	return slices.Clone(m.all)
}

// common returns the trials for which all the models are recorded.
func (m *Matrix) common(order []int) set {
	common := slices.Clone(m.all)
	for _, at := range order {
		common.intersect(common, m.models[at].recorded)
	}
	return common
}

// A run is what a policy does with one trial.
type run struct {
	solved   bool
	attempts int
	cost     ledger.Money
	timed    bool
	seconds  float64
}

// play needs a trial that the policy is judged on.
func (m *Matrix) play(order []int, trial int, checkCost ledger.Money) run {
	r := run{timed: true}
	for _, at := range order {
		row := m.models[at].rows[trial]
		r.attempts++
		r.cost += row.Cost + checkCost
		r.timed = r.timed && row.Timed
		r.seconds += row.Seconds
		if row.Success {
			r.solved = true
			break
		}
	}
	return r
}

func (t *Totals) count(r run) {
	t.Add(r.solved, r.cost)
	t.Attempts += r.attempts
}

func (m *Matrix) policy(order []int, checkCost ledger.Money) *Policy {
	p := &Policy{Models: m.names(order)}
	var seconds []float64
	for trial := range m.judged(order).members() {
		r := m.play(order, trial, checkCost)
		p.count(r)
		if r.timed {
			seconds = append(seconds, r.seconds)
		}
	}
	p.Seconds = sumUp(seconds)
	return p
}

func sumUp(seconds []float64) *Seconds {
	n := len(seconds)
	if n == 0 {
		return nil
	}
	slices.Sort(seconds)
	sum := 0.0
	for _, s := range seconds {
		sum += s
	}
	rank := (95*n + 99) / 100
	return &Seconds{Tasks: n, Mean: sum / float64(n), P95: seconds[rank-1]}
}
