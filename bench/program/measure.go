package program

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// measure runs the benchmark, and returns the run that it reported.
//
// That is always the first run's, so the figures do not depend on -benchtime. Later runs are
// timed, and show whether the program repeats itself.
func (s *setup) measure(b *testing.B) *result {
	b.Helper()
	var first *result
	var difference string // how a later run differs from the first, if any does
	runAgain := func() {
		b.Helper()
		res := s.mustRun(b)
		first = cmp.Or(first, res)
		difference = cmp.Or(difference, outcome.Difference(first.figures, res.figures))
	}
	if !s.realTime && !outcome.UnderGate() {
		// Chance in a program may show only now and then, so a quick one is run several times.
		const mostChecks, checkingTime = 8, time.Second
		for began, checks := time.Now(), 0; checks < mostChecks && difference == "" && time.Since(began) < checkingTime; checks++ {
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
	for _, m := range samples.Select(first.Scope().Metrics(first.figures), samples.ProgramUnits) {
		b.ReportMetric(m.Value, m.Unit)
	}
	s.announce(b, first, difference)
	return first
}

func (s *setup) mustRun(b *testing.B) *result {
	b.Helper()
	res, err := s.runOnce()
	if b.Skipped() { // by the program, on another goroutine
		b.SkipNow()
	}
	if err == nil && s.without == "" { // without an agent, earning nothing is a result
		err = res.Check()
	}
	if err != nil {
		b.Fatal(err)
	}
	return res
}

var (
	declareUnits sync.Once
	announced    sync.Map // the names of the benchmarks that have run
)

// announce prints what the result line cannot hold, on a benchmark's first run only. On later
// runs, testing has begun that line already, and printing would corrupt it.
func (s *setup) announce(b *testing.B, res *result, difference string) {
	b.Helper()
	if _, again := announced.LoadOrStore(b.Name(), true); again {
		if difference != "" {
			b.Log(difference)
		}
		return
	}
	details := res.Details(s.File)
	if !outcome.UnderGate() {
		details.Basis.Binary, details.Basis.Tests = codeChecksums()
	}
	if difference != "" {
		details.Warnings = append(details.Warnings, difference)
	}
	declareUnits.Do(func() { fmt.Print(samples.ProgramUnitLines) })
	fmt.Print(res.Comments(b.Name(), s.Load, details, s.realTime || difference != ""))
	saved, err := res.Save(os.Getenv(outcome.SaveVariable), b.Name())
	fmt.Print(saved.Comments(b.Name()))
	if err := cmp.Or(err, res.WriteStory()); err != nil {
		b.Fatal(err)
	}
}

// codeChecksums returns those of this binary, and of the package's test files.
var codeChecksums = sync.OnceValues(func() (binary, tests uint32) {
	executable, _ := os.Executable()
	testFiles, _ := filepath.Glob("*_test.go")
	return checksumOf(executable), checksumOf(testFiles...)
})

// checksumOf passes over files that cannot be read, and is 0 for none.
func checksumOf(paths ...string) uint32 {
	sum := crc32.NewIEEE()
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, file)
			_ = file.Close()
		}
	}
	return sum.Sum32()
}

// ablate measures the program whole and without each agent, and prints the comparison and the findings.
func (s *setup) ablate(b *testing.B) {
	b.Helper()
	whole := s.measureWithout(b, "", "none")
	agents := s.agents
	switch {
	case b.Failed():
		return
	case len(agents) > 0:
	case whole != nil:
		agents = whole.asked
	default: // -bench left it out
		agents = s.mustRun(b).asked
	}

	var without []*outcome.Record
	for _, agent := range agents {
		if res := s.measureWithout(b, agent, url.PathEscape(agent)); res != nil {
			without = append(without, res.Record)
		}
	}
	if whole == nil {
		return
	}
	if len(without) > 0 {
		s.print(b.Name()+" with and without each agent, simulated", outcome.AblateProgram(whole.Record, without).Write)
	}
	if len(without) == len(agents) && !outcome.UnderGate() { // or -bench chose only some
		s.print(b.Name()+" is now run with changed replies, to find waste", func(*doc.Doc) {}) // so that this stands above a panic
		report, err := s.find()
		if err != nil {
			b.Fatal(err)
		}
		fmt.Println("#")
		s.print("", report.Write)
	}
}

// find experiments on the program.
func (s *setup) find() (*findings.Ablation, error) {
	run := func(o provider.Options) (*result, error) {
		variant := *s
		variant.experiment = &o
		return variant.runOnce()
	}
	whole, err := run(provider.Options{})
	if err != nil {
		return nil, err
	}
	report, err := findings.Find(whole.Record, nil, func(o provider.Options) (*outcome.Record, error) {
		if res, err := run(o); err == nil {
			return res.Record, nil
		}
		return nil, nil
	})
	return report.WithVerdicts(outcome.AblateProgram(whole.Record, nil)), err
}

// print writes comments, which a snapshot keeps. So they quote prompts only if a transcript was asked for.
func (s *setup) print(title string, write func(*doc.Doc)) {
	page := doc.Doc{ShowsPrompts: s.Transcribed != nil}
	page.Title(title)
	write(&page)
	for line := range strings.Lines(page.Text()) {
		fmt.Println(strings.TrimSpace("# " + line))
	}
}

// measureWithout returns nil if the sub-benchmark did not run, or failed.
func (s *setup) measureWithout(b *testing.B, agent, name string) *result {
	b.Helper()
	variant := *s
	variant.without = agent
	var res *result
	b.Run("without="+name, func(b *testing.B) {
		b.Helper()
		measured := variant.measure(b)
		if agent != "" && !slices.Contains(measured.asked, agent) {
			b.Fatalf("the program never asked program.Off about %q, so it was not turned off; it asked about %q", agent, measured.asked)
		}
		res = measured
	})
	return res
}
