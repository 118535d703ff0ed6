// Package stage holds copies of several versions of a repository, and puts each
// in turn at one and the same path.
//
// A build records its folder, and a program that takes stack traces allocates
// more in a longer one. With one path, nothing differs between two versions but
// their files, and the same code compiles to the same bytes. The user's checkout
// is only read.
package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// A Stage is a scratch folder with a mirror of the path to a checkout. Beside
// that path everything is a link to the real thing, so that "../sibling" in a
// go.mod or a benchmark leads where it does from the checkout.
type Stage struct {
	top     string // the checkout
	scratch string
	lock    *os.File // see [sweep]
	mounted *Tree
	made    int // counts the paths that were handed out

	seesReads bool // the file system records when a file is read
	readOnly  *gotool.ReadOnly
}

// NewStage makes a stage for the checkout at top, whose path has no symbolic links.
func NewStage(top string) (*Stage, error) {
	sweep()
	scratch, err := makeScratch(top)
	if err != nil {
		return nil, err
	}
	s := &Stage{top: top}
	s.lock, _ = lock(scratch) // on a file system with no locks, nothing is swept either
	s.scratch, err = Physical(scratch)
	if err == nil {
		err = s.mirrorAncestors()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch), s.lock.Close())
	}
	s.seesReads = recordsReads(s.Scratch("probe"))
	readOnly := &gotool.ReadOnly{Dir: top}
	if _, inCheckout := within(top, s.scratch); inCheckout {
		readOnly.Except = filepath.Dir(s.scratch)
	}
	if readOnly.Works() {
		s.readOnly = readOnly
	}
	return s, nil
}

// Close removes all that the stage holds.
func (s *Stage) Close() error {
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

// ReadOnly returns what keeps a program from writing to the checkout even by its real path, or nil
// if this system has no way to.
func (s *Stage) ReadOnly() *gotool.ReadOnly { return s.readOnly }

// Top returns the checkout's folder.
func (s *Stage) Top() string { return s.top }

// Scratch returns a new path that ends in name, for a file that goes when the stage does.
func (s *Stage) Scratch(name string) string {
	s.made++
	return filepath.Join(s.scratch, fmt.Sprintf("%d.%s", s.made, name))
}

// Root returns the path of the tree that is mounted.
func (s *Stage) Root() string { return s.counterpart(s.top) }

// Path returns where a file of the mounted tree is, given its path from the top.
func (s *Stage) Path(name string) string { return filepath.Join(s.Root(), name) }

// Name is the inverse of [Stage.Path].
func (s *Stage) Name(path string) (name string, inTree bool) { return within(s.Root(), path) }

// InCheckout reports whether a path leads into the user's checkout, and so past the stage.
func (s *Stage) InCheckout(path string) bool {
	path = resolved(path)
	_, inCheckout := within(s.top, path)
	_, staged := within(s.scratch, path) // TMPDIR may be in the checkout
	return inCheckout && !staged
}

func (s *Stage) counterpart(path string) string { return filepath.Join(s.scratch, mirrorName, path) }

func (s *Stage) mirrorAncestors() error {
	if err := os.MkdirAll(filepath.Dir(s.Root()), 0o700); err != nil {
		return err
	}
	for dir := s.top; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		siblings, _ := os.ReadDir(filepath.Dir(dir)) // an ancestor need not be readable
		for _, sibling := range siblings {
			path := filepath.Join(filepath.Dir(dir), sibling.Name())
			// With a .git above it, git would take the stage for a part of that repository.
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

// redirect returns the path on the stage that stands for an absolute one. Any other path stays as it is.
func (s *Stage) redirect(path string) string {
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
	return name, err == nil && name != ".." && !strings.HasPrefix(name, "../")
}
