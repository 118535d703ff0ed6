package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/rounds"
)

type packageFlags struct {
	roundFlags
	pkg     rounds.Package
	timeout time.Duration
}

func (a *app) rounds() *cobra.Command {
	var f packageFlags
	cmd := &cobra.Command{
		Use:   "rounds PACKAGE [-- TEST FLAGS]",
		Short: "Run a package's benchmarks in shuffled rounds, and print their medians",
		Long: `rounds compiles a package's go test binary once, and takes each sample in a fresh
process, in shuffled rounds. A benchmark with a runner= part gets a table with a
row for each runner. --save keeps every sample, and benchstat's tables of them.`,
		Example: `  flowbench rounds ./bench --bench Six --save results/today
  flowbench rounds ./bench --bench Scenario -- -scenario mine.yaml`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			args, testFlags := splitAtDash(cmd, args)
			f.pkg.Pattern = args[0]
			if err := f.takeTestFlags(testFlags); err != nil {
				return err
			}
			return f.run(cmd.Context(), a)
		},
	}
	f.add(cmd)
	a.formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.pkg.Bench, "bench", ".", "run the benchmarks that match `REGEXP`, as for go test")
	flags.DurationVar(&f.timeout, "timeout", gotool.DefaultTimeout, "give up on a benchmark process after this long")
	return cmd
}

func (f *packageFlags) takeTestFlags(args []string) error {
	flags, err := gotool.ParseFlags(args)
	if err != nil {
		return err
	}
	if len(flags.CPUs) > 0 && !slices.Equal(flags.CPUs, []int{gotool.Procs()}) {
		return errors.New("a snapshot has one GOMAXPROCS; leave out -cpu, and set GOMAXPROCS in the environment")
	}
	flags.Timeout = cmp.Or(flags.Timeout, f.timeout)
	f.pkg.Bench = cmp.Or(flags.Bench, f.pkg.Bench)
	f.pkg.Flags = flags
	return nil
}

func (f *packageFlags) run(ctx context.Context, a *app) error {
	if err := f.prepare(a); err != nil {
		return err
	}
	source, err := f.source(ctx, a, f.pkg.Dir())
	if err != nil {
		return err
	}
	s, err := rounds.OfPackage(ctx, f.pkg, f.Options)
	if err != nil {
		return err
	}
	s.Manifest.Source = source
	if f.save != "" || a.format == formatJSON { // nothing else shows the tables
		if err := a.tabulate(ctx, s); err != nil {
			return err
		}
	}
	result := rounds.Summarize(s)
	result.Benchstat = string(s.Benchstat)
	return errors.Join(f.store(a, s), a.print(result))
}
