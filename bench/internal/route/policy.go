package route

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// Totals are what some way of routing achieves. The tally counts the trials for which every try
// that is needed is recorded, and its cost includes the checks. If that is not all trials the tally
// is no fair sample, as a trial that is solved early needs fewer tries. The estimate is then the figure to use.
type Totals struct {
	Tally
	Attempts int
	Estimate *Rates // nil if no try that is needed is missing, or too many are
}

// Meets reports whether the share solved is at least the floor. Without an estimate both are the floats
// nearest to their fractions, so equal fractions compare equal, and a floor of up to nine decimals is exact.
func (t Totals) Meets(floor float64) bool {
	if t.Estimate != nil {
		return compareEstimates(t.Estimate.Solved, floor) >= 0
	}
	return t.Share() >= floor
}

// A Policy is an order of models, with its totals.
type Policy struct {
	Models []string
	Totals
	Seconds  *Seconds    // nil if no trial has the time of every try
	Steps    []Step      // nil if no try that it needs is missing
	Thin     *Step       // the step at which too few tries are recorded for an estimate, if there is one
	Selected []Selection // the steps whose recorded tries look unlike their missing ones
}

// Seconds sums up how long a policy's tries take together, on the trials where that is known.
type Seconds struct {
	Tasks int     `json:"tasks"`
	Mean  float64 `json:"mean"`
	P95   float64 `json:"p95"`
}

// A candidate is a policy as the search holds it. With an estimate, its tally is not kept.
type candidate struct {
	order []int
	Totals
}

func (c candidate) clone() candidate {
	c.order = slices.Clone(c.order)
	if c.Estimate != nil {
		c.Estimate = new(*c.Estimate)
	}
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

func compareEstimates(a, b float64) int {
	if math.Abs(a-b) <= rounding*max(a, b) {
		return 0
	}
	return cmp.Compare(a, b)
}

func counted(a, b *candidate) bool { return a.Estimate == nil && b.Estimate == nil }

func compareSuccess(a, b *candidate) int {
	if counted(a, b) {
		return compareRatios(a.Solved, a.Count, b.Solved, b.Count)
	}
	return compareEstimates(a.Rates().Solved, b.Rates().Solved)
}

func compareCost(a, b *candidate) int {
	if counted(a, b) {
		return compareRatios(a.Cost, a.Count, b.Cost, b.Count)
	}
	return compareEstimates(a.Rates().Cost, b.Rates().Cost)
}

func compareCostPerSuccess(a, b *candidate) int {
	if counted(a, b) {
		return compareRatios(a.Cost, a.Solved, b.Cost, b.Solved)
	}
	return compareEstimates(a.Rates().Cost*b.Rates().Solved, b.Rates().Cost*a.Rates().Solved)
}

// preferable reports whether a costs less for a success. Ties go to the shorter, then to the one
// that solves more, and then by name. Both must have solved something.
func preferable(a, b *candidate) bool {
	if order := compareCostPerSuccess(a, b); order != 0 {
		return order < 0
	}
	return cmp.Or(cmp.Compare(len(a.order), len(b.order)), compareSuccess(b, a), slices.Compare(a.order, b.order)) < 0
}

// order finds the named models.
func (m *Matrix) order(names []string) ([]int, error) {
	known := m.modelNames()
	var order []int
	for _, name := range names {
		at := slices.Index(known, Clean(name))
		if at < 0 && (strings.Contains(name, "→") || strings.Contains(name, "->")) {
			return nil, fmt.Errorf("--policy names the model %q, which the table lacks; write commas between the models, not arrows, as in A,B", name)
		}
		if at < 0 {
			return nil, fmt.Errorf("--policy names the model %q, which the table lacks; %s", name, input.Suggest(name, known))
		}
		if slices.Contains(order, at) {
			return nil, fmt.Errorf("--policy names %q twice, and a replay has no second answer from it; name each model once", name)
		}
		order = append(order, at)
	}
	return order, nil
}
