package route

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// A run is what a policy does with one trial.
type run struct {
	solved   bool
	attempts int
	cost     ledger.Money
	timed    bool
	seconds  float64
}

// play reports whether every try that the trial needs is recorded. If not, the run means nothing.
func (m *Matrix) play(order []int, trial int, checkCost ledger.Money) (r run, recorded bool) {
	r.timed = true
	for _, at := range order {
		row := m.models[at].rows[trial]
		if row == nil {
			return r, false
		}
		r.attempts++
		r.cost += row.Cost + checkCost
		r.timed = r.timed && row.Timed
		r.seconds += row.Seconds
		if row.Success {
			r.solved = true
			break
		}
	}
	return r, true
}

func (t *Totals) count(r run) {
	t.Add(r.solved, r.cost)
	t.Attempts += r.attempts
}

func (m *Matrix) policy(order []int, checkCost ledger.Money) *Policy {
	p := &Policy{Models: m.names(order)}
	c := m.course(order, checkCost)
	weights := c.weights()
	var times []timing
	for trial := range m.trials {
		r, recorded := m.play(order, trial, checkCost)
		if !recorded {
			continue
		}
		p.count(r)
		if r.timed {
			times = append(times, timing{seconds: r.seconds, weight: weights[r.attempts-1]})
		}
	}
	p.Thin = c.thin()
	if p.Thin == nil {
		p.Seconds = sumUp(times)
	}
	if c.whole() {
		return p
	}
	if p.Thin == nil {
		p.Estimate = new(c.rates())
	}
	for _, t := range c {
		p.Steps = append(p.Steps, t.Step)
		selection := m.selection(t.model, t.reached)
		if selection == nil && t.Recorded < t.Reached && !t.model.standsIn(false) {
			selection = t.model.selected // too few trials reach the step to show it again
		}
		if selection != nil {
			p.Selected = append(p.Selected, *selection)
		}
	}
	return p
}

// A timing is how long a trial took, and the number of trials that it stands for.
type timing struct{ seconds, weight float64 }

func sumUp(times []timing) *Seconds {
	if len(times) == 0 {
		return nil
	}
	slices.SortFunc(times, func(a, b timing) int { return cmp.Compare(a.seconds, b.seconds) })
	var sum, weight float64
	for _, t := range times {
		sum += t.weight * t.seconds
		weight += t.weight
	}
	s := &Seconds{Tasks: len(times), Mean: sum / weight}
	below := 0.0
	for _, t := range times {
		s.P95 = t.seconds
		below += t.weight
		if 100*below >= 95*weight {
			break
		}
	}
	return s
}
