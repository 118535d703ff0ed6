package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// What git does not track can be of any size, and most of it no benchmark needs. So only the small
// things are copied at once. Each of the others gets a placeholder, which is a link to nowhere, and
// is copied when a benchmark has tried to follow that.

// A size is that of some files.
type size struct{ bytes, files int64 }

func (s size) plus(other size) size   { return size{s.bytes + other.bytes, s.files + other.files} }
func (s size) within(limit size) bool { return s.bytes <= limit.bytes && s.files <= limit.files }

// These bound a tree's extras in all: those that it gets at once, and those that it gets at all.
var (
	mostAtOnce = size{bytes: 64 << 20, files: 5_000}
	mostCopied = size{bytes: 1 << 30, files: 100_000}
)

// An Extra is a file or folder of the checkout that git does not track, such as downloaded data.
type Extra struct {
	Name string
	// Files are what a tree gets for it at once: its files, or its placeholder.
	Files []string
	// Code is set if it has source files. If git ignores them, they were generated from the working tree, and suit no other version.
	Code     bool
	deferred bool
}

var sourceExtensions = []string{".go", ".s", ".c", ".h", ".syso"}

func isSource(path string) bool { return slices.Contains(sourceExtensions, filepath.Ext(path)) }

// Extras looks at files and folders of the checkout, and chooses the smallest to be copied at once.
func (s *Stage) Extras(names []string) []Extra {
	extras := make([]Extra, len(names))
	sizes := map[string]size{}
	for i, name := range names {
		extras[i].Name = name
		extras[i].Files, sizes[name] = s.measure(name, mostAtOnce)
		extras[i].Code = slices.ContainsFunc(extras[i].Files, isSource)
	}
	slices.SortStableFunc(extras, func(a, b Extra) int { return cmp.Compare(sizes[a.Name].bytes, sizes[b.Name].bytes) })
	var total size
	for i, extra := range extras {
		// The compiler would not ask for a source file that is missing.
		if more := total.plus(sizes[extra.Name]); more.within(mostAtOnce) || isSource(extra.Name) {
			total = more
			continue
		}
		extras[i].deferred = true
		extras[i].Files = []string{extra.Name}
	}
	return extras
}

// measure stops as soon as it is past the limit. What cannot be read cannot be copied, and so is past any.
func (s *Stage) measure(name string, limit size) (files []string, total size) {
	_ = filepath.WalkDir(filepath.Join(s.top, name), func(path string, entry fs.DirEntry, _ error) error {
		if path == s.scratch {
			return fs.SkipDir
		}
		if info, err := os.Lstat(path); err == nil && !entry.IsDir() {
			file, _ := within(s.top, path)
			files = append(files, file)
			total = total.plus(size{info.Size(), 1})
		}
		if errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission) {
			total = total.plus(mostCopied).plus(size{files: 1})
		}
		if !total.within(limit) {
			return fs.SkipAll
		}
		return nil
	})
	return files, total
}

// Add gives the tree an extra, unless it has something of that name.
func (t *Tree) Add(ctx context.Context, extra Extra) error {
	if t.Has(extra.Name) {
		return nil
	}
	if !extra.deferred {
		return t.copyIn(ctx, extra.Name)
	}
	t.placeholders[extra.Name] = true
	return t.link(extra.Name, filepath.Join(t.stage.scratch, "nowhere", extra.Name))
}

func (t *Tree) link(name, target string) error {
	if err := t.clear(name); err != nil {
		return err
	}
	return os.Symlink(target, t.Path(name))
}

// Placeholders returns the names of the extras that have not been supplied.
func (t *Tree) Placeholders() []string { return slices.Sorted(maps.Keys(t.placeholders)) }

// Supplying runs a function in the tree, and runs it again for as long as it has missed an extra.
// Where the file system does not show that, all count as missed, and those that are too large are left out.
func (t *Tree) Supplying(ctx context.Context, run func() error) error {
	for {
		for name := range t.placeholders {
			markUnread(t.Path(name))
		}
		runErr := run()
		// One that is gone was replaced by the benchmark, which had no use for it.
		missed := slices.DeleteFunc(t.Placeholders(), func(name string) bool { return t.stage.seesReads && !wasRead(t.Path(name)) })
		if len(missed) == 0 || ctx.Err() != nil {
			return runErr
		}
		for _, name := range missed {
			err := t.Supply(ctx, name)
			if errors.Is(err, errTooLarge) && !t.stage.seesReads {
				t.LeftOut = append(t.LeftOut, name)
			} else if err != nil {
				return err
			}
		}
	}
}

// Supply replaces a placeholder. What is too large to copy is linked to, if nothing can be written through the link.
func (t *Tree) Supply(ctx context.Context, name string) error {
	delete(t.placeholders, name)
	_, needed := t.stage.measure(name, mostCopied)
	switch total := t.supplied.plus(needed); {
	case total.within(mostCopied):
		t.supplied = total
		if err := errors.Join(t.clear(name), t.copyIn(ctx, name)); err != nil {
			return err
		}
		return t.cutTies(name)
	case t.stage.readOnly != nil:
		return t.link(name, filepath.Join(t.stage.top, name))
	}
	return fmt.Errorf("a benchmark uses %s, which git does not track, and which %w", name, errTooLarge)
}

var errTooLarge = fmt.Errorf("is unreadable or past the limit of %d MB and %d files that are copied; "+
	"move it out of the checkout, and leave a link to it", mostCopied.bytes>>20, mostCopied.files)
