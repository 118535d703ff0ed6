package explore

import (
	"math"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// latencyTable has the percentiles, beside the share that they leave out.
func (f *Forecast) latencyTable() doc.Table {
	table := doc.FigureTable("latency", "failed", "p50", "p95", "p99", "verdict")
	for _, r := range f.rows {
		table.Add(f.rowLabel(r), failedShare(r), timed(r.P50), timed(r.P95), timed(r.P99), f.verdict(r))
	}
	return table
}

// billTable has what one run costs and earns.
func (f *Forecast) billTable() doc.Table {
	table := doc.FigureTable("bill of a run", "attempts", "refused", "value", "cost", "per useful")
	// With no values, no outcome is known to be useful.
	valued := f.anyRow(isValued)
	if !valued {
		table.Columns[len(table.Columns)-1].Heading = "per success"
	}
	for _, r := range f.rows {
		perOutcome := dollars(r, r.CostPerSuccess)
		if valued {
			perOutcome = doc.Known(isValued(r), dollars(r, r.CostPerUseful))
		}
		table.Add(f.rowLabel(r), count(r.Attempts.Mean), counted(r.Refused),
			doc.Known(r.Valued, count(r.Value.Mean)), dollars(r, r.Cost), perOutcome)
	}
	return table
}

// An activity is one part of the mean latency.
type activity struct {
	heading string
	phrase  string // follows "3 s go to"
	// optional is set if most scenarios have none, so that it gets a column only if it takes time.
	optional bool
	of       func(*gridRow) stats.Estimate
}

var activities = []activity{
	{"wait", "the tasks' own wait", true, func(r *gridRow) stats.Estimate { return r.Wait }},
	{"queue", "the queue", false, func(r *gridRow) stats.Estimate { return r.Queue }},
	{"rate limit", "the rate limit", false, func(r *gridRow) stats.Estimate { return r.RateLimit }},
	{"back-off", "back-off", false, func(r *gridRow) stats.Estimate { return r.Backoff }},
	{"calls", "the calls", false, func(r *gridRow) stats.Estimate { return r.Calls }},
	{"review", "review", true, func(r *gridRow) stats.Estimate { return r.Review }},
}

// timeTable says where the mean latency goes.
func (f *Forecast) timeTable() doc.Table {
	table := doc.FigureTable("where time goes", "mean")
	for _, r := range f.rows {
		table.Add(f.rowLabel(r), timed(r.Mean))
	}
	for _, a := range activities {
		if a.optional && !f.anyRow(func(r *gridRow) bool { return a.of(r).Mean > 0 }) {
			continue
		}
		table.AddFigures(a.heading)
		for i, r := range f.rows {
			table.Rows[i] = append(table.Rows[i], timeOfMean(a.of(r)))
		}
	}
	return table
}

// verdict says in a word or two how the row stands.
func (f *Forecast) verdict(r *gridRow) string {
	switch {
	case r.overloaded():
		return "overloaded"
	case r.swamped():
		return "swamped"
	case r.Succeeded.Mean == 0:
		return "all fail"
	case f.targets.losesTooMany(r):
		return "too many fail"
	case f.targets.tooSlow(r):
		return "too slow"
	case f.choice.losesWork(r):
		return "loses work"
	case r == f.choice.Row && len(f.rows) > 1:
		return "recommended"
	}
	return "ok"
}

// significant writes a number to that many digits, with no zeros after the last that counts.
func significant(x float64, digits int) string {
	scale := math.Pow(10, float64(doc.PlacesFor(x, digits)))
	return doc.Decimal(math.Round(x*scale)/scale, -1)
}

func count(x float64) string { return significant(x, 2) }

// margin follows a figure that is written in that unit, with that many decimals.
// It is empty if it is too small to show in them.
func margin(e stats.Estimate, unit float64, places int) string {
	text := doc.Decimal(e.Margin/unit, places)
	if text == doc.Decimal(0, places) {
		return ""
	}
	return " ±" + text
}

func counted(e stats.Estimate) string {
	return count(e.Mean) + margin(e, 1, doc.PlacesFor(e.Mean, 2))
}

func timed(e stats.Estimate) string {
	unit, _ := doc.TimeUnit(e.Mean)
	return timeOfMean(e) + margin(e, unit, 2)
}

func timeOfMean(e stats.Estimate) string {
	switch {
	case !e.Known():
		return doc.Undefined
	case e.Mean == 0:
		return "0"
	}
	return doc.Time(e.Mean)
}

// failedShare writes the share of the workflows that did not succeed.
func failedShare(r *gridRow) string {
	share := 1 - r.Success.Mean
	if r.Success.Margin == 0 {
		return doc.Share(share)
	}
	places := doc.PlacesFor(100*min(share, 1-share), 2)
	return doc.Percent(share, places) + margin(r.Success, 0.01, places)
}

// dollars writes a row's cost so that it cannot be taken for more certain than it is.
func dollars(r *gridRow, e stats.Estimate) string {
	if !e.Known() {
		return doc.Known(r.Priced, doc.Undefined)
	}
	const nano = float64(ledger.Dollar)
	places := max(2, doc.PlacesFor(e.Mean/nano, 4))
	return doc.Known(e.Mean > 0 || !r.LowerBound, r.Qualify(doc.Dollars(e.Mean, places)+margin(e, nano, places)))
}

// formatRate writes a load in the shortest unit of time that has an arrival.
func formatRate(perMinute float64) string {
	switch {
	case perMinute >= 60:
		return significant(perMinute/60, 3) + "/s"
	case perMinute >= 1:
		return significant(perMinute, 3) + "/min"
	}
	return significant(perMinute*60, 3) + "/h"
}
