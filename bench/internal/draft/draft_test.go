package draft

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const holdVariable = "FLOWBENCH_TEST_HOLD_DRAFT"

// TestMain can also be a save that stops half way: it writes a draft, and waits.
func TestMain(m *testing.M) {
	folder := os.Getenv(holdVariable)
	if folder == "" {
		goleak.VerifyTestMain(m)
	}
	d, err := New(folder)
	if err != nil || WriteSynced(d.Path, []byte("half")) != nil {
		os.Exit(1)
	}
	fmt.Println(d.Path)
	_, _ = io.Copy(io.Discard, os.Stdin)
	d.Discard()
}

func names(t *testing.T, folder string) (found []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func draftAndDiscard(t *testing.T, folder string) {
	t.Helper()
	d, err := New(folder)
	require.NoError(t, err)
	d.Discard()
}

func TestADraftIsRemovedOnceItsProcessIsKilled(t *testing.T) {
	folder := t.TempDir()
	save := exec.CommandContext(t.Context(), os.Args[0])
	save.Env = append(os.Environ(), holdVariable+"="+folder)
	_, err := save.StdinPipe()
	require.NoError(t, err)
	output, err := save.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, save.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	path := strings.TrimSpace(line)

	longAgo := time.Now().Add(-48 * time.Hour)
	require.NoError(t, os.Chtimes(filepath.Dir(path), longAgo, longAgo))
	draftAndDiscard(t, folder)
	require.FileExists(t, path, "however old it is, its save still runs")

	require.NoError(t, save.Process.Kill())
	require.Error(t, save.Wait())
	draftAndDiscard(t, folder)
	require.Empty(t, names(t, folder))
}

func TestOnlyOurOwnAbandonedDraftsAreRemoved(t *testing.T) {
	for name, c := range map[string]struct {
		holder  string
		files   []string
		removed bool
	}{
		"a lock that nobody holds":       {".flowbench-draft-1", []string{"lock", "content/bench.txt"}, true},
		"killed before it made its lock": {".flowbench-draft-1", nil, true},
		"the only copy of a snapshot":    {".flowbench-draft-1", []string{"snapshot.old/bench.txt"}, false},
		"a user's file in it":            {".flowbench-draft-1", []string{"lock", "notes.txt"}, false},
		"a user's folder of a like name": {".flowbench-draft-notes", []string{"lock"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			holder := filepath.Join(folder, c.holder)
			for _, file := range c.files {
				path := filepath.Join(holder, file)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				require.NoError(t, os.WriteFile(path, nil, 0o600))
			}
			require.NoError(t, os.MkdirAll(holder, 0o700))
			draftAndDiscard(t, folder)
			if c.removed {
				require.Empty(t, names(t, folder))
				return
			}
			for _, file := range c.files {
				require.FileExists(t, filepath.Join(holder, file))
			}
		})
	}
}

func TestALinkOrAFileWithADraftsNameIsLeftAlone(t *testing.T) {
	folder := t.TempDir()
	elsewhere := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "lock"), nil, 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(folder, ".flowbench-draft-1")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, ".flowbench-draft-2"), nil, 0o600))
	draftAndDiscard(t, folder)
	require.Len(t, names(t, folder), 2)
	require.Len(t, names(t, elsewhere), 1)
}

func TestAnotherUsersDraftIsLeftAlone(t *testing.T) {
	folder := t.TempDir()
	holder := filepath.Join(folder, ".flowbench-draft-1")
	require.NoError(t, os.Mkdir(holder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(holder, "lock"), nil, 0o600))
	if err := os.Chown(holder, os.Geteuid()+1, -1); err != nil {
		t.Skipf("cannot give a folder away, which takes root: %v", err)
	}
	draftAndDiscard(t, folder)
	require.DirExists(t, holder)
}

func TestDraftsAtOnceLeaveEachOtherAlone(t *testing.T) {
	folder := t.TempDir()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 50 {
				d, err := New(folder)
				if err == nil {
					err = os.Mkdir(d.Path, 0o700)
					d.Discard()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	require.Empty(t, names(t, folder))
}
