package route

import (
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// missingPairs describes the pairs of trial and model that have no row, or an empty success or cost.
type missingPairs struct {
	Pairs     int         `json:"pairs"`
	EmptyRows int         `json:"empty_rows,omitempty"` // those of the pairs that have a row
	Examples  []pair      `json:"examples"`
	Selected  []selection `json:"selected"`
}

// A pair is a task and a model.
type pair struct {
	Task  string `json:"task"`
	Model string `json:"model"`
}

func (m *matrix) missing() missingPairs {
	const examples = 5
	missing := missingPairs{EmptyRows: m.emptyRows, Examples: []pair{}, Selected: []selection{}}
	gaps := newSet(len(m.trials))
	for i := range m.models {
		model := &m.models[i]
		gaps.subtract(m.all, model.recorded)
		missing.Pairs += gaps.count()
		for trial := range gaps.members() {
			if len(missing.Examples) == examples {
				break
			}
			missing.Examples = append(missing.Examples, pair{Task: m.trials[trial].task, Model: model.name})
		}
		if model.selected != nil {
			missing.Selected = append(missing.Selected, *model.selected)
		}
	}
	return missing
}

// A selection is evidence of selection bias: the trials that a model has are easier or harder than
// those that it lacks. It goes by the results of another model, which was tried on both.
type selection struct {
	Model string `json:"model"`
	After string `json:"after"`
	// The share that the other solves where the model is recorded, and where it is not.
	SuccessThere     float64 `json:"success_there"`
	SuccessElsewhere float64 `json:"success_elsewhere"`
}

// lacksHarder reports whether it is the harder trials that the model lacks. In a router's ledger it is the easier.
func (s selection) lacksHarder() bool { return s.SuccessThere > s.SuccessElsewhere }

// canFillGaps reports whether the model's rows may stand for its missing ones, first in a policy or
// later. Rows from the harder trials are fit to follow failures. Rows from the easier are never fit.
func (m *model) canFillGaps(first bool) bool {
	return m.selected == nil || !first && !m.selected.lacksHarder()
}

// findSelection looks among some trials for the other model whose results best predict where the
// subject is recorded. It returns nil if none clearly does, so a bias that no model shows goes unnoticed.
func (m *matrix) findSelection(subject *model, among set) (found *selection) {
	const leastEvidence = 20 // high, because every pair of models is tested
	if among.shared(subject.recorded) == among.count() {
		return nil
	}
	has := among.and(subject.recorded)
	solves := among.and(subject.solved)
	strongest := 0.0
	for _, other := range m.models {
		seen := other.recorded.shared(among)
		// A model that was tried only after the subject had failed says nothing of the subject's trials.
		follows := seen < has.count() && 2*other.recorded.shared(solves) <= solves.count()
		there := other.recorded.shared(has)
		elsewhere := seen - there
		if follows || there == 0 || elsewhere == 0 {
			continue
		}
		solvedThere := other.solved.shared(has)
		solvedElsewhere := other.solved.shared(among) - solvedThere
		s := selection{
			Model:            subject.name,
			After:            other.name,
			SuccessThere:     share(solvedThere, there),
			SuccessElsewhere: share(solvedElsewhere, elsewhere),
		}
		evidence := stats.GStatistic(solvedThere, there, solvedElsewhere, elsewhere)
		onlyAfterFailures := s.SuccessElsewhere-s.SuccessThere == 1 // as in a cascade's own log
		if (evidence >= leastEvidence || onlyAfterFailures) && evidence > strongest {
			strongest = evidence
			found = &s
		}
	}
	return found
}
