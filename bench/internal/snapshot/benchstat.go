package snapshot

import (
	"context"
	_ "embed" // for the tool's module
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// errUnavailable reports that the tables cannot be made here.
var errUnavailable = errors.New("benchstat is not available")

// The tool runs in a temporary module that pins its version and checksums, so
// it is the same in any folder. That module needs only what flowbench itself is
// built from: where flowbench was built, it works with no network.
var (
	//go:embed tool.mod
	toolMod []byte
	//go:embed tool.sum
	toolSum []byte
)

const (
	toolPackage = "golang.org/x/perf/cmd/benchstat"
	// timeout allows for downloading and compiling the tool.
	timeout = 5 * time.Minute
)

// tablesIn returns benchstat's tables of the samples. It runs the real tool, whose table code cannot be imported.
func (s *Snapshot) tablesIn(ctx context.Context, layout Layout) ([]byte, error) {
	flags, err := layout.flags(s.Samples)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "flowbench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, data := range map[string][]byte{"go.mod": toolMod, "go.sum": toolSum, BenchFile: s.Bench} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, err
		}
	}
	return runBenchstat(ctx, dir, flags)
}

func runBenchstat(ctx context.Context, dir string, flags []string) ([]byte, error) {
	args := append([]string{"run", toolPackage}, flags...)
	command := gotool.Command{
		Name: "go",
		Args: append(args, BenchFile),
		Dir:  dir,
		// The user's workspace and flags, such as -mod=vendor, are meant for their own module.
		Env: []string{"GOWORK=off", "GOFLAGS=-mod=readonly", "GOTMPDIR=" + dir},
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	tables, err := command.Output(limited)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, gotool.ErrNotFound):
		return nil, fmt.Errorf("%w, as there is no Go toolchain on the PATH", errUnavailable)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errUnavailable, err)
	case !strings.Contains(tables, "│"): // it exits 0 even when it has read nothing
		return nil, errors.New("benchstat printed no tables")
	}
	return []byte(tables), nil
}

// Tabulate adds benchstat's tables, and records their layout.
func (s *Snapshot) Tabulate(ctx context.Context) error {
	tables, err := s.tablesIn(ctx, rowLayout)
	if err != nil {
		return err
	}
	s.Benchstat = tables
	s.Manifest.Layout = rowLayout
	return nil
}

// A Layout is an arrangement of the tables. A snapshot records its own, and is
// verified byte for byte. So a layout never changes: add another instead.
type Layout string

const (
	// rowLayout is benchstat's default: a table for each unit, with a row for each
	// benchmark and runner. It stays narrow however many runners there are.
	rowLayout Layout = "rows"
	// columnLayout has a column for each runner, compared with sequential. It is the
	// layout of a snapshot that names none.
	columnLayout Layout = ""
)

func (l Layout) flags(set *samples.Set) ([]string, error) {
	switch l {
	case rowLayout:
		return nil, nil
	case columnLayout:
		return runnerColumns(set), nil
	}
	return nil, fmt.Errorf("%w for the layout %q; upgrade flowbench", errUnavailable, l)
}

// runnerColumns pins the order of the columns, since the first is the base.
func runnerColumns(set *samples.Set) []string {
	var runners []string
	for _, b := range slices.Concat(set.Groups()...) {
		runner, _ := samples.Key(set.Name(b), "runner")
		runners = append(runners, runner)
	}
	if slices.Contains(runners, "sequential") {
		runners = slices.Insert(runners, 0, "sequential")
	}
	runners = doc.Distinct(runners)
	if len(runners) == 0 || slices.Equal(runners, []string{""}) {
		return nil
	}
	for i, runner := range runners {
		runners[i] = strconv.Quote(runner)
	}
	return []string{"-col", "/runner@(" + strings.Join(runners, " ") + ")"}
}
