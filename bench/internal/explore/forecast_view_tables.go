package explore

import (
	"github.com/flowbench/flowbench/bench/internal/doc"
)

// LatencyTable has the percentiles, beside the share that they leave out.
func (f *Forecast) LatencyTable() doc.Table {
	grid := doc.FigureTable("latency", "failed", "p50", "p95", "p99", "verdict")
	for _, r := range f.Rows {
		grid.Rows = append(grid.Rows, []string{f.Label(r.Varied), failedShare(r), timed(r.P50), timed(r.P95), timed(r.P99), f.verdict(r)})
	}
	return grid
}

// BillTable has what one run costs and earns.
func (f *Forecast) BillTable() doc.Table {
	grid := doc.FigureTable("bill of a run", "attempts", "refused", "value", "cost", "per useful")
	// With no values, no outcome is known to be useful.
	valued := f.anyRow(isValued)
	if !valued {
		grid.Columns[len(grid.Columns)-1].Heading = "per success"
	}
	for _, r := range f.Rows {
		perOutcome := dollars(r, r.CostPerSuccess)
		if valued {
			perOutcome = doc.Known(isValued(r), dollars(r, r.CostPerUseful))
		}
		grid.Rows = append(grid.Rows, []string{
			f.Label(r.Varied), count(r.Attempts.Mean), counted(r.Refused),
			doc.Known(isValued(r), count(r.Value.Mean)), dollars(r, r.Cost), perOutcome,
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
	of       func(*Row) Estimate
}

var activities = []activity{
	{"wait", "the tasks' own wait", true, func(r *Row) Estimate { return r.Spent.Wait }},
	{"queue", "the queue", false, func(r *Row) Estimate { return r.Spent.Queue }},
	{"rate limit", "the rate limit", false, func(r *Row) Estimate { return r.Spent.RateLimit }},
	{"back-off", "back-off", false, func(r *Row) Estimate { return r.Spent.Backoff }},
	{"calls", "the calls", false, func(r *Row) Estimate { return r.Spent.Calls }},
	{"review", "review", true, func(r *Row) Estimate { return r.Spent.Review }},
}

// TimeTable says where the mean latency goes.
func (f *Forecast) TimeTable() doc.Table {
	grid := doc.FigureTable("where time goes", "mean")
	for _, r := range f.Rows {
		grid.Rows = append(grid.Rows, []string{f.Label(r.Varied), timed(r.Mean)})
	}
	for _, a := range activities {
		if a.optional && !f.anyRow(func(r *Row) bool { return a.of(r).Mean > 0 }) {
			continue
		}
		grid.Columns = append(grid.Columns, doc.Figure.Columns(a.heading)...)
		for i, r := range f.Rows {
			grid.Rows[i] = append(grid.Rows[i], timed(withoutMargin(a.of(r))))
		}
	}
	return grid
}

func withoutMargin(e Estimate) Estimate {
	e.Margin = 0
	return e
}

// verdict says in a word or two how the row stands.
func (f *Forecast) verdict(r *Row) string {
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
