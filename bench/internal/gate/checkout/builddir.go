package checkout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// A BuildDir is a temporary folder in which the versions take turns at one path. That path mirrors the
// checkout's own, and beside it everything is a link to the real thing, so that "../sibling" in a go.mod
// or a benchmark leads where it does from the checkout.
type BuildDir struct {
	Top       string // the checkout
	SeesReads bool   // the file system records when a file is read
	// ReadOnly keeps a program from writing to the checkout even by its real path. It is nil if this system has no way to.
	ReadOnly *gotool.ReadOnly

	scratch string
	lock    *os.File // see [removeAbandoned]
	mounted *Tree
	made    int // counts the paths that were handed out
}

// NewBuildDir makes a build folder for the checkout at top, whose path has no symbolic links.
func NewBuildDir(top string) (*BuildDir, error) {
	removeAbandoned()
	scratch, err := makeScratch(top)
	if err != nil {
		return nil, err
	}
	s := &BuildDir{Top: top}
	s.lock, _ = lock(scratch) // on a file system with no locks, nothing counts as abandoned
	s.scratch, err = Physical(scratch)
	if err == nil {
		err = s.mirrorAncestors()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch), s.lock.Close())
	}
	s.SeesReads = recordsReads(s.Scratch("probe"))
	readOnly := &gotool.ReadOnly{Dir: top}
	if _, inCheckout := within(top, s.scratch); inCheckout {
		readOnly.Except = filepath.Dir(s.scratch)
	}
	if readOnly.Works() {
		s.ReadOnly = readOnly
	}
	return s, nil
}

// Close removes all that the build folder holds.
func (s *BuildDir) Close() error {
	defer s.lock.Close()
	// A process that is killed now leaves a folder that the next will know, as the mirror goes last.
	entries, _ := os.ReadDir(s.scratch)
	for _, entry := range entries {
		if entry.Name() != mirrorName {
			_ = removeAll(filepath.Join(s.scratch, entry.Name())) // it is tried again below
		}
	}
	return removeAll(s.scratch)
}

// Scratch returns a new path that ends in name, for a file that goes when the build folder does.
func (s *BuildDir) Scratch(name string) string {
	s.made++
	return filepath.Join(s.scratch, fmt.Sprintf("%d.%s", s.made, name))
}

// Root returns the path of the tree that is mounted.
func (s *BuildDir) Root() string { return s.counterpart(s.Top) }

// Path returns where a file of the mounted tree is, given its path from the top.
func (s *BuildDir) Path(name string) string { return filepath.Join(s.Root(), name) }

// Name is the inverse of [BuildDir.Path].
func (s *BuildDir) Name(path string) (name string, inTree bool) { return within(s.Root(), path) }

// InCheckout reports whether a path leads into the user's checkout, and so past the build folder.
func (s *BuildDir) InCheckout(path string) bool {
	path = resolved(path)
	_, inCheckout := within(s.Top, path)
	_, inBuildDir := within(s.scratch, path) // TMPDIR may be in the checkout
	return inCheckout && !inBuildDir
}

func (s *BuildDir) counterpart(path string) string { return filepath.Join(s.scratch, mirrorName, path) }

func (s *BuildDir) mirrorAncestors() error {
	if err := os.MkdirAll(filepath.Dir(s.Root()), 0o700); err != nil {
		return err
	}
	for dir := s.Top; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		siblings, _ := os.ReadDir(filepath.Dir(dir)) // an ancestor need not be readable
		for _, sibling := range siblings {
			path := filepath.Join(filepath.Dir(dir), sibling.Name())
			// With a .git above it, git would take the build folder for a part of that repository.
			if path == dir || sibling.Name() == ".git" {
				continue
			}
			target := path
			if sibling.Type() == fs.ModeSymlink && s.InCheckout(path) {
				target = s.redirect(path)
			}
			if err := os.Symlink(target, s.counterpart(path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// redirect returns the path in the build folder that stands for an absolute one. Any other path stays as it is.
func (s *BuildDir) redirect(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	return s.counterpart(resolved(path))
}

// resolved is [Physical] as far as the path exists. The rest may be in another version, or be about to be written.
func resolved(path string) string {
	physical, err := Physical(path)
	if err == nil || path == filepath.Dir(path) {
		return physical
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// Physical returns the absolute path with no symbolic links.
func Physical(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// within returns the path from dir to a path that is in it.
func within(dir, path string) (string, bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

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

// removeAbandoned removes this user's build folders, of any checkout, whose processes are gone. A build folder holds copies of
// secrets, and perhaps gigabytes. So it keeps a lock on its folder, which the kernel releases however the process ends.
func removeAbandoned() {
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
