package route

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// A policy is an order in which to try models until an answer is accepted, with what it achieves.
type policy struct {
	Models []string `json:"models"`
	totals
	Seconds  *timeSummary `json:"seconds,omitempty"`          // nil if no trial has the time of every try
	Steps    cascade      `json:"steps,omitempty"`            // nil if no try that it needs is missing
	TooFew   *step        `json:"too_few_recorded,omitempty"` // the step that prevents an estimate, if any
	Selected []selection  `json:"selected,omitempty"`         // the steps whose recorded tries look biased
}

// A timeSummary is how long a policy's tries take together, on the trials where that is known.
type timeSummary struct {
	Tasks int     `json:"tasks"`
	Mean  float64 `json:"mean"`
	P95   float64 `json:"p95"`
}

// totals are what some way of routing achieves. They count the trials for which every try that is
// needed is recorded. If that is not all trials they are no fair sample, as a trial that is solved
// early needs fewer tries. The estimate is then the figure to use.
type totals struct {
	Count    int          `json:"tasks"`
	Solved   int          `json:"solved"`
	Attempts int          `json:"attempts"`
	Cost     ledger.Money `json:"cost_nanousd"` // with the checks

	// These two are set by finish.
	CostPerSuccess *ledger.Money `json:"cost_per_success_nanousd"`
	MeetsFloor     bool          `json:"meets_floor"`

	Estimate *rates `json:"estimate,omitempty"` // nil if no try that is needed is missing, or too many are
}

func (t *totals) add(r run) {
	t.Count++
	t.Attempts += r.attempts
	t.Cost += r.cost
	if r.solved {
		t.Solved++
	}
}

// finish works out the figures that follow from the others.
func (t *totals) finish(floor float64) {
	if cost, ok := (ledger.Totals{Cost: t.Cost, Completed: int64(t.Solved)}).CostPerSuccess(); ok {
		t.CostPerSuccess = &cost
	}
	t.MeetsFloor = t.meets(floor)
}

// meets reports whether the share solved is at least the floor. Without an estimate both are the floats
// nearest to their fractions, so equal fractions compare equal, and a floor of up to nine decimals is exact.
func (t totals) meets(floor float64) bool {
	if t.Estimate != nil {
		return compareEstimates(t.Estimate.Solved, floor) >= 0
	}
	return share(t.Solved, t.Count) >= floor
}

// rates returns the estimate if there is one, and else the means of what is counted.
func (t totals) rates() rates {
	if t.Estimate != nil {
		return *t.Estimate
	}
	count := float64(max(t.Count, 1))
	return rates{Solved: share(t.Solved, t.Count), Cost: float64(t.Cost) / count, Attempts: float64(t.Attempts) / count}
}

// share is 0 of none.
func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// A run is what a policy does with one trial.
type run struct {
	solved   bool
	attempts int
	cost     ledger.Money
	timed    bool
	seconds  float64
}

// follow runs a policy on a trial. If a try that it needs is not recorded, the run means nothing.
func (m *matrix) follow(order []int, trial int, checkCost ledger.Money) (r run, recorded bool) {
	r.timed = true
	for _, at := range order {
		row := m.models[at].rows[trial]
		if row == nil {
			return r, false
		}
		r.attempts++
		r.cost += row.cost + checkCost
		r.timed = r.timed && row.timed
		r.seconds += row.seconds
		if row.success {
			r.solved = true
			break
		}
	}
	return r, true
}

