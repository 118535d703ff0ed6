package snapshot

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTablesAreVerifiedInTheLayoutThatTheManifestNames(t *testing.T) {
	s := &Snapshot{
		Manifest: Manifest{Rounds: 1, GOMAXPROCS: 1},
		Bench:    []byte("BenchmarkX/runner=poll 1 5 ns/op\nBenchmarkX/runner=sequential 1 9 ns/op\n"),
	}
	require.NoError(t, s.Tabulate(t.Context()))
	verify := func() (unchecked string, err error) {
		dir := filepath.Join(t.TempDir(), "s")
		require.NoError(t, s.Save(dir, false))
		stored, err := Load(dir)
		require.NoError(t, err)
		return stored.Verify(t.Context())
	}

	unchecked, err := verify()
	require.NoError(t, err)
	require.Empty(t, unchecked)

	s.Manifest.Layout = columnLayout
	_, err = verify()
	require.ErrorContains(t, err, "does not follow from")

	s.Manifest.Layout = "of a later release"
	unchecked, err = verify()
	require.NoError(t, err)
	require.Contains(t, unchecked, "upgrade flowbench")
}
