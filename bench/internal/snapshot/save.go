package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/flowbench/flowbench/bench/internal/draft"
)

// Variables, so that tests can fill the disk, refuse a rename as a mount point does, and stop a save half way.
var (
	writeSynced = draft.WriteSynced
	// Unlike os.Rename, this takes the place of an empty folder.
	rename = syscall.Rename
)

// A target is where a snapshot is to be saved.
type target struct {
	name    string // as the user gave it, for messages
	dir     string // with symbolic links followed
	replace bool
}

// newTarget returns an error if saving there would lose anything.
func newTarget(name string, replace bool) (*target, error) {
	t := &target{name: name, replace: replace}
	dir, err := draft.Resolve(filepath.Clean(name)) // cleaned first, as Load does
	if err != nil {
		return nil, t.cannotSave(err)
	}
	t.dir = dir
	return t, t.checkVacant()
}

func (t *target) checkVacant() error {
	entries, err := os.ReadDir(t.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return t.cannotSave(err)
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "lost+found", draft.Is(t.dir, entry):
			// The root of a new volume has the first. Both stay where they are.
		case !t.replace:
			return fmt.Errorf("%s exists already; save to a new folder, or add --replace", t.name)
		case name != incomingFolder && !slices.Contains(Files, name):
			return fmt.Errorf("%s holds %q, which is no part of a snapshot and would be lost; move it, or save to a new folder",
				t.name, name)
		}
	}
	return nil
}

func (t *target) cannotSave(err error) error {
	return fmt.Errorf("cannot save to %s: %w; choose a writable folder with free space", t.name, draft.Cause(err))
}

// CheckTarget reports whether Save could write dir, so that a long measurement
// does not begin in vain. With replace, dir may be a snapshot already.
func CheckTarget(dir string, replace bool) error {
	t, err := newTarget(dir, replace)
	if err != nil {
		return err
	}
	if err := t.probe(); err != nil {
		return t.cannotSave(err)
	}
	return nil
}

// probe writes a trial file in the nearest folder that exists. If that is the target itself,
// Save can at least write into it, whether or not it can be renamed.
func (t *target) probe() error {
	existing := t.dir
	missing := ""
	for isMissing(existing) && existing != "." {
		missing = filepath.Join(filepath.Base(existing), missing)
		existing = filepath.Dir(existing)
	}
	d, err := draft.New(existing)
	if err != nil {
		return err
	}
	defer d.Discard()
	// The missing folders are made in the draft, since the file system may refuse their names.
	return writeFolder(filepath.Join(d.Path, missing), map[string][]byte{BenchFile: []byte("trial\n")})
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Save writes the snapshot so that it appears whole or not at all, even if the process is killed.
// Where it can, it renames a whole folder into dir's place. Otherwise it saves into dir.
func (s *Snapshot) Save(dir string, replace bool) error {
	files, err := s.encode()
	if err != nil {
		return err
	}
	t, err := newTarget(dir, replace)
	if err != nil {
		return err
	}
	if t.mustStay() {
		return t.saveInto(files)
	}
	err = t.saveByRenaming(files)
	switch {
	case err == nil:
		return nil
	case isMissing(t.dir):
		return t.cannotSave(err)
	case errors.Is(err, fs.ErrExist) && !replace:
		return fmt.Errorf("%s was saved by another run meanwhile; save to a new folder", t.name)
	}
	// Only trying tells whether a folder can be renamed. A mount point cannot, nor a folder
	// in an overlay's lower layer, nor one whose parent is read-only.
	return t.saveInto(files)
}

// mustStay reports whether putting another folder in the target's place would do harm.
// It would leave the user's shell in a deleted folder, or take along what is not the snapshot's.
func (t *target) mustStay() bool {
	current, _ := os.Stat(".")
	if info, err := os.Stat(t.dir); err == nil && os.SameFile(info, current) {
		return true
	}
	entries, _ := os.ReadDir(t.dir)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(Files, e.Name()) })
}

// saveByRenaming changes nothing at the target if it fails.
func (t *target) saveByRenaming(files map[string][]byte) error {
	parent := filepath.Dir(t.dir)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	d, err := draft.New(parent)
	if err != nil {
		return err
	}
	defer d.Discard() // with the old snapshot in it, after a swap
	if err := writeFolder(d.Path, files); err != nil {
		return err
	}
	err = rename(d.Path, t.dir)
	if errors.Is(err, fs.ErrExist) && t.replace {
		return swap(d.Path, t.dir)
	}
	return err
}

func writeFolder(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, data := range files {
		if err := writeSynced(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return nil
}

// encode returns the contents of the snapshot's files, by name.
func (s *Snapshot) encode() (map[string][]byte, error) {
	runs, err := json.MarshalIndent(s.Runs, "", " ")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{BenchFile: s.Bench, RunsFile: append(runs, '\n')}
	if s.Benchstat != nil {
		files[BenchstatFile] = s.Benchstat
	}
	m := s.Manifest
	m.Format = newestFormat
	m.Files = map[string]string{}
	for name, data := range files {
		m.Files[name] = checksum(data)
	}
	manifest, err := json.MarshalIndent(m, "", "  ")
	files[ManifestFile] = append(manifest, '\n')
	return files, err
}
