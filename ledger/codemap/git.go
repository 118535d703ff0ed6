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

// A gitList is git's answer: the files that it tracks or would offer to, and the folders that lead to them.
type gitList map[string]bool

func (l gitList) has(name string, _ bool) bool { return l[name] }

// listOf returns the list for the top of the tree, or of a repository in it. Only git knows what
// is tracked, and what is ignored by files outside the tree, so it is asked first.
func (w *walker) listOf(ctx context.Context, folder string) fileList {
	files, err := askGit(ctx, w.tree, folder)
	// The list is empty if a repository further up ignores the whole tree, which is then no part of it.
	if len(files) > 0 {
		return files
	}
	if err != nil && tracksFiles(w.tree, folder) {
		w.warnings = append(w.warnings, fmt.Sprintf("could not ask git for the files of %q: %v; "+
			"its ignore files were read instead, so a file that is tracked in spite of them does not count", folder, err))
	}
	return w.withFile(nil, folder, ".git/info/exclude")
}

// tracksFiles reports whether a folder has a repository's index, or a .git file that leads to one.
func tracksFiles(tree fs.FS, folder string) bool {
	return isRegular(tree, path.Join(folder, ".git")) || isRegular(tree, path.Join(folder, ".git/index"))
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
