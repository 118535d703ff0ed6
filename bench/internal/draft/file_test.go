package draft

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// requireWrites makes a file longer and then shorter through path, and reads it as file.
func requireWrites(t *testing.T, path, file string) {
	t.Helper()
	for _, text := range []string{"a longer text", "short"} {
		require.NoError(t, CheckFile(path))
		require.NoError(t, WriteFile(path, []byte(text)))
		require.Equal(t, text, read(t, file))
	}
}

func TestAFileIsReplacedAndKeepsItsPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	name := strings.Repeat("x", 255) // the longest that there can be
	require.NoError(t, os.WriteFile(name, []byte("old"), 0o600))
	require.NoError(t, os.Chmod(name, 0o662))
	requireWrites(t, name, name)
	info, err := os.Stat(name)
	require.NoError(t, err)
	require.EqualValues(t, 0o662, info.Mode())
	require.Equal(t, []string{name}, names(t, "."))
}

func TestAFileIsWrittenThroughItsLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("a/b", 0o700))
	require.NoError(t, os.Symlink("a/b", "folder"))
	require.NoError(t, os.Symlink("../file", "a/b/link"))
	require.NoError(t, os.Symlink("folder/link", "first"))
	requireWrites(t, "first", "a/file")
	requireWrites(t, "folder/../other", "a/other")
	for _, link := range []string{"first", "a/b/link"} {
		_, err := os.Readlink(link)
		require.NoError(t, err)
	}

	require.NoError(t, os.Symlink("missing/../loop", "loop"))
	require.ErrorIs(t, CheckFile("loop"), syscall.ELOOP)
}

func TestAFileThatCannotBeReplacedIsOverwritten(t *testing.T) {
	defer func() { rename = os.Rename }()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	for _, refusal := range []error{syscall.EBUSY, syscall.EXDEV, syscall.EROFS, syscall.EPERM} {
		rename = func(_, _ string) error { return refusal }
		requireWrites(t, path, path)
	}

	rename = func(_, _ string) error { return syscall.ENOSPC }
	require.ErrorIs(t, WriteFile(path, []byte("new")), syscall.ENOSPC)
	require.Equal(t, "short", read(t, path))
	require.Len(t, names(t, filepath.Dir(path)), 1)
}

func TestAStreamIsWrittenToAndNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	require.NoError(t, CheckFile("pipe"), "with no reader yet")
	written := make(chan error)
	go func() { written <- WriteFile("pipe", []byte("text")) }()
	require.Equal(t, "text", read(t, "pipe"))
	require.NoError(t, <-written)

	require.NoError(t, os.WriteFile("log", []byte("first\n"), 0o600))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0) // as with 3>>log
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, WriteFile(fmt.Sprint("/dev/fd/", log.Fd()), []byte("second\n")))
	require.Equal(t, "first\nsecond\n", read(t, "log"))
}

func TestTheCheckFindsWhatWritingWould(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("file", nil, 0o600))
	require.NoError(t, os.Symlink("missing/file", "link"))
	for path, want := range map[string]error{
		"missing/file": syscall.ENOENT,
		"link":         syscall.ENOENT,
		"file/file":    syscall.ENOTDIR,
		".":            syscall.EISDIR,
		"missing/":     syscall.EISDIR,
	} {
		require.ErrorIs(t, CheckFile(path), want, path)
		require.ErrorIs(t, WriteFile(path, nil), want, path)
	}
	require.NoError(t, CheckFile("new"))
	require.Equal(t, []string{"file", "link"}, names(t, "."))
}
