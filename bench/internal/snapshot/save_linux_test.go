package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/draft/mounttest"
)

func newFolder(t *testing.T, parent, name string) string {
	t.Helper()
	dir := filepath.Join(parent, name)
	require.NoError(t, os.Mkdir(dir, 0o700))
	return dir
}

func TestASaveOntoAMountPoint(t *testing.T) {
	mounts := mounttest.New(t)
	volume := newFolder(t, t.TempDir(), "volume")
	mounts.Mount("tmpfs", volume, "")
	requireSaves(t, volume)
	requireOnly(t, volume)

	// As in a container whose own files are read-only.
	host := t.TempDir()
	root := t.TempDir()
	bound := newFolder(t, root, "bound")
	mounts.ReadOnly(root)
	mounts.Bind(host, bound)
	requireSaves(t, bound)
	requireLoads(t, host, sample(2))
}

func TestASaveOntoAnOverlaysLowerLayer(t *testing.T) {
	mounts := mounttest.New(t)
	layers := t.TempDir()
	mounts.Mount("tmpfs", layers, "") // an overlay cannot have its upper layer on another overlay
	lower := newFolder(t, layers, "lower")
	require.NoError(t, withTables(sample(1)).Save(filepath.Join(lower, "results", "s"), false))
	newFolder(t, lower, "empty")
	merged := t.TempDir()
	mounts.Mount("overlay", merged, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,redirect_dir=off",
		lower, newFolder(t, layers, "upper"), newFolder(t, layers, "work")))

	requireReplaces(t, filepath.Join(merged, "results", "s"))
	requireOnly(t, filepath.Join(merged, "results", "s"))
	requireSaves(t, filepath.Join(merged, "empty"))
}

func TestAReadOnlyOrFullMountIsFoundBeforeMeasuring(t *testing.T) {
	mounts := mounttest.New(t)
	readOnly := t.TempDir()
	mounts.ReadOnly(readOnly)
	require.ErrorIs(t, CheckTarget(readOnly, false), syscall.EROFS)

	full := t.TempDir()
	mounts.Mount("tmpfs", full, "size=4k")
	require.ErrorIs(t, os.WriteFile(filepath.Join(full, "big"), make([]byte, 1<<20), 0o600), syscall.ENOSPC)
	require.ErrorIs(t, CheckTarget(filepath.Join(full, "s"), false), syscall.ENOSPC)
}
