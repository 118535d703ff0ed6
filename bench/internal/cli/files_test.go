package cli

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

func TestAMeasurementThatNoFolderTakesIsPrinted(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var stderr strings.Builder
	a := &app{stderr: &stderr}
	s := &snapshot.Snapshot{Bench: []byte("BenchmarkX 1 5 ns/op\n")}
	cause := errors.New("the disk is full")
	err := a.rescue(s, cause)
	require.ErrorIs(t, err, cause)
	require.ErrorContains(t, err, "the samples are printed above")
	require.Equal(t, string(s.Bench), stderr.String())
}
