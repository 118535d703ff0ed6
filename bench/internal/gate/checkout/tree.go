package checkout

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// A Tree is a copy of one version's files in a [BuildDir]. Its methods name a file by its path from the top.
type Tree struct {
	// LeftOut names the untracked paths that it may need and could not be given.
	LeftOut []string
	// WorkFile is the value of GOWORK for all its modules, or "" where each uses the nearest go.work.
	WorkFile string

	buildDir *BuildDir
	parked   string   // where it is while another is mounted
	owned    []string // paths from [Tree.Scratch]

	placeholders map[string]bool // see [Tree.CopyOnDemand]
	filled       size
	frozen       *frozen // nil until [Tree.Freeze]
}

// NewTree returns a tree with no files.
func (s *BuildDir) NewTree() (*Tree, error) {
	t := &Tree{buildDir: s, parked: s.Scratch("tree"), placeholders: map[string]bool{}}
	return t, os.Mkdir(t.parked, 0o700)
}

// Copy adds files and folders of the working tree to the tree.
func (t *Tree) Copy(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := t.makeFolder(filepath.Dir(name)); err != nil {
			return err
		}
		if err := copyAll(ctx, filepath.Join(t.buildDir.Top, name), t.Path(name), t.buildDir.scratch); err != nil {
			return err
		}
	}
	return nil
}

// Clone returns a copy of a tree that has been prepared.
func (t *Tree) Clone(ctx context.Context) (*Tree, error) {
	clone, err := t.buildDir.NewTree()
	if err != nil {
		return nil, err
	}
	clone.WorkFile = t.WorkFile
	clone.placeholders = maps.Clone(t.placeholders)
	clone.filled = t.filled
	return clone, copyAll(ctx, t.Path("."), clone.parked, "")
}

// Scratch returns a new path that ends in name, for a file that goes when the tree does.
func (t *Tree) Scratch(name string) string {
	path := t.buildDir.Scratch(name)
	t.owned = append(t.owned, path)
	return path
}

// Remove frees the tree's space.
func (t *Tree) Remove() error {
	dir := t.Path(".")
	if t.buildDir.mounted == t {
		t.buildDir.mounted = nil
	}
	for _, path := range t.owned {
		_ = removeAll(path) // it may never have been written
	}
	return removeAll(dir)
}

// Mount moves the tree to the build folder's root. Nothing may be running in the one that was there.
func (t *Tree) Mount() error {
	s := t.buildDir
	if s.mounted == t {
		return nil
	}
	if s.mounted != nil {
		if err := os.Rename(s.Root(), s.mounted.parked); err != nil {
			return err
		}
	}
	s.mounted = t
	return os.Rename(t.parked, s.Root())
}

// Path returns where a file is now. That changes when any tree is mounted.
func (t *Tree) Path(name string) string {
	if t.buildDir.mounted == t {
		return t.buildDir.Path(name)
	}
	return filepath.Join(t.parked, name)
}

// Has reports whether there is anything under that name.
func (t *Tree) Has(name string) bool { return Exists(t.Path(name)) }

// Read returns nil for a file that the tree lacks.
func (t *Tree) Read(name string) []byte {
	data, _ := os.ReadFile(t.Path(name))
	return data
}

// Write replaces a file. It never writes through a link, which could lead into the checkout.
func (t *Tree) Write(name string, data []byte) error {
	if err := t.clear(name); err != nil {
		return err
	}
	return os.WriteFile(t.Path(name), data, 0o600)
}

// Take makes a file what it is in another tree, which may be absent.
func (t *Tree) Take(ctx context.Context, from *Tree, name string) error {
	if err := t.clear(name); err != nil {
		return err
	}
	if from.placeholders[name] {
		t.placeholders[name] = true
	}
	return copyAll(ctx, from.Path(name), t.Path(name), "")
}

// clear removes a file, and makes sure that all above it are folders of the tree's own.
func (t *Tree) clear(name string) error {
	if err := t.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	return os.RemoveAll(t.Path(name))
}

func (t *Tree) makeFolder(name string) error {
	if name == "." {
		return nil
	}
	if err := t.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	if info, err := os.Lstat(t.Path(name)); err == nil && info.IsDir() {
		return nil
	}
	_ = os.Remove(t.Path(name)) // a file or a link; if it stays, Mkdir says so
	return os.Mkdir(t.Path(name), 0o700)
}

// copyAll copies a file, a link or a folder, apart from the path except and any .git.
// It is no error if there is nothing to copy.
func copyAll(ctx context.Context, from, to, except string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		name, _ := within(from, path)
		target := filepath.Join(to, name)
		_, excepted := within(except, path)
		skipped := excepted || entry.Name() == ".git"
		switch {
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped: // for a file, SkipDir would leave out its siblings too
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(path)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case entry.Type().IsRegular():
			return copyFile(path, target)
		}
		return nil // a socket or a device
	})
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Files returns the names of all the files and links, in order.
func (t *Tree) Files() ([]string, error) {
	var names []string
	err := t.walk(".", func(name string, _ fs.DirEntry) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// walk visits every file and link at or under a name.
func (t *Tree) walk(root string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(t.Path(root), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := within(t.Path("."), path)
		return visit(name, entry)
	})
}
