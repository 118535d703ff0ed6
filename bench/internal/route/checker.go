package route

import (
	"math"
	"slices"
)

// Mistakes are the rates at which a checker errs. It errs on each answer independently.
type Mistakes struct {
	FalseAccept float64 `json:"false_accept"` // the share of wrong answers that it accepts
	FalseReject float64 `json:"false_reject"` // the share of right answers that it rejects
}

// UsualMistakes show each kind of mistake alone, and both together.
var UsualMistakes = []Mistakes{
	{},
	{FalseAccept: 0.05},
	{FalseAccept: 0.2},
	{FalseReject: 0.05},
	{FalseReject: 0.2},
	{FalseAccept: 0.1, FalseReject: 0.1},
}

// Checked holds a policy's expected totals under a checker that errs.
type Checked struct {
	Mistakes
	Tasks          int      `json:"tasks"`
	Estimated      bool     `json:"estimated,omitempty"` // some tries stand for missing ones
	Solved         float64  `json:"solved"`              // a right answer was accepted
	Wrong          float64  `json:"wrong"`               // a wrong answer was accepted
	Attempts       float64  `json:"attempts"`
	Cost           float64  `json:"cost_nanousd"`
	CostPerSuccess *float64 `json:"cost_per_success_nanousd"`
}

// checked leaves out the rates that too few trials can be played at. After a right answer is
// rejected the next model is needed, and a router's ledger has no row for it.
func (m *Matrix) checked(order []int, o Options) (rows []Checked) {
	for _, mistakes := range o.Mistakes {
		weights, known := m.checkedWeights(order, mistakes)
		if !known {
			continue
		}
		c := Checked{Mistakes: mistakes, Estimated: slices.Max(weights) > 1}
		for trial := range m.trials {
			m.expect(&c, order, weights, trial, o)
		}
		if c.Solved > 0 {
			c.CostPerSuccess = new(math.Round(c.Cost / c.Solved))
		}
		c.Cost = math.Round(c.Cost)
		rows = append(rows, c)
	}
	return rows
}

// checkedWeights says how many tries a recorded one stands for at each step, if the table can tell.
func (m *Matrix) checkedWeights(order []int, mistakes Mistakes) (weights []float64, known bool) {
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
				chances[trial] *= mistakes.FalseReject
			default:
				chances[trial] *= 1 - mistakes.FalseAccept
			}
			recorded += chance
		}
		if recorded < reached {
			unfit := model.selected != nil || !enoughRecorded(rightBefore.shared(model.recorded), rightBefore.count())
			if recorded == 0 || place > 0 && mistakes.FalseReject > 0 && unfit {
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
func (m *Matrix) expect(c *Checked, order []int, weights []float64, trial int, o Options) {
	c.Tasks++
	reached := 1.0 // the chance that all earlier answers were rejected
	for place, at := range order {
		row := m.models[at].rows[trial]
		if reached == 0 || row == nil {
			return
		}
		tries := reached * weights[place]
		c.Attempts += tries
		c.Cost += tries * float64(row.Cost+o.CheckCost)
		if row.Success {
			c.Solved += tries * (1 - c.FalseReject)
			reached *= c.FalseReject
		} else {
			c.Wrong += tries * c.FalseAccept
			reached *= 1 - c.FalseAccept
		}
	}
}
