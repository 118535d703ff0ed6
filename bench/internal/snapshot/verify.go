package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// Verify checks that the files agree with the manifest and with each other.
// It runs benchstat again to check the tables; unchecked says why it could not.
func (s *Stored) Verify(ctx context.Context) (unchecked string, err error) {
	if fault := cmp.Or(s.CheckSums(), s.checkSamples(), s.checkRuns()); fault != nil {
		return "", s.notWhole(fault)
	}
	if s.Benchstat == nil {
		return "it has no " + BenchstatFile, nil
	}
	tables, err := s.tablesIn(ctx, s.Manifest.Layout)
	switch {
	case errors.Is(err, errUnavailable):
		return err.Error(), nil
	case err != nil:
		return "", err
	case !bytes.Equal(tables, s.Benchstat):
		return "", fmt.Errorf("in the snapshot %s, %s does not follow from %s; restore it, or measure again",
			s.Dir, BenchstatFile, BenchFile)
	}
	return "", nil
}

// CheckSums returns an error that names the files that were altered, if any were.
func (s *Stored) CheckSums() error {
	if len(s.Altered) > 0 {
		return fmt.Errorf("%s changed after it was saved", strings.Join(s.Altered, " and "))
	}
	return nil
}

// checkSamples checks that each benchmark has a sample for each round, of the manifest's workload.
func (s *Stored) checkSamples() error {
	if len(s.Samples.Benchmarks) == 0 {
		return fmt.Errorf("%s has no samples", BenchFile)
	}
	for _, b := range s.Samples.Benchmarks {
		name := s.NameOf(b)
		if n := len(b.Values[b.Units[0]]); n != s.Manifest.Rounds {
			return fmt.Errorf("%s has %d samples for %d rounds", name, n, s.Manifest.Rounds)
		}
		if b.Hash != s.Manifest.Workloads[name] && !b.Program { // a program's load is stored with its code
			return fmt.Errorf("%s and the manifest name different workloads for %s", BenchFile, name)
		}
	}
	return nil
}

// checkRuns checks that each run was sampled or skipped, and that its workload is stored.
func (s *Stored) checkRuns() error {
	accounted := map[string]bool{}
	for _, b := range s.Samples.Benchmarks {
		accounted[s.NameOf(b)] = true
	}
	for _, skipped := range s.Manifest.Skipped {
		accounted[skipped.Benchmark] = true
	}
	for _, run := range s.Runs.Runs {
		if !accounted[run.Benchmark] {
			return fmt.Errorf("%s has neither samples nor a reason for being skipped", run.Benchmark)
		}
		if !s.holdsWorkload(run.Workload) || run.Workload != s.Manifest.Workloads[run.Benchmark] {
			return fmt.Errorf("%s does not hold the workload of %s", RunsFile, run.Benchmark)
		}
	}
	return nil
}

// holdsWorkload does not hash a generated workload again. Its hash depends on
// the built-in six tasks, which the snapshot does not store.
func (s *Stored) holdsWorkload(hash string) bool {
	spec, stored := s.Runs.Workloads[hash]
	return stored && (spec.Scenario == nil || spec.Hash() == hash)
}

// NameOf returns a benchmark's name as the manifest has it, without the GOMAXPROCS suffix. The manifest
// knows that suffix. The samples alone could mistake the end of "size-100" for one.
func (s *Stored) NameOf(b *samples.Benchmark) string {
	return strings.TrimSuffix(b.Name, samples.ProcsSuffix(s.Manifest.GOMAXPROCS))
}
