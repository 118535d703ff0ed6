package route

// Missing describes the pairs of trial and model that have no row, or an empty success or cost.
type Missing struct {
	Pairs     int         `json:"pairs"`
	EmptyRows int         `json:"empty_rows,omitempty"` // those of the pairs that have a row
	Examples  []Pair      `json:"examples"`
	Selected  []Selection `json:"selected"`
}

// A Pair is a task and a model.
type Pair struct {
	Task  string `json:"task"`
	Model string `json:"model"`
}

func (m *Matrix) missing() Missing {
	const examples = 5
	missing := Missing{EmptyRows: m.emptyRows, Examples: []Pair{}, Selected: []Selection{}}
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
		if model.selected != nil {
			missing.Selected = append(missing.Selected, *model.selected)
		}
	}
	return missing
}
