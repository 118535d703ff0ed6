package checkout

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"
)

// A Tree is one version's files. Its methods name a file by its path from the top.
type Tree struct {
	// LeftOut names the extras that it may need and could not be given.
	LeftOut []string

	stage  *Stage
	parked string // where it is while another is mounted
	// workFile is the go.work that all its modules use, if that is not simply the nearest.
	workFile string
	owned    []string // paths from [Tree.Scratch]

	placeholders map[string]bool // see [Tree.Supplying]
	supplied     size
}

func (s *Stage) newTree() (*Tree, error) {
	t := &Tree{stage: s, parked: s.Scratch("tree"), placeholders: map[string]bool{}}
	return t, os.Mkdir(t.parked, 0o700)
}

// Copy returns a tree with the named files of the checkout.
func (s *Stage) Copy(ctx context.Context, names []string) (*Tree, error) {
	t, err := s.newTree()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := t.copyIn(ctx, name); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Export returns a tree with a commit's files.
func (s *Stage) Export(ctx context.Context, checkout *Checkout, commit string) (*Tree, error) {
	t, err := s.newTree()
	if err != nil {
		return nil, err
	}
	return t, checkout.Export(ctx, commit, t.parked, s.Scratch("index"))
}

// Clone returns a copy of a tree that has been prepared.
func (t *Tree) Clone(ctx context.Context) (*Tree, error) {
	clone, err := t.stage.newTree()
	if err != nil {
		return nil, err
	}
	clone.workFile = t.workFile
	clone.placeholders = maps.Clone(t.placeholders)
	clone.supplied = t.supplied
	return clone, copyAll(ctx, t.Path("."), clone.parked, "")
}

// Scratch returns a new path that ends in name, for a file that goes when the tree does.
func (t *Tree) Scratch(name string) string {
	path := t.stage.Scratch(name)
	t.owned = append(t.owned, path)
	return path
}

// Remove frees the tree's space.
func (t *Tree) Remove() error {
	dir := t.Path(".")
	if t.stage.mounted == t {
		t.stage.mounted = nil
	}
	for _, path := range t.owned {
		_ = os.Remove(path) // it may never have been written
	}
	return removeAll(dir)
}

// Mount moves the tree to the stage's root. Nothing may be running in the one that was there.
func (t *Tree) Mount() error {
	s := t.stage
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
	if t.stage.mounted == t {
		return t.stage.Path(name)
	}
	return filepath.Join(t.parked, name)
}

// Has reports whether there is anything under that name.
func (t *Tree) Has(name string) bool {
	_, err := os.Lstat(t.Path(name))
	return err == nil
}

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

func (t *Tree) copyIn(ctx context.Context, name string) error {
	if err := t.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	return copyAll(ctx, filepath.Join(t.stage.top, name), t.Path(name), t.stage.scratch)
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
		switch {
		case excepted || entry.Name() == ".git":
			return skip(entry)
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type() == fs.ModeSymlink:
			return copyLink(path, target)
		case entry.Type().IsRegular():
			return copyFile(path, target)
		}
		return nil // a socket or a device
	})
}

// skip tells a walk to leave out one entry. For a file, SkipDir would leave out its siblings too.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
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

// Prepare cuts the ties between a tree and the checkout. Call it once, when the tree has all its files.
func (t *Tree) Prepare(workspace Workspace) error {
	if err := t.cutTies("."); err != nil {
		return err
	}
	return t.join(workspace)
}

func (t *Tree) cutTies(root string) error {
	// The go command knows a file by its path, size and time. The trees share their
	// paths, so each needs a time of its own.
	t.stage.made++
	stamp := time.Now().Add(-time.Duration(t.stage.made) * time.Minute)
	return t.walk(root, func(name string, entry fs.DirEntry) error {
		if entry.Type() == fs.ModeSymlink {
			return t.redirectLink(name)
		}
		if err := t.redirectModules(name); err != nil {
			return err
		}
		return os.Chtimes(t.Path(name), stamp, stamp)
	})
}

// redirectLink keeps an absolute link from leading to another file of the checkout.
func (t *Tree) redirectLink(name string) error {
	target, err := os.Readlink(t.Path(name))
	if err != nil || !filepath.IsAbs(target) || !t.stage.InCheckout(target) {
		return err
	}
	if err := os.Remove(t.Path(name)); err != nil {
		return err
	}
	return os.Symlink(t.stage.redirect(target), t.Path(name))
}
