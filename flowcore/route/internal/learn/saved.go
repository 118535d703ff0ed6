package learn

import (
	"errors"
	"math"
	"slices"
)

// Saved is a class with its models known by name, so that it outlives a change in their list.
type Saved struct {
	Standing
	Models map[string]SavedModel `json:"models"`
}

// A SavedModel has its tallies by level.
type SavedModel struct {
	ByLevel []Tally            `json:"by_level"`
	After   map[string][]Tally `json:"after,omitempty"`
	Time    Timing             `json:"time"`
}

// Save returns a copy. names are those of the models.
func (c *Class) Save(names []string) Saved {
	saved := Saved{Standing: c.Standing, Models: map[string]SavedModel{}}
	for i := range c.Models {
		m := &c.Models[i]
		model := SavedModel{ByLevel: usedPart(&m.ByLevel), After: map[string][]Tally{}, Time: m.Time}
		for failed, row := range m.After {
			if row != nil {
				model.After[names[failed]] = usedPart(row)
			}
		}
		saved.Models[names[i]] = model
	}
	return saved
}

func usedPart(row *[levels]Tally) []Tally {
	used := levels
	for used > 0 && row[used-1] == (Tally{}) {
		used--
	}
	return slices.Clone(row[:used])
}

var errImpossible = errors.New("it has a figure that no router could have learnt")

// Restore returns the class for the models of those names. Any others are dropped.
func (s *Saved) Restore(names []string, floor float64) (*Class, error) {
	c := NewClass(len(names), floor)
	c.Standing = s.Standing
	valid := 0 <= s.Missed && s.Missed <= s.Tasks && inRange(s.Spent, s.Solved, s.Urgency) && s.Urgency <= mostUrgency
	for i, name := range names {
		saved := s.Models[name]
		m := &c.Models[i]
		m.Time = saved.Time
		valid = valid && m.Time.valid() && restoreRow(&m.ByLevel, saved.ByLevel)
		for failed, failedName := range names {
			if row, known := saved.After[failedName]; known {
				valid = valid && restoreRow(c.Row(i, failed), row)
			}
		}
	}
	if !valid {
		return nil, errImpossible
	}
	for i := range c.Models {
		c.Models[i].sumUp()
	}
	c.findDearest()
	return c, nil
}

func restoreRow(row *[levels]Tally, saved []Tally) (valid bool) {
	copy(row[:], saved)
	return len(saved) <= levels && !slices.ContainsFunc(saved, func(t Tally) bool {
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
