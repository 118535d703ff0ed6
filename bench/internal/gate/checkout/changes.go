package checkout

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Changes returns the files that differ between two trees, or that only one has.
func Changes(a, b *Tree) ([]string, error) {
	changed := map[string]bool{}
	err := a.walk(".", func(name string, entry fs.DirEntry) error {
		if !b.Has(name) || !bytes.Equal(a.content(name, entry), b.content(name, entry)) {
			changed[name] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = b.walk(".", func(name string, _ fs.DirEntry) error {
		if !a.Has(name) {
			changed[name] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(changed)), err
}

// content returns a link's target, and a file's bytes.
func (t *Tree) content(name string, entry fs.DirEntry) []byte {
	if entry.Type().IsRegular() {
		return t.Read(name)
	}
	target, _ := os.Readlink(t.Path(name))
	return []byte(target)
}

// Reads runs a function, and returns which of the named files of the tree were read
// meanwhile, or had their folder listed. It goes by access times, which also show
// what an init function, C code or a child process reads. It finds none unless
// [Stage.SeesReads].
func (t *Tree) Reads(names []string, run func() error) (read []string, err error) {
	if !t.stage.seesReads {
		return nil, run()
	}
	for _, name := range names {
		markUnread(t.Path(name))
		markUnread(t.Path(filepath.Dir(name)))
	}
	if err := run(); err != nil {
		return nil, err
	}
	for _, name := range names {
		if wasRead(t.Path(name)) || wasRead(t.Path(filepath.Dir(name))) {
			read = append(read, name)
		}
	}
	return read, nil
}

// SeesReads reports whether the stage's file system keeps access times.
func (s *Stage) SeesReads() bool { return s.seesReads }

// longAgo is old enough for a file system that updates an access time only once a day.
var longAgo = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// markUnread does not follow a link, which could lead into the checkout. If it fails, the file counts as read.
func markUnread(path string) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) == nil {
		times := []unix.Timespec{unix.NsecToTimespec(longAgo.UnixNano()), stat.Mtim}
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW)
	}
}

func wasRead(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && time.Unix(stat.Atim.Unix()).After(longAgo)
}

// recordsReads tries it out on a file at that path, a link to it, and its folder.
func recordsReads(path string) bool {
	link := path + ".link"
	if os.WriteFile(path, []byte("read me"), 0o600) != nil || os.Symlink(path, link) != nil {
		return false
	}
	dir := filepath.Dir(path)
	for _, p := range []string{path, link, dir} {
		markUnread(p)
	}
	_, _ = os.ReadFile(link)
	_, _ = os.ReadDir(dir)
	return wasRead(path) && wasRead(link) && wasRead(dir)
}
