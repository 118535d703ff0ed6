package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/logs"
)

// policyFlags say which changes count. They are shared by gate, diff and bisect.
type policyFlags struct {
	threshold  string
	allocsOnly bool
	configPath string

	// These are only for the commands that pass or fail.
	accept string
	strict bool
	all    bool
}

func (f *policyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.threshold, "threshold", fmt.Sprint(100*verdict.DefaultThreshold, "%"),
		"the smallest change in a timing that counts, in `PERCENT`")
	flags.BoolVar(&f.allocsOnly, "allocs-only", false, "gate B/op, allocs/op and exact metrics, and only show time")
	flags.StringVar(&f.configPath, "config", "", "read settings from `FILE` (default: the nearest "+gate.ConfigName+")")
}

// addVerdictFlags adds the flags that only gate and diff have.
func (f *policyFlags) addVerdictFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.accept, "accept", "", "let changes through where `REGEXP` matches \"BENCHMARK UNIT\"")
	flags.BoolVar(&f.strict, "strict", false, "fail on inconclusive rows too")
	flags.BoolVar(&f.all, "all", false, "show every row, and not only the worst")
}

// config reads the file of settings, over which the flags have the last word.
func (f *policyFlags) config(cmd *cobra.Command) (gate.Config, error) {
	config, err := gate.LoadConfig(f.configPath)
	if err == nil && cmd.Flags().Changed("threshold") {
		config.Threshold, err = gate.ParseThreshold("--threshold", f.threshold)
	}
	if err != nil {
		return config, err
	}
	config.Strict = f.strict
	if f.accept != "" {
		config.Accept, err = regexp.Compile(f.accept)
		if err != nil {
			return config, fmt.Errorf("--accept: %w", err)
		}
	}
	return config, nil
}

// printVerdict returns errVerdict for a failure, and an error that says why if there is no verdict.
// The remedy is for too few samples.
func (f *policyFlags) printVerdict(a *app, config gate.Config, report *verdict.Report, remedy string) error {
	config.NoteExclusions(report)
	switch err := a.print(verdict.View{Report: report, All: f.all, Stories: a.format == formatMarkdown}); {
	case err != nil || report.Passed:
		return err
	case report.Undecided:
		return report.WhyUndecided(remedy)
	}
	return errVerdict
}

type diffFlags struct {
	policyFlags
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
	f.addVerdictFlags(cmd)
	a.formatFlag(cmd)
	cmd.Flags().BoolVar(&f.gateTime, "gate-time", false, "fail on time and memory too")
	return cmd
}

func (f *diffFlags) run(a *app, cmd *cobra.Command, oldPath, newPath string) error {
	config, err := f.config(cmd)
	if err != nil {
		return err
	}
	if f.gateTime && f.allocsOnly {
		return errors.New("--gate-time gates allocations too; leave out --allocs-only, or --gate-time")
	}
	config.GateTime = f.gateTime
	config.GateMemory = f.gateTime || f.allocsOnly
	before, err := a.loadSide(oldPath)
	if err != nil {
		return err
	}
	after, err := a.loadSide(newPath)
	if err != nil {
		return err
	}
	report, err := verdict.Diff(before, after, config.Policy)
	if err != nil {
		return err
	}
	if pattern := report.AcceptPattern(); pattern != "" {
		if f.accept != "" {
			pattern += "|" + f.accept
		}
		words := slices.Concat([]string{"flowbench", "diff", oldPath, newPath}, givenFlags(cmd, "accept", "format", "all"))
		report.Accept = shellLine(append(words, "--accept", pattern)...)
	}
	return f.printVerdict(a, config, report, "run both sides again with a higher -count, such as 10 or 20")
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
