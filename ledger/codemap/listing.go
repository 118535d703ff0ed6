package codemap

import (
	"context"
	"io/fs"
	"path"
	"slices"
)

// A listing is the tree as it is now, by name only.
type listing struct {
	// languages has the regular files that count.
	languages map[string]string
	// extra has the regular files that the index has, and git does not list. They are
	// compared like any other, and are no part of the coverage.
	extra map[string]bool
	// special has the links, pipes and devices. They do not count, and are never opened.
	special map[string]fs.FileMode
	// unlisted has the folders that could not be listed.
	unlisted map[string]error
	// submodules has those that were left out, because the index has no file in them.
	submodules []string
	// warnings say where git's list could not be found out in full.
	warnings []string
}

// A fileList says which files and folders belong to a project. Paths start at the top of the tree.
type fileList interface {
	has(name string, isFolder bool) bool
}

// A blanket is the list that has every file, or none.
type blanket bool

const everything, nothing blanket = true, false

func (b blanket) has(string, bool) bool { return bool(b) }

// A walker makes a listing.
type walker struct {
	*listing
	tree    fs.FS
	scope   Scope
	indexed map[string]bool // the index's files, and the folders that lead to them
}

func list(ctx context.Context, tree fs.FS, scope Scope, r *record) (*listing, error) {
	w := walker{
		listing: &listing{languages: map[string]string{}, extra: map[string]bool{}, special: map[string]fs.FileMode{}, unlisted: map[string]error{}},
		tree:    tree,
		scope:   scope,
		indexed: map[string]bool{},
	}
	for name := range r.hashes {
		addWithFolders(w.indexed, name)
	}
	return w.listing, w.walk(ctx, ".", everything, false)
}

func addWithFolders(set map[string]bool, name string) {
	for ; name != "." && !set[name]; name = path.Dir(name) {
		set[name] = true
	}
}

// walk lists a folder, given the list that holds in the folder above, and whether that is in a repository.
func (w *walker) walk(ctx context.Context, folder string, files fileList, inRepository bool) error {
	entries, err := fs.ReadDir(w.tree, folder)
	if err != nil && folder == "." {
		return err
	}
	if err != nil {
		w.unlisted[folder] = err
	}
	hasGit := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	switch {
	case w.scope.IncludeIgnored || files == nothing:
	case hasGit && inRepository && !w.indexed[folder]:
		w.submodules = append(w.submodules, folder)
		return nil
	case hasGit || folder == ".":
		files = w.listOf(ctx, folder)
		_, fromGit := files.(gitList)
		inRepository = hasGit || fromGit
	}
	if rules, ok := files.(ignoreRules); ok {
		files = w.withFile(rules, folder, ".gitignore")
	}
	for _, entry := range entries {
		if err := w.visit(ctx, path.Join(folder, entry.Name()), entry, files, inRepository); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *walker) visit(ctx context.Context, name string, entry fs.DirEntry, files fileList, inRepository bool) error {
	switch {
	case entry.IsDir() && w.scope.Skip(name):
	case entry.IsDir() && files.has(name, true):
		return w.walk(ctx, name, files, inRepository)
	case entry.IsDir() && w.indexed[name]:
		return w.walk(ctx, name, nothing, inRepository)
	case entry.IsDir():
	case !entry.Type().IsRegular():
		w.special[name] = entry.Type()
	case w.scope.Language(name) == "":
	case files.has(name, false):
		w.languages[name] = w.scope.Language(name)
	case w.indexed[name]:
		w.extra[name] = true
	}
	return nil
}

func (l *listing) has(file string) bool { return l.languages[file] != "" || l.extra[file] }

func (l *listing) isLink(name string) bool { return l.special[name]&fs.ModeSymlink != 0 }

// hides reports whether the file is in a folder that the walk could not or would not enter.
func (l *listing) hides(file string) bool {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		if l.isLink(folder) || l.unlisted[folder] != nil {
			return true
		}
	}
	return false
}
