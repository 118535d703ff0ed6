// Package learn is the router's judgement: what it believes of each model, and which it tries next.
// It has no lock and no clock, and knows models by their index.
//
// Models fail on the same tasks, so a model's chance is learnt for each level of hardness. A task
// starts at level 0, and is at level n once it has outlasted tries that all but about one task
// in 2^n would have passed. Within a level it is also learnt by which model has failed, as two
// models may share their blind spots.
package learn

import "math"

const (
	levels = 12

	// window is the most answers that a tally holds, so that a model in use is followed closely.
	window = 200
	// halfLife is in tasks. It lets a model that is not in use become worth another try.
	halfLife = 3000
	// fadeEvery is how many tasks pass between two fadings of a class.
	fadeEvery = 50
)

// A Class is what has been learnt of one kind of task.
type Class struct {
	Models  []Model
	dearest float64
	floor   float64
	account account
	Standing
}

// A Standing says how a class is doing, and so what a success is worth.
type Standing struct {
	Tasks  int64 `json:"tasks"`
	Missed int64 `json:"missed"` // those that were not solved
	// Spent and Solved are of the last few hundred tasks.
	Spent  float64 `json:"spent_nanousd"`
	Solved float64 `json:"solved"`
	// Urgency rises with each task that is not solved, and falls with each that is, in the ratio that the floor sets.
	Urgency float64 `json:"urgency"`
}

// A Model is what has been learnt of one, in one class.
type Model struct {
	ByLevel [levels]Tally
	// After has the same by the model that had failed. It is nil until needed, and so is each of its rows.
	After []*[levels]Tally
	Time  Timing
	// Pending counts its tries under way.
	Pending int

	// These follow from ByLevel.
	total Tally
	skill float64
}

// NewClass returns a class that knows nothing.
func NewClass(models int, floor float64) *Class {
	return &Class{Models: make([]Model, models), floor: floor}
}

// A Path is the wrong answers that one task has had.
type Path struct {
	Failed []int
	// unlikeliness is minus the binary logarithm of the chance that all of them would fail.
	unlikeliness float64
	// price is the highest cost for a success among its tries that were not worth their cost, or 0 if all were.
	price float64
}

// Fail adds a model, which had that chance.
func (p *Path) Fail(model int, chance float64) {
	p.Failed = append(p.Failed, model)
	p.unlikeliness -= math.Log2(1 - chance)
}

func (p *Path) level() int {
	if len(p.Failed) == 0 {
		return 0
	}
	return 1 + int(min(p.unlikeliness, levels-2))
}

// Answered takes in a verdict, and the cost of the answer with its check.
func (c *Class) Answered(path *Path, model int, accepted bool, cost float64) {
	c.Spent += cost
	m := &c.Models[model]
	level := path.level()
	m.ByLevel[level].add(accepted, cost)
	for _, failed := range path.Failed {
		c.Row(model, failed)[level].add(accepted, cost)
	}
	m.sumUp()
	c.findDearest()
}

// Row returns the tallies of a model's answers after another had failed.
func (c *Class) Row(model, failed int) *[levels]Tally {
	m := &c.Models[model]
	if m.After == nil {
		m.After = make([]*[levels]Tally, len(c.Models))
	}
	if m.After[failed] == nil {
		m.After[failed] = new([levels]Tally)
	}
	return m.After[failed]
}

// Wasted takes in the cost of a try to which the model gave no answer.
func (c *Class) Wasted(path *Path, model int, cost float64) {
	if cost > 0 {
		c.Spent += cost
		tally := &c.Models[model].ByLevel[path.level()]
		tally.Wasted++
		tally.Cost += cost
		c.Models[model].sumUp()
	}
}

// Dearest returns the highest mean cost of any model's answer.
func (c *Class) Dearest() float64 { return c.dearest }

func (c *Class) findDearest() {
	c.dearest = 0
	for i := range c.Models {
		if t := &c.Models[i].total; t.Answers > 0 {
			c.dearest = max(c.dearest, t.Cost/t.Answers)
		}
	}
}

func (c *Class) fade() {
	const recent = 0.8
	c.Spent *= recent
	c.Solved *= recent
	factor := math.Exp2(-float64(fadeEvery) / halfLife)
	for i := range c.Models {
		m := &c.Models[i]
		m.Time.fade(factor)
		fadeRow(&m.ByLevel, factor)
		m.sumUp()
		for _, row := range m.After {
			if row != nil {
				fadeRow(row, factor)
			}
		}
	}
}

func fadeRow(row *[levels]Tally, factor float64) {
	for i := range row {
		row[i].fade(factor)
	}
}
