package gotool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// DefaultTimeout bounds one run of a binary.
const DefaultTimeout = 10 * time.Minute

// A Binary is one package's compiled tests.
type Binary struct {
	Package string
	Dir     string // the package's folder, where go test would run it
	Path    string
	// Args, if set, replace a test binary's flags. They are for a program that prints one benchmark, whatever it is asked.
	Args     []string
	Env      []string
	ReadOnly *ReadOnly // may be nil
	// Flags.Timeout bounds each run, which go test's own -timeout does not do for benchmarks.
	Flags Flags
}

// An ID is what it takes to run one benchmark again.
type ID struct {
	Name string // as -bench matches it
	CPU  int    // from -cpu; 0 without that flag
}

// A Result is one sample.
type Result struct {
	ID     ID
	Sample *samples.Benchmark
	Usage  Usage // of the whole process
}

// A Run says what a binary is to do.
type Run struct {
	Bench     string   // as for go test
	Skip      []string // patterns, beside the user's
	Benchtime string
	CPU       int
	Processor *int // see [Command]
	Args      []string
	Env       []string
}

// A FailureError reports a run that failed, or did not end.
type FailureError struct {
	Benchmark string // the one at fault, or "" if none had started
	message   string
}

func (e *FailureError) Error() string { return e.message }

// Procs is the GOMAXPROCS that a run gets, unless it has a CPU.
func Procs() int { return runtime.GOMAXPROCS(0) }

// Found is what a binary's benchmarks gave in their first run.
type Found struct {
	Results []Result
	Set     *samples.Set // for the units, the machine and the skips
}

// Discover runs the benchmarks that match the pattern once each. That is the
// only way to learn their sub-benchmarks' names, and which of them are skipped.
func (b *Binary) Discover(ctx context.Context, pattern string, skip ...string) (Found, error) {
	cpus := b.Flags.CPUs
	if len(cpus) == 0 {
		cpus = []int{0}
	}
	var all Found
	for _, cpu := range cpus {
		found, err := b.run(ctx, Run{Bench: pattern, Skip: skip, Benchtime: "1x", CPU: cpu})
		if err != nil {
			return Found{}, err
		}
		if all.Set != nil {
			maps.Copy(found.Set.Skipped, all.Set.Skipped)
			maps.Copy(found.Set.Units, all.Set.Units)
		}
		all.Set = found.Set
		all.Results = append(all.Results, found.Results...)
	}
	return all, nil
}

// Sample runs one benchmark in a process of its own. The ID fills in the run's Bench and CPU.
func (b *Binary) Sample(ctx context.Context, id ID, r Run) (Result, error) {
	r.Bench = samples.Only(id.Name).String()
	r.CPU = id.CPU
	found, err := b.run(ctx, r)
	if err != nil {
		return Result{}, err
	}
	for _, result := range found.Results {
		if result.ID == id {
			return result, nil
		}
	}
	return Result{}, fmt.Errorf("%s in %s ran before, but gave no result this time; "+
		"it must not skip or change its name at random", id.Name, b.Package)
}

