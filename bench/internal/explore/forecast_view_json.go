package explore

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/outcome"
)

type forecastJSON struct {
	Scenario    string    `json:"scenario"`
	Seeds       int       `json:"seeds"`
	Targets     Targets   `json:"targets"`
	Rows        []rowJSON `json:"rows"`
	Recommended *int      `json:"recommended"`
	Conclusions []string  `json:"conclusions,omitempty"`
	Warnings    []string  `json:"warnings,omitempty"`
}

// A rowJSON has a row's means. One that is nil is undefined or unknown. Value and cost are
// always numbers, as they are for the other commands, and Valued and Priced say if they are known.
type rowJSON struct {
	Set       map[string]string `json:"set"`
	FirstSeed int64             `json:"first_seed"`
	Exact     bool              `json:"exact"`

	Workflows *float64 `json:"workflows"`
	Succeeded *float64 `json:"succeeded"`
	Success   *float64 `json:"success"`
	Mean      *float64 `json:"mean_ns"`
	P50       *float64 `json:"p50_ns"`
	P95       *float64 `json:"p95_ns"`
	P99       *float64 `json:"p99_ns"`

	Wait      *float64 `json:"wait_ns"`
	Queue     *float64 `json:"queue_ns"`
	RateLimit *float64 `json:"rate_limit_ns"`
	Backoff   *float64 `json:"backoff_ns"`
	Calls     *float64 `json:"calls_ns"`
	Review    *float64 `json:"review_ns"`

	Attempts       *float64 `json:"attempts"`
	Refused        *float64 `json:"refused"`
	Tokens         *float64 `json:"tokens"`
	Value          *float64 `json:"value"`
	Cost           *float64 `json:"cost_nanousd"`
	CostPerUseful  *float64 `json:"cost_per_useful_nanousd"`
	CostPerSuccess *float64 `json:"cost_per_successful_workflow_nanousd"`

	// Intervals has the keys of the figures above.
	Intervals map[string]intervalJSON `json:"intervals,omitempty"`

	Valued bool `json:"valued"`
	Priced bool `json:"priced"`
	outcome.Coverage

	Demands    []demandJSON `json:"demands"`
	Overloaded bool         `json:"overloaded"`
	Swamped    bool         `json:"swamped"`
	Meets      bool         `json:"meets_targets"`
	InDoubt    bool         `json:"in_doubt"`
	Reason     string       `json:"reason"`
}

type intervalJSON struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

type demandJSON struct {
	Path       string  `json:"path"`
	Needs      float64 `json:"needs"`
	Has        float64 `json:"has"`
	Overloaded bool    `json:"overloaded"`
	Text       string  `json:"text"`
}

// MarshalJSON implements [json.Marshaler].
func (f *Forecast) MarshalJSON() ([]byte, error) {
	out := forecastJSON{Scenario: f.Scenario, Seeds: f.Seeds, Targets: f.Targets, Conclusions: f.Conclusions(), Warnings: f.Warnings()}
	for i, r := range f.Rows {
		out.Rows = append(out.Rows, f.rowJSON(r))
		if r == f.Choice.Row {
			out.Recommended = new(i)
		}
	}
	return json.Marshal(out)
}

func (f *Forecast) rowJSON(r *Row) rowJSON {
	row := rowJSON{
		Set:        map[string]string{},
		FirstSeed:  r.FirstSeed(),
		Exact:      r.Exact,
		Intervals:  map[string]intervalJSON{},
		Valued:     isValued(r),
		Priced:     isPriced(r),
		Coverage:   outcome.CoverageOf(r.Scenario),
		Demands:    []demandJSON{},
		Overloaded: r.Overloaded(),
		Swamped:    r.Swamped(),
		Meets:      f.Targets.MetBy(r),
		InDoubt:    f.Targets.InDoubt(r),
		Reason:     f.reason(r),
	}
	for _, s := range slices.Concat(f.Grid.Fixed, r.Varied) {
		row.Set[s.Path] = s.Value
	}
	for _, d := range r.Demands {
		row.Demands = append(row.Demands, demandJSON{Path: d.Path, Needs: d.Needs, Has: d.Has, Overloaded: d.Overloaded, Text: d.String()})
	}
	row.addFigures(&r.Means)
	return row
}

func (row *rowJSON) addFigures(f *Means) {
	asItIs := func(x float64) float64 { return x }
	atMostOne := func(x float64) float64 { return min(x, 1) }

	row.Workflows = row.figure("workflows", f.Workflows, asItIs)
	row.Succeeded = row.figure("succeeded", f.Succeeded, asItIs)
	row.Success = row.figure("success", f.Success, atMostOne)
	row.Mean = row.figure("mean_ns", f.Mean, math.Round)
	row.P50 = row.figure("p50_ns", f.P50, math.Round)
	row.P95 = row.figure("p95_ns", f.P95, math.Round)
	row.P99 = row.figure("p99_ns", f.P99, math.Round)

	row.Wait = row.figure("wait_ns", f.Spent.Wait, math.Round)
	row.Queue = row.figure("queue_ns", f.Spent.Queue, math.Round)
	row.RateLimit = row.figure("rate_limit_ns", f.Spent.RateLimit, math.Round)
	row.Backoff = row.figure("backoff_ns", f.Spent.Backoff, math.Round)
	row.Calls = row.figure("calls_ns", f.Spent.Calls, math.Round)
	row.Review = row.figure("review_ns", f.Spent.Review, math.Round)

	row.Attempts = row.figure("attempts", f.Attempts, asItIs)
	row.Refused = row.figure("refused", f.Refused, asItIs)
	row.Tokens = row.figure("tokens", f.Tokens, asItIs)
	row.Value = new(0.0)
	if row.Valued {
		row.Value = row.figure("value", f.Value, asItIs)
	}
	row.Cost = new(0.0)
	if row.Priced {
		row.Cost = row.figure("cost_nanousd", f.Cost, math.Round)
		row.CostPerUseful = row.figure("cost_per_useful_nanousd", f.CostPerUseful, math.Round)
		row.CostPerSuccess = row.figure("cost_per_successful_workflow_nanousd", f.CostPerSuccess, math.Round)
	}
}

// figure returns the mean, and files the interval under the key. It passes each number through tidy.
func (row *rowJSON) figure(key string, e Estimate, tidy func(float64) float64) *float64 {
	if !e.Known() {
		return nil
	}
	if e.HasInterval() {
		row.Intervals[key] = intervalJSON{Low: tidy(e.Low()), High: tidy(e.High())}
	}
	return new(tidy(e.Mean))
}
