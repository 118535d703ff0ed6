package explore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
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
	Intervals map[string]stats.Interval `json:"intervals,omitempty"`

	outcome.Scope

	Demands    []demandJSON `json:"demands"`
	Overloaded bool         `json:"overloaded"`
	Swamped    bool         `json:"swamped"`
	Meets      bool         `json:"meets_targets"`
	InDoubt    bool         `json:"in_doubt"`
	Reason     string       `json:"reason"`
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
	out := forecastJSON{Scenario: f.name, Seeds: f.seeds, Targets: f.targets, Conclusions: f.conclusions(), Warnings: f.Warnings()}
	for i, r := range f.rows {
		out.Rows = append(out.Rows, f.rowJSON(r))
		if r == f.choice.Row {
			out.Recommended = new(i)
		}
	}
	return json.Marshal(out)
}

func (f *Forecast) rowJSON(r *gridRow) rowJSON {
	row := rowJSON{
		Set:        map[string]string{},
		FirstSeed:  outcome.SeedOf(r.Scenario),
		Exact:      r.Exact,
		Intervals:  map[string]stats.Interval{},
		Scope:      r.Scope,
		Demands:    []demandJSON{},
		Overloaded: r.overloaded(),
		Swamped:    r.swamped(),
		Meets:      f.targets.metBy(r),
		InDoubt:    f.targets.inDoubt(r),
		Reason:     f.reason(r),
	}
	for _, s := range slices.Concat(f.grid.Fixed, r.Varied) {
		row.Set[s.Path] = s.Value
	}
	for _, d := range r.Demands {
		row.Demands = append(row.Demands, demandJSON{Path: d.Path, Needs: d.Needs, Has: d.Has, Overloaded: d.Overloaded, Text: d.String()})
	}
	row.addFigures(&r.means)
	return row
}

func (row *rowJSON) addFigures(m *means) {
	asItIs := func(x float64) float64 { return x }
	atMostOne := func(x float64) float64 { return min(x, 1) }

	row.Workflows = row.figure("workflows", m.Workflows, asItIs)
	row.Succeeded = row.figure("succeeded", m.Succeeded, asItIs)
	row.Success = row.figure("success", m.Success, atMostOne)
	row.Mean = row.figure("mean_ns", m.Mean, math.Round)
	row.P50 = row.figure("p50_ns", m.P50, math.Round)
	row.P95 = row.figure("p95_ns", m.P95, math.Round)
	row.P99 = row.figure("p99_ns", m.P99, math.Round)

	row.Wait = row.figure("wait_ns", m.Wait, math.Round)
	row.Queue = row.figure("queue_ns", m.Queue, math.Round)
	row.RateLimit = row.figure("rate_limit_ns", m.RateLimit, math.Round)
	row.Backoff = row.figure("backoff_ns", m.Backoff, math.Round)
	row.Calls = row.figure("calls_ns", m.Calls, math.Round)
	row.Review = row.figure("review_ns", m.Review, math.Round)

	row.Attempts = row.figure("attempts", m.Attempts, asItIs)
	row.Refused = row.figure("refused", m.Refused, asItIs)
	row.Tokens = row.figure("tokens", m.Tokens, asItIs)
	row.Value = new(0.0)
	if row.Valued {
		row.Value = row.figure("value", m.Value, asItIs)
	}
	row.Cost = new(0.0)
	if row.Priced {
		row.Cost = row.figure("cost_nanousd", m.Cost, math.Round)
		row.CostPerUseful = row.figure("cost_per_useful_nanousd", m.CostPerUseful, math.Round)
		row.CostPerSuccess = row.figure("cost_per_successful_workflow_nanousd", m.CostPerSuccess, math.Round)
	}
}

// figure returns the mean, and files the interval under the key. It passes each number through tidy.
func (row *rowJSON) figure(key string, e stats.Estimate, tidy func(float64) float64) *float64 {
	if !e.Known() {
		return nil
	}
	if e.HasInterval() {
		row.Intervals[key] = stats.Interval{Low: tidy(e.Low()), High: tidy(e.High())}
	}
	return new(tidy(e.Mean))
}

// Bench returns the runs in the Go benchmark format, a line for each row and seed. One op is one run.
func (f *Forecast) Bench() []byte {
	var out bytes.Buffer
	for _, sentence := range slices.Concat(f.premises(), f.conclusions(), f.caveats()) {
		fmt.Fprintln(&out, "# simulate:", doc.Safe(sentence))
	}
	out.WriteString(samples.SimulatorUnitLines)
	for _, r := range f.rows {
		name := f.benchName(r)
		for n := range f.seeds {
			out.WriteString(name + " 1")
			for _, m := range samples.Select(r.Metrics(r.runOf(n)), samples.SimulatorUnits) {
				fmt.Fprintf(&out, " %.0f %s", m.Value, m.Unit)
			}
			out.WriteString("\n")
		}
	}
	return out.Bytes()
}

// procsSuffix matches the end of a name that benchstat would take for GOMAXPROCS, as that of gpt-4.
var procsSuffix = regexp.MustCompile(`-(\d+)$`)

// benchName leaves out the fixed settings, so that benchstat compares two files that differ in them.
func (f *Forecast) benchName(r *gridRow) string {
	name := "BenchmarkSimulate/scenario=" + escape(f.name)
	for _, s := range r.Varied {
		name += "/" + escape(s.Path) + "=" + escape(s.Value)
	}
	return procsSuffix.ReplaceAllString(name, "%2D$1")
}

// escape writes whatever could end a name or a part of one as a URL would: 2/s is 2%2Fs.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+*", r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}
