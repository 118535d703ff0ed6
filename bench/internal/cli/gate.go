package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// samplingFlags say how two versions are built and sampled. They are shared by gate and bisect.
type samplingFlags struct {
	policyFlags
	options gate.Options
	setup   string
}

func (f *samplingFlags) add(cmd *cobra.Command, maxTime time.Duration) {
	f.policyFlags.add(cmd)
	flags := cmd.Flags()
	o := &f.options
	flags.StringVar(&o.Bench, "bench", ".", "run the benchmarks that match `REGEXP`, as for go test")
	flags.StringVar(&f.setup, "setup", "", "run the shell `COMMAND` at the top of each version before building it")
	flags.DurationVar(&o.MaxTime, "max-time", maxTime, "take no more pairs after this long, building included")
	flags.DurationVar(&o.Benchtime, "benchtime", 20*time.Millisecond, "about how long one sample runs for")
	flags.DurationVar(&o.Timeout, "timeout", gotool.DefaultTimeout, "give up on a benchmark process after this long")
	flags.BoolVar(&o.NoProfile, "no-profile", false, "do not profile the regressions")
}

// prepare completes the options with the settings and the arguments.
func (f *samplingFlags) prepare(a *app, cmd *cobra.Command, packages, testFlags []string) (err error) {
	// A write to a closed pipe must fail. It would otherwise end the process, and leave the copies behind.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	o := &f.options
	o.Config, err = f.config(cmd)
	if err != nil {
		return err
	}
	o.Packages = packages
	o.TestFlags = append(o.TestFlags, testFlags...)
	o.Setup = cmp.Or(f.setup, o.Setup)
	o.GateMemory = true
	o.GateTime = !f.allocsOnly // both sides are measured here and now, so time can be gated
	o.Progress = a.progress("time allowed")
	o.Warn = a.warn
	return o.Complete()
}

type gateFlags struct {
	samplingFlags
	base      string
	selfCheck bool
	raw       string
	page      pageFlag
}

func (a *app) gate() *cobra.Command {
	var f gateFlags
	cmd := &cobra.Command{
		Use:   "gate --base REF [PACKAGES] [-- TEST FLAGS]",
		Short: "Measure a commit and the working tree now, interleaved, and give a verdict",
		Long: `gate builds the benchmarks of REF and of the working tree, without touching the
checkout, and runs them in short pairs in random order. It works in any Go module, and
judges the programs of .flowbench.yaml too, in any language; see flowbench init.
PACKAGES defaults to ./..., which includes nested modules. TEST FLAGS are spelled
as for go test.

A timing regresses only if the change is significant, after correcting for the
number of comparisons, and above the threshold. Exact metrics are compared exactly,
and a program's figures over several seeds.
Each regression is profiled, to name the functions that grew. For a program it names the
part of the bill that grew, and the calls that joined the critical path. If the two sides differ
in something that the figures cannot show, the verdict is "Cannot tell", which names it.

Settings may be kept in .flowbench.yaml. A commit accepts an intended change with
the trailer "Flowbench-Accept: BENCHMARK [UNIT]", and a new name with
"Flowbench-Rename: OLD -> NEW".`,
		Example: `  flowbench gate --base main
  flowbench gate --base HEAD~1 --bench Parse --format markdown ./internal/...
  flowbench gate --base main --setup 'go generate ./...' -- -tags integration -short -cpu 1,4
  flowbench gate --self-check`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(cmd, 5*time.Minute)
	f.addVerdictFlags(cmd)
	a.formatFlag(cmd)
	f.page.add(cmd)
	a.promptsFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.base, "base", "", "the commit to compare with, as a git `REF`")
	flags.BoolVar(&f.selfCheck, "self-check", false, "time the working tree against itself, and report this machine's noise")
	flags.StringVar(&f.raw, "raw", "", "write the samples to old.txt and new.txt in `DIR`")
	return cmd
}

