// Package checkout reads a git checkout, and makes copies of its versions to build and run. It never changes the checkout.
//
// A [Checkout] answers questions about the history and the files (git.go). A [BuildDir] (builddir.go) holds a
// [Tree] for each version (tree.go), and moves each in turn to one and the same path. A tree also gets what git does
// not track (untracked.go), and its go.mod and go.work files are made to lead to the copy (modules.go).
//
// One path matters because a build records its folder, and a program that takes stack traces allocates more in a longer
// one. With one path, the same code compiles to the same bytes. -trimpath would do that too, but it breaks the tests
// that find their files through runtime.Caller.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// An UnavailableError says why git cannot tell anything about a folder.
type UnavailableError struct {
	Reason string // names no path, so that a snapshot can record it
	Remedy string
	// InCheckout is true if there is a checkout, and so a commit that the user may expect to see.
	InCheckout bool
}

func (e *UnavailableError) Error() string { return e.Reason + "; " + e.Remedy }

// A Checkout is the git working tree that a folder is in.
type Checkout struct {
	Top string // its outermost folder, with no symbolic link in its path
	dir string // the folder that it was opened from
}

// underDotGit reports whether dir, which is absolute, or a folder above it has a .git entry.
func underDotGit(dir string) bool {
	return hasDotGit(dir) || dir != filepath.Dir(dir) && underDotGit(filepath.Dir(dir))
}

