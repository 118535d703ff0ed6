package cli

import (
	"fmt"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// findSnapshots replaces each folder that holds snapshots with those. Any other path stays, to be loaded or refused.
func (a *app) findSnapshots(paths []string) []string {
	var dirs []string
	for _, path := range paths {
		snapshots, others := snapshot.Within(path)
		if len(snapshots) == 0 {
			dirs = append(dirs, path)
			continue
		}
		dirs = append(dirs, snapshots...)
		for _, other := range others {
			a.warn(fmt.Sprintf("%s is left out, as it has no %s", other, snapshot.ManifestFile))
		}
	}
	return dirs
}

// loadInOrder returns the distinct snapshots, the oldest first.
func (a *app) loadInOrder(dirs []string) ([]*snapshot.Stored, error) {
	var snapshots []*snapshot.Stored
	for _, dir := range dirs {
		s, err := a.loadSnapshot(dir)
		if err != nil {
			return nil, err
		}
		if len(dirs) > 1 && s.Manifest.Time.IsZero() {
			return nil, fmt.Errorf("%s has no time in its %s, and so no place in a history; restore it, or leave it out",
				dir, snapshot.ManifestFile)
		}
		snapshots = append(snapshots, s)
	}
	return snapshot.InOrder(snapshots), nil
}
