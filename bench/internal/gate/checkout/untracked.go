package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A size is that of some files.
type size struct{ bytes, files int64 }

func (s size) plus(other size) size { return size{s.bytes + other.bytes, s.files + other.files} }

func (s size) within(limit size) bool { return s.bytes <= limit.bytes && s.files <= limit.files }

// These bound the total of a tree's untracked files: those that it gets at once, and those that it gets at all.
var (
	mostAtOnce = size{bytes: 64 << 20, files: 5_000}
	mostCopied = size{bytes: 1 << 30, files: 100_000}
)

// An UntrackedPath is a file or folder of the checkout that git does not track, such as downloaded data.
//
// Such things can be of any size, and no benchmark needs most of them. So only the small ones are copied at once.
// Each of the others gets a placeholder, which is a link to nowhere, and is copied when a benchmark has tried to follow that.
type UntrackedPath struct {
	Name string
	// Files are what a tree gets for it at once: its files, or its placeholder.
	Files []string
	// Code is set if it has source files. If git ignores them, they were generated from the working tree, and suit no other version.
	Code     bool
	deferred bool
}

var sourceExtensions = []string{".go", ".s", ".c", ".h", ".syso"}

func isSource(path string) bool { return slices.Contains(sourceExtensions, filepath.Ext(path)) }

// IsInstalled reports whether a file of the checkout is one of the packages that a program in Node or Python depends on.
func (s *BuildDir) IsInstalled(name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if holdsPackages(filepath.Join(s.Top, name)) {
			return true
		}
	}
	return false
}

func holdsPackages(folder string) bool {
	return filepath.Base(folder) == "node_modules" || Exists(filepath.Join(folder, "pyvenv.cfg")) || Exists(filepath.Join(folder, "conda-meta"))
}

// Untracked measures files and folders of the checkout, and chooses the smallest to be copied at once.
func (s *BuildDir) Untracked(names []string) []UntrackedPath {
	paths := make([]UntrackedPath, len(names))
	sizes := map[string]size{}
	for i, name := range names {
		paths[i].Name = name
		paths[i].Files, sizes[name] = s.measure(name, mostAtOnce)
		paths[i].Code = slices.ContainsFunc(paths[i].Files, func(file string) bool { return isSource(file) && !s.IsInstalled(file) })
	}
	slices.SortStableFunc(paths, func(a, b UntrackedPath) int { return cmp.Compare(sizes[a.Name].bytes, sizes[b.Name].bytes) })
	var total size
	for i, untracked := range paths {
		// The compiler would not ask for a source file that is missing.
		if more := total.plus(sizes[untracked.Name]); more.within(mostAtOnce) || isSource(untracked.Name) {
			total = more
			continue
		}
		paths[i].deferred = true
		paths[i].Files = []string{untracked.Name}
	}
	return paths
}

// measure lists and sizes the files at or under a name, until it is past the limit.
// What cannot be read cannot be copied, and so is past any limit.
func (s *BuildDir) measure(name string, limit size) (files []string, total size) {
	_ = filepath.WalkDir(filepath.Join(s.Top, name), func(path string, entry fs.DirEntry, _ error) error {
		if path == s.scratch {
			return fs.SkipDir
		}
		if info, err := os.Lstat(path); err == nil && !entry.IsDir() {
			file, _ := within(s.Top, path)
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

// Add gives the tree an untracked path or its placeholder, unless it has something of that name.
func (t *Tree) Add(ctx context.Context, untracked UntrackedPath) error {
	if t.Has(untracked.Name) {
		return nil
	}
	if !untracked.deferred {
		return t.Copy(ctx, untracked.Name)
	}
	t.placeholders[untracked.Name] = true
	return t.link(untracked.Name, filepath.Join(t.buildDir.scratch, "nowhere", untracked.Name))
}

func (t *Tree) link(name, target string) error {
	if err := t.clear(name); err != nil {
		return err
	}
	return os.Symlink(target, t.Path(name))
}

// Placeholders returns the names of the untracked paths that have not been copied yet.
func (t *Tree) Placeholders() []string { return slices.Sorted(maps.Keys(t.placeholders)) }

// CopyOnDemand runs a function in the tree. If that tried to follow a placeholder, it copies the real thing and runs it again.
// Where the file system does not show reads, all count as tried, and those that are too large are left out.
func (t *Tree) CopyOnDemand(ctx context.Context, run func() error) error {
	for {
		if err := t.restore(ctx); err != nil {
			return err
		}
		for name := range t.placeholders {
			markUnread(t.Path(name))
		}
		runErr := run()
		// One that is gone was replaced by the benchmark, which had no use for it.
		missed := slices.DeleteFunc(t.Placeholders(), func(name string) bool { return t.buildDir.SeesReads && !wasRead(t.Path(name)) })
		if len(missed) == 0 || ctx.Err() != nil {
			return runErr
		}
		for _, name := range missed {
			err := t.FillPlaceholder(ctx, name)
			if errors.Is(err, errTooLarge) && !t.buildDir.SeesReads {
				t.LeftOut = append(t.LeftOut, name)
			} else if err != nil {
				return err
			}
		}
	}
}

// FillPlaceholder copies the real thing in. What is too large to copy is linked to, if nothing can be written through the link.
func (t *Tree) FillPlaceholder(ctx context.Context, name string) error {
	delete(t.placeholders, name)
	_, needed := t.buildDir.measure(name, mostCopied)
	switch total := t.filled.plus(needed); {
	case total.within(mostCopied):
		t.filled = total
		if err := errors.Join(t.clear(name), t.Copy(ctx, name)); err != nil {
			return err
		}
		return errors.Join(t.detach(name), t.keep(ctx, name))
	case t.buildDir.ReadOnly != nil:
		return errors.Join(t.link(name, filepath.Join(t.buildDir.Top, name)), t.keep(ctx, name))
	}
	return fmt.Errorf("a benchmark uses %s, which git does not track, and which %w", name, errTooLarge)
}

var errTooLarge = fmt.Errorf("is unreadable or past the limit of %d MB and %d files that are copied; "+
	"move it out of the checkout, and leave a link to it", mostCopied.bytes>>20, mostCopied.files)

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
// [BuildDir.SeesReads].
func (t *Tree) Reads(names []string, run func() error) (read []string, err error) {
	if !t.buildDir.SeesReads {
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

// WasRead tells, after [Tree.Reads], a file that was read from one whose folder was only listed.
func (t *Tree) WasRead(name string) bool { return wasRead(t.Path(name)) }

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
