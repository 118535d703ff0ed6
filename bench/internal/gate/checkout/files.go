package checkout

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Files are the paths in a working tree and its submodules, from its top.
type Files struct {
	Tracked   []string // some may have been deleted
	Untracked []string
	Ignored   []string // a folder stands for all that is in it
	// Absent lists the submodules that are not checked out.
	Absent []string
}

// Files lists the working tree.
func (c *Checkout) Files(ctx context.Context) (*Files, error) {
	files := &Files{}
	return files, files.add(ctx, c.top, "")
}

// add lists the repository that is at prefix under top.
func (f *Files) add(ctx context.Context, top, prefix string) error {
	for _, kind := range []struct {
		into *[]string
		args []string
	}{
		{&f.Tracked, []string{"--cached"}},
		{&f.Untracked, []string{"--others", "--exclude-standard"}},
		{&f.Ignored, []string{"--others", "--exclude-standard", "--ignored", "--directory"}},
	} {
		listing, err := git(ctx, filepath.Join(top, prefix), nil, append([]string{"ls-files", "-z"}, kind.args...)...)
		if err != nil {
			return err
		}
		for _, name := range slices.Compact(entries(listing)) { // a file in conflict is listed for each side
			name = path.Join(prefix, name)
			info, err := os.Lstat(filepath.Join(top, name))
			// Among files, a folder is a repository of its own.
			isRepository := err == nil && info.IsDir() && kind.into != &f.Ignored
			switch {
			case !isRepository:
				*kind.into = append(*kind.into, name)
			case !hasDotGit(filepath.Join(top, name)):
				f.Absent = append(f.Absent, name)
			default:
				if err := f.add(ctx, top, name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func hasDotGit(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Export writes the files of a commit and its submodules into the folder out.
// It uses the file index, which it leaves to the caller to remove.
func (c *Checkout) Export(ctx context.Context, commit, out, index string) error {
	return export(ctx, c.top, commit, out, index)
}

// export reads the repository that git finds in the folder repo.
func export(ctx context.Context, repo, commit, out, index string) error {
	if err := os.MkdirAll(out, 0o700); err != nil {
		return err
	}
	// This goes through an index of its own. A worktree would leave a trace in
	// .git, and git archive would drop the files that are marked export-ignore.
	env := []string{"GIT_INDEX_FILE=" + index}
	for _, args := range [][]string{
		{"-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit},
		{"checkout-index", "--all", "--prefix=" + out + "/"},
	} {
		if _, err := git(ctx, repo, env, args...); err != nil {
			return err
		}
	}

	listing, err := git(ctx, repo, nil, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return err
	}
	for _, entry := range entries(listing) {
		link, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		if !isSubmodule {
			continue
		}
		pinned, name, _ := strings.Cut(link, "\t")
		if err := exportSubmodule(ctx, repo, name, pinned, filepath.Join(out, name), index); err != nil {
			return err
		}
	}
	return nil
}

// exportSubmodule leaves the folder empty if the submodule was never fetched, as it is in the working tree.
func exportSubmodule(ctx context.Context, repo, name, commit, out, index string) error {
	submodule := filepath.Join(repo, name)
	if !hasDotGit(submodule) {
		return exportRemovedSubmodule(ctx, repo, name, commit, out, index)
	}
	if _, err := git(ctx, submodule, nil, "cat-file", "-e", commit+"^{commit}"); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the submodule %s lacks its earlier commit %.12s; in that folder, run: git fetch origin %s",
			name, commit, commit)
	}
	return export(ctx, submodule, commit, out, index)
}

// exportRemovedSubmodule uses the repository that git keeps after a submodule is removed or moved.
func exportRemovedSubmodule(ctx context.Context, repo, name, commit, out, index string) error {
	kept, err := git(ctx, repo, nil, "rev-parse", "--path-format=absolute", "--git-path", "modules/"+name)
	if _, missing := os.Stat(filepath.Join(kept, "HEAD")); err != nil || missing != nil {
		return err
	}
	env := []string{"GIT_INDEX_FILE=" + index, "GIT_DIR=" + kept, "GIT_WORK_TREE=" + out}
	for _, args := range [][]string{{"read-tree", "--no-sparse-checkout", commit}, {"checkout-index", "--all"}} {
		if _, err := git(ctx, out, env, args...); err != nil {
			return fmt.Errorf("in the submodule %s: %w", name, err)
		}
	}
	return nil
}
