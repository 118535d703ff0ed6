// Package gate measures two versions of a repository now, interleaved, and has package verdict judge the pairs.
// [Compare] is the gate itself, and [Bisect] repeats it to find a commit. Both take a [Config] from .flowbench.yaml.
//
// One run takes these steps, which [gateRun.run] calls in order:
//
//  1. Copy both versions to a build folder, and run their set-up (versions.go).
//  2. Decide what each benchmark is compared with (plan.go). That finds the packages (packages.go), builds them and runs
//     each benchmark once (suite.go). One that was edited is backported to the old code (backport.go, source.go).
//  3. Take pairs of samples (sampler.go), most for the benchmarks that look worst, until each is decided (pairs.go).
//     After every pair, [verdict.Policy.Judge] turns the benchmark's samples into its rows.
//  4. Put the rows in a [verdict.Report], which concludes "Passed", "Failed" or "Cannot tell" (gate.go).
//  5. Profile what regressed (profile.go), and name the functions that grew (causes.go). Have a program tell its story (story.go).
//
// The benchmark of a user's program takes the same steps, with a seed for each pair and one scenario for both sides (program.go).
// The gate passes those to the test binary in the environment variables of samples/program.go. [gotool.Binary] runs it,
// and has package logs read its output.
// A command of .flowbench.yaml is such a benchmark, whose test binary is "flowbench run" (commands.go).
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/machine"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// Options say what to compare, and how. Call [Options.Complete] before they are used.
type Options struct {
	Config
	Packages []string // patterns, as for go list
	Bench    string

	MaxTime   time.Duration // for taking pairs, building included
	Benchtime time.Duration // about how long one sample runs for
	Timeout   time.Duration // for one process
	NoProfile bool          // the regressions are not profiled
	Stories   bool          // each program is run once more, for its timeline and its transcript
	Progress  func(done, total int)
	Warn      func(string)

	flags gotool.Flags // the TestFlags, parsed
	// base and head are the versions. With both zero, the working tree is compared with itself.
	base, head revision
	renames    []rename
	// allPrograms is set if no packages were given, so that the current folder does not narrow the commands.
	allPrograms bool
	// stopAtGross ends the sampling once a gross regression is proven, and nothing else looks like one.
	stopAtGross bool
}

// Complete checks the options, and fills in their defaults.
func (o *Options) Complete() (err error) {
	if o.MaxTime <= 0 || o.Benchtime <= 0 {
		return errors.New("--max-time and --benchtime must be above 0")
	}
	o.flags, err = gotool.ParseFlags(o.TestFlags)
	o.flags.Timeout = cmp.Or(o.flags.Timeout, o.Timeout, gotool.DefaultTimeout)
	if o.Bench == "." {
		o.Bench = cmp.Or(o.flags.Bench, o.Bench)
	}
	if len(o.Packages) == 0 {
		o.Packages = []string{"./..."}
		o.allPrograms = true
	}
	return err
}

// A revision is a commit or, if it is zero, the working tree.
type revision struct {
	Commit string
	Name   string // what to call it
}

// A Result is the verdict, and each side's samples in the Go benchmark format.
type Result struct {
	Report                 *verdict.Report
	Base                   string // the commit
	OldSamples, NewSamples []byte
}

// Compare measures the working tree against the commit that base names or, if that is "", against itself.
// Too few samples are a verdict, and no error.
func Compare(ctx context.Context, base string, o Options) (*Result, error) {
	git, err := checkout.Open(ctx, ".")
	var remarks []string
	switch {
	case base == "": // a self-check can do without git
		err = ctx.Err()
	case err != nil:
		err = fmt.Errorf("%w\nflowbench diff compares saved results, and needs no git", err)
	default:
		remarks, err = o.readChange(ctx, git, base)
	}
	if err != nil {
		return nil, err
	}
	r, err := openRepository(ctx, git)
	if err != nil {
		return nil, err
	}
	defer r.buildDir.Close()
	result, err := r.compare(ctx, o)
	if err != nil {
		return nil, err
	}
	result.Report.Remarks = append(result.Report.Remarks, remarks...)
	return result, nil
}

// A side says which of the two versions is meant. It indexes arrays of both.
type side int

const (
	before side = iota
	after
	sides // how many there are
)

// A gateRun is the state of one comparison of two versions. The gate makes one, and a bisection many.
type gateRun struct {
	Options
	*repository
	versions [sides]*version
	mixes    map[string]*version // see [gateRun.mix]

	comparisons []*comparison
	watch       *machine.Watch
	logs        [sides]samples.Log
	notes       notes
	report      *verdict.Report
}