func (f *gateFlags) run(a *app, cmd *cobra.Command, args []string) error {
	packages, testFlags := splitAtDash(cmd, args)
	if err := f.prepare(a, cmd, packages, testFlags); err != nil {
		return err
	}
	if f.selfCheck == (f.base != "") {
		return errors.New("gate needs one of --base REF, such as --base main, and --self-check")
	}
	oldFile := filepath.Join(f.raw, "old.txt")
	newFile := filepath.Join(f.raw, "new.txt")
	if f.raw != "" { // this is checked before any time is spent
		if err := os.MkdirAll(f.raw, 0o777); err != nil {
			return fmt.Errorf("%w; give --raw a writable folder", err)
		}
		if err := cmp.Or(a.checkWritable(oldFile), a.checkWritable(newFile)); err != nil {
			return err
		}
	}
	if err := f.page.check(a, f.options.Path); err != nil {
		return err
	}
	f.options.Stories = f.page.path != "" || a.format == formatMarkdown

	result, err := gate.Compare(cmd.Context(), f.base, f.options)
	if err != nil {
		return err
	}
	report := result.Report
	if !report.Passed && !f.selfCheck {
		report.Reproduce = reproduceCommand(cmd, result, testFlags)
		report.Accept = acceptCommand(report)
	}
	remedy := fmt.Sprintf("raise --max-time, which was %v, or choose fewer benchmarks with --bench", f.options.MaxTime)
	outcome := f.printVerdict(a, f.options.Config, report, remedy)
	// A failure to write comes first, as errVerdict would hide its message.
	outcome = cmp.Or(f.page.write(a, "flowbench gate", verdict.View{Report: report, All: f.all, Stories: true}.WritePage), outcome)
	if f.raw == "" {
		return outcome
	}
	return cmp.Or(a.writeFile(oldFile, result.OldSamples), a.writeFile(newFile, result.NewSamples), outcome)
}

// reproduceCommand returns the command that measures only the worst few benchmarks again.
func reproduceCommand(cmd *cobra.Command, result *gate.Result, testFlags []string) string {
	bench, packages := result.Report.WorstBenchmarks()
	if bench == "" {
		return ""
	}
	words := slices.Concat(
		[]string{"flowbench", "gate", "--base", result.Base[:12], "--bench", bench},
		givenFlags(cmd, "base", "bench", "format", "raw", "all", "max-time", "output"),
		packages,
	)
	if len(testFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, testFlags)
	}
	return shellLine(words...)
}

// acceptCommand returns the command that makes an empty commit, with the trailers that accept the change.
func acceptCommand(report *verdict.Report) string {
	trailers := ""
	for _, name := range report.AcceptTrailers() {
		trailers += " \\\n  " + shellLine("--trailer", gate.AcceptKey+": "+name)
	}
	if trailers == "" {
		return ""
	}
	return "git commit --allow-empty --only -m 'Accept the change in benchmarks'" + trailers
}

func (a *app) bisect() *cobra.Command {
	var f samplingFlags
	cmd := &cobra.Command{
		Use:   "bisect GOOD..BAD [PACKAGES] [-- TEST FLAGS]",
		Short: "Find the commit that made a benchmark worse",
		Long: `bisect runs the gate between GOOD and BAD, takes the worst regression, and searches
the commits between them for it. It skips those that do not build, and confirms its
answer with a fresh comparison. It does not touch the checkout. --max-time is for
each comparison.

The exit code is 0 for a confirmed answer, and otherwise 2.`,
		Example: `  flowbench bisect v1.4.0..main
  flowbench bisect HEAD~20..HEAD --bench Parse ./internal/parser`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.bisect(a, cmd, args) },
	}
	f.add(cmd, time.Minute)
	a.formatFlag(cmd)
	return cmd
}

func (f *samplingFlags) bisect(a *app, cmd *cobra.Command, args []string) error {
	args, testFlags := splitAtDash(cmd, args)
	good, bad, isRange := strings.Cut(args[0], "..")
	if !isRange || good == "" || strings.HasPrefix(bad, ".") {
		return fmt.Errorf("%q is no range of commits; write GOOD..BAD, such as v1.4.0..main", args[0])
	}
	if err := f.prepare(a, cmd, args[1:], testFlags); err != nil {
		return err
	}
	tried := func(step gate.Step) { a.tell(fmt.Sprintf("%.8s is %s", step.ID, step.Outcome)) }
	result, err := gate.Bisect(cmd.Context(), good, cmp.Or(bad, "HEAD"), f.options, tried)
	if err != nil {
		return err
	}
	if err := a.print(result); err != nil || result.Confirmed {
		return err
	}
	return errors.New("the answer was not confirmed; the change may be spread over many commits, " +
		"or too small for this machine's noise, so raise --max-time or lower --threshold")
}
