package checkout

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A program may keep a cache or a memory in files, which would spare its later runs their work.
// So a frozen tree is put back before each run.

// A frozen is a tree's files as they were, and a folder with copies of them.
type frozen struct {
	files  map[string]fileState
	copies string
}

type fileState struct {
	kind     fs.FileMode
	size     int64
	modified time.Time
}

// Freeze has [Tree.CopyOnDemand] undo what earlier runs wrote.
func (t *Tree) Freeze(ctx context.Context) error {
	if t.frozen != nil {
		return nil
	}
	t.frozen = &frozen{files: map[string]fileState{}, copies: t.Scratch("frozen")}
	return t.keep(ctx, ".")
}

// keep adds the files at or under a name to those that are frozen.
func (t *Tree) keep(ctx context.Context, root string) error {
	if t.frozen == nil {
		return nil
	}
	delete(t.frozen.files, root) // it may have been a placeholder
	return t.walkOwn(root, func(name string, state fileState) error {
		t.frozen.files[name] = state
		kept := filepath.Join(t.frozen.copies, name)
		if err := os.RemoveAll(kept); err != nil {
			return err
		}
		if state.kind.IsDir() {
			return os.MkdirAll(kept, 0o700)
		}
		return copyAll(ctx, t.Path(name), kept, "")
	})
}

// walkOwn passes over installed packages and compiled Python, which are large and hold no state of the program's.
func (t *Tree) walkOwn(root string, visit func(name string, state fileState) error) error {
	return filepath.WalkDir(t.Path(root), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (holdsPackages(path) || entry.Name() == "__pycache__") {
			return fs.SkipDir
		}
		state := fileState{kind: entry.Type()}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			state.size, state.modified = info.Size(), info.ModTime()
		}
		name, _ := within(t.Path("."), path)
		return visit(name, state)
	})
}

func (t *Tree) restore(ctx context.Context) error {
	if t.frozen == nil {
		return nil
	}
	isIntact := map[string]bool{}
	err := t.walkOwn(".", func(name string, state fileState) error {
		if was, isKept := t.frozen.files[name]; isKept && was == state {
			isIntact[name] = true
			return nil
		}
		if err := removeAll(t.Path(name)); err != nil || !state.kind.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	for name, was := range t.frozen.files {
		if err == nil && !isIntact[name] {
			err = t.putBack(ctx, name, was)
		}
	}
	return err
}

func (t *Tree) putBack(ctx context.Context, name string, was fileState) error {
	if was.kind.IsDir() {
		return t.makeFolder(name)
	}
	if err := t.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	if err := copyAll(ctx, filepath.Join(t.frozen.copies, name), t.Path(name), ""); err != nil || !was.kind.IsRegular() {
		return err
	}
	return os.Chtimes(t.Path(name), was.modified, was.modified)
}
