package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

type verification struct {
	Snapshots []verified `json:"snapshots"`
}

type verified struct {
	Path  string `json:"path"`
	Whole bool   `json:"whole"`
	// Unchecked says why the tables could not be checked.
	Unchecked string `json:"tables_unchecked,omitempty"`
}

func (v verification) Write(d *doc.Doc) {
	var lines []string
	for _, s := range v.Snapshots {
		switch {
		case !s.Whole: // its fault goes to standard error
		case s.Unchecked == "":
			lines = append(lines, s.Path+" is whole, and its tables follow from its samples.")
		default:
			lines = append(lines, fmt.Sprintf("%s is whole. No tables were checked: %s.", s.Path, s.Unchecked))
		}
	}
	d.Lines(lines...)
}

func (a *app) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify SNAPSHOT...",
		Short:   "Check that snapshots are whole, and that their tables follow from their samples",
		Example: "  flowbench verify results/*/",
		Args:    arguments(1, -1),
		RunE:    func(cmd *cobra.Command, dirs []string) error { return a.verifyAll(cmd.Context(), dirs) },
	}
	a.formatFlag(cmd)
	return cmd
}

// verifyAll goes on after a fault, so that one run reports them all.
func (a *app) verifyAll(ctx context.Context, dirs []string) error {
	var result verification
	var faults []error
	for _, dir := range dirs {
		unchecked, err := verifyOne(ctx, dir)
		result.Snapshots = append(result.Snapshots, verified{Path: dir, Whole: err == nil, Unchecked: unchecked})
		faults = append(faults, err)
	}
	return errors.Join(a.print(result), errors.Join(faults...))
}

func verifyOne(ctx context.Context, dir string) (unchecked string, err error) {
	s, err := snapshot.Load(dir)
	if err != nil {
		return "", err
	}
	return s.Verify(ctx)
}
