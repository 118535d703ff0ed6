// Package rounds takes samples in shuffled rounds, so that a change in the
// machine's speed falls on all benchmarks alike. A round has one sample of each.
package rounds

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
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

// A Measurement is all that the rounds found.
type Measurement struct {
	Began     time.Time
	Rounds    int
	Seed      uint32
	GoVersion string // of the code that was measured

	Log        samples.Log
	Benchmarks []*Benchmark // in the order of the log
	Warnings   []string
}

// A Benchmark is an entry of the log, with the notes of its samples.
type Benchmark struct {
	*samples.Entry
	// Notes is empty for a benchmark that is not a flowbench workload.
	Notes []workload.Note

	// takeSample adds one sample to the entry, or marks it as skipped.
	takeSample func(ctx context.Context) error
}

func (m *Measurement) add(pkg, name string) *Benchmark {
	b := &Benchmark{Entry: m.Log.Add(pkg, name)}
	m.Benchmarks = append(m.Benchmarks, b)
	return b
}

// run samples the benchmarks that have been added.
func (m *Measurement) run(ctx context.Context, o Options) error {
	watch := machine.Announce(o.Warn)
	defer watch.Close()
	m.Began = time.Now()
	m.Rounds = o.Rounds
	m.Seed = o.Seed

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
				return fmt.Errorf("%s: %w", b.Name, err)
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
	return m.checkSomethingRan()
}

// warnings returns those of the first sample that had any, as later samples repeat them.
func (b *Benchmark) warnings() []string {
	for _, note := range b.Notes {
		if len(note.Warnings) > 0 {
			return note.Warnings
		}
	}
	return nil
}

func (m *Measurement) checkSomethingRan() error {
	lines := []string{"nothing was measured, as every benchmark was skipped"}
	for _, b := range m.Benchmarks {
		if b.Skipped == "" {
			return nil
		}
		lines = append(lines, b.Name+": "+b.Skipped)
	}
	return errors.New(strings.Join(lines, "\n"))
}
