package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/workload"
)

func sample(wall int) *Snapshot {
	return &Snapshot{Manifest: Manifest{Rounds: 1, GOMAXPROCS: 1}, Bench: []byte("BenchmarkX 1 " + strconv.Itoa(wall) + " ns/op\n")}
}

// requireOnly checks that dir is whole, and that no draft is left beside it.
func requireOnly(t *testing.T, dir string) *Stored {
	t.Helper()
	s, err := Load(dir)
	require.NoError(t, err)
	_, err = s.Verify(t.Context())
	require.NoError(t, err)
	siblings, err := os.ReadDir(filepath.Dir(dir))
	require.NoError(t, err)
	require.Len(t, siblings, 1)
	return s
}

func TestAFullDiskHarmsNoSnapshot(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "s")
	require.NoError(t, sample(1).Save(dir, false))
	write := writeSynced
	defer func() { writeSynced = write }()
	writeSynced = func(path string, data []byte) error {
		if filepath.Base(path) == RunsFile {
			return errors.Join(write(path, data[:1]), syscall.ENOSPC)
		}
		return write(path, data)
	}
	require.ErrorContains(t, sample(2).Save(dir, true), "free space")
	require.ErrorIs(t, sample(2).Save(dir+"2", false), syscall.ENOSPC)
	require.Equal(t, sample(1).Bench, requireOnly(t, dir).Bench)
}

func TestAnUnwritableFolderIsFoundBeforeMeasuring(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	require.ErrorContains(t, CheckTarget(filepath.Join(dir, "file", "s"), false), "choose a writable folder")
	require.ErrorContains(t, CheckTarget(dir, true), `holds "file"`)

	readOnly := "/proc" // even to root
	if os.Geteuid() != 0 {
		readOnly = filepath.Join(dir, "read-only")
		require.NoError(t, os.Mkdir(readOnly, 0o500))
	}
	require.ErrorContains(t, CheckTarget(filepath.Join(readOnly, "a", "s"), false), "choose a writable folder")
}

func TestOfSavesAtOnceOneWinsWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "s")
	for replace, want := range []int{1, 8} {
		var wg sync.WaitGroup
		saved := make(chan struct{}, 8)
		for i := range 8 {
			wg.Go(func() {
				if sample(i).Save(dir, replace == 1) == nil {
					saved <- struct{}{}
				}
			})
		}
		wg.Wait()
		requireOnly(t, dir)
		require.Len(t, saved, want)
	}
}

func TestARefusedRenameKeepsTheOldOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "s")
	require.NoError(t, sample(1).Save(dir, false))
	setRename(t, func(_, _ string) error { return syscall.EIO })
	require.Error(t, sample(2).Save(dir, true))
	require.Equal(t, sample(1).Bench, requireOnly(t, dir).Bench)
}

func TestVerifyFindsWhatTheSumsCannot(t *testing.T) {
	for want, spoil := range map[string]func(*Snapshot){
		"does not follow from": func(s *Snapshot) { s.Benchstat = []byte("X  0.5n\n") },
		"1 samples for 2":      func(s *Snapshot) { s.Manifest.Rounds = 2 },
		"neither samples nor":  func(s *Snapshot) { s.Runs.Runs = []workload.Run{{Benchmark: "BenchmarkLost"}} },
	} {
		s, dir := sample(1), filepath.Join(t.TempDir(), "s")
		spoil(s)
		require.NoError(t, s.Save(dir, false))
		stored, err := Load(dir)
		require.NoError(t, err)
		_, err = stored.Verify(t.Context())
		require.ErrorContains(t, err, want)
	}
}
