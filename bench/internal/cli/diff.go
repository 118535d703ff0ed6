package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/logs"
)

type diffFlags struct {
	verdictFlags
	gateTime bool
}

func (a *app) diff() *cobra.Command {
	var f diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Give a verdict on two snapshots or Go benchmark files",
		Long: `diff compares stored results. Exact metrics gate on any machine. Time and memory
are shown, but gate only with --gate-time, which needs both from one machine.
--allocs-only gates memory without time, on any machine.

A file may hold the output of go test -bench, plain or -json, alone or in a CI log.`,
		Example: `  flowbench diff results/baseline results/today
  flowbench diff --gate-time old.txt new.txt`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args[0], args[1]) },
	}
	f.add(cmd)
	a.formatFlag(cmd)
	cmd.Flags().BoolVar(&f.gateTime, "gate-time", false, "fail on time and memory too")
	return cmd
}

func (f *diffFlags) run(a *app, cmd *cobra.Command, oldPath, newPath string) error {
	policy, err := f.policy(cmd)
	if err != nil {
		return err
	}
	if f.gateTime && f.allocsOnly {
		return errors.New("--gate-time gates allocations too; leave out --allocs-only, or --gate-time")
	}
	policy.GateTime = f.gateTime
	policy.GateMemory = f.gateTime || f.allocsOnly
	before, err := a.loadSide(oldPath)
	if err != nil {
		return err
	}
	after, err := a.loadSide(newPath)
	if err != nil {
		return err
	}
	report, err := verdict.Diff(before, after, policy)
	if err != nil {
		return err
	}
	if failing := acceptable(report); len(failing) > 0 {
		words := slices.Concat([]string{"flowbench", "diff", oldPath, newPath}, givenFlags(cmd, "accept", "format", "all"))
		report.Accept = shellLine(append(words, "--accept", acceptPattern(f.accept, failing))...)
	}
	return f.printVerdict(a, report, "run both sides again with a higher -count, such as 10 or 20")
}

// loadSide reads a snapshot's folder, or a file of benchmark output.
func (a *app) loadSide(path string) (verdict.Side, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		s, err := a.loadSnapshot(path)
		if err != nil {
			return verdict.Side{}, err
		}
		return verdict.Side{Name: path, Samples: s.Samples, Kernel: s.Manifest.Kernel}, nil
	}
	data, err := logs.ReadFile(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		err = fmt.Errorf("%w; give a snapshot folder or a file of go test -bench output", err)
	}
	if err != nil {
		return verdict.Side{}, err
	}
	set, err := logs.Parse(path, data)
	return verdict.Side{Name: path, Samples: set}, err
}
