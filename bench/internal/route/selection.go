package route

import (
	"math"
	"slices"
)

// A Selection says that the trials that a model has are unlike those that it lacks, by another's results.
type Selection struct {
	Model string `json:"model"`
	After string `json:"after"`
	// The share that the other solves where the model is recorded, and where it is not.
	SuccessThere     float64 `json:"success_there"`
	SuccessElsewhere float64 `json:"success_elsewhere"`
}

// Flatters reports whether it is the harder trials that the model lacks. In a router's ledger it is the easier.
func (s Selection) Flatters() bool { return s.SuccessThere > s.SuccessElsewhere }

// standsIn reports whether the model's rows may stand for its gaps, at a place in a policy. Rows
// that follow failures are fit to follow failures. Rows that flatter do so at every place.
func (m *model) standsIn(first bool) bool {
	return m.selected == nil || !first && !m.selected.Flatters()
}

// selection looks among some trials for the other model whose results best predict where this one
// is recorded. It returns nil if none clearly does.
func (m *Matrix) selection(subject *model, among set) (selection *Selection) {
	if among.within(subject.recorded) {
		return nil
	}
	has := slices.Clone(among)
	has.intersect(among, subject.recorded)
	solves := slices.Clone(among)
	solves.intersect(among, subject.solved)
	strongest := 0.0
	for _, witness := range m.models {
		seen := witness.recorded.shared(among)
		// A model that was tried only after the subject had failed says nothing of the subject's trials.
		follows := seen < has.count() && 2*witness.recorded.shared(solves) <= solves.count()
		there := witness.recorded.shared(has)
		elsewhere := seen - there
		if follows || there == 0 || elsewhere == 0 {
			continue
		}
		solved := witness.solved.shared(among)
		solvedThere := witness.solved.shared(has)
		s := Selection{
			Model:            subject.name,
			After:            witness.name,
			SuccessThere:     float64(solvedThere) / float64(there),
			SuccessElsewhere: float64(solved-solvedThere) / float64(elsewhere),
		}
		// A ratio of likelihoods, as the normal approximation cries wolf over a few gaps and a strong witness.
		evidence := 2 * (fit(solvedThere, there) + fit(solved-solvedThere, elsewhere) - fit(solved, seen))
		const bar = 20 // high, because every pair of models is tested
		cascadePattern := s.SuccessElsewhere-s.SuccessThere == 1
		if (evidence >= bar || cascadePattern) && evidence > strongest {
			strongest = evidence
			selection = &s
		}
	}
	return selection
}

// fit is the log-likelihood of some tries at their own share of successes.
func fit(solved, tries int) (sum float64) {
	for _, count := range []int{solved, tries - solved} {
		if count > 0 {
			sum += float64(count) * math.Log(float64(count)/float64(tries))
		}
	}
	return sum
}
