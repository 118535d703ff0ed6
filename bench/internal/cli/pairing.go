package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// pairingFlags say how two versions are built and sampled. They are shared by gate and bisect.
type pairingFlags struct {
	bench     string
	setup     string
	maxTime   time.Duration
	benchtime time.Duration
	timeout   time.Duration
	noProfile bool
}

func (f *pairingFlags) add(cmd *cobra.Command, maxTime time.Duration) {
	flags := cmd.Flags()
	flags.StringVar(&f.bench, "bench", ".", "run the benchmarks that match `REGEXP`, as for go test")
	flags.StringVar(&f.setup, "setup", "", "run the shell `COMMAND` at the top of each version before building it")
	flags.DurationVar(&f.maxTime, "max-time", maxTime, "take no more pairs after this long, building included")
	flags.DurationVar(&f.benchtime, "benchtime", 20*time.Millisecond, "about how long one sample runs for")
	flags.DurationVar(&f.timeout, "timeout", gotool.DefaultTimeout, "give up on a benchmark process after this long")
	flags.BoolVar(&f.noProfile, "no-profile", false, "do not profile the regressions")
}

// options returns all but the versions to compare.
func (f *pairingFlags) options(a *app, p *policyFlags, policy verdict.Policy, packages, testFlags []string) (gate.Options, error) {
	if f.maxTime <= 0 || f.benchtime <= 0 {
		return gate.Options{}, errors.New("--max-time and --benchtime must be above 0")
	}
	flags, err := gotool.ParseFlags(slices.Concat(p.config.Flags, testFlags))
	if err != nil {
		return gate.Options{}, err
	}
	flags.Timeout = cmp.Or(flags.Timeout, f.timeout)
	if len(packages) == 0 {
		packages = []string{"./..."}
	}
	// Both sides are measured here and now, so time can be gated.
	policy.GateMemory = true
	policy.GateTime = !p.allocsOnly

	o := gate.Options{
		Policy:    policy,
		Packages:  packages,
		Bench:     f.bench,
		Flags:     flags,
		Setup:     cmp.Or(f.setup, p.config.Setup),
		MaxTime:   f.maxTime,
		Benchtime: f.benchtime,
		Explain:   !f.noProfile,
		Progress:  a.progress("time allowed"),
		Warn:      a.warn,
	}
	if f.bench == "." {
		o.Bench = cmp.Or(flags.Bench, f.bench)
	}
	for _, folder := range p.config.ExcludePackages {
		pattern := filepath.Join(filepath.Dir(p.config.Path), folder)
		if !filepath.IsAbs(pattern) {
			pattern = "./" + pattern
		}
		o.ExcludePackages = append(o.ExcludePackages, pattern)
	}
	return o, nil
}

// openRepository also makes a write to a closed pipe fail, where it would end the process and leave the copies behind.
func openRepository(ctx context.Context, checkout *checkout.Checkout) (*gate.Repository, error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return gate.Open(ctx, checkout)
}

func revision(ctx context.Context, checkout *checkout.Checkout, ref string) (gate.Revision, error) {
	commit, err := checkout.Resolve(ctx, ref)
	return gate.Revision{Commit: commit, Name: fmt.Sprintf("%s (%.12s)", ref, commit)}, err
}
