package cascade

import "math"

// Missing describes the pairs of trial and model that have no row, or an empty success or cost.
type Missing struct {
	Pairs    int         `json:"pairs"`
	Examples []Pair      `json:"examples"`
	Selected []Selection `json:"selected"`
}

// A Pair is a task and a model.
type Pair struct {
	Task  string `json:"task"`
	Model string `json:"model"`
}

// A Selection says that a model was tried mostly where another had failed, and so on harder tasks.
type Selection struct {
	Model string `json:"model"`
	After string `json:"after"`
	// The share that the other solves where the model is recorded, and where it is not.
	SuccessThere     float64 `json:"success_there"`
	SuccessElsewhere float64 `json:"success_elsewhere"`
}

func (m *Matrix) missing() Missing {
	const examples = 5
	missing := Missing{Examples: []Pair{}, Selected: []Selection{}}
	gaps := newSet(len(m.trials))
	for i := range m.models {
		model := &m.models[i]
		gaps.subtract(m.all, model.recorded)
		missing.Pairs += gaps.count()
		for trial := range gaps.members() {
			if len(missing.Examples) == examples {
				break
			}
			missing.Examples = append(missing.Examples, Pair{Task: m.trials[trial].task, Model: model.name})
		}
		if selection, found := m.selection(model); found {
			missing.Selected = append(missing.Selected, selection)
		}
	}
	return missing
}

// selection looks for the other model whose failures best predict where this one is recorded.
func (m *Matrix) selection(later *model) (selection Selection, found bool) {
	strongest := 0.0
	for _, earlier := range m.models {
		there := float64(earlier.recorded.shared(later.recorded))
		elsewhere := float64(earlier.recorded.count()) - there
		if there == 0 || elsewhere == 0 {
			continue
		}
		solved := float64(earlier.solved.count())
		solvedThere := float64(earlier.solved.shared(later.recorded))
		s := Selection{
			Model:            later.name,
			After:            earlier.name,
			SuccessThere:     solvedThere / there,
			SuccessElsewhere: (solved - solvedThere) / elsewhere,
		}
		gap := s.SuccessElsewhere - s.SuccessThere
		if gap <= 0 {
			continue
		}
		share := solved / (there + elsewhere)
		z := gap / math.Sqrt(share*(1-share)*(1/there+1/elsewhere))
		// The bar is high because every pair of models is tested. A gap of 1 is a cascade's exact pattern.
		const bar = 4
		if (z >= bar || gap == 1) && z > strongest {
			strongest = z
			selection = s
		}
	}
	return selection, strongest > 0
}
