package program

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// measure runs the benchmark, and returns the outcome that it reported.
//
// That is always the first run's, so the figures do not depend on -benchtime. Later runs are
// timed, and show whether the program repeats itself.
func (s *subject) measure(b *testing.B) *record {
	b.Helper()
	var first *record
	var differing *figures
	runAgain := func() {
		b.Helper()
		o := s.mustRun(b)
		if first == nil {
			first = o
		} else if o.figures != first.figures {
			differing = new(o.figures) // a copy, so that the run's calls are not kept
		}
	}
	if !s.realTime && !isPaired() {
		// Chance in a program may show only now and then, so a quick one is run several times.
		const mostChecks, checkingTime = 8, time.Second
		for began, checks := time.Now(), 0; checks < mostChecks && differing == nil && time.Since(began) < checkingTime; checks++ {
			runAgain()
		}
	}

	b.ReportAllocs()
	cpuBefore := cpuTime()
	for b.Loop() {
		runAgain()
	}
	if cpu := cpuTime() - cpuBefore; cpu > 0 {
		b.ReportMetric(float64(cpu.Nanoseconds()/int64(b.N)), samples.CPU)
	}
	for unit, value := range first.figures.metrics(s.priced()) {
		b.ReportMetric(value, unit)
	}
	s.announce(b, first, differing)
	return first
}

// isPaired reports whether the gate is running the benchmark.
func isPaired() bool { return os.Getenv(samples.PairedVariable) != "" }

func (s *subject) mustRun(b *testing.B) *record {
	b.Helper()
	o, err := s.runOnce()
	if b.Skipped() { // by the program, on another goroutine
		b.SkipNow()
	}
	if err == nil && s.without == "" { // without an agent, earning nothing is a result
		err = o.check()
	}
	if err != nil {
		b.Fatal(err)
	}
	return o
}

func (s *subject) priced() bool {
	return len(s.scenario.Rates.Models) > 0 || s.scenario.Rates.Per1KTokens != 0
}

func (s *subject) timed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.scenario.Models)), fixtures.Model.Timed)
}

var (
	declareUnits sync.Once
	announced    sync.Map // the names of the benchmarks that have run
)

// announce prints what the result line cannot hold, on a benchmark's first run only. On later
// runs, testing has begun that line already, and printing would corrupt it.
// differing are the figures of a run that did not repeat the first, or nil.
func (s *subject) announce(b *testing.B, o *record, differing *figures) {
	b.Helper()
	if _, again := announced.LoadOrStore(b.Name(), true); again {
		if differing != nil {
			b.Log(describeDifference(o.figures, *differing))
		}
		return
	}
	details := samples.Details{Callers: o.callers(), Warnings: s.warnings(o), Basis: s.basis(o)}
	if differing != nil {
		details.Warnings = append(details.Warnings, describeDifference(o.figures, *differing))
	}
	workload := samples.Workload{
		Hash:         s.hash,
		Program:      true,
		Ablated:      s.without != "",
		Unrepeatable: s.realTime || differing != nil,
		Certainty:    ledger.Certainty{LowerBound: s.priced() && s.lacksCosts(o)},
	}
	declareUnits.Do(func() { fmt.Print(samples.ProgramUnitLines) })
	fmt.Print(workload.Comment(b.Name()), details.Comments(b.Name()))
	fmt.Println("#", s.summarize(o))
	if dir := os.Getenv(saveVariable); dir != "" {
		if err := s.save(o, dir, b.Name()); err != nil {
			b.Fatal(err)
		}
	}
}

// summarize gives the chief figures in the units that people read.
func (s *subject) summarize(o *record) string {
	f := o.figures
	cost := doc.Known(s.priced(), outcome.Total(f.cost, outcome.Coverage{PartlyPriced: s.lacksCosts(o)}))
	return fmt.Sprintf("Simulated: %s, %d failed, p95 %s, %s, cost %s, value %d.",
		doc.Count(len(o.workflows), "workflow"), f.failed, p95Of(f), doc.Count(f.calls, "call"), cost, f.value)
}
