package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// checkout makes a folder with the files, and a build folder for it.
func checkout(t *testing.T, files map[string]string) (string, *BuildDir) {
	t.Helper()
	parent, err := Physical(t.TempDir())
	require.NoError(t, err)
	top := filepath.Join(parent, "repo")
	for name, text := range files {
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	s, err := NewBuildDir(top)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return top, s
}

func copyAllOf(t *testing.T, s *BuildDir) *Tree {
	t.Helper()
	tree, err := s.NewTree()
	require.NoError(t, err)
	require.NoError(t, tree.Copy(t.Context(), "."))
	require.NoError(t, tree.Prepare(Workspace{}))
	return tree
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestTreesTakeTurnsAtOnePathBesideTheCheckoutsSiblings(t *testing.T) {
	top, s := checkout(t, map[string]string{"a": "one", "../sibling/b": "outside"})
	require.NoError(t, os.Symlink(filepath.Join(top, "a"), filepath.Join(top, "link")))
	first := copyAllOf(t, s)
	second := copyAllOf(t, s)
	require.NoError(t, second.Write("a", []byte("two")))

	for tree, want := range map[*Tree]string{first: "one", second: "two"} {
		require.NoError(t, tree.Mount())
		require.Equal(t, want, read(t, s.Path("a")))
		require.Equal(t, want, read(t, s.Path("link")), "an absolute link stays in its version")
		require.Equal(t, "outside", read(t, s.Path("../sibling/b")))
	}
	changes, err := Changes(first, second)
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, changes)

	require.NoError(t, s.Close())
	require.Equal(t, "outside", read(t, filepath.Join(top, "../sibling/b")))
}

// withData returns a mounted tree with the checkout's untracked paths, of which the named files are made that large.
func withData(t *testing.T, top string, s *BuildDir, sizes map[string]int64) *Tree {
	t.Helper()
	for name, bytes := range sizes {
		require.NoError(t, os.Truncate(filepath.Join(top, name), bytes))
	}
	entries, err := os.ReadDir(top)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	tree, err := s.NewTree()
	require.NoError(t, err)
	for _, untracked := range s.Untracked(names) {
		require.NoError(t, tree.Add(t.Context(), untracked))
	}
	require.NoError(t, tree.Prepare(Workspace{}))
	require.NoError(t, tree.Mount())
	return tree
}

func TestLargeDataIsCopiedOnlyIfItIsUsedAndIsNeverWrittenTo(t *testing.T) {
	top, s := checkout(t, map[string]string{".env": "key", "a": "", "b": "", "big/file": "mine", "big/huge": ""})
	require.NoError(t, os.Symlink(filepath.Join(top, "new"), filepath.Join(top, "big/link")))
	tree := withData(t, top, s, map[string]int64{"a": 40 << 20, "b": 41 << 20, "big/huge": 65 << 20})
	require.Equal(t, []string{"b", "big"}, tree.Placeholders(), "the limit is on the total")

	require.NoError(t, tree.CopyOnDemand(t.Context(), func() error {
		return errors.Join(os.WriteFile(s.Path("big/file"), []byte("the buildDir's"), 0o600), os.WriteFile(s.Path("big/link"), nil, 0o600))
	}))
	require.Equal(t, "the buildDir's", string(tree.Read("big/file")))
	require.Equal(t, "mine", read(t, filepath.Join(top, "big/file")))
	require.NoFileExists(t, filepath.Join(top, "new"))
	if s.SeesReads {
		require.Equal(t, []string{"b"}, tree.Placeholders())
	}
}

func TestDataPastTheLimitIsLinkedToOnlyIfTheCheckoutIsReadOnly(t *testing.T) {
	top, s := checkout(t, map[string]string{"big/file": "mine", "big/huge": ""})
	sizes := map[string]int64{"big/huge": mostCopied.bytes + 1}
	if readOnly := s.ReadOnly; readOnly != nil {
		require.NoError(t, withData(t, top, s, sizes).FillPlaceholder(t.Context(), "big"))
		shell := gotool.Command{Name: "sh", Args: []string{"-c", `cat big/file; echo >big/file; echo >"$0/new"`, top}, Dir: s.Root(), ReadOnly: readOnly}
		output, _, err := shell.CombinedOutput(t.Context())
		require.Error(t, err)
		require.Regexp(t, "(?s)^mine.*Read-only.*Read-only", output)
		require.Equal(t, "mine", read(t, filepath.Join(top, "big/file")))
	}
	s.ReadOnly = nil
	require.ErrorContains(t, withData(t, top, s, sizes).FillPlaceholder(t.Context(), "big"), "past the limit of 1024 MB")

	s.SeesReads = false
	tree := withData(t, top, s, sizes)
	require.NoError(t, tree.CopyOnDemand(t.Context(), func() error { return nil }), "it may well not be needed")
	require.Equal(t, []string{"big"}, tree.LeftOut)
}

func TestALinkBesideTheCheckoutDoesNotLeadIntoIt(t *testing.T) {
	top, _ := checkout(t, map[string]string{"a": "mine"})
	require.NoError(t, os.Symlink("repo", filepath.Join(top, "../current")))
	s, err := NewBuildDir(top)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, copyAllOf(t, s).Mount())
	require.NoError(t, os.WriteFile(s.Root()+"/../current/a", nil, 0o600))
	require.Equal(t, "mine", read(t, filepath.Join(top, "a")))
}

