package learn

import "math"

// A model's skill is the logarithm of its odds at level 0, and each level is taken to halve those.
// That lets its answers at one level say something of all the others.

func chanceAt(skill float64, level int) float64 {
	return 1 / (1 + math.Ldexp(math.Exp(-skill), level))
}

// sumUp brings what follows from the model's tallies up to date.
func (m *Model) sumUp() {
	m.total = Tally{}
	for _, t := range m.ByLevel {
		m.total.Answers += t.Answers
		m.total.Accepted += t.Accepted
		m.total.Wasted += t.Wasted
		m.total.Cost += t.Cost
	}
	m.skill = m.fitSkill()
}

// fitSkill finds the likeliest skill by Newton's method.
func (m *Model) fitSkill() float64 {
	const (
		steps = 8
		// mostWeight keeps the one level at which a model is in use from deciding for all.
		mostWeight = 30
	)
	skill := 0.0
	for range steps {
		// It starts from answers at level 0 of which half were accepted.
		chance := chanceAt(skill, 0)
		surplus := trustInNothing * (0.5 - chance)
		slope := trustInNothing * chance * (1 - chance)
		for level, t := range m.ByLevel {
			if t.Answers > 0 {
				weight := min(1, mostWeight/t.Answers)
				chance = chanceAt(skill, level)
				surplus += weight * (t.Accepted - t.Answers*chance)
				slope += weight * t.Answers * chance * (1 - chance)
			}
		}
		skill += min(max(-1, surplus/slope), 1) // a longer step can overshoot
	}
	return skill
}
