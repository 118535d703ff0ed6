// Package learn holds the router's statistics: what it expects of each model, and which it tries
// next. It has no lock and no clock, and knows models by their index.
//
// The choice is Thompson sampling: each model's chance and cost are drawn at random from what its
// answers so far allow, and the least cost for a success wins. So a model that is little known
// sometimes draws better than the best, and is tried.
//
// Models fail on the same tasks, so a model's chance is learnt for each level of hardness. A task
// starts at level 0, and goes up a level with each halving of the chance that all its tries so far
// would have failed. Within a level the chance is also learnt by which model has failed, as two
// models may make the same mistakes.
package learn

import (
	"errors"
	"math"
	"slices"
)

const (
	levels = 12

	// window is the most answers that a tally holds, so that a model in use is followed closely.
	window = 200
	// halfLife is the number of tasks after which an answer counts half. A model that is not
	// in use thus becomes unknown again, and gets another try.
	halfLife = 3000
	// decayEvery is how many tasks pass between two steps of that decay.
	decayEvery = 50
)

// A Class is what has been learnt of one kind of task.
type Class struct {
	Models      []Model
	HighestCost float64 // the highest mean cost of any model's answer
	floor       float64
	count       floorCount
	Progress
}

// Progress is how a class has done so far, which decides what a success is worth. It is saved.
type Progress struct {
	Tasks  int64 `json:"tasks"`
	Missed int64 `json:"missed"` // those that were not solved
	// Spent and Solved are of the last few hundred tasks.
	Spent  float64 `json:"spent_nanousd"`
	Solved float64 `json:"solved"`
	// Urgency is the logarithm of how many times its mean cost a success is worth. It rises with each
	// task that is not solved, and falls with each that is, in the ratio that the floor sets.
	Urgency float64 `json:"urgency"`
}

// NewClass returns a class that knows nothing.
func NewClass(models int, floor float64) *Class {
	return &Class{Models: make([]Model, models), floor: floor}
}

// A History is the wrong answers that one task has had, which give its level of hardness.
type History struct {
	Failed []int
	// surprisal is minus the binary logarithm of the chance that all of them would fail.
	surprisal float64
	// overpaid is the highest cost for a success among its tries that cost more than a success is
	// worth, and were made only to keep the floor. It is 0 if there was none.
	overpaid float64
}

// Fail adds a model, which had that chance.
func (h *History) Fail(model int, chance float64) {
	h.Failed = append(h.Failed, model)
	h.surprisal -= math.Log2(1 - chance)
}

func (h *History) level() int {
	if len(h.Failed) == 0 {
		return 0
	}
	return 1 + int(min(h.surprisal, levels-2))
}

// Answered takes in a verdict, and the cost of the answer with its check.
func (c *Class) Answered(history *History, model int, accepted bool, cost float64) {
	c.Spent += cost
	m := &c.Models[model]
	level := history.level()
	m.byLevel[level].add(accepted, cost)
	for _, failed := range history.Failed {
		c.rowAfter(model, failed)[level].add(accepted, cost)
	}
	m.refit()
	c.findHighestCost()
}

// rowAfter returns the tallies of a model's answers after another had failed.
func (c *Class) rowAfter(model, failed int) *row {
	m := &c.Models[model]
	if m.after == nil {
		m.after = make([]*row, len(c.Models))
	}
	if m.after[failed] == nil {
		m.after[failed] = new(row)
	}
	return m.after[failed]
}

// Wasted takes in the cost of a try to which the model gave no answer.
func (c *Class) Wasted(history *History, model int, cost float64) {
	if cost > 0 {
		c.Spent += cost
		t := &c.Models[model].byLevel[history.level()]
		t.Wasted++
		t.Cost += cost
		c.Models[model].refit()
	}
}

func (c *Class) findHighestCost() {
	c.HighestCost = 0
	for i := range c.Models {
		if t := &c.Models[i].total; t.Answers > 0 {
			c.HighestCost = max(c.HighestCost, t.Cost/t.Answers)
		}
	}
}

// decay makes all that has been learnt count for a little less.
func (c *Class) decay() {
	const recent = 0.8
	c.Spent *= recent
	c.Solved *= recent
	factor := math.Exp2(-float64(decayEvery) / halfLife)
	for i := range c.Models {
		m := &c.Models[i]
		m.Time.decay(factor)
		m.byLevel.decay(factor)
		m.refit()
		for _, after := range m.after {
			if after != nil {
				after.decay(factor)
			}
		}
	}
}

// Saved is a class with its models known by name, so that it outlives a change in their list.
// Its JSON keys, and those of the types in it, are a stored format.
type Saved struct {
	Progress
	Models map[string]savedModel `json:"models"`
}

// A savedModel has its tallies by level.
type savedModel struct {
	ByLevel []tally            `json:"by_level"`
	After   map[string][]tally `json:"after,omitempty"`
	Time    Timing             `json:"time"`
}

// Save returns a copy. names are those of the models.
func (c *Class) Save(names []string) Saved {
	saved := Saved{Progress: c.Progress, Models: map[string]savedModel{}}
	for i := range c.Models {
		m := &c.Models[i]
		model := savedModel{ByLevel: m.byLevel.used(), After: map[string][]tally{}, Time: m.Time}
		for failed, after := range m.after {
			if after != nil {
				model.After[names[failed]] = after.used()
			}
		}
		saved.Models[names[i]] = model
	}
	return saved
}

func (r *row) used() []tally {
	n := levels
	for n > 0 && r[n-1] == (tally{}) {
		n--
	}
	return slices.Clone(r[:n])
}

// Restore returns the class for the models of those names. Any others are dropped.
func (s *Saved) Restore(names []string, floor float64) (*Class, error) {
	c := NewClass(len(names), floor)
	c.Progress = s.Progress
	valid := 0 <= s.Missed && s.Missed <= s.Tasks && inRange(s.Spent, s.Solved, s.Urgency) && s.Urgency <= mostUrgency
	for i, name := range names {
		saved := s.Models[name]
		m := &c.Models[i]
		m.Time = saved.Time
		valid = valid && m.Time.valid() && m.byLevel.restore(saved.ByLevel)
		for failed, failedName := range names {
			if after, known := saved.After[failedName]; known {
				valid = valid && c.rowAfter(i, failed).restore(after)
			}
		}
	}
	if !valid {
		return nil, errors.New("it has a figure that no router could have learnt")
	}
	for i := range c.Models {
		c.Models[i].refit()
	}
	c.findHighestCost()
	return c, nil
}

func (r *row) restore(saved []tally) (valid bool) {
	copy(r[:], saved)
	return len(saved) <= levels && !slices.ContainsFunc(saved, func(t tally) bool {
		return !inRange(t.Answers, t.Accepted, t.Wasted, t.Cost) || t.Accepted > t.Answers || t.Answers > window+1
	})
}

func (t *Timing) valid() bool {
	return inRange(t.Count, t.Sum, t.Squares) && t.Sum <= t.Count*logOf(math.MaxInt64)
}

func inRange(figures ...float64) bool {
	const largest = 1e30 // sums and products of such figures stay finite
	return slices.Min(figures) >= 0 && slices.Max(figures) < largest
}
