package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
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
	return decimal(ns/unit, places) + " " + name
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
	return decimal(ns/unit, 0) + " " + name
}

func decimal(x float64, places int) string {
	return strings.TrimSuffix(strconv.FormatFloat(x, 'f', places, 64), ".00")
}

// Figure writes a value in a benchmark unit.
func Figure(value float64, unit string) string {
	switch {
	case samples.IsTime(unit):
		return Time(value)
	case unit == samples.Cost || unit == samples.CostPerUseful:
		return ledger.Money(math.Round(value)).String()
	case value != math.Trunc(value):
		// The median of 0.1 and 0.2 is 0.15000000000000002 in binary floating point.
		value = Significant(value, 15)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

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
