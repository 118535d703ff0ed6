package checkout

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A stage holds copies of a user's secrets, and perhaps gigabytes. It keeps a lock on its folder,
// which the kernel releases however the process ends. So the next stage can tell what a killed one left.

const (
	scratchPrefix = "flowbench-"
	// mirrorName is made only once the folder is locked, and tells it from flowbench's other temporary ones.
	mirrorName = "mirror"
)

// makeScratch makes a new folder, under the same name as last time if that is free. The folder
// is part of the build cache's keys, so under a new name all of the checkout is compiled again.
func makeScratch(top string) (string, error) {
	const usualNames = 4 // other gates may be running
	for i := range uint32(usualNames) {
		path := filepath.Join(os.TempDir(), fmt.Sprintf("%s%010d", scratchPrefix, crc32.ChecksumIEEE([]byte(top))+i))
		if os.Mkdir(path, 0o700) == nil {
			return path, nil
		}
	}
	return os.MkdirTemp("", scratchPrefix)
}

// lock returns the folder's file, which holds the lock until it is closed, and whether it got that.
func lock(dir string) (file *os.File, locked bool) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_DIRECTORY, 0)
	return file, err == nil && unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

// sweep removes this user's stages, of any checkout, whose processes are gone.
func sweep() {
	mirrors, _ := fs.Glob(os.DirFS(os.TempDir()), scratchPrefix+"[0-9]*/"+mirrorName) // the pattern is valid
	for _, mirror := range mirrors {
		dir := filepath.Join(os.TempDir(), filepath.Dir(mirror))
		file, locked := lock(dir)
		var stat unix.Stat_t
		if locked && unix.Fstat(int(file.Fd()), &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o777 == 0o700 {
			_ = removeAll(dir) // what stays is tried again next time
		}
		_ = file.Close() // it may be nil
	}
}

// removeAll also removes folders that were made read-only, as Go's module cache is.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700) // if that fails, so will the removal
		}
		return nil
	})
	return os.RemoveAll(path)
}