// Open finds the checkout that holds dir. Unless the context ends, its error is an [UnavailableError].
func Open(ctx context.Context, dir string) (*Checkout, error) {
	top, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err == nil {
		return &Checkout{Top: top, dir: dir}, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	// git exits 128 both where there is no checkout and where it refuses one.
	why := &UnavailableError{InCheckout: underDotGit(resolved(dir))}
	switch {
	case errors.Is(err, gotool.ErrNotFound):
		why.Reason = "there is no git on the PATH"
		why.Remedy = "install it"
	case !why.InCheckout:
		why.Reason = "this folder is not in a git checkout"
		why.Remedy = "run flowbench in one"
	default:
		// safe.directory protects the user from another's git settings. Only they may waive it.
		why.Reason = "git refused to read the checkout"
		why.Remedy = "if another user owns it and you trust it, add it to git's safe.directory setting\n" + err.Error()
	}
	return nil, why
}

// Head returns the commit that is checked out in dir, and whether the tree
// differs from it. Snapshots under results/ do not count as a difference.
// Unless the context ends, its error is an [UnavailableError].
func Head(ctx context.Context, dir string) (commit string, dirty bool, err error) {
	c, err := Open(ctx, dir)
	if err != nil {
		return "", false, err
	}
	commit, err = c.Resolve(ctx, "HEAD")
	if ctx.Err() != nil {
		return "", false, ctx.Err()
	}
	if err != nil {
		return "", false, &UnavailableError{Reason: "the checkout has no commit", Remedy: "make one", InCheckout: true}
	}
	changes, err := git(ctx, c.dir, nil, "status", "--porcelain", "--", ":/", ":(top,exclude)results")
	// A tree that cannot be checked is not known to be clean.
	return commit, err != nil || changes != "", ctx.Err()
}

// Resolve returns the commit that ref names.
func (c *Checkout) Resolve(ctx context.Context, ref string) (string, error) {
	commit, err := git(ctx, c.dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err == nil || ctx.Err() != nil {
		return commit, err
	}
	remedy := "check its spelling, or fetch it"
	if shallow, _ := git(ctx, c.dir, nil, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		remedy = `this is a shallow clone, so run "git fetch --unshallow", or set fetch-depth: 0 in actions/checkout`
	}
	return "", fmt.Errorf("there is no commit %q here; %s", ref, remedy)
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	always := []string{
		"GIT_OPTIONAL_LOCKS=0",  // or git status would rewrite the index
		"GIT_TERMINAL_PROMPT=0", // outside the terminal's process group, a prompt would hang
	}
	out, err := gotool.Command{Name: "git", Args: args, Dir: dir, Env: append(always, env...)}.Output(ctx)
	return strings.TrimSuffix(out, "\n"), err
}

// entries splits the output of a command that was given -z.
func entries(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// A Commit is one entry of the history.
type Commit struct {
	ID      string   `json:"commit"`
	Subject string   `json:"subject"` // the first line of the message
	Parents []string `json:"-"`
	Message string   `json:"-"`
}

// Since returns the commits that head has and base lacks, the oldest first.
func (c *Checkout) Since(ctx context.Context, base, head string) ([]Commit, error) {
	return c.log(ctx, base+".."+head)
}

// Line is [Checkout.Since] without the commits that were merged in.
func (c *Checkout) Line(ctx context.Context, base, head string) ([]Commit, error) {
	return c.log(ctx, "--first-parent", base+".."+head)
}

func (c *Checkout) log(ctx context.Context, args ...string) ([]Commit, error) {
	args = append([]string{"log", "-z", "--reverse", "--no-show-signature", "--format=%H %P%n%B"}, args...)
	listing, err := git(ctx, c.Top, nil, append(args, "--")...)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for _, entry := range entries(listing) {
		header, message, _ := strings.Cut(entry, "\n")
		ids := strings.Fields(header)
		subject, _, _ := strings.Cut(message, "\n")
		commits = append(commits, Commit{ID: ids[0], Subject: subject, Parents: ids[1:], Message: message})
	}
	return commits, nil
}

// Differs reports whether a file of the working tree is not as it is in the commit.
// A file outside the checkout belongs to no commit, and so does not.
func (c *Checkout) Differs(ctx context.Context, commit, path string) bool {
	changed, _ := git(ctx, c.dir, nil, "diff", "--name-only", "--no-ext-diff", commit, "--", path)
	added, _ := git(ctx, c.dir, nil, "ls-files", "--others", "--exclude-standard", "--", path)
	return changed+added != ""
}

// MergeBase returns the latest commit that both commits have.
func (c *Checkout) MergeBase(ctx context.Context, a, b string) (string, error) {
	return git(ctx, c.Top, nil, "merge-base", a, b)
}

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
	return files, files.add(ctx, c.Top, "")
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

// Exists reports whether there is anything at a path, even a link to nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func hasDotGit(dir string) bool { return Exists(filepath.Join(dir, ".git")) }

// Export adds the files of a commit and of its submodules to the tree.
func (t *Tree) Export(ctx context.Context, commit string) error {
	return t.export(ctx, t.buildDir.Top, commit, t.Path("."))
}

// export writes a commit of the repository in the folder repo to the folder out.
func (t *Tree) export(ctx context.Context, repo, commit, out string) error {
	if err := t.writeCommit(ctx, repo, commit, out); err != nil {
		return err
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
		if err := t.exportSubmodule(ctx, repo, name, pinned, filepath.Join(out, name)); err != nil {
			return err
		}
	}
	return nil
}

// exportSubmodule leaves the folder empty if the submodule was never fetched, as it is in the working tree.
func (t *Tree) exportSubmodule(ctx context.Context, repo, name, commit, out string) error {
	if submodule := filepath.Join(repo, name); hasDotGit(submodule) {
		if _, err := git(ctx, submodule, nil, "cat-file", "-e", commit+"^{commit}"); err != nil && ctx.Err() == nil {
			return fmt.Errorf("the submodule %s lacks its earlier commit %.12s; in that folder, run: git fetch origin %s",
				name, commit, commit)
		}
		return t.export(ctx, submodule, commit, out)
	}
	// git keeps the repository of a submodule that was removed or moved.
	kept, err := git(ctx, repo, nil, "rev-parse", "--path-format=absolute", "--git-path", "modules/"+name)
	if err != nil || !Exists(filepath.Join(kept, "HEAD")) {
		return err
	}
	if err := t.writeCommit(ctx, out, commit, out, "GIT_DIR="+kept, "GIT_WORK_TREE="+out); err != nil {
		return fmt.Errorf("in the submodule %s: %w", name, err)
	}
	return nil
}

// writeCommit writes a commit's own files to the folder out, through an index of its own. A worktree
// would leave a trace in .git, and git archive would drop the files that are marked export-ignore.
func (t *Tree) writeCommit(ctx context.Context, repo, commit, out string, env ...string) error {
	env = append(env, "GIT_INDEX_FILE="+t.Scratch("index"))
	_, err := git(ctx, repo, env, "-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit)
	if err != nil {
		return err
	}
	_, err = git(ctx, repo, env, "checkout-index", "--all", "--prefix="+out+"/")
	return err
}
