package learn

import (
	"math"
	"math/rand/v2"
	"time"
)

// A Model is what has been learnt of one model, in one class.
type Model struct {
	byLevel row
	// after has the same by the model that had failed. It is nil until needed, and so is each of its rows.
	after []*row
	Time  Timing
	// Pending counts its tries under way.
	Pending int

	// These follow from byLevel.
	total   tally
	logOdds float64 // of an accepted answer at level 0
}

// chanceAt returns a model's chance at a level. Each level is taken to halve the odds, which
// lets the answers at one level say something of all the others.
func chanceAt(logOdds float64, level int) float64 {
	return 1 / (1 + math.Ldexp(math.Exp(-logOdds), level))
}

// refit brings what follows from the model's tallies up to date.
func (m *Model) refit() {
	m.total = tally{}
	for _, t := range m.byLevel {
		m.total.Answers += t.Answers
		m.total.Accepted += t.Accepted
		m.total.Wasted += t.Wasted
		m.total.Cost += t.Cost
	}
	m.logOdds = m.fitLogOdds()
}

// fitLogOdds finds the most likely log-odds by Newton's method.
func (m *Model) fitLogOdds() float64 {
	const (
		steps = 8
		// mostWeight keeps the one level at which a model is in use from deciding for all.
		mostWeight = 30
	)
	logOdds := 0.0
	for range steps {
		// It starts from answers at level 0 of which half were accepted.
		chance := chanceAt(logOdds, 0)
		surplus := evenPrior * (0.5 - chance)
		slope := evenPrior * chance * (1 - chance)
		for level, t := range m.byLevel {
			if t.Answers > 0 {
				weight := min(1, mostWeight/t.Answers)
				chance = chanceAt(logOdds, level)
				surplus += weight * (t.Accepted - t.Answers*chance)
				slope += weight * t.Answers * chance * (1 - chance)
			}
		}
		logOdds += min(max(-1, surplus/slope), 1) // a longer step can overshoot
	}
	return logOdds
}

// How much each prior weighs, in answers. All these figures were chosen on recorded and generated
// tables of outcomes, on which halving or doubling any one moves the cost by a few percent.
const (
	evenPrior  = 2  // an even chance, for a model of which nothing is known
	levelPrior = 6  // what the other levels suggest, for one level
	afterPrior = 20 // what the level shows, for the tries after one model's failure

	// freeAnswers is how many answers at no cost a mean cost is mixed with. As a model's one
	// expensive answer decays, this earns it another try.
	freeAnswers = 0.5

	// exploration is the share of its standard deviation by which an estimate is varied. The whole
	// of it, as in plain Thompson sampling, spends more on finding out than a few thousand tasks repay.
	exploration = 0.7
)

// An estimate is what is expected of a try, and how many answers that rests on.
type estimate struct {
	chance, cost, weight float64
	bills                float64 // all that the cost rests on, at any level
}

// update returns the estimate after the tally. What came before counts for at most mostPrior answers.
func (e estimate) update(t *tally, mostPrior float64) estimate {
	prior := min(e.weight, mostPrior)
	if t.bills() == 0 {
		e.weight = prior
		return e
	}
	prior = max(prior, leastWeight) // a tally may have nothing but waste
	weight := prior + t.Answers
	updated := estimate{chance: (e.chance*prior + t.Accepted) / weight, weight: weight, bills: e.bills + t.bills()}
	if e.bills > 0 {
		updated.cost = (e.cost*prior + t.Cost) / weight
	} else {
		updated.cost = t.meanCost()
	}
	return updated
}

// estimateAt returns what is expected of the model at a level. Its chance starts from its odds. Its cost
// starts from that at the levels below or, if it was never tried there, from that at any.
func (m *Model) estimateAt(level int) estimate {
	e := estimate{weight: evenPrior}
	for l := range level + 1 {
		e = e.update(&m.byLevel[l], levelPrior)
	}
	if e.bills == 0 {
		e = e.update(&m.total, 0)
	}
	own := &m.byLevel[level]
	prior := min(evenPrior+m.total.Answers-own.Answers, levelPrior)
	e.weight = prior + own.Answers
	e.chance = (chanceAt(m.logOdds, level)*prior + own.Accepted) / e.weight
	return e
}

// estimateAfter returns what is expected of the model, given the failures so far.
func (m *Model) estimateAfter(history *History) estimate {
	level := history.level()
	e := m.estimateAt(level)

	// The failure that tells most against the model is the one to go by.
	worst := e
	for i, failed := range history.Failed {
		var after tally
		if m.after != nil && m.after[failed] != nil {
			after = m.after[failed][level]
		}
		given := e.update(&after, afterPrior)
		if i == 0 || given.chance < worst.chance {
			worst = given
		}
	}
	return worst
}

