package command

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
)

// A Result is one run, as it is shown.
type Result struct {
	Scenario string `json:"scenario"`
	// Clock is "virtual" or "real".
	Clock string `json:"clock"`
	outcome.Scope
	outcome.Figures
	// These hide those of the figures, and are nil if they are unknown.
	KnownValue *int64        `json:"value"`
	KnownCost  *ledger.Money `json:"cost_nanousd"`

	Calls          int64         `json:"calls"`
	RefusedCalls   int64         `json:"refused"`
	AbandonedCalls int64         `json:"abandoned"`
	FirstOutputP95 time.Duration `json:"first_output_p95_ns,omitempty"`
	CPU            time.Duration `json:"cpu_ns"`
	Agents         []Agent       `json:"agents"`
	*samples.Breakdown
	// Failure is that of the first workflow that failed, with the end of its output.
	Failure    string   `json:"failure,omitempty"`
	Warnings   []string `json:"warnings"`
	Transcript []string `json:"transcript,omitempty"`

	record  *outcome.Record
	load    *outcome.Load
	details samples.Details
	took    time.Duration
}

// An Agent is what one agent asked of one model.
type Agent struct {
	Name   string       `json:"name"`
	Model  string       `json:"model"`
	Calls  int64        `json:"calls"`
	Input  int64        `json:"input_tokens"`
	Cached int64        `json:"cached_tokens"`
	Output int64        `json:"output_tokens"`
	Cost   ledger.Money `json:"cost_nanousd"`
	// Took is the mean of its calls.
	Took time.Duration `json:"took_ns"`
}

// NewResult sums up a run, which took that much real time.
func NewResult(record *outcome.Record, load *outcome.Load, took time.Duration) *Result {
	f := record.Figures()
	r := &Result{
		Scenario: load.File, Clock: "virtual", Scope: record.Scope(), Figures: f, CPU: record.Command.CPU, Agents: []Agent{},
		Calls: f.Attempts, RefusedCalls: f.Refused, AbandonedCalls: f.Abandoned, FirstOutputP95: f.FirstOutput,
		record: record, load: load, details: record.Details(load.File), took: took,
	}
	r.Breakdown = r.details.Breakdown
	r.Warnings = append([]string{}, r.details.Warnings...)
	if record.Command.RealTime != "" {
		r.Clock = "real"
	}
	if r.Valued {
		r.KnownValue = &f.Value
	} else {
		r.CostPerUseful = nil
	}
	if r.Priced {
		r.KnownCost = &f.Cost
	}
	for _, c := range r.details.Callers {
		r.Agents = append(r.Agents, Agent{c.Agent, c.Model, c.Answered, c.Input, c.Cached, c.Output, c.Cost, c.Took})
	}
	if n, err := record.FirstFailure(); err != nil {
		r.Failure = fmt.Sprintf("Workflow %d failed: %v", n, err)
	}
	if load.Transcribed != nil {
		r.Transcript = record.Transcript(*load.Transcribed)
	}
	return r
}

// Write writes the result for people. Its warnings are left to the caller.
func (r *Result) Write(d *doc.Doc) {
	d.Title(fmt.Sprintf("%s in %s time", r.Scenario, r.Clock))
	agents := doc.NewTable(doc.Name.Columns("agent", "model"), doc.Figure.Columns("calls", "input", "cached", "output", "cost", "time a call"))
	for _, a := range r.Agents {
		agents.Add(a.Name, a.Model, fmt.Sprint(a.Calls), fmt.Sprint(a.Input), fmt.Sprint(a.Cached), fmt.Sprint(a.Output), outcome.FormatCost(a.Cost, r.Certainty), doc.Time(a.Took))
	}
	if len(r.Agents) > 0 {
		d.Table(agents)
	}
	p50, p95, _ := r.Latency.Percentiles()
	firstOutput := doc.Undefined
	if r.FirstOutput > 0 {
		firstOutput = doc.Time(r.FirstOutput)
	}
	workflows := doc.NewTable(doc.Figure.Columns("workflows", "failed", "p50", "p95", "p95 first output", "refused", "abandoned", "CPU time"))
	workflows.Add(fmt.Sprint(r.Latency.Workflows), fmt.Sprint(r.Failed), p50, p95, firstOutput, fmt.Sprint(r.RefusedCalls), fmt.Sprint(r.AbandonedCalls), doc.Time(r.CPU))
	d.Table(workflows)
	outcome.WriteParts(d, r.Breakdown, r.Certainty)
	if r.Failure != "" && r.record.Check() == nil { // or the error says it
		lead, output, _ := strings.Cut(r.Failure, "\n")
		d.Say(lead)
		d.Quote(strings.Split(output, "\n")...)
	}
	if len(r.Transcript) > 0 {
		d.Code(r.Transcript...)
	}
	notes := []string{r.record.Summary()}
	if r.Clock == "virtual" {
		notes = append(notes, "The CPU time is real, and is not in the latencies.")
	}
	if !r.Valued {
		notes = append(notes, outcome.NoValueLine)
	}
	d.Lines(notes...)
}

// WritePage adds a workflow's timeline and transcript. The run must have kept its text.
func (r *Result) WritePage(d *doc.Doc) {
	story := r.record.Story(r.load.StoryWorkflow())
	r.Write(d)
	d.Warn(r.Warnings...)
	story.WriteTimeline(d)
	d.Title("Findings")
	d.Say("Each finding is tested by more runs, and this is one. flowbench ablate makes them, and takes the same arguments.")
	story.WriteTranscript(d, "Transcript")
}

// Bench returns the run in Go's benchmark format, as bench/program prints it.
func (r *Result) Bench(benchmark string) string {
	isUnrepeatable := r.Clock == "real" || r.record.Escapes.Allowed.Count > 0
	line := benchmark + samples.ProcsSuffix(runtime.GOMAXPROCS(0)) + fmt.Sprintf("\t1\t%d %s", r.took, samples.Wall)
	metrics := r.Metrics(r.Figures)
	metrics[samples.CPU] = float64(r.CPU)
	var units []string
	for _, m := range samples.Select(metrics, samples.ProgramUnits) {
		line += "\t" + doc.Decimal(m.Value, -1) + " " + m.Unit
		units = append(units, m.Unit)
	}
	machine := fmt.Sprintf("goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	return machine + samples.Declare(units) + r.record.Comments(benchmark, r.load, r.details, isUnrepeatable) + line + "\n"
}
