// Package gitrepo reads a git checkout, and never changes it.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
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

// A Checkout is the working tree that a folder is in.
type Checkout struct {
	dir string // the folder itself
	top string
}

// Open finds the checkout that holds dir. Unless the context ends, its error is an [UnavailableError].
func Open(ctx context.Context, dir string) (*Checkout, error) {
	top, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err == nil {
		return &Checkout{dir: dir, top: top}, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	// git exits 128 both where there is no checkout and where it refuses one.
	why := &UnavailableError{InCheckout: underDotGit(dir)}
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

// Top returns the checkout's outermost folder, with no symbolic link in its path.
func (c *Checkout) Top() string { return c.top }

// underDotGit reports whether dir or a folder above it has a .git entry.
func underDotGit(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return false
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for {
		if hasDotGit(dir) {
			return true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return false
		}
		dir = parent
	}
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
