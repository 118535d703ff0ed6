package route

import (
	"math"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// undefined stands for a figure that there is nothing to work out from.
const undefined = "undefined"

// Name joins a policy's models in the order that they are tried.
func Name(models []string) string { return strings.Join(models, " → ") }

// percent has one decimal, and more if it would round to 0% or 100% what is not quite either.
func percent(share float64) string {
	places := 1
	nearestEnd := 100 * min(share, 1-share)
	if nearestEnd > 1e-6 && nearestEnd < 0.1 {
		places = -int(math.Floor(math.Log10(nearestEnd)))
	}
	return strconv.FormatFloat(100*share, 'f', places, 64) + "%"
}

// rate writes a share that the user gave, with all its digits.
func rate(share float64) string { return strconv.FormatFloat(100*share, 'g', 12, 64) + "%" }

// dollars has three decimals, and more if that would leave under two digits. JSON has the exact amounts.
func dollars(nanos float64) string {
	amount := nanos / float64(ledger.Dollar)
	places := 3
	if amount > 0 {
		places = max(places, 1-int(math.Floor(math.Log10(amount))))
	}
	return "$" + strconv.FormatFloat(amount, 'f', places, 64)
}

// figures returns the share solved, and the costs for a task and for a success. An estimate has a tilde.
func figures(t Totals) (share, task, success string) {
	e := t.Estimate
	switch {
	case e == nil && t.Count == 0:
		return undefined, undefined, undefined
	case e == nil:
		return solved(t.Tally), dollars(t.Rates().Cost), perSuccess(t.Tally)
	case e.Solved == 0:
		return "~" + percent(0), "~" + dollars(e.Cost), undefined
	}
	return "~" + percent(e.Solved), "~" + dollars(e.Cost), "~" + dollars(e.Cost/e.Solved)
}

func perSuccess(t Tally) string {
	if t.Solved == 0 {
		return undefined
	}
	return dollars(float64(t.Cost) / float64(t.Solved))
}

func solved(t Tally) string {
	if t.Count == 0 {
		return undefined
	}
	return percent(t.Share())
}

func span(i *Interval, write func(float64) string) string {
	if i == nil {
		return "unknown"
	}
	return write(i.Low) + " to " + write(i.High)
}

func triesPerTask(attempts float64, tasks int) string {
	return strconv.FormatFloat(attempts/float64(tasks), 'f', 2, 64)
}
