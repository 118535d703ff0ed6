//go:build unix

package codemap_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/ledger/codemap"
)

func TestLinksAndPipesAreNotOpened(t *testing.T) {
	elsewhere := t.TempDir()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "x.go"), []byte("x"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.go"), []byte("a"), 0o600))
	require.NoError(t, os.Symlink(filepath.Join(elsewhere, "x.go"), filepath.Join(dir, "out.go")))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "linked")))
	require.NoError(t, os.Symlink("a.go", filepath.Join(dir, "git.go")))
	require.NoError(t, unix.Mkfifo(filepath.Join(dir, "pipe.go"), 0o600))

	report := check(t, codemap.Index{Files: files{
		"a.go": sum("a"), "git.go": blobID("a.go"), "out.go": sum("x"), "linked/x.go": sum("x"), "pipe.go": sum(""),
	}}, os.DirFS(dir))
	require.Equal(t, codemap.Unknown, report.Freshness)
	require.Equal(t, []string{"linked/x.go", "out.go", "pipe.go"}, report.Unchecked)
	require.Equal(t, codemap.Coverage{Indexed: 1, Files: 1}, report.Coverage)
}
