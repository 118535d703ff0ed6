// Package benchstat runs the real tool, whose table code cannot be imported.
package snapshot

import (
	"context"
	_ "embed" // for the tool's module
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/logs"
)

// ErrUnavailable reports that the tables cannot be made here.
var ErrUnavailable = errors.New("benchstat is not available")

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
	// inputFile is a heading in the tables, so stored snapshots depend on it.
	inputFile = "bench.txt"
	// timeout allows for downloading and compiling the tool.
	timeout = 5 * time.Minute
)

// Tables returns benchstat's tables of the samples in bench.
func Tables(ctx context.Context, bench []byte, layout Layout) ([]byte, error) {
	set, err := logs.Parse(inputFile, bench) // this also refuses NaN, on which benchstat hangs
	if err != nil {
		return nil, err
	}
	flags, err := layout.flags(set)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "flowbench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, data := range map[string][]byte{"go.mod": toolMod, "go.sum": toolSum, inputFile: bench} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, err
		}
	}
	return run(ctx, dir, flags)
}

func run(ctx context.Context, dir string, flags []string) ([]byte, error) {
	args := append([]string{"run", toolPackage}, flags...)
	command := gotool.Command{
		Name: "go",
		Args: append(args, inputFile),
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
		return nil, fmt.Errorf("%w, as there is no Go toolchain on the PATH", ErrUnavailable)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case !strings.Contains(tables, "│"): // it exits 0 even when it has read nothing
		return nil, errors.New("benchstat printed no tables")
	}
	return []byte(tables), nil
}

// Tabulate adds benchstat's tables, and records their layout.
func (s *Snapshot) Tabulate(ctx context.Context) error {
	tables, err := Tables(ctx, s.Bench, Rows)
	if err != nil {
		return err
	}
	s.Benchstat = tables
	s.Manifest.Layout = Rows
	return nil
}
