package cascade

import "math"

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
	Solved         float64  `json:"solved"` // a right answer was accepted
	Wrong          float64  `json:"wrong"`  // a wrong answer was accepted
	Attempts       float64  `json:"attempts"`
	Cost           float64  `json:"cost_nanousd"`
	CostPerSuccess *float64 `json:"cost_per_success_nanousd"`
}

// checked leaves out the rates that too few trials can be played at. After a right answer is
// rejected the next model is needed, and a router's ledger has no row for it.
func (m *Matrix) checked(order []int, o Options) (rows []Checked) {
	judged := m.judged(order)
	for _, mistakes := range o.Mistakes {
		trials := judged
		if mistakes.FalseReject > 0 {
			trials = m.common(order)
		}
		if !judgedEnough(trials.count(), judged.count()) {
			continue
		}
		c := Checked{Mistakes: mistakes}
		for trial := range trials.members() {
			m.expect(&c, order, trial, o)
		}
		if c.Solved > 0 {
			c.CostPerSuccess = new(math.Round(c.Cost / c.Solved))
		}
		c.Cost = math.Round(c.Cost)
		rows = append(rows, c)
	}
	return rows
}

// expect adds one trial. If every answer is rejected, none is delivered.
func (m *Matrix) expect(c *Checked, order []int, trial int, o Options) {
	c.Tasks++
	reached := 1.0 // the chance that all earlier answers were rejected
	for _, at := range order {
		if reached == 0 {
			return
		}
		row := m.models[at].rows[trial]
		c.Attempts += reached
		c.Cost += reached * float64(row.Cost+o.CheckCost)
		if row.Success {
			c.Solved += reached * (1 - c.FalseReject)
			reached *= c.FalseReject
		} else {
			c.Wrong += reached * c.FalseAccept
			reached *= 1 - c.FalseAccept
		}
	}
}
