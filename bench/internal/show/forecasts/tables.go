package forecasts

import (
	"github.com/flowbench/flowbench/bench/internal/measure/forecast"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

// LatencyTable has the percentiles, beside the share that they leave out.
func (f *Forecast) LatencyTable() table.Grid {
	grid := table.Grid{Headings: []string{"latency", "failed", "p50", "p95", "p99", "verdict"}}
	for _, r := range f.Rows {
		grid.Rows = append(grid.Rows, []string{f.Label(r.Varied), failed(r), timed(r.P50), timed(r.P95), timed(r.P99), f.verdict(r)})
	}
	return grid
}

// BillTable has what one run costs and earns.
func (f *Forecast) BillTable() table.Grid {
	grid := table.Grid{Headings: []string{"bill of a run", "attempts", "refused", "value", "cost", "per useful"}}
	// With no values, no outcome is known to be useful.
	valued := f.anyRow(isValued)
	if !valued {
		grid.Headings[len(grid.Headings)-1] = "per success"
	}
	for _, r := range f.Rows {
		perOutcome := dollars(r, r.CostPerSuccess)
		if valued {
			perOutcome = table.Known(isValued(r), dollars(r, r.CostPerUseful))
		}
		grid.Rows = append(grid.Rows, []string{
			f.Label(r.Varied), count(r.Attempts.Mean), counted(r.Refused),
			table.Known(isValued(r), count(r.Value.Mean)), dollars(r, r.Cost), perOutcome,
		})
	}
	return grid
}

// An activity is one part of the mean latency.
type activity struct {
	heading string
	phrase  string // follows "3 s go to"
	// optional is set if most scenarios have none, so that it gets a column only if it takes time.
	optional bool
	of       func(*forecast.Row) forecast.Estimate
}

var activities = []activity{
	{"wait", "the tasks' own wait", true, func(r *forecast.Row) forecast.Estimate { return r.Spent.Wait }},
	{"queue", "the queue", false, func(r *forecast.Row) forecast.Estimate { return r.Spent.Queue }},
	{"rate limit", "the rate limit", false, func(r *forecast.Row) forecast.Estimate { return r.Spent.RateLimit }},
	{"back-off", "back-off", false, func(r *forecast.Row) forecast.Estimate { return r.Spent.Backoff }},
	{"calls", "the calls", false, func(r *forecast.Row) forecast.Estimate { return r.Spent.Calls }},
	{"review", "review", true, func(r *forecast.Row) forecast.Estimate { return r.Spent.Review }},
}

// TimeTable says where the mean latency goes.
func (f *Forecast) TimeTable() table.Grid {
	grid := table.Grid{Headings: []string{"where time goes", "mean"}}
	for _, r := range f.Rows {
		grid.Rows = append(grid.Rows, []string{f.Label(r.Varied), timed(r.Mean)})
	}
	for _, a := range activities {
		if a.optional && !f.anyRow(func(r *forecast.Row) bool { return a.of(r).Mean > 0 }) {
			continue
		}
		grid.Headings = append(grid.Headings, a.heading)
		for i, r := range f.Rows {
			grid.Rows[i] = append(grid.Rows[i], timed(withoutMargin(a.of(r))))
		}
	}
	return grid
}

func withoutMargin(e forecast.Estimate) forecast.Estimate {
	e.Margin = 0
	return e
}

// verdict says in a word or two how the row stands.
func (f *Forecast) verdict(r *forecast.Row) string {
	switch {
	case r.Overloaded():
		return "overloaded"
	case r.Swamped():
		return "swamped"
	case r.Succeeded.Mean == 0:
		return "all fail"
	case f.Targets.LosesTooMany(r):
		return "too many fail"
	case f.Targets.TooSlow(r):
		return "too slow"
	case r == f.Choice.Row && len(f.Rows) > 1:
		return "recommended"
	}
	return "ok"
}