func (m *matrix) policy(order []int, o Options) *policy {
	c := m.cascade(order, o.CheckCost)
	p := &policy{Models: m.names(order), TooFew: c.tooFew()}
	var times []stats.Weighted
	for trial := range m.trials {
		r, recorded := m.follow(order, trial, o.CheckCost)
		if !recorded {
			continue
		}
		p.add(r)
		if r.timed && p.TooFew == nil {
			times = append(times, stats.Weighted{Value: r.seconds, Weight: c[r.attempts-1].weight})
		}
	}
	if len(times) > 0 {
		p.Seconds = &timeSummary{Tasks: len(times)}
		p.Seconds.Mean, p.Seconds.P95 = stats.MeanAndPercentile(times, 95)
	}
	if slices.ContainsFunc(c, step.hasGaps) {
		p.Steps = c
		if p.TooFew == nil {
			p.Estimate = new(c.rates())
		}
	}
	for _, s := range c {
		biased := m.findSelection(s.model, s.reached)
		if biased == nil && s.hasGaps() && !s.model.canFillGaps(false) {
			biased = s.model.selected // too few trials reach the step to show it again
		}
		if biased != nil {
			p.Selected = append(p.Selected, *biased)
		}
	}
	p.finish(o.Floor)
	p.MeetsFloor = p.MeetsFloor && p.TooFew == nil
	return p
}

// A step with gaps needs its model recorded on leastRecorded of the trials that reach it, or on leastPercent of them.
const (
	leastRecorded = 20
	leastPercent  = 80
)

func enoughRecorded(recorded, reached int) bool {
	return recorded >= leastRecorded || 100*recorded >= leastPercent*reached
}

// rates are a policy's means for one trial. The cost is in nano-dollars, and includes the checks.
type rates struct {
	Solved, Cost, Attempts float64
}

// MarshalJSON gives the costs in whole nano-dollars.
func (r rates) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Share          float64  `json:"share_solved"`
		Attempts       float64  `json:"attempts_per_task"`
		Cost           float64  `json:"cost_per_task_nanousd"`
		CostPerSuccess *float64 `json:"cost_per_success_nanousd"`
	}{r.Solved, r.Attempts, math.Round(r.Cost), roundedRatio(r.Cost, r.Solved)})
}

// roundedRatio returns the cost for a success, or nil if nothing was solved.
func roundedRatio(cost, solved float64) *float64 {
	if solved <= 0 {
		return nil
	}
	return new(math.Round(cost / solved))
}

// add takes a step that the unsolved share reaches, with the totals of its recorded tries.
func (r *rates) add(tries, solved int, cost ledger.Money) {
	if tries == 0 {
		return
	}
	reach := 1 - r.Solved
	r.Attempts += reach
	r.Cost += reach * float64(cost) / float64(tries)
	r.Solved = 1 - reach*(float64(tries-solved)/float64(tries))
}

// A cascade is those steps of a policy that any trial reaches.
//
// If tries are missing, it estimates the policy as in a survival analysis: the trials that reach a
// step and have its model recorded stand for all that reach it. That is fair to gaps at random, and
// to the log of a router that tried the models in the same order.
type cascade []step

// A step is one model's turn in a policy. A trial reaches it if all earlier tries are recorded and failed.
type step struct {
	Model    string `json:"model"`
	Reached  int    `json:"reached"`
	Recorded int    `json:"recorded"`

	model          *model
	reached, tried set
	solved         int
	cost           ledger.Money
	weight         float64 // how many trials one try stands for; 1 if none is missing so far
}

func (s step) hasGaps() bool { return s.Recorded < s.Reached }

func (m *matrix) cascade(order []int, checkCost ledger.Money) (c cascade) {
	open := slices.Clone(m.all)
	weight := 1.0
	for _, at := range order {
		if open.count() == 0 {
			break
		}
		s := step{Model: m.modelNames[at], model: &m.models[at], reached: slices.Clone(open)}
		s.tried = open.and(s.model.recorded)
		s.Reached = open.count()
		s.Recorded = s.tried.count()
		s.solved = s.tried.shared(s.model.solved)
		s.cost = s.model.costOf(s.tried) + checkCost*ledger.Money(s.Recorded)
		weight *= float64(s.Reached) / float64(s.Recorded)
		s.weight = weight
		open.subtract(s.tried, s.model.solved)
		c = append(c, s)
	}
	return c
}

// tooFew returns the first step that has too few tries to stand for the others, if any has.
func (c cascade) tooFew() *step {
	for _, s := range c {
		if !enoughRecorded(s.Recorded, s.Reached) {
			return &s
		}
	}
	return nil
}

func (c cascade) rates() (r rates) {
	for _, s := range c {
		r.add(s.Recorded, s.solved, s.cost)
	}
	return r
}
