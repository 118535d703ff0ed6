package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/draft"
)

func setRename(t *testing.T, f func(from, to string) error) {
	rename = f
	t.Cleanup(func() { rename = syscall.Rename })
}

// pin returns a new, empty folder that refuses to be renamed, as a mount point does.
func pin(t *testing.T, refusal error) string {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(parent, "s")
	require.NoError(t, os.Mkdir(dir, 0o700))
	setRename(t, func(from, to string) error {
		if to == dir {
			return refusal
		}
		return syscall.Rename(from, to)
	})
	return dir
}

func withTables(s *Snapshot) *Snapshot {
	s.Benchstat = []byte("tables\n")
	return s
}

// requireLoads checks that dir reads as want, with no file of another snapshot.
func requireLoads(t *testing.T, dir string, want *Snapshot) {
	t.Helper()
	s, err := Load(dir)
	require.NoError(t, err)
	require.Empty(t, s.Altered)
	require.Equal(t, string(want.Bench), string(s.Bench))
	require.Equal(t, string(want.Benchstat), string(s.Benchstat))
}

// requireTidy checks that dir holds a snapshot's files and the others given, and nothing else.
func requireTidy(t *testing.T, dir string, others ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		require.Contains(t, slices.Concat(Files, others), entry.Name())
	}
}

// requireSaves saves to an empty or missing folder as the command does, and then replaces that snapshot.
func requireSaves(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, CheckTarget(dir, false))
	require.NoError(t, withTables(sample(1)).Save(dir, false))
	requireLoads(t, dir, withTables(sample(1)))
	require.ErrorContains(t, CheckTarget(dir, false), "add --replace")
	requireReplaces(t, dir)
}

func requireReplaces(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, CheckTarget(dir, true))
	require.NoError(t, sample(2).Save(dir, true))
	requireLoads(t, dir, sample(2))
	requireTidy(t, dir, "lost+found")
}

func TestAFolderThatCannotBeRenamedIsSavedInto(t *testing.T) {
	for _, refusal := range []error{syscall.EBUSY, syscall.EXDEV, syscall.EACCES, syscall.EINVAL} {
		dir := pin(t, refusal)
		requireSaves(t, dir)
		requireOnly(t, dir)
	}
}

func TestTheCurrentFolderStaysWhereItIs(t *testing.T) {
	for _, name := range []string{".", "./", "../s"} {
		dir := filepath.Join(t.TempDir(), "s")
		require.NoError(t, os.Mkdir(dir, 0o700))
		t.Chdir(dir)
		requireSaves(t, name)
		requireLoads(t, ".", sample(2))
		requireOnly(t, dir)
	}
}

func TestASaveGoesThroughASymlink(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("empty", 0o700))
	for link, folder := range map[string]string{"to-empty": "empty", "to-missing": "not/yet"} {
		require.NoError(t, os.Symlink(folder, link))
		requireSaves(t, link)
		requireLoads(t, folder, sample(2))
		target, err := os.Readlink(link)
		require.NoError(t, err)
		require.Equal(t, folder, target)
	}
	require.NoError(t, os.Symlink("missing", "parent"))
	requireSaves(t, "parent/s")
	requireLoads(t, "missing/s", sample(2))

	require.NoError(t, os.Symlink("loop", "loop"))
	require.ErrorContains(t, CheckTarget("loop", false), "too many links")
}

func TestANewVolumeKeepsItsLostAndFound(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	requireSaves(t, dir)
	require.DirExists(t, filepath.Join(dir, "lost+found"))
}

func TestANameThatIsTooLongIsFoundBeforeMeasuring(t *testing.T) {
	long := string(slices.Repeat([]byte("x"), 300))
	require.ErrorIs(t, CheckTarget(filepath.Join(t.TempDir(), "new", long), false), syscall.ENAMETOOLONG)
}

func TestAFullDiskHarmsNoSnapshotThatIsSavedInto(t *testing.T) {
	dir := pin(t, syscall.EBUSY)
	require.NoError(t, sample(1).Save(dir, false))
	defer func() { writeSynced = draft.WriteSynced }()
	writeSynced = func(path string, data []byte) error {
		if filepath.Base(filepath.Dir(path)) == movingFolder {
			return syscall.ENOSPC
		}
		return draft.WriteSynced(path, data)
	}
	require.ErrorContains(t, sample(2).Save(dir, true), "free space")
	requireLoads(t, dir, sample(1))
	requireTidy(t, dir)
}

// The first rename brings in the new snapshot, and each of the others moves one of its files.
func TestASaveThatIsStoppedAtAnyRenameLeavesOneWholeSnapshot(t *testing.T) {
	old := withTables(sample(1))
	files, err := sample(3).encode()
	require.NoError(t, err)
	for allowed := range 1 + len(files) {
		t.Chdir(t.TempDir())
		require.NoError(t, old.Save(".", false))
		done := 0
		setRename(t, func(from, to string) error {
			if done == allowed {
				return syscall.EIO
			}
			done++
			return syscall.Rename(from, to)
		})
		require.Error(t, sample(3).Save(".", true))
		if allowed == 0 {
			requireLoads(t, ".", old)
		} else {
			requireLoads(t, ".", sample(3))
		}
		rename = syscall.Rename
		require.ErrorContains(t, CheckTarget(".", false), "add --replace")
		requireReplaces(t, ".")
	}
}

func TestOfSavesIntoOneFolderOneWinsWhole(t *testing.T) {
	dir := pin(t, syscall.EBUSY)
	for _, c := range []struct {
		replace bool
		want    int32
	}{{false, 1}, {true, 8}} {
		var wg sync.WaitGroup
		var saved atomic.Int32
		for i := range 8 {
			wg.Go(func() {
				if sample(i).Save(dir, c.replace) == nil {
					saved.Add(1)
				}
			})
		}
		wg.Wait()
		require.Equal(t, c.want, saved.Load())
		requireOnly(t, dir)
		requireTidy(t, dir)
	}
}

func TestASaveRemovesOnlyAbandonedDrafts(t *testing.T) {
	for _, where := range []string{"beside", "inside"} {
		dir := filepath.Join(t.TempDir(), "s")
		require.NoError(t, sample(1).Save(dir, false))
		folder := dir
		if where == "beside" {
			folder = filepath.Dir(dir)
		}
		running, err := draft.New(folder)
		require.NoError(t, err)
		defer running.Discard()
		require.NoError(t, os.Mkdir(running.Path, 0o700))
		abandoned := filepath.Join(folder, ".flowbench-draft-1")
		require.NoError(t, os.CopyFS(abandoned, os.DirFS(filepath.Dir(running.Path))))

		require.NoError(t, sample(2).Save(dir, true))
		requireLoads(t, dir, sample(2))
		require.DirExists(t, running.Path, where)
		require.NoDirExists(t, abandoned, where)
	}
}
