package route

import (
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A step with gaps needs its model recorded on LeastRecorded of the trials that reach it, or on LeastPercent of them.
const (
	LeastRecorded = 20
	LeastPercent  = 80
)

func enoughRecorded(recorded, reached int) bool {
	return recorded >= LeastRecorded || 100*recorded >= LeastPercent*reached
}

// rounding is the relative difference under which two estimates are the same number.
const rounding = 1e-12

// Rates are a policy's means for one trial. The cost is in nano-dollars, and includes the checks.
type Rates struct {
	Solved, Cost, Attempts float64
}

// Rates returns the estimate if there is one, and else the means of what is counted.
func (t Totals) Rates() Rates {
	if t.Estimate != nil {
		return *t.Estimate
	}
	count := float64(max(t.Count, 1))
	return Rates{Solved: t.Share(), Cost: float64(t.Cost) / count, Attempts: float64(t.Attempts) / count}
}

// A Step is one model's turn in a policy. A trial reaches it if all earlier tries are recorded and failed.
type Step struct {
	Model    string `json:"model"`
	Reached  int    `json:"reached"`
	Recorded int    `json:"recorded"`
}

// A turn is a step with its results. The trials that were tried stand for all that reached it.
type turn struct {
	Step
	model          *model
	reached, tried set
	solved         int
	cost           ledger.Money
}

// A course is the turns of a policy that any trial reaches.
type course []turn

func (m *Matrix) course(order []int, checkCost ledger.Money) (c course) {
	open := slices.Clone(m.all)
	for _, at := range order {
		if open.count() == 0 {
			break
		}
		t := turn{model: &m.models[at], reached: slices.Clone(open), tried: slices.Clone(open)}
		t.tried.intersect(open, t.model.recorded)
		t.Step = Step{Model: t.model.name, Reached: open.count(), Recorded: t.tried.count()}
		t.solved = t.tried.shared(t.model.solved)
		t.cost = t.model.costOf(t.tried) + checkCost*ledger.Money(t.Recorded)
		open.subtract(t.tried, t.model.solved)
		c = append(c, t)
	}
	return c
}

func (c course) whole() bool {
	return !slices.ContainsFunc(c, func(t turn) bool { return t.Recorded < t.Reached })
}

// thin returns the first step that has too few tries to stand for the others, if any has.
func (c course) thin() *Step {
	for _, t := range c {
		if !enoughRecorded(t.Recorded, t.Reached) {
			return &t.Step
		}
	}
	return nil
}

// add takes a step that the unsolved share reaches, with the totals of its recorded tries.
func (r *Rates) add(tries, solved int, cost ledger.Money) {
	if tries == 0 {
		return
	}
	reach := 1 - r.Solved
	r.Attempts += reach
	r.Cost += reach * float64(cost) / float64(tries)
	r.Solved = 1 - reach*(float64(tries-solved)/float64(tries))
}

func (c course) rates() (r Rates) {
	for _, t := range c {
		r.add(t.Recorded, t.solved, t.cost)
	}
	return r
}

// weights says how many trials one try of each turn stands for. All are 1 in a whole course.
func (c course) weights() (weights []float64) {
	weight := 1.0
	for _, t := range c {
		weight *= float64(t.Reached) / float64(t.Recorded)
		weights = append(weights, weight)
	}
	return weights
}

// spread adds each of the trials' part of the estimate to its task. The part is the estimate, moved
// by how far each of the trial's tries fell from what was expected of it (its influence). So the
// parts of all trials average to the estimate, and in a whole course each is the trial's own result.
func (m *Matrix) spread(c course, trials set, checkCost ledger.Money, parts []Part) {
	ahead := make([]Rates, len(c)+1) // what is expected of a trial that reaches each turn
	for i := range c {
		ahead[i] = c[i:].rates()
	}
	weights := c.weights()
	for trial := range trials.members() {
		part := &parts[m.trials[trial].taskNumber]
		part.Count++
		part.Solved += ahead[0].Solved
		part.Cost += ahead[0].Cost
		part.Attempts += ahead[0].Attempts
		for i, t := range c {
			if !t.tried.has(trial) {
				break
			}
			after := ahead[i+1]
			if t.model.solved.has(trial) {
				after = Rates{Solved: 1}
			}
			part.Solved += weights[i] * (after.Solved - ahead[i].Solved)
			part.Cost += weights[i] * (float64(t.model.cost[trial]+checkCost) + after.Cost - ahead[i].Cost)
			part.Attempts += weights[i] * (1 + after.Attempts - ahead[i].Attempts)
		}
	}
}
