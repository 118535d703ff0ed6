package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// toolFolders hold what runtimes and build tools write, and no state of the program's.
var toolFolders = []string{".git", "node_modules", "site-packages", "__pycache__", "target"}

// listFiles returns when each file in the current folder was last written. In a huge folder it sees only a part.
func listFiles() map[string]time.Time {
	const most = 100_000
	files := map[string]time.Time{}
	_ = filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == most:
			return fs.SkipAll
		case err != nil || entry.IsDir() && slices.Contains(toolFolders, entry.Name()):
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files[name] = info.ModTime()
		}
		return nil
	})
	return files
}

// writtenSince returns the names of the files that have been written since a listing, in order.
func writtenSince(before map[string]time.Time) (names []string) {
	for name, modified := range listFiles() {
		if !modified.Equal(before[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// watchReads returns a function that says which of the files have been read since, by their access times.
// It holds them open, so that one which is removed and made anew is another.
func watchReads(names []string) (end func() (read []string)) {
	const most = 500
	longAgo := time.Unix(0, 0)
	var files []*os.File
	for _, name := range names[:min(most, len(names))] {
		if os.Chtimes(name, longAgo, time.Time{}) != nil {
			continue
		}
		if file, err := os.Open(name); err == nil {
			files = append(files, file)
		}
	}
	return func() (read []string) {
		for _, file := range files {
			var stat unix.Stat_t
			// To touch a file sets both times, and reads nothing.
			if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Atim.Sec > 0 && (stat.Size > 0 || stat.Atim != stat.Mtim) {
				read = append(read, file.Name())
			}
			_ = file.Close()
		}
		return read
	}
}
