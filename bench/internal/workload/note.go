package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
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
	return samples.Workload{
		Hash:            n.Workload.Hash(),
		TimingDependent: n.TimingDependent,
		Certainty:       outcome.CoverageOf(n.Workload.Scenario).Certainty,
	}
}

// Comments returns the note's lines for benchmark output.
func (n *Note) Comments() string {
	if n.Skipped != "" {
		return samples.SkipComment(n.Benchmark, n.Skipped)
	}
	return n.Identity().Comment(n.Benchmark) + samples.Details{Warnings: n.Warnings}.Comments(n.Benchmark)
}

// notesVariable is the environment variable that names a process's [NoteFile].
const notesVariable = "FLOWBENCH_NOTES"

// A NoteFile is the path at which benchmark processes leave their notes for the
// command that started them. One process at a time may use it.
type NoteFile string

// Env returns the environment entry that tells a process about the file.
func (f NoteFile) Env() string { return notesVariable + "=" + string(f) }

// Send appends the note to this process's note file. Plain go test gives it
// none, and then Send does nothing.
func (n *Note) Send() error {
	path := os.Getenv(notesVariable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(n)
	return errors.Join(err, file.Close())
}

// Take returns the notes that were sent since the last call. Benchmarks that
// do not use bench.Run send none.
func (f NoteFile) Take() ([]Note, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var notes []Note
	decoder := json.NewDecoder(bytes.NewReader(data))
	for decoder.More() {
		var n Note
		if err := decoder.Decode(&n); err != nil {
			return nil, fmt.Errorf("reading a benchmark's notes: %w", err)
		}
		notes = append(notes, n)
	}
	return notes, os.Remove(string(f))
}