// draw returns a chance and a cost that the estimate allows.
func (e estimate) draw(random *rand.Rand) (chance, cost float64) {
	const leastChance = 1e-6
	chance = e.chance + exploration*random.NormFloat64()*math.Sqrt(e.chance*(1-e.chance)/(e.weight+1))
	cost = e.cost * math.Exp(exploration*random.NormFloat64()/math.Sqrt(e.weight))
	if e.bills > 0 {
		cost *= e.bills / (e.bills + freeAnswers)
	}
	return min(max(leastChance, chance), 1), cost
}

// upperBound returns the upper end of Wilson's interval for the chance, at z standard deviations.
func (e estimate) upperBound(z float64) float64 {
	n := e.weight
	return min(1, (e.chance+z*z/(2*n)+z*math.Sqrt(e.chance*(1-e.chance)/n+z*z/(4*n*n)))/(1+z*z/n))
}

// leastWeight is the weight below which what is left of a tally is dropped.
const leastWeight = 0.01

// A tally sums up one model's answers in one situation. Its counts decay, and so are not whole.
type tally struct {
	Answers  float64 `json:"answers"`
	Accepted float64 `json:"accepted"`
	// Wasted counts the tries that were billed and gave no answer. Cost includes theirs.
	Wasted float64 `json:"wasted,omitempty"`
	Cost   float64 `json:"cost_nanousd"`
}

func (t *tally) bills() float64 { return t.Answers + t.Wasted }

// meanCost returns that of an answer, or with none yet all that has been spent for one.
func (t *tally) meanCost() float64 { return t.Cost / max(t.Answers, min(1, t.bills())) }

func (t *tally) add(accepted bool, cost float64) {
	if t.Answers > window-1 {
		t.decay((window - 1) / t.Answers)
	}
	t.Answers++
	if accepted {
		t.Accepted++
	}
	t.Cost += cost
}

func (t *tally) decay(factor float64) {
	t.Answers *= factor
	t.Accepted *= factor
	t.Wasted *= factor
	t.Cost *= factor
	if t.bills() < leastWeight {
		*t = tally{}
	}
}

// A row has a tally for each level.
type row [levels]tally

func (r *row) decay(factor float64) {
	for i := range r {
		r[i].decay(factor)
	}
}

// A Timing sums up the logarithms of a model's times in nanoseconds, which are taken to be normal.
type Timing struct {
	Count   float64 `json:"count"`
	Sum     float64 `json:"sum"`
	Squares float64 `json:"squares"`
}

// Add takes in the time of an answer with its check.
func (t *Timing) Add(took time.Duration) {
	const timesKept = 50 // a model's speed changes more often than its chance
	if t.Count > timesKept-1 {
		t.decay((timesKept - 1) / t.Count)
	}
	x := logOf(took)
	t.Count++
	t.Sum += x
	t.Squares += x * x
}

// AddTimedOut takes in a try that the deadline ended. It would have taken longer, by an unknown
// amount. One that was cut before its usual time says nothing.
func (t *Timing) AddTimedOut(after time.Duration) {
	const guess = 2
	if guess*after > t.Typical() {
		t.Add(guess * after)
	}
}

func (t *Timing) decay(factor float64) {
	t.Count *= factor
	t.Sum *= factor
	t.Squares *= factor
	if t.Count < 10*leastWeight { // sooner, as a slow model has no other way back
		*t = Timing{}
	}
}

// Typical returns the median, or 0 if it is unknown.
func (t *Timing) Typical() time.Duration {
	if t.Count == 0 {
		return 0
	}
	return time.Duration(math.Exp(t.Sum / t.Count))
}

// chanceWithin returns the chance of an answer in that time.
func (t *Timing) chanceWithin(limit time.Duration) float64 {
	switch {
	case limit <= 0:
		return 0
	case t.Count == 0:
		return 1
	}
	mean := t.Sum / t.Count
	// A few times that agree do not show that all will.
	const unknownVariance = 0.25
	variance := max(0, t.Squares/t.Count-mean*mean) + unknownVariance/(t.Count*t.Count)
	return math.Erfc((mean-logOf(limit))/math.Sqrt(2*variance)) / 2
}

func logOf(d time.Duration) float64 { return math.Log(float64(max(1, d))) }
