package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/rounds"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

func (a *app) report() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "report SNAPSHOT... -o FILE.html",
		Short: "Write a snapshot as one self-contained page",
		Long: `report writes one HTML file that uses no network and no script. Given FILE.svg,
it writes only a timeline: the first scenario on the first runner and the last.

Given several snapshots, or a folder that holds them, it draws the newest, and
the page also has their history, as flowbench trend judges it.`,
		Example: `  flowbench report results/baseline -o report.html
  flowbench report results -o history.html`,
		Args: arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error { return a.writeReport(args, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write")
	return cmd
}

func (a *app) writeReport(paths []string, output string) error {
	if output == "" {
		return errors.New("report needs a file to write; add -o report.html")
	}
	dirs := a.findSnapshots(paths)
	for _, dir := range dirs {
		for _, name := range snapshot.Files {
			if err := refuseToOverwrite(output, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	snapshots, err := a.loadInOrder(dirs)
	if err != nil {
		return err
	}
	page, err := render(snapshots, output)
	if err != nil {
		return err
	}
	return a.writeFile(output, page)
}

// render draws snapshots, which are in order of time, as the output's name asks.
func render(snapshots []*snapshot.Stored, output string) ([]byte, error) {
	if strings.EqualFold(filepath.Ext(output), ".svg") {
		return rounds.Timeline(snapshots[len(snapshots)-1])
	}
	return rounds.HTML(snapshots)
}
