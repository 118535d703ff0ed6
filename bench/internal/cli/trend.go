package cli

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/trend"
)

type trendFlags struct {
	bench     string
	unit      string
	threshold string
	all       bool
}

func (a *app) trend() *cobra.Command {
	var f trendFlags
	cmd := &cobra.Command{
		Use:   "trend SNAPSHOT...",
		Short: "Show each figure's history over snapshots, with its steps and its creep",
		Long: `trend follows each figure through snapshots, in order of time, and keeps machines
apart. It marks steps, and creep: small changes that add up past the threshold.
An argument may also be a folder that holds snapshots. Whatever it finds, it exits 0.`,
		Example: `  flowbench trend results
  flowbench trend results --bench Six --unit overhead-ns/op --all`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(a, args) },
	}
	a.formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.bench, "bench", "", "follow only the benchmarks whose names match `REGEXP`")
	flags.StringVar(&f.unit, "unit", "", "follow only the figures in `UNIT`, such as ns/op")
	flags.StringVar(&f.threshold, "threshold", fmt.Sprint(100*verdict.DefaultThreshold, "%"),
		"the smallest change in a measured figure that counts, in `PERCENT`")
	flags.BoolVar(&f.all, "all", false, "show every figure, and not only those that moved")
	return cmd
}

func (f *trendFlags) run(a *app, paths []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	dirs := a.findSnapshots(paths)
	snapshots, err := a.loadInOrder(dirs)
	if err != nil {
		return err
	}
	if len(snapshots) < 2 {
		return fmt.Errorf("trend needs at least two different snapshots, and got only %s; "+
			"save another with flowbench rounds PACKAGE --save DIR, and give both or the folder that holds them",
			snapshots[0].Dir)
	}
	history, err := trend.Of(snapshots, options)
	if err != nil {
		return err
	}
	return a.print(trend.View{History: history, All: f.all})
}

func (f *trendFlags) options() (trend.Options, error) {
	threshold, err := gate.ParseThreshold("--threshold", f.threshold)
	if err != nil {
		return trend.Options{}, err
	}
	bench, err := regexp.Compile(f.bench)
	if err != nil {
		return trend.Options{}, fmt.Errorf("--bench: %w", err)
	}
	return trend.Options{Bench: bench, Unit: f.unit, Threshold: threshold}, nil
}