func (b *Binary) run(ctx context.Context, r Run) (Found, error) {
	timeout := cmp.Or(b.Flags.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	output, usage, err := b.command(r).CombinedOutput(limited)
	t := readTranscript(output)
	_, exited := errors.AsType[*ExitError](err)
	switch {
	case ctx.Err() != nil:
		return Found{}, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return Found{}, &FailureError{t.culprit, fmt.Sprintf("the benchmarks %s in %s did not end within %v; "+
			"raise --timeout, or choose others with --bench", r.Bench, b.Package, timeout)}
	case exited || failLine.MatchString(output): // testing can print a failure and still exit 0
		return Found{}, &FailureError{t.culprit, fmt.Sprintf("a benchmark in %s failed:\n%s", b.Package, failureOutput(output))}
	case err != nil:
		return Found{}, err
	}

	set, err := logs.Parse("the output of "+b.Package, []byte(output))
	if err != nil {
		return Found{}, err
	}
	found := Found{Set: set}
	for _, sample := range set.Benchmarks {
		sample.Package = b.Package
		id := ID{Name: cmp.Or(t.names[sample.Name], sample.Name), CPU: r.CPU}
		found.Results = append(found.Results, Result{ID: id, Sample: sample, Usage: usage})
	}
	return found, nil
}

func (b *Binary) command(r Run) Command {
	args := []string{
		"-test.run=^$",
		"-test.bench=" + r.Bench,
		"-test.benchtime=" + r.Benchtime,
		"-test.count=1", // a failure in a later repetition would still pass
		"-test.v",       // shows names and skips, and keeps a benchmark's printing off its result line
		"-test.benchmem",
	}
	if r.CPU != 0 {
		args = append(args, "-test.cpu="+strconv.Itoa(r.CPU))
	}
	skip := slices.Clip(r.Skip)
	if b.Flags.Skip != "" {
		skip = append(skip, b.Flags.Skip)
	}
	if len(skip) > 0 {
		args = append(args, "-test.skip="+strings.Join(skip, "|"))
	}
	args = slices.Concat(args, r.Args, b.Flags.Test)
	if b.Args != nil {
		args = b.Args
	}
	return Command{
		Name:      b.Path,
		Args:      args,
		Dir:       b.Dir,
		Env:       slices.Concat([]string{"GOMAXPROCS=" + strconv.Itoa(cmp.Or(r.CPU, Procs()))}, b.Env, r.Env),
		Processor: r.Processor,
		ReadOnly:  b.ReadOnly,
	}
}

// The lines that a test binary prints under -v. Each may follow printing that lacks a newline.
var (
	// Before a benchmark runs, it is announced by its name, with no GOMAXPROCS suffix.
	announcement = regexp.MustCompile(`(Benchmark[\pL\pN_]*(/\S*)?)$`)
	resultLine   = regexp.MustCompile(`(Benchmark\S*) *\t`)
	failLine     = regexp.MustCompile(`--- FAIL: (Benchmark\S*)`)

	crashLine   = regexp.MustCompile(`^(panic|fatal error): `)
	logLine     = regexp.MustCompile(`^\s+\S+\.go:\d+: `)
	routineLine = regexp.MustCompile(`^(goos: |goarch: |pkg: |cpu: |Unit |# |Benchmark\S*( *\t *\d.*)?$)`)
	procsSuffix = regexp.MustCompile(`-\d+$`)
)

// A transcript is what the output of one run says beside its results.
type transcript struct {
	// names maps a result's name to the one that -bench matches. A program may set
	// GOMAXPROCS itself, so the suffix is known only from the announcements.
	names map[string]string
	// culprit is the benchmark that failed first or, if none did, the last to start.
	culprit string
}

func readTranscript(output string) transcript {
	t := transcript{names: map[string]string{}}
	announced := map[string]int{} // the number of the latest line to announce each name
	asAnnounced := func(printed string) string {
		short := procsSuffix.ReplaceAllString(printed, "")
		if announced[short] >= announced[printed] {
			return short
		}
		return printed
	}

	failed := false
	for i, line := range strings.Split(output, "\n") {
		result := resultLine.FindStringSubmatch(line)
		failure := failLine.FindStringSubmatch(line)
		start := announcement.FindStringSubmatch(line)
		switch {
		case logLine.MatchString(line):
		case result != nil:
			t.names[result[1]] = asAnnounced(result[1])
		case failure != nil && !failed:
			t.culprit = asAnnounced(failure[1])
			failed = true
		case crashLine.MatchString(line):
			failed = true // the stack that follows names benchmarks too
		case start != nil && !strings.Contains(line, "--- "):
			announced[start[1]] = i + 1
			if !failed && start[1] == line {
				t.culprit = start[1]
			}
		}
	}
	return t
}

// failureOutput returns a failed run's output, without the lines that every run has. Of a long one it
// keeps the start, where a panic is, and the end, where a failure follows a program's own logging.
func failureOutput(output string) string {
	const kept = 15 // at each end
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = slices.DeleteFunc(lines, routineLine.MatchString)
	if len(lines) > 2*kept {
		lines = slices.Replace(lines, kept, len(lines)-kept, "...")
	}
	return strings.Join(lines, "\n")
}
