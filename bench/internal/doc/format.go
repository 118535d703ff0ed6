package doc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Time writes a duration to two decimals, in the unit that [TimeUnit] chooses.
// From 10 µs to 1 ms it writes whole microseconds.
func Time[T time.Duration | float64](duration T) string {
	ns := float64(duration)
	unit, name := TimeUnit(ns)
	places := 2
	if unit == 1e3 && math.Abs(ns) >= 1e4 {
		places = 0
	}
	return trimmed(ns/unit, places) + " " + name
}

// TimeUnit returns the largest unit that so many nanoseconds fill. Seconds go on up to
// two hours, so that the times of most tables share a unit, and hours up to two days.
func TimeUnit(ns float64) (unit float64, name string) {
	const hour = float64(time.Hour)
	switch size := math.Abs(ns); {
	case size >= 48*hour:
		return 24 * hour, "days"
	case size > 2*hour:
		return hour, "hours"
	case size >= 1e9:
		return 1e9, "s"
	case size >= 1e6:
		return 1e6, "ms"
	case size >= 1e3:
		return 1e3, "µs"
	}
	return 1, "ns"
}

// Roughly writes a wait of so many nanoseconds in whole units.
func Roughly(ns float64) string {
	unit, name := TimeUnit(ns)
	if name == "s" && ns >= float64(2*time.Minute) {
		unit = float64(time.Minute)
		name = "minutes"
	}
	return trimmed(ns/unit, 0) + " " + name
}

func trimmed(x float64, places int) string { return strings.TrimSuffix(Decimal(x, places), ".00") }

// Decimal writes a number with that many decimals, or for -1 with all that it has.
func Decimal(x float64, places int) string { return strconv.FormatFloat(x, 'f', places, 64) }

// PlacesFor returns how many decimals give x that many significant digits.
func PlacesFor(x float64, digits int) int {
	if x == 0 {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(math.Abs(x)))))
}

// Percent writes a share with that many decimals. It takes more where it would round to 0% or
// to 100% what is not quite either, since that would hide the few that fail.
func Percent(share float64, places int) string {
	const noise = 1e-9 // of floating point
	toNearestEnd := 100 * min(share, 1-share)
	if toNearestEnd > noise && Decimal(toNearestEnd, places) == Decimal(0, places) {
		places = PlacesFor(Significant(toNearestEnd, 1), 1)
	}
	return Decimal(100*share, places) + "%"
}

// Share is [Percent] with one decimal, unless that is 0.
func Share(share float64) string { return strings.Replace(Percent(share, 1), ".0%", "%", 1) }

// Change writes a relative change with its sign, as in "+2.5%".
func Change(fraction float64) string { return fmt.Sprintf("%+.1f%%", 100*fraction) }

// Dollars writes a mean of nano-dollars with that many decimals. An exact amount is a
// ledger.Money, which writes itself.
func Dollars(nanos float64, places int) string { return "$" + Decimal(nanos/1e9, places) }

// Undefined stands for a figure that there is nothing to work out from, such as the cost
// of a success where none succeeded.
const Undefined = "undefined"

// Significant rounds to that many significant decimal digits.
func Significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it reads all that FormatFloat writes
	return rounded
}

// Count writes a number with its noun, as in "1 task" and "2 tasks".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Thousands writes a number that is not negative as a whole one, as in "9,400".
func Thousands[T int64 | float64](n T) string {
	digits := Decimal(float64(n), 0)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Known returns the figure, or says that there is none to give.
func Known[T any](known bool, figure T) string {
	if !known {
		return "unknown"
	}
	return fmt.Sprint(figure)
}

// Runner names a runner with the poller that it chose, if it had a choice.
func Runner(name, backend string) string {
	if backend == "" || backend == "goroutines" {
		return name
	}
	return name + " (" + backend + ")"
}

// List joins names, and cuts a long list short.
func List(names []string, separator string) string {
	const most = 12
	if len(names) <= most {
		return strings.Join(names, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], separator), len(names)-most)
}

// ListOf is [List] for the names of some items, with commas between them.
func ListOf[T any](items []T, nameOf func(T) string) string {
	var names []string
	for _, item := range items {
		names = append(names, nameOf(item))
	}
	return List(names, ", ")
}

// Distinct drops each text that has come before. It keeps the order, and reuses the slice.
func Distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// Label writes the label by which results are split, or says that it is missing.
func Label(label string) string { return cmp.Or(label, "(none)") }