func TestOnlyTheBuildDiresOfProcessesThatAreGoneAreRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	_, live := checkout(t, map[string]string{"a": ""})
	killed, err := NewBuildDir(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(killed.Path("cache/module"), 0o700))
	require.NoError(t, os.Chmod(killed.Path("cache"), 0o500))
	require.NoError(t, killed.lock.Close())
	other, err := os.MkdirTemp("", scratchPrefix) //nolint:usetesting // its name is the point
	require.NoError(t, err)

	removeAbandoned()
	require.NoDirExists(t, killed.scratch)
	require.DirExists(t, live.scratch)
	require.DirExists(t, other)
}

func TestATemporaryFolderInTheCheckoutIsNotCopiedIntoItself(t *testing.T) {
	top, _ := checkout(t, map[string]string{"tmp/keep": ""})
	t.Setenv("TMPDIR", filepath.Join(top, "tmp"))
	s, err := NewBuildDir(top)
	require.NoError(t, err)
	tree := copyAllOf(t, s)
	files, err := tree.Files()
	require.NoError(t, err)
	require.Equal(t, []string{"tmp/keep"}, files)
	require.False(t, s.InCheckout(tree.Path("tmp")))
}

func TestReadsAreSeen(t *testing.T) {
	_, s := checkout(t, map[string]string{"read": "x", "unread": "x", "listed/file": "x"})
	if !s.SeesReads {
		t.Skip("this file system keeps no access times")
	}
	tree := copyAllOf(t, s)
	seen, err := tree.Reads([]string{"listed/file", "read", "unread"}, func() error {
		tree.Read("read")
		_, err := os.ReadDir(tree.Path("listed"))
		return err
	})
	require.NoError(t, err)
	require.Equal(t, []string{"listed/file", "read"}, seen)
}

func TestOnlyFoldersInAModuleFileAreEdited(t *testing.T) {
	const before = "go 1.26\n\nuse (\n\t./gone\n\t\"/a b\"\n)\n\nreplace x => /x\n\nreplace y => z v1.0.0\n\nlater /directive\n"
	edited := editPaths("go.work", []byte(before), func(path string) string {
		if path == "./gone" {
			return ""
		}
		return "/copy" + path
	})
	require.Equal(t, "go 1.26\n\nuse \"/copy/a b\"\n\nreplace x => /copy/x\n\nreplace y => z v1.0.0\n\nlater /directive\n",
		string(edited))
}

func TestAStageKeepsItsPathForTheBuildCacheUnlessThatIsTaken(t *testing.T) {
	top := t.TempDir()
	open := func() *BuildDir {
		s, err := NewBuildDir(top)
		require.NoError(t, err)
		return s
	}
	first := open()
	beside := open()
	require.NotEqual(t, first.Root(), beside.Root())
	require.NoError(t, first.Close())
	require.NoError(t, beside.Close())

	next := open()
	require.Equal(t, first.Root(), next.Root())
	require.NoError(t, next.Close())
}
