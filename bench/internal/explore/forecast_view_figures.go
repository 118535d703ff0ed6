package explore

import (
	"math"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// undefined stands for a figure of outcomes that there are none of.
const undefined = "undefined"

// placesFor returns how many decimals give x that many significant digits.
func placesFor(x float64, digits int) int {
	if x == 0 {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(x))))
}

func decimal(x float64, places int) string { return strconv.FormatFloat(x, 'f', places, 64) }

// significant writes a number to that many digits, with no zeros after the last that counts.
func significant(x float64, digits int) string {
	scale := math.Pow(10, float64(placesFor(x, digits)))
	return decimal(math.Round(x*scale)/scale, -1)
}

func count(x float64) string { return significant(x, 2) }

// margin follows a figure that is written in that unit, with that many decimals.
// It is empty if it is too small to show in them.
func margin(e Estimate, unit float64, places int) string {
	text := decimal(e.Margin/unit, places)
	if text == decimal(0, places) {
		return ""
	}
	return " ±" + text
}

func counted(e Estimate) string {
	return count(e.Mean) + margin(e, 1, placesFor(e.Mean, 2))
}

func timed(e Estimate) string {
	if !e.Known() {
		return undefined
	}
	if e.Mean == 0 {
		return "0"
	}
	unit, _ := doc.TimeUnit(e.Mean)
	return doc.Time(e.Mean) + margin(e, unit, 2)
}

// percentOf never rounds to 0% or to 100% what is not quite either.
func percentOf(share float64) string {
	places := placesFor(100*min(share, 1-share), 2)
	scale := math.Pow(10, float64(places))
	return decimal(math.Round(100*share*scale)/scale, -1) + "%"
}

// failedShare writes the share of the workflows that did not succeed.
func failedShare(r *Row) string {
	share := 1 - r.Success.Mean
	return percentOf(share) + margin(r.Success, 0.01, placesFor(100*min(share, 1-share), 2))
}

// dollars writes a row's cost so that it cannot be taken for more certain than it is.
func dollars(r *Row, e Estimate) string {
	const nano = 1e9
	coverage := outcome.CoverageOf(r.Scenario)
	switch {
	case !r.Scenario.Priced(), coverage.PartlyPriced && e.Known() && e.Mean == 0:
		return "unknown"
	case !e.Known():
		return undefined
	}
	places := max(2, placesFor(e.Mean/nano, 4))
	return outcome.Certainty(coverage) + "$" + decimal(e.Mean/nano, places) + margin(e, nano, places)
}

// Rate writes a load in the shortest unit of time that has an arrival.
func Rate(perMinute float64) string {
	switch {
	case perMinute >= 60:
		return significant(perMinute/60, 3) + "/s"
	case perMinute >= 1:
		return significant(perMinute, 3) + "/min"
	}
	return significant(perMinute*60, 3) + "/h"
}
