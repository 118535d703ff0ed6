package cli

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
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
	threshold, err := gate.ParseThreshold("--threshold", f.threshold)
	if err != nil {
		return err
	}
	bench, err := regexp.Compile(f.bench)
	if err != nil {
		return fmt.Errorf("--bench: %w", err)
	}
	snapshots, err := a.loadInOrder(a.findSnapshots(paths))
	if err != nil {
		return err
	}
	history, err := trend.Of(snapshots, trend.Options{Bench: bench, Unit: f.unit, Threshold: threshold})
	if err != nil {
		return err
	}
	return a.print(trend.View{History: history, All: f.all})
}

// findSnapshots replaces each folder that holds snapshots with those. Any other path stays, to be loaded or refused.
func (a *app) findSnapshots(paths []string) []string {
	var dirs []string
	for _, path := range paths {
		snapshots, others := snapshot.Within(path)
		if len(snapshots) == 0 {
			dirs = append(dirs, path)
			continue
		}
		dirs = append(dirs, snapshots...)
		for _, other := range others {
			a.warn(fmt.Sprintf("%s is left out, as it has no %s", other, snapshot.ManifestFile))
		}
	}
	return dirs
}

// loadInOrder returns the distinct snapshots, the oldest first.
func (a *app) loadInOrder(dirs []string) ([]*snapshot.Stored, error) {
	var snapshots []*snapshot.Stored
	for _, dir := range dirs {
		s, err := a.loadSnapshot(dir)
		if err != nil {
			return nil, err
		}
		if len(dirs) > 1 && s.Manifest.Time.IsZero() {
			return nil, fmt.Errorf("%s has no time in its %s, and so no place in a history; restore it, or leave it out",
				dir, snapshot.ManifestFile)
		}
		snapshots = append(snapshots, s)
	}
	return snapshot.InOrder(snapshots), nil
}
