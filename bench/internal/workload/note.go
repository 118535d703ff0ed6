package workload

import (
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// A Note is what a sample has to say that does not fit on its result line.
//
// It travels as JSON from a test binary to the command. The two may be built
// from different releases, so fields can be added but not renamed.
type Note struct {
	Benchmark string
	Runner    string
	Workload  Spec

	Skipped   string // why the runner could not take part
	WrongWork bool   // the runner failed the audit

	// These are set only if there is a sample.
	TimingDependent bool
	Run             Run
	Lateness        time.Duration
	Warnings        []string
}

// A Run is one run of one benchmark, as a snapshot stores it. A skipped one has
// only the first three fields.
type Run struct {
	Benchmark string        `json:"benchmark"`
	Runner    string        `json:"runner"`
	Workload  string        `json:"workload"` // its hash
	Backend   string        `json:"backend,omitempty"`
	Wall      time.Duration `json:"wall_ns,omitempty"`
	Ideal     time.Duration `json:"ideal_ns,omitempty"`
	Attempts  []Attempt     `json:"attempts,omitempty"`
}

// An Attempt is the part of a ledger entry that a snapshot keeps.
type Attempt struct {
	Task      string         `json:"task"`
	Agent     string         `json:"agent"`
	Summary   bool           `json:"summary,omitempty"`
	Attempt   int            `json:"attempt"`
	Unstarted bool           `json:"unstarted,omitempty"`
	Start     time.Duration  `json:"start_ns"`
	End       time.Duration  `json:"end_ns"`
	Outcome   ledger.Outcome `json:"outcome"`
	Cost      ledger.Money   `json:"cost_nanousd"`
	Value     int64          `json:"value"`
}

// Describe fills the note in from a sample.
func (n *Note) Describe(s *Sample) {
	n.Lateness = s.Lateness
	n.Warnings = s.Warnings
	n.Run = Run{Backend: s.Last.Backend, Wall: s.Last.Wall}

	plan := s.Last.Plan
	if plan == nil { // Dispatch has none
		return
	}
	n.Run.Ideal = plan.Ideal.Time
	n.TimingDependent = plan.TimingDependent
	if n.Workload.Generated == "" && plan.Scenario.Arrivals == nil { // the others have thousands, all alike
		n.Run.Attempts = attemptsOf(s.Last)
	}
}

func attemptsOf(r *runners.Record) []Attempt {
	var attempts []Attempt
	for _, entry := range r.Attempts {
		attempts = append(attempts, Attempt{
			Task:      entry.Task,
			Agent:     entry.Agent,
			Summary:   r.Plan.Step(entry.ID) == r.Plan.Summary,
			Attempt:   entry.Attempt,
			Unstarted: entry.Unstarted,
			Start:     entry.Start,
			End:       entry.End,
			Outcome:   entry.Outcome,
			Cost:      entry.Cost,
			Value:     entry.Value,
		})
	}
	return attempts
}

// Identity returns the workload as result files give it.
func (n *Note) Identity() samples.Workload {
	coverage := n.Workload.Coverage()
	return samples.Workload{
		Hash:            n.Workload.Hash(),
		TimingDependent: n.TimingDependent,
		Certainty:       ledger.Certainty{LowerBound: coverage.LowerBound, Estimated: coverage.Estimated},
	}
}

// Comments returns the note's lines for benchmark output.
func (n *Note) Comments() string {
	if n.Skipped != "" {
		return samples.SkipComment(n.Benchmark, n.Skipped)
	}
	text := n.Identity().Comment(n.Benchmark)
	for _, warning := range n.Warnings {
		text += samples.WarningComment(n.Benchmark, warning)
	}
	return text
}
