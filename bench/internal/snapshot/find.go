package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Within returns the snapshots that lie directly in a folder, and its other folders.
// If the folder is a snapshot itself, or cannot be read, it returns none of either.
// Hidden folders are left out, as a save that is under way keeps its draft in one.
func Within(dir string) (snapshots, others []string) {
	if hasManifest(dir) {
		return nil, nil
	}
	entries, _ := os.ReadDir(dir) // Load says what is wrong with a folder that yields nothing
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path) // follows a symbolic link
		switch {
		case strings.HasPrefix(entry.Name(), "."), err == nil && !info.IsDir():
		case hasManifest(path):
			snapshots = append(snapshots, path)
		default:
			others = append(others, path)
		}
	}
	return snapshots, others
}

// hasManifest is true where it cannot tell, so that Load gets to say why.
func hasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(wholeCopy(dir), ManifestFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// InOrder returns the snapshots in order of time, and each measurement once, under
// whatever names it was given. Manifests count whole seconds, and a tie goes by the folders' names.
func InOrder(snapshots []*Stored) []*Stored {
	sorted := slices.SortedFunc(slices.Values(snapshots), func(a, b *Stored) int {
		return cmp.Or(a.Manifest.Time.Compare(b.Manifest.Time), cmp.Compare(a.Dir, b.Dir))
	})
	var distinct []*Stored
	for _, s := range sorted {
		if !slices.ContainsFunc(distinct, s.sameMeasurement) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func (s *Stored) sameMeasurement(other *Stored) bool {
	a := s.Manifest
	b := other.Manifest
	sameMachine := a.OS == b.OS && a.Arch == b.Arch && a.CPU == b.CPU && a.GOMAXPROCS == b.GOMAXPROCS
	return a.Time.Equal(b.Time) && a.Source == b.Source && sameMachine && bytes.Equal(s.Bench, other.Bench)
}
