package codemap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// A listing is the tree as it is now, by name only.
type listing struct {
	tree    fs.FS
	scope   Scope
	indexed map[string]bool // the index's files, and the folders that lead to them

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

// An allOrNone is the list that has every file, or none.
type allOrNone bool

const everything, nothing allOrNone = true, false

func (b allOrNone) has(string, bool) bool { return bool(b) }

// list walks the tree.
func list(ctx context.Context, tree fs.FS, scope Scope, r *record) (*listing, error) {
	l := &listing{
		tree:      tree,
		scope:     scope,
		indexed:   map[string]bool{},
		languages: map[string]string{},
		extra:     map[string]bool{},
		special:   map[string]fs.FileMode{},
		unlisted:  map[string]error{},
	}
	for name := range r.hashes {
		addWithFolders(l.indexed, name)
	}
	return l, l.walk(ctx, ".", everything, false)
}

func addWithFolders(set map[string]bool, name string) {
	for ; name != "." && !set[name]; name = path.Dir(name) {
		set[name] = true
	}
}

// walk lists a folder, given the list that holds in the folder above, and whether that is in a repository.
func (l *listing) walk(ctx context.Context, folder string, files fileList, inRepository bool) error {
	entries, err := fs.ReadDir(l.tree, folder)
	if err != nil && folder == "." {
		return err
	}
	if err != nil {
		l.unlisted[folder] = err
	}
	hasGit := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	switch {
	case l.scope.IncludeIgnored || files == nothing:
	case hasGit && inRepository && !l.indexed[folder]:
		l.submodules = append(l.submodules, folder)
		return nil
	case hasGit || folder == ".":
		files = l.listOf(ctx, folder)
		_, fromGit := files.(gitList)
		inRepository = hasGit || fromGit
	}
	if rules, ok := files.(ignoreRules); ok {
		files = l.withFile(rules, folder, ".gitignore")
	}
	for _, entry := range entries {
		if err := l.visit(ctx, path.Join(folder, entry.Name()), entry, files, inRepository); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *listing) visit(ctx context.Context, name string, entry fs.DirEntry, files fileList, inRepository bool) error {
	switch {
	case entry.IsDir() && l.scope.Skip(name):
	case entry.IsDir() && files.has(name, true):
		return l.walk(ctx, name, files, inRepository)
	case entry.IsDir() && l.indexed[name]:
		return l.walk(ctx, name, nothing, inRepository)
	case entry.IsDir():
	case !entry.Type().IsRegular():
		l.special[name] = entry.Type()
	case l.scope.Language(name) == "":
	case files.has(name, false):
		l.languages[name] = l.scope.Language(name)
	case l.indexed[name]:
		l.extra[name] = true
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

// A gitList is git's answer: the files that it tracks or would offer to, and the folders that lead to them.
type gitList map[string]bool

func (l gitList) has(name string, _ bool) bool { return l[name] }

// listOf returns the list for the top of the tree, or of a repository in it. Only git knows what
// is tracked, and what is ignored by files outside the tree, so it is asked first.
func (l *listing) listOf(ctx context.Context, folder string) fileList {
	files, err := askGit(ctx, l.tree, folder)
	// The list is empty if a repository further up ignores the whole tree, which is then no part of it.
	if len(files) > 0 {
		return files
	}
	// A repository has an index of what it tracks, or a .git file that leads to one.
	tracksFiles := isRegular(l.tree, path.Join(folder, ".git")) || isRegular(l.tree, path.Join(folder, ".git/index"))
	if err != nil && tracksFiles {
		l.warnings = append(l.warnings, fmt.Sprintf("could not ask git for the files of %q: %v; "+
			"its ignore files were read instead, so a file that is tracked in spite of them does not count", folder, err))
	}
	return l.withFile(nil, folder, ".git/info/exclude")
}

func isRegular(tree fs.FS, name string) bool {
	info, err := fs.Lstat(tree, name)
	return err == nil && info.Mode().IsRegular()
}

func askGit(ctx context.Context, tree fs.FS, folder string) (gitList, error) {
	dir, err := onDisk(tree, folder)
	if err != nil {
		return nil, err
	}
	// An agent may have written the repository's settings. They can name programs for git to run:
	// a monitor of the files, and a transport for missing objects. Both are switched off.
	cmd := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), namesRepository), "GIT_ALLOW_PROTOCOL=")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		firstLine, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, errors.New(firstLine)
	}
	if err != nil {
		return nil, err
	}
	files := gitList{}
	for name := range strings.FieldsFuncSeq(string(out), func(c rune) bool { return c == 0 }) {
		addWithFolders(files, path.Join(folder, name))
	}
	return files, nil
}

// namesRepository reports whether a variable would lead git to another repository, as those of a hook do.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
}

// onDisk returns the system's path for a folder of the tree.
func onDisk(tree fs.FS, folder string) (string, error) {
	opened, err := tree.Open(folder)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	file, ok := opened.(*os.File)
	if !ok {
		return "", errors.New("the tree is not a folder on disk")
	}
	return file.Name(), nil
}