// compare measures and judges the two versions that the options name.
func (r *repository) compare(ctx context.Context, o Options) (*Result, error) {
	g := &gateRun{Options: o, repository: r, mixes: map[string]*version{}, notes: notes{}, report: &verdict.Report{}}
	defer g.removeVersions()
	if err := g.run(ctx); err != nil { // the build folder will be gone by the time anyone reads it
		return nil, errors.New(strings.ReplaceAll(err.Error(), r.buildDir.Root(), r.buildDir.Top))
	}
	return &Result{Report: g.report, Base: o.base.Commit, OldSamples: g.logs[before].Bytes(), NewSamples: g.logs[after].Bytes()}, nil
}

// run takes the steps that the package comment lists.
func (g *gateRun) run(ctx context.Context) error {
	deadline := time.Now().Add(g.MaxTime - g.MaxTime/100) // the rest is for judging
	if err := g.copyVersions(ctx); err != nil {
		return err
	}
	if err := g.plan(ctx); err != nil {
		return err
	}

	g.watch = &machine.Watch{}
	if len(g.comparisons) > 0 { // or it does not matter how busy the machine is
		g.watch = machine.Announce(g.Warn)
	}
	defer g.watch.Close()
	if err := g.takePairs(ctx, g.comparisons, deadline); err != nil {
		return err
	}
	if err := g.conclude(ctx); err != nil {
		return err
	}
	if err := g.tellStories(ctx); err != nil || g.NoProfile {
		return err
	}
	return g.explain(ctx)
}

func (g *gateRun) selfCheck() bool { return g.base == g.head }

// conclude puts every comparison's rows in the report, and has it decide.
func (g *gateRun) conclude(ctx context.Context) error {
	for _, c := range g.comparisons {
		if c.isControl {
			continue
		}
		if err := g.checkRounding(ctx, c); err != nil {
			return err
		}
		state, err := g.stateDoubt(ctx, c)
		if err != nil {
			return err
		}
		g.report.Add(c.Match, slices.Concat(c.rows, g.controlRows(c), state)...)
		if !c.redefined {
			g.report.Add(c.Match, g.CeilingRows(c.Match)...)
		}
	}
	g.report.Conclude(g.Policy)
	cameOrWent := func(row *verdict.Row) bool { return row.Verdict == verdict.Added || row.Verdict == verdict.Removed }
	if !g.report.Compared() && !g.report.Undecided && !slices.ContainsFunc(g.report.Rows, cameOrWent) {
		return g.nothingCompared()
	}

	if slices.ContainsFunc(g.report.Rows, func(row *verdict.Row) bool { return row.Layouts > 0 }) {
		g.report.Remark("Old and new are medians. The change is taken within pairs, and is the figure to trust.")
	}
	if slices.ContainsFunc(g.report.Rows, func(row *verdict.Row) bool { return row.Seeds > 0 }) {
		g.report.Remark("A program's figures are for one run of all its arrivals: medians of n seeds, which both sides share.")
	}
	for _, warning := range g.watch.Warnings {
		g.report.Remark("Warning: " + warning + ".")
	}
	if g.selfCheck() {
		g.report.Remark(describeNoise(g.report))
	}
	return nil
}

func (g *gateRun) nothingCompared() error {
	message := fmt.Sprintf("nothing could be compared, as no benchmark in %s matches %q and runs; "+
		"check --bench and the packages, or add a program with flowbench init", strings.Join(g.Packages, " "), g.Bench)
	if g.report.WorkloadChanged {
		message = "nothing could be compared, as the workloads changed and have no exact metrics"
	}
	return errors.New(strings.Join(append([]string{message}, g.report.LeftOut...), "\nleft out: "))
}

// describeNoise sums up a comparison of the tree with itself.
func describeNoise(report *verdict.Report) string {
	var halfWidths []float64
	for _, row := range report.Rows {
		if row.Unit == samples.Wall && row.Low != nil {
			halfWidths = append(halfWidths, (*row.High-*row.Low)/2)
		}
	}
	if len(halfWidths) == 0 {
		return "This machine's noise is unknown: there were too few pairs. Raise --max-time."
	}
	return fmt.Sprintf("This machine's noise leaves a wall time uncertain by ±%s for the median benchmark, "+
		"and ±%s for the worst. Keep --threshold above that, or raise --max-time.",
		doc.Percent(stats.Median(halfWidths), 1), doc.Percent(slices.Max(halfWidths), 1))
}

// excerpt returns the start of a message, as one line.
func excerpt(message string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(message), " "))
}
