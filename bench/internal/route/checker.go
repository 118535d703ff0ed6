package route

import (
	"math"
	"slices"
)

// ErrorRates say how often a checker errs. It errs on each answer independently.
type ErrorRates struct {
	FalseAccept float64 `json:"false_accept"` // the share of wrong answers that it accepts
	FalseReject float64 `json:"false_reject"` // the share of right answers that it rejects
}

// UsualErrorRates show each kind of mistake alone, and both together.
var UsualErrorRates = []ErrorRates{
	{},
	{FalseAccept: 0.05},
	{FalseAccept: 0.2},
	{FalseReject: 0.05},
	{FalseReject: 0.2},
	{FalseAccept: 0.1, FalseReject: 0.1},
}

// An expectation is a policy's expected totals under a checker that errs. It is worked out, not drawn.
type expectation struct {
	ErrorRates
	Tasks          int      `json:"tasks"`
	Estimated      bool     `json:"estimated,omitempty"` // some tries stand for missing ones
	Solved         float64  `json:"solved"`              // a right answer was accepted
	Wrong          float64  `json:"wrong"`               // a wrong answer was accepted
	Attempts       float64  `json:"attempts"`
	Cost           float64  `json:"cost_nanousd"`
	CostPerSuccess *float64 `json:"cost_per_success_nanousd"`
}

// expectations leaves out the error rates for which too few tries are recorded. After a right
// answer is rejected the next model is needed, and a router's ledger has no row for it.
func (m *matrix) expectations(order []int, o Options) (all []expectation) {
	for _, errs := range o.ErrorRates {
		weights, known := m.checkedWeights(order, errs)
		if !known {
			continue
		}
		e := expectation{ErrorRates: errs, Tasks: len(m.trials), Estimated: slices.Max(weights) > 1}
		for trial := range m.trials {
			m.expect(&e, order, weights, trial, o)
		}
		e.CostPerSuccess = roundedRatio(e.Cost, e.Solved)
		e.Cost = math.Round(e.Cost)
		all = append(all, e)
	}
	return all
}

// checkedWeights says how many tries a recorded one stands for at each step, if the table can tell.
func (m *matrix) checkedWeights(order []int, errs ErrorRates) (weights []float64, known bool) {
	chances := slices.Repeat([]float64{1}, len(m.trials)) // of reaching the step with no try missing
	rightBefore := newSet(len(m.trials))                  // the trials that reach it only by a false rejection
	weight := 1.0
	for place, at := range order {
		model := &m.models[at]
		var reached, recorded float64
		for trial, chance := range chances {
			reached += chance
			switch {
			case !model.recorded.has(trial):
				chances[trial] = 0
				continue
			case model.solved.has(trial):
				chances[trial] *= errs.FalseReject
			default:
				chances[trial] *= 1 - errs.FalseAccept
			}
			recorded += chance
		}
		if recorded < reached {
			unfit := model.selected != nil || !enoughRecorded(rightBefore.shared(model.recorded), rightBefore.count())
			if recorded == 0 || place > 0 && errs.FalseReject > 0 && unfit {
				return nil, false
			}
			weight *= reached / recorded
		}
		weights = append(weights, weight)
		rightBefore.intersect(rightBefore, model.recorded)
		for trial := range model.solved.members() {
			if chances[trial] > 0 {
				rightBefore.add(trial)
			}
		}
	}
	return weights, true
}

// expect adds one trial. If every answer is rejected, none is delivered.
func (m *matrix) expect(e *expectation, order []int, weights []float64, trial int, o Options) {
	reached := 1.0 // the chance that all earlier answers were rejected
	for place, at := range order {
		row := m.models[at].rows[trial]
		if reached == 0 || row == nil {
			return
		}
		tries := reached * weights[place]
		e.Attempts += tries
		e.Cost += tries * float64(row.cost+o.CheckCost)
		if row.success {
			e.Solved += tries * (1 - e.FalseReject)
			reached *= e.FalseReject
		} else {
			e.Wrong += tries * e.FalseAccept
			reached *= 1 - e.FalseAccept
		}
	}
}
