package route

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

var (
	// ErrUnsolved is wrapped by the error of a task for which no answer was accepted. That error
	// also wraps the last outage, or the deadline, where one of those is the reason.
	ErrUnsolved = errors.New("route: no answer was accepted")
	// ErrNoModel reports a task that no model may take.
	ErrNoModel = errors.New("route: no model can take the task")
)

// A Result is what became of a task. Its Cost and Tries are set also if it was not solved.
type Result[Out any] struct {
	Value Out
	Model string       // whose answer was accepted
	Cost  ledger.Money // of all tries and checks
	// Inexact is set if Cost may be too low, or is an estimate. Each try's Certainty says which.
	Inexact bool
	Tries   []Try
	// GaveUp is the choice to make no further try, if there was one.
	GaveUp *Choice
	// Shortfall is by how many tasks its class was under the floor when it ended, or 0 if the floor was met.
	// One that lasts means that the models cannot reach the floor with the tries and the time that they have.
	Shortfall int
}

// A Try is one model's attempt, and why it was chosen.
type Try struct {
	Model    string
	Accepted bool
	Err      error // why there is no verdict

	Cost, CheckCost ledger.Money
	Certainty       ledger.Certainty // of those two
	Took            time.Duration    // with the check
	Choice          Choice
}

// A Choice is how the models stood at one step.
type Choice struct {
	Candidates []Candidate // in the order of [Config.Models]
	// Limit is the most that a success was allowed to cost, after a wrong answer. It is huge if there was no limit.
	Limit ledger.Money
}

// A Candidate is one model at one step. One that lacks a modality, is excepted or has been tried has no figures.
type Candidate struct {
	Model string
	// LeftOut says why it was passed over, whatever its figures. It is "" if it was not.
	LeftOut string
	// Chance is that of an accepted answer in time, given the failures so far. Cost includes the
	// check. Both rest on about that many Answers to tasks as hard, and on those to easier ones.
	Chance  float64
	Cost    ledger.Money
	Answers float64
	Time    time.Duration // 0 if it is unknown
	// PerSuccess is what decided. It is Cost over Chance, varied by how little is known of them.
	PerSuccess ledger.Money
}

// Explain describes each choice for people, with the few models that came nearest to it.
func (r Result[Out]) Explain() string {
	var text strings.Builder
	for i, try := range r.Tries {
		fmt.Fprintf(&text, "%d. %s: %s, for %s\n", i+1, try.Model, try.verdict(), try.price())
		try.Choice.explain(&text)
	}
	if r.GaveUp != nil {
		if slices.ContainsFunc(r.GaveUp.Candidates, Candidate.wasWeighed) {
			fmt.Fprintf(&text, "Gave up, as a success may cost at most %v\n", rough(r.GaveUp.Limit))
		} else {
			text.WriteString("Gave up, as no model is left\n")
		}
		r.GaveUp.explain(&text)
	}
	if r.Shortfall > 0 {
		fmt.Fprintf(&text, "Its class is under the floor by %s\n", tasks(r.Shortfall))
	}
	return text.String()
}

func tasks(n int) string {
	if n == 1 {
		return "1 task"
	}
	return fmt.Sprintf("%d tasks", n)
}

func (t *Try) verdict() string {
	switch {
	case t.Err != nil:
		return fmt.Sprintf("no verdict (%v)", t.Err)
	case t.Accepted:
		return "accepted"
	}
	return "turned down"
}

func (t *Try) price() string {
	if !t.Certainty.IsExact() {
		return fmt.Sprintf("a cost that is not fully known (%v on record)", t.Cost+t.CheckCost)
	}
	return (t.Cost + t.CheckCost).String()
}

func (c Candidate) wasWeighed() bool { return c.LeftOut == "" }

func (c *Choice) explain(text *strings.Builder) {
	const most = 3
	var weighed []Candidate
	leftOut := map[string][]string{} // by reason
	for _, candidate := range c.Candidates {
		if candidate.wasWeighed() {
			weighed = append(weighed, candidate)
		} else if candidate.LeftOut != tried {
			leftOut[candidate.LeftOut] = append(leftOut[candidate.LeftOut], candidate.Model)
		}
	}
	slices.SortStableFunc(weighed, func(a, b Candidate) int { return cmp.Compare(a.PerSuccess, b.PerSuccess) })
	for _, candidate := range weighed[:min(most, len(weighed))] {
		fmt.Fprintf(text, "   %s: %.0f%% at %v, drawn as %v for a success (n=%.0f)\n",
			candidate.Model, 100*candidate.Chance, rough(candidate.Cost), rough(candidate.PerSuccess), candidate.Answers)
	}
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		fmt.Fprintf(text, "   %s: %s\n", strings.Join(leftOut[reason], ", "), reason)
	}
}

// rough keeps three digits of an estimate.
func rough(m ledger.Money) ledger.Money {
	unit := math.Pow(10, max(0, math.Floor(math.Log10(float64(m)))-2))
	return money(math.Round(float64(m)/unit) * unit)
}

// mostMoney stands for any larger sum.
const mostMoney = 1 << 62

func money(nanodollars float64) ledger.Money {
	return ledger.Money(min(math.Round(nanodollars), mostMoney))
}
