// Package outcome says what a run came to: its [Figures], how far they can be trusted ([Scope]),
// each agent's part ([Tally]), and what each agent adds ([Ablation]). It runs nothing.
//
// The calls of a user's program take this path from the provider to the verdict:
//
//  1. Package bench/program runs a Go program (run.go), or package command any other, under a [Load] (load.go).
//     Its calls lead to package fixtures/provider. That answers, times and bills each request, and keeps it as a provider.Call.
//  2. The calls, the workflows and whatever escaped the simulation are a [Record] (record.go).
//  3. [Record.Figures] adds them up, and [Scope.Metrics] gives each figure its benchmark unit.
//  4. [Record.Details] has what the figures do not show: the sums by agent, and the basis (basis.go).
//     That is the replies and settings that they rest on, and the gaps (gaps.go): what they leave out.
//  5. Package bench/program reports the metrics to go test, and prints the details as comments
//     (comments.go). Package command prints the same. Package samples defines both.
//  6. Package gate runs the test binaries of two versions, seed by seed, and package logs reads what they print.
//  7. Package gate/verdict fails a figure that is worse beyond chance, and cannot tell where the bases
//     differ in a way that may hide that. Its comment, and the provider's, have maps of their own.
package outcome

import (
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// Figures are what one run came to, whatever made it: the simulator, a runner or a user's program.
// A [Scope] says which of them are known.
type Figures struct {
	Ideal     time.Duration `json:"ideal_ns"` // the simulator's time; a program has none
	Value     int64         `json:"value"`
	Cost      ledger.Money  `json:"cost_nanousd"`
	Fees      ledger.Money  `json:"fees_nanousd"`
	Tokens    int64         `json:"tokens"`
	Messages  int64         `json:"messages"`
	Completed int64         `json:"completed"` // these four count tasks, or a program's workflows
	Failed    int64         `json:"failed"`
	Cancelled int64         `json:"cancelled"`
	Useful    int64         `json:"useful"`
	// These are nil where they are undefined, or there are no prices.
	CostPerSuccess *ledger.Money `json:"cost_per_success_nanousd"`
	CostPerUseful  *ledger.Money `json:"cost_per_useful_nanousd"`
	// Latency is nil unless the scope is by workflow.
	Latency *Latency `json:"latency,omitempty"`

	Wall     time.Duration      `json:"-"` // the same as Ideal, in the simulator
	Attempts int64              `json:"-"` // of a program: the calls that came to the provider
	Refused  int64              `json:"-"`
	Events   ledger.Events      `json:"-"`
	Spent    fixtures.Breakdown `json:"-"` // where the mean latency went, in the simulator
	// Swamped is set if so many tasks piled up that the simulator ended the arrivals early.
	Swamped bool `json:"-"`

	// Only a program has these. FirstOutput is the p95, and 0 if no workflow marked one.
	FirstOutput                     time.Duration `json:"-"`
	Unmodelled, Abandoned, Unclosed int64         `json:"-"`
}

// Figures returns those of a run of the simulator, or of another run that is described in its terms.
func (s Scope) Figures(run fixtures.Ideal) Figures {
	t := run.Totals
	f := Figures{
		Ideal:     run.Time,
		Value:     t.Value,
		Cost:      t.Cost,
		Fees:      t.Fees,
		Tokens:    t.Usage.TotalTokens(),
		Messages:  t.Usage.Messages,
		Completed: t.Completed,
		Failed:    t.Failed,
		Cancelled: t.Cancelled,
		Useful:    t.Useful,
		Wall:      run.Time,
		Attempts:  t.Attempts,
		Refused:   run.Refused,
		Events:    t.Events,
		Spent:     run.Breakdown,
		Swamped:   run.Swamped,
	}
	if cost, ok := t.CostPerSuccess(); ok && s.Priced {
		f.CostPerSuccess = &cost
	}
	if cost, ok := t.CostPerUseful(); ok && s.Priced {
		f.CostPerUseful = &cost
	}
	l := run.Latency
	if s.ByWorkflow {
		f.Latency = &Latency{Workflows: l.Workflows, Succeeded: l.Succeeded}
	}
	if s.ByWorkflow && l.Succeeded > 0 {
		f.Latency.Times = &Times{Mean: s.OwnTime(l.Mean), P50: s.OwnTime(l.P50), P95: s.OwnTime(l.P95), P99: s.OwnTime(l.P99)}
	}
	return f
}

// Metrics returns the figures by their benchmark units, of which [samples.Select] takes those of one
// kind of benchmark. It leaves out what is unknown or undefined, so that it is not taken for 0.
func (s Scope) Metrics(f Figures) map[string]float64 {
	metrics := map[string]float64{
		samples.Wall:       float64(f.Wall),
		samples.Tokens:     float64(f.Tokens),
		samples.Messages:   float64(f.Messages),
		samples.Events:     float64(f.Events.Total()),
		samples.Calls:      float64(f.Attempts),
		samples.Unmodelled: float64(f.Unmodelled),
		samples.Abandoned:  float64(f.Abandoned),
		samples.Unclosed:   float64(f.Unclosed),
	}
	if s.Valued {
		metrics[samples.Value] = float64(f.Value)
	}
	if s.Priced {
		metrics[samples.Cost] = float64(f.Cost)
	}
	if f.CostPerUseful != nil && s.Valued {
		metrics[samples.CostPerUseful] = float64(*f.CostPerUseful)
	}
	if f.FirstOutput > 0 {
		metrics[samples.FirstOutputP95] = float64(f.FirstOutput)
	}
	if f.Latency != nil {
		metrics[samples.Failed] = float64(f.Latency.Unsuccessful())
		metrics[samples.Refused] = float64(f.Refused)
	}
	if f.Latency != nil && f.Latency.Times != nil {
		metrics[samples.WorkflowMean] = float64(f.Latency.Mean)
		metrics[samples.WorkflowP50] = float64(f.Latency.P50)
		metrics[samples.WorkflowP95] = float64(f.Latency.P95)
		metrics[samples.WorkflowP99] = float64(f.Latency.P99)
	}
	return metrics
}

// Latency says how many workflows succeeded, and how long those took.
type Latency struct {
	Workflows int64 `json:"workflows"`
	Succeeded int64 `json:"succeeded"`
	// Times is nil if none succeeded.
	*Times
}

// Times are the latencies of the workflows that succeeded, each from its arrival.
type Times struct {
	Mean time.Duration `json:"mean_ns"`
	P50  time.Duration `json:"p50_ns"`
	P95  time.Duration `json:"p95_ns"`
	P99  time.Duration `json:"p99_ns"`
}

// SucceededShare is 0 if there are no workflows.
func (l *Latency) SucceededShare() float64 {
	return float64(l.Succeeded) / float64(max(1, l.Workflows))
}

// Unsuccessful counts the workflows that did not succeed.
func (l *Latency) Unsuccessful() int64 { return l.Workflows - l.Succeeded }

// Percentiles writes them for people.
func (l *Latency) Percentiles() (p50, p95, p99 string) {
	if l.Times == nil {
		return doc.Undefined, doc.Undefined, doc.Undefined
	}
	return doc.Time(l.P50), doc.Time(l.P95), doc.Time(l.P99)
}
