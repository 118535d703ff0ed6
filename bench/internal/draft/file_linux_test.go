package draft

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/draft/mounttest"
)

func newFile(t *testing.T, folder string) string {
	t.Helper()
	path := filepath.Join(folder, "file")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	return path
}

func TestAFileThatIsAMountPoint(t *testing.T) {
	mounts := mounttest.New(t)
	small := t.TempDir()
	mounts.Mount("tmpfs", small, "size=64k")
	host := newFile(t, small)
	bound := newFile(t, t.TempDir())
	mounts.Bind(host, bound)
	requireWrites(t, bound, host)

	require.ErrorIs(t, WriteFile(bound, make([]byte, 1<<20)), syscall.ENOSPC)
	require.Equal(t, "short", read(t, host))

	mounts.ReadOnly(bound)
	require.ErrorIs(t, CheckFile(bound), syscall.EROFS)
}

func TestAReadOnlyFolder(t *testing.T) {
	mounts := mounttest.New(t)
	folder := t.TempDir()
	bound := newFile(t, folder)
	mounts.ReadOnly(folder)
	require.ErrorIs(t, CheckFile(bound), syscall.EROFS)
	require.ErrorIs(t, CheckFile(filepath.Join(folder, "new")), syscall.EROFS)

	host := newFile(t, t.TempDir())
	mounts.Bind(host, bound)
	requireWrites(t, bound, host)
}
