// Package rounds measures benchmarks side by side, for the commands compare and rounds, and shows the result.
//
// It takes the samples in shuffled rounds, so that a change in the machine's speed falls on all benchmarks
// alike. A round has one sample of each. [OfCases] takes them in this process, and [OfPackage] in a test
// binary. Both return a snapshot, which [Summarize] turns into tables, and [HTML] into a page with plots.
package rounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/bench/internal/workload"
)

// Options are the settings that [OfCases] and [OfPackage] share.
type Options struct {
	Rounds    int
	Seed      uint32        // of the shuffle
	Benchtime time.Duration // the least that one sample runs for
	Progress  func(done, total int)
	Warn      func(string)
}

// A measurement is all that the rounds found.
type measurement struct {
	GoVersion string // of the code that was measured

	Log        samples.Log
	Benchmarks []*entry // in the order of the log
	Warnings   []string
}

// An entry is one benchmark in the log, with the notes of its samples.
type entry struct {
	*samples.Entry
	// Notes is empty for a benchmark that is not a flowbench workload.
	Notes []workload.Note

	// takeSample adds one sample to the entry, or marks it as skipped.
	takeSample func(ctx context.Context) error
}

func (m *measurement) add(pkg, name string) *entry {
	b := &entry{Entry: m.Log.Add(pkg, name)}
	m.Benchmarks = append(m.Benchmarks, b)
	return b
}

// run samples the benchmarks that have been added. The snapshot lacks its source, its command and benchstat's tables.
func (m *measurement) run(ctx context.Context, o Options) (*snapshot.Snapshot, error) {
	watch := machine.Announce(o.Warn)
	defer watch.Close()
	began := time.Now()

	random := rand.New(rand.NewPCG(uint64(o.Seed), 0))
	order := slices.Clone(m.Benchmarks)
	total := o.Rounds * len(order)
	for round := range o.Rounds {
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for i, b := range order {
			o.Progress(round*len(order)+i, total)
			if b.Skipped != "" {
				continue
			}
			if err := b.takeSample(ctx); err != nil {
				return nil, fmt.Errorf("%s: %w", b.Name, err)
			}
			watch.Check()
		}
	}
	o.Progress(total, total)

	for _, b := range m.Benchmarks {
		for _, warning := range b.warnings() {
			warning = b.Name + ": " + warning
			m.Warnings = append(m.Warnings, warning)
			o.Warn(warning)
		}
	}
	m.Warnings = append(m.Warnings, watch.Warnings...) // the watch has shown these itself
	if err := m.checkSomethingRan(); err != nil {
		return nil, err
	}
	return m.snapshot(o, began)
}

// OfOutput returns the snapshot of one round that has been made already, from what it printed.
func OfOutput(output string, began time.Time) (*snapshot.Snapshot, error) {
	set, err := logs.Parse("the run", []byte(output))
	if err != nil {
		return nil, err
	}
	m := &measurement{GoVersion: runtime.Version()}
	m.Log.Learn(set)
	for _, b := range set.Benchmarks {
		m.add("", strings.TrimSuffix(b.Name, samples.ProcsSuffix(runtime.GOMAXPROCS(0)))).Add(b)
	}
	return m.snapshot(Options{Rounds: 1}, began)
}

// warnings returns those of the first sample that had any, as later samples repeat them.
func (b *entry) warnings() []string {
	for _, note := range b.Notes {
		if len(note.Warnings) > 0 {
			return note.Warnings
		}
	}
	return nil
}

func (m *measurement) checkSomethingRan() error {
	lines := []string{"nothing was measured, as every benchmark was skipped"}
	for _, b := range m.Benchmarks {
		if b.Skipped == "" {
			return nil
		}
		lines = append(lines, b.Name+": "+b.Skipped)
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (m *measurement) snapshot(o Options, began time.Time) (*snapshot.Snapshot, error) {
	s := &snapshot.Snapshot{
		Bench: m.Log.Bytes(),
		Manifest: snapshot.Manifest{
			Time:       began.UTC().Truncate(time.Second),
			GoVersion:  m.GoVersion,
			OS:         runtime.GOOS,
			Arch:       runtime.GOARCH,
			Kernel:     machine.Kernel(),
			CPU:        m.Log.Machine["cpu"],
			GOMAXPROCS: runtime.GOMAXPROCS(0),
			Rounds:     o.Rounds,
			Seed:       o.Seed,
			Skipped:    []snapshot.Skipped{}, // in JSON, [] and not null
			Lateness:   latenessOf(m),
			Warnings:   m.Warnings,
		},
	}
	for _, b := range m.Benchmarks {
		if b.Skipped != "" {
			runner, _ := samples.Key(b.Name, "runner")
			s.Manifest.Skipped = append(s.Manifest.Skipped, snapshot.Skipped{Benchmark: b.Name, Runner: runner, Reason: b.Skipped})
		}
		if len(b.Notes) > 0 {
			addRun(s, medianNote(b.Notes))
		}
	}
	var err error
	s.Samples, err = logs.Parse(snapshot.BenchFile, s.Bench) // this also refuses NaN, on which benchstat would hang
	return s, err
}

func latenessOf(m *measurement) snapshot.Lateness {
	var medians []float64
	var worst time.Duration
	for _, b := range m.Benchmarks {
		for _, note := range b.Notes {
			if note.Lateness > 0 { // or the sample had no responder
				medians = append(medians, float64(note.Lateness))
				worst = max(worst, note.Lateness)
			}
		}
	}
	return snapshot.Lateness{Median: time.Duration(stats.Median(medians)), Worst: worst}
}

// medianNote returns the note whose run has the median wall time.
func medianNote(notes []workload.Note) workload.Note {
	byWall := func(a, b workload.Note) int { return cmp.Compare(a.Run.Wall, b.Run.Wall) }
	sorted := slices.SortedFunc(slices.Values(notes), byWall)
	return sorted[(len(sorted)-1)/2]
}

func addRun(s *snapshot.Snapshot, note workload.Note) {
	run := note.Run
	run.Benchmark = note.Benchmark
	run.Runner = note.Runner
	run.Workload = note.Workload.Hash()
	s.Runs.Runs = append(s.Runs.Runs, run)

	if s.Runs.Workloads == nil {
		s.Runs.Workloads = map[string]workload.Spec{}
		s.Manifest.Workloads = map[string]string{}
	}
	s.Runs.Workloads[run.Workload] = note.Workload
	s.Manifest.Workloads[run.Benchmark] = run.Workload
}
