package stage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// checkout makes a folder with the files, and a stage for it.
func checkout(t *testing.T, files map[string]string) (string, *Stage) {
	t.Helper()
	parent, err := Physical(t.TempDir())
	require.NoError(t, err)
	top := filepath.Join(parent, "repo")
	for name, text := range files {
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	s, err := New(top)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return top, s
}

func copyAllOf(t *testing.T, s *Stage) *Tree {
	t.Helper()
	tree, err := s.Copy(t.Context(), []string{"."})
	require.NoError(t, err)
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

func TestNothingIsWrittenThroughALinkToTheCheckout(t *testing.T) {
	top, s := checkout(t, map[string]string{"big/file": "mine", "big/huge": ""})
	require.NoError(t, os.Truncate(filepath.Join(top, "big/huge"), mostCopiedBytes+1))
	tree, err := s.Copy(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, tree.Add(t.Context(), s.Extra("big")))
	require.NoError(t, tree.Prepare(Workspace{}))
	require.Equal(t, "mine", string(tree.Read("big/file")))

	require.NoError(t, tree.Write("big/file", []byte("the stage's")))
	require.NoError(t, tree.Remove())
	require.Equal(t, "mine", read(t, filepath.Join(top, "big/file")))
}

func TestATemporaryFolderInTheCheckoutIsNotCopiedIntoItself(t *testing.T) {
	top, _ := checkout(t, map[string]string{"tmp/keep": ""})
	t.Setenv("TMPDIR", filepath.Join(top, "tmp"))
	s, err := New(top)
	require.NoError(t, err)
	tree := copyAllOf(t, s)
	files, err := tree.Files()
	require.NoError(t, err)
	require.Equal(t, []string{"tmp/keep"}, files)
	require.False(t, s.InCheckout(tree.Path("tmp")))
}

func TestReadsAreSeen(t *testing.T) {
	_, s := checkout(t, map[string]string{"read": "x", "unread": "x", "listed/file": "x"})
	if !s.SeesReads() {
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
		return "/stage" + path
	})
	require.Equal(t, "go 1.26\n\nuse \"/stage/a b\"\n\nreplace x => /stage/x\n\nreplace y => z v1.0.0\n\nlater /directive\n",
		string(edited))
}

func TestAStageKeepsItsPathForTheBuildCacheUnlessThatIsTaken(t *testing.T) {
	top := t.TempDir()
	open := func() *Stage {
		s, err := New(top)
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
