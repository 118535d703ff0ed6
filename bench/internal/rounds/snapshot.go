package rounds

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/bench/internal/workload"
)

// Snapshot returns the snapshot of a measurement that this process has just made.
// The caller adds the source and the command, and calls [Snapshot.Tabulate].
func (m *Measurement) Snapshot() *snapshot.Snapshot {
	s := &snapshot.Snapshot{
		Bench: m.Log.Bytes(),
		Manifest: snapshot.Manifest{
			Time:       m.Began.UTC().Truncate(time.Second),
			GoVersion:  m.GoVersion,
			OS:         runtime.GOOS,
			Arch:       runtime.GOARCH,
			Kernel:     machine.Kernel(),
			CPU:        m.Log.Machine["cpu"],
			GOMAXPROCS: runtime.GOMAXPROCS(0),
			Rounds:     m.Rounds,
			Seed:       m.Seed,
			Skipped:    skippedOf(m),
			Lateness:   latenessOf(m),
			Warnings:   m.Warnings,
		},
	}
	for _, b := range m.Benchmarks {
		if len(b.Notes) > 0 {
			addRun(s, medianNote(b.Notes))
		}
	}
	return s
}

func skippedOf(m *Measurement) []snapshot.Skipped {
	skipped := []snapshot.Skipped{} // in JSON, [] and not null
	for _, b := range m.Benchmarks {
		if b.Skipped != "" {
			runner, _ := samples.Key(b.Name, "runner")
			skipped = append(skipped, snapshot.Skipped{Benchmark: b.Name, Runner: runner, Reason: b.Skipped})
		}
	}
	return skipped
}

func latenessOf(m *Measurement) snapshot.Lateness {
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
