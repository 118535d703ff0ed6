package route

import (
	"math"

	"github.com/aclements/go-moremath/stats"

	"github.com/flowbench/flowbench/ledger"
)

// A Tally adds up results: those of rows, or of a policy on tasks.
type Tally struct {
	Count, Solved int
	Cost          ledger.Money
}

// Add counts one more result.
func (t *Tally) Add(solved bool, cost ledger.Money) {
	t.Count++
	t.Cost += cost
	if solved {
		t.Solved++
	}
}

// Share returns the share solved, which is 0 of none.
func (t Tally) Share() float64 { return float64(t.Solved) / float64(max(t.Count, 1)) }

// CostPerSuccess rounds half up. It is nil if nothing was solved.
func (t Tally) CostPerSuccess() *ledger.Money {
	cost, ok := ledger.Totals{Cost: t.Cost, Completed: int64(t.Solved)}.CostPerSuccess()
	if !ok {
		return nil
	}
	return &cost
}

// An Interval holds a figure with 95% confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Intervals are those of a sample. One is nil if the sample is too small to give it.
type Intervals struct {
	Success        *Interval `json:"success"`
	CostPerSuccess *Interval `json:"cost_per_success_nanousd"`
}

// A Sample has a tally for each task. Results of one task tend to be alike, so it is the tasks
// that count as independent.
type Sample []Tally

// Total adds the tasks up.
func (s Sample) Total() (total Tally) {
	for _, task := range s {
		total.Count += task.Count
		total.Solved += task.Solved
		total.Cost += task.Cost
	}
	return total
}

// inflation says how many results are worth one independent result (Kish's design effect).
func (s Sample) inflation() float64 {
	total := s.Total()
	share := total.Share()
	if total.Solved == 0 || total.Solved == total.Count {
		return float64(total.Count) / float64(len(s)) // nothing shows that a task's results differ
	}
	squares := 0.0
	for _, task := range s {
		excess := float64(task.Solved) - share*float64(task.Count)
		squares += excess * excess
	}
	return max(1, squares/(float64(total.Count)*share*(1-share)))
}

// Intervals returns the intervals of the share solved and of the cost for a success.
func (s Sample) Intervals() Intervals {
	if len(s) < 2 {
		return Intervals{}
	}
	return Intervals{Success: s.successInterval(), CostPerSuccess: s.costInterval()}
}

// successInterval is Wilson's, which holds near 0% and 100% too.
func (s Sample) successInterval() *Interval {
	total := s.Total()
	return wilson(total.Share(), float64(total.Count)/s.inflation())
}

func wilson(share, n float64) *Interval {
	const z = 1.959963984540054
	centre := (n*share + z*z/2) / (n + z*z)
	margin := z * math.Sqrt(n*share*(1-share)+z*z/4) / (n + z*z)
	return &Interval{Low: max(0, min(share, centre-margin)), High: min(1, max(share, centre+margin))}
}

// costInterval uses the delta method on the ratio's logarithm, since costs are skewed and never negative.
func (s Sample) costInterval() *Interval {
	total := s.Total()
	if total.Solved < 2 {
		return nil
	}
	if total.Cost == 0 {
		return &Interval{}
	}
	squares := 0.0
	for _, task := range s {
		influence := float64(task.Cost)/float64(total.Cost) - float64(task.Solved)/float64(total.Solved)
		squares += influence * influence
	}
	return aroundRatio(float64(total.Cost)/float64(total.Solved), squares, len(s))
}

// aroundRatio takes the sum of the squares of the tasks' influences on the ratio's logarithm.
func aroundRatio(ratio, squares float64, tasks int) *Interval {
	n := float64(tasks)
	t := stats.InvCDF(stats.TDist{V: n - 1})(0.975)
	factor := math.Exp(t * math.Sqrt(squares*n/(n-1)))
	return &Interval{Low: math.Floor(ratio / factor), High: math.Ceil(ratio * factor)}
}
