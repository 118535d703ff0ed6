package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
)

type gateFlags struct {
	verdictFlags
	pairing   pairingFlags
	base      string
	selfCheck bool
	raw       string
}

func (a *app) gate() *cobra.Command {
	var f gateFlags
	cmd := &cobra.Command{
		Use:   "gate --base REF [PACKAGES] [-- TEST FLAGS]",
		Short: "Measure a commit and the working tree now, interleaved, and give a verdict",
		Long: `gate builds the benchmarks of REF and of the working tree, without touching the
checkout, and runs them in short pairs in random order. It works in any Go module.
PACKAGES defaults to ./..., which includes nested modules. TEST FLAGS are spelled
as for go test.

A timing regresses only if the change is significant, after correcting for the
number of comparisons, and above the threshold. Exact metrics are compared exactly.
Each regression is profiled, to name the functions that grew. If the two sides differ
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
	f.add(cmd)
	f.pairing.add(cmd, 5*time.Minute)
	a.formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.base, "base", "", "the commit to compare with, as a git `REF`")
	flags.BoolVar(&f.selfCheck, "self-check", false, "time the working tree against itself, and report this machine's noise")
	flags.StringVar(&f.raw, "raw", "", "write the samples to old.txt and new.txt in `DIR`")
	return cmd
}

func (f *gateFlags) run(a *app, cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	policy, err := f.policy(cmd)
	if err != nil {
		return err
	}
	packages, testFlags := splitAtDash(cmd, args)
	o, err := f.pairing.options(a, &f.policyFlags, policy, packages, testFlags)
	if err != nil {
		return err
	}
	if err := f.prepare(a); err != nil {
		return err
	}
	checkout, remarks, err := f.readChange(ctx, &o)
	if err != nil {
		return err
	}

	repository, err := openRepository(ctx, checkout)
	if err != nil {
		return err
	}
	defer repository.Close()
	result, err := repository.Compare(ctx, o)
	if err != nil {
		return err
	}
	report := result.Report
	report.Remarks = append(report.Remarks, remarks...)
	if !report.Passed && !f.selfCheck {
		report.Reproduce = reproduceCommand(cmd, o.Base.Commit, result, testFlags)
		report.Accept = acceptCommand(report)
	}
	outcome := f.printVerdict(a, report,
		fmt.Sprintf("raise --max-time, which was %v, or choose fewer benchmarks with --bench", o.MaxTime))
	// A failure to write comes first, as errVerdict would hide its message.
	return cmp.Or(f.writeRaw(a, result), outcome)
}

// prepare checks the flags before any time is spent.
func (f *gateFlags) prepare(a *app) error {
	if f.selfCheck == (f.base != "") {
		return errors.New("gate needs one of --base REF, such as --base main, and --self-check")
	}
	if f.raw == "" {
		return nil
	}
	if err := os.MkdirAll(f.raw, 0o777); err != nil {
		return fmt.Errorf("%w; give --raw a writable folder", err)
	}
	return cmp.Or(a.checkWritable(f.oldFile()), a.checkWritable(f.newFile()))
}

// readChange completes the options with the base, and with what the commits since then say.
func (f *gateFlags) readChange(ctx context.Context, o *gate.Options) (*checkout.Checkout, []string, error) {
	checkout, err := checkout.Open(ctx, ".")
	if f.selfCheck {
		return checkout, nil, ctx.Err() // it can do without git
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nflowbench diff compares saved results, and needs no git", err)
	}
	o.Base, err = revision(ctx, checkout, f.base)
	if err != nil {
		return nil, nil, err
	}
	commits, err := checkout.Since(ctx, o.Base.Commit, "HEAD")
	if err != nil {
		return nil, nil, err
	}
	trailers := gate.ReadTrailers(commits)
	o.Trailers = trailers.Accepted
	o.Renames = trailers.Renames

	remarks := trailers.Faults
	if fork, _ := checkout.MergeBase(ctx, o.Base.Commit, "HEAD"); fork != "" && fork != o.Base.Commit {
		remarks = append(remarks, fmt.Sprintf("%s has commits that you lack, and they count as undone by your change. "+
			"To judge only your own, use --base %.12s.", f.base, fork))
	}
	if f.config.Path != "" && checkout.Differs(ctx, o.Base.Commit, f.config.Path) {
		remarks = append(remarks, fmt.Sprintf("The change edited %s, and was judged by the new settings.", f.config.Path))
	}
	return checkout, remarks, nil
}

func (f *gateFlags) oldFile() string { return filepath.Join(f.raw, "old.txt") }
func (f *gateFlags) newFile() string { return filepath.Join(f.raw, "new.txt") }

func (f *gateFlags) writeRaw(a *app, result *gate.Result) error {
	if f.raw == "" {
		return nil
	}
	if err := a.writeFile(f.oldFile(), result.OldSamples); err != nil {
		return err
	}
	return a.writeFile(f.newFile(), result.NewSamples)
}
