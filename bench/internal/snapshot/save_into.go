package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flowbench/flowbench/bench/internal/draft"
)

// A folder that cannot be renamed has its files replaced one by one. So that a killed save
// leaves no mix of two snapshots, the new one first arrives whole, by a single rename:
//
//	DIR/.flowbench-incoming/          the new snapshot, which Load reads for as long as it is there
//	DIR/.flowbench-incoming/moving/   a second copy, whose files are moved to DIR
//
// Both are written before that rename, so nothing after it needs free space.
// The next save finishes the moving if this one is killed.
const (
	incomingFolder = ".flowbench-incoming"
	movingFolder   = "moving"
)

// wholeCopy returns the folder to read the snapshot in dir from.
func wholeCopy(dir string) string {
	incoming := filepath.Join(dir, incomingFolder)
	if _, err := os.Stat(filepath.Join(incoming, ManifestFile)); err == nil {
		return incoming
	}
	return dir
}

// saveInto saves into a folder that exists, and that stays where it is.
func (t *target) saveInto(files map[string][]byte) error {
	folder, err := os.Open(t.dir)
	if err != nil {
		return t.cannotSave(err)
	}
	defer folder.Close()
	draft.Lock(folder)
	if err := t.checkVacant(); err != nil { // again, since another save may have had the lock
		return err
	}
	if err := replaceFiles(t.dir, files); err != nil {
		return t.cannotSave(err)
	}
	return nil
}

func replaceFiles(dir string, files map[string][]byte) error {
	if err := moveIncoming(dir); err != nil { // that of a killed save
		return err
	}
	d, err := draft.New(dir)
	if err != nil {
		return err
	}
	defer d.Discard()
	for _, folder := range []string{d.Path, filepath.Join(d.Path, movingFolder)} {
		if err := writeFolder(folder, files); err != nil {
			return err
		}
	}
	if err := rename(d.Path, filepath.Join(dir, incomingFolder)); err != nil {
		return err
	}
	return moveIncoming(dir)
}

// moveIncoming puts the files of the incoming snapshot in their places, if there is one.
// It may be stopped at any point, and called again.
func moveIncoming(dir string) error {
	incoming := filepath.Join(dir, incomingFolder)
	if wholeCopy(dir) == incoming {
		for _, name := range Files {
			if err := moveFile(incoming, dir, name); err != nil {
				return err
			}
		}
		// The manifest goes first, as it is what sends Load here.
		if err := os.Remove(filepath.Join(incoming, ManifestFile)); err != nil {
			return err
		}
	}
	return os.RemoveAll(incoming)
}

// moveFile replaces one file in dir, or removes it if the incoming snapshot has none of that name.
func moveFile(incoming, dir, name string) error {
	var err error
	if isMissing(filepath.Join(incoming, name)) {
		err = os.Remove(filepath.Join(dir, name))
	} else {
		err = rename(filepath.Join(incoming, movingFolder, name), filepath.Join(dir, name))
	}
	if errors.Is(err, fs.ErrNotExist) { // there is nothing left to do
		return nil
	}
	return err
}
