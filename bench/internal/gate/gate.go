// Package gate measures two versions of a repository now, interleaved, and judges
// the pairs. docs/gate-method.md has the method.
//
// A comparison goes through these files:
//
//	repository.go  copies the two versions to a stage, and runs their set-up
//	packages.go    finds the modules and packages that the patterns name
//	suite.go       builds one package of one version, and runs its benchmarks once
//	edits.go       puts the new benchmarks on the old code
//	names.go       follows benchmarks and packages that have new names
//	survey.go      decides, for each benchmark, what it is compared with
//	sampler.go     takes one sample
//	pairs.go       decides which benchmark gets the next pair, and when to stop
//	program.go     what differs for the benchmark of a user's program
//	scenario.go    gives both sides of a program one load
//	controls.go    compares a program again, without the edits to what measures it
//	recount.go     checks a change of one allocation
//	explain.go     profiles what has regressed
//
// Package verdict does the judging.
package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// Options say what to compare, and how.
type Options struct {
	verdict.Policy
	// Base and Head are the versions. With both zero, the working tree is compared with itself.
	Base, Head Revision

	Packages []string // patterns, as for go list
	// ExcludePackages are patterns too, of folders only.
	ExcludePackages []string
	Bench           string
	Renames         []Rename
	Flags           gotool.Flags
	Setup           string // a shell command to run at the top of each version

	MaxTime   time.Duration // for taking pairs, building included
	Benchtime time.Duration // about how long one sample runs for
	Explain   bool          // profile the regressions
	// StopAtGross ends the sampling once a gross regression is proven, and nothing else looks like one.
	StopAtGross bool
	Progress    func(done, total int)
	Warn        func(string)
}

// A Revision is a commit or, if it is zero, the working tree.
type Revision struct {
	Commit string
	Name   string // what to call it
}

// A Result is the verdict, and each side's samples in the Go benchmark format.
type Result struct {
	Report                 *verdict.Report
	OldSamples, NewSamples []byte
	// Selectors say how to run the benchmark of each row by itself.
	Selectors map[*verdict.Row]Selector
}

// A Selector is the arguments that choose one benchmark.
type Selector struct{ Package, Bench string }

// A side says which of the two versions is meant. It indexes arrays of both.
type side int

const (
	before side = iota
	after
	sides // how many there are
)

// A job is one call of [Repository.Compare].
type job struct {
	Options
	*Repository
	versions [sides]*version
	// blends are the old code with the new tests, by the other files that each took from the new version.
	blends map[string]*version

	comparisons []*comparison
	watch       *machine.Watch
	logs        [sides]samples.Log
	result      Result
}

// Compare measures two versions. Too few samples are a verdict, and no error.
func (r *Repository) Compare(ctx context.Context, o Options) (*Result, error) {
	result, err := r.compare(ctx, o)
	if err != nil { // the stage will be gone by the time anyone reads it
		return nil, errors.New(strings.ReplaceAll(err.Error(), r.stage.Root(), r.stage.Top()))
	}
	return result, nil
}

func (r *Repository) compare(ctx context.Context, o Options) (*Result, error) {
	deadline := time.Now().Add(o.MaxTime - o.MaxTime/100) // the rest is for judging
	j := &job{Options: o, Repository: r, blends: map[string]*version{}}
	j.result = Result{Report: &verdict.Report{}, Selectors: map[*verdict.Row]Selector{}}
	defer j.removeVersions()
	if err := j.stageVersions(ctx); err != nil {
		return nil, err
	}
	if err := j.survey(ctx); err != nil {
		return nil, err
	}

	j.watch = &machine.Watch{}
	if len(j.comparisons) > 0 { // or it does not matter how busy the machine is
		j.watch = machine.Announce(o.Warn)
	}
	defer j.watch.Close()
	if err := o.takePairs(ctx, j.comparisons, deadline); err != nil {
		return nil, err
	}
	if err := j.conclude(ctx); err != nil {
		return nil, err
	}
	if o.Explain {
		if err := j.explain(ctx); err != nil {
			return nil, err
		}
	}
	j.result.OldSamples = j.logs[before].Bytes()
	j.result.NewSamples = j.logs[after].Bytes()
	return &j.result, nil
}

func (j *job) selfCheck() bool { return j.Base == j.Head }

func (j *job) addRows(m verdict.Match, selector Selector, rows ...*verdict.Row) {
	j.result.Report.Add(m, rows...)
	for _, row := range rows {
		j.result.Selectors[row] = selector
	}
}

func (j *job) conclude(ctx context.Context) error {
	report := j.result.Report
	for _, c := range j.comparisons {
		if c.isControl {
			continue
		}
		if err := j.recount(ctx, c); err != nil {
			return err
		}
		j.addRows(c.Match, c.selector, slices.Concat(c.rows, j.controlRows(c))...)
		if !c.redefined {
			j.addRows(c.Match, c.selector, j.CeilingRows(c.Match)...)
		}
	}
	report.Conclude(j.Policy)
	cameOrWent := func(row *verdict.Row) bool { return row.Verdict == verdict.Added || row.Verdict == verdict.Removed }
	if !report.Compared() && !report.Undecided && !slices.ContainsFunc(report.Rows, cameOrWent) {
		return j.nothingCompared()
	}

	if slices.ContainsFunc(report.Rows, func(row *verdict.Row) bool { return row.Layouts > 0 }) {
		report.Remark("Old and new are medians. The change is taken within pairs, and is the figure to trust.")
	}
	if slices.ContainsFunc(report.Rows, func(row *verdict.Row) bool { return row.Seeds > 0 }) {
		report.Remark("A program's figures are for one run of all its arrivals: medians of n seeds, which both sides share.")
	}
	for _, warning := range j.watch.Warnings {
		report.Remark("Warning: " + warning + ".")
	}
	if j.selfCheck() {
		report.Remark(describeNoise(report))
	}
	return nil
}

func (j *job) nothingCompared() error {
	report := j.result.Report
	message := fmt.Sprintf("nothing could be compared, as no benchmark in %s matches %q and runs; "+
		"check --bench and the packages", strings.Join(j.Packages, " "), j.Bench)
	if report.WorkloadChanged {
		message = "nothing could be compared, as the workloads changed and have no exact metrics"
	}
	return errors.New(strings.Join(append([]string{message}, report.LeftOut...), "\nleft out: "))
}

// describeNoise sums up a comparison of the tree with itself.
func describeNoise(report *verdict.Report) string {
	var percents []float64
	for _, row := range report.Rows {
		if row.Unit == samples.Wall && row.Low != nil {
			halfWidth := (*row.High - *row.Low) / 2
			percents = append(percents, 100*halfWidth)
		}
	}
	if len(percents) == 0 {
		return "This machine's noise is unknown: there were too few pairs. Raise --max-time."
	}
	return fmt.Sprintf("This machine's noise leaves a wall time uncertain by ±%.1f%% for the median benchmark, "+
		"and ±%.1f%% for the worst. Keep --threshold above that, or raise --max-time.",
		stats.Median(percents), slices.Max(percents))
}
