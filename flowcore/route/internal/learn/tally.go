package learn

import (
	"math"
	"time"
)

// forgotten is the weight below which what is left of a tally is dropped.
const forgotten = 0.01

// A Tally sums up one model's answers in one situation. Its counts fade, and so are not whole.
type Tally struct {
	Answers  float64 `json:"answers"`
	Accepted float64 `json:"accepted"`
	// Wasted counts the tries that were billed and gave no answer. Cost includes theirs.
	Wasted float64 `json:"wasted,omitempty"`
	Cost   float64 `json:"cost_nanousd"`
}

func (t *Tally) bills() float64 { return t.Answers + t.Wasted }

// meanCost returns that of an answer, or with none yet all that has been spent for one.
func (t *Tally) meanCost() float64 { return t.Cost / max(t.Answers, min(1, t.bills())) }

func (t *Tally) add(accepted bool, cost float64) {
	if t.Answers > window-1 {
		t.fade((window - 1) / t.Answers)
	}
	t.Answers++
	if accepted {
		t.Accepted++
	}
	t.Cost += cost
}

func (t *Tally) fade(factor float64) {
	t.Answers *= factor
	t.Accepted *= factor
	t.Wasted *= factor
	t.Cost *= factor
	if t.bills() < forgotten {
		*t = Tally{}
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
	const timesKept = 50 // a model's speed changes more often than its skill
	if t.Count > timesKept-1 {
		t.fade((timesKept - 1) / t.Count)
	}
	x := logOf(took)
	t.Count++
	t.Sum += x
	t.Squares += x * x
}

// AddCut takes in a try that the deadline ended. It would have taken longer, by an unknown
// amount. One that was cut before its usual time says nothing.
func (t *Timing) AddCut(after time.Duration) {
	const guess = 2
	if guess*after > t.Typical() {
		t.Add(guess * after)
	}
}

func (t *Timing) fade(factor float64) {
	t.Count *= factor
	t.Sum *= factor
	t.Squares *= factor
	if t.Count < 10*forgotten { // sooner, as a slow model has no other way back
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
