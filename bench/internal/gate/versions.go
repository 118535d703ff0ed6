package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// A repository is the one that the current folder is in. Its comparisons share a
// build folder, so that the go command's build cache serves them all.
type repository struct {
	checkout           *checkout.Checkout // nil without git
	buildDir           *checkout.BuildDir
	here               string // the current folder, from the top
	files              *checkout.Files
	ignored, untracked []checkout.UntrackedPath
	workspace          checkout.Workspace
}

// openRepository prepares to compare versions. With no git checkout, it can only compare the current module with itself.
// Closing its build folder removes the copies.
func openRepository(ctx context.Context, working *checkout.Checkout) (*repository, error) {
	r := &repository{checkout: working}
	top, err := r.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	r.here, err = fromTop(top, ".")
	if err != nil {
		return nil, err
	}
	r.workspace.File, err = gotool.Toolchain{}.Getenv(ctx, "GOWORK")
	if err != nil && !errors.Is(err, gotool.ErrNoGo) { // a repository of commands needs no Go
		return nil, err
	}
	workFile, _ := fromTop(top, r.workspace.File) // if there is none, none is tracked
	r.workspace.Private = !slices.Contains(r.files.Tracked, workFile)

	r.buildDir, err = checkout.NewBuildDir(top)
	if err != nil {
		return nil, err
	}
	r.ignored = r.buildDir.Untracked(r.files.Ignored)
	r.untracked = r.buildDir.Untracked(r.files.Untracked)
	return r, nil
}

// listFiles returns the top of the repository.
func (r *repository) listFiles(ctx context.Context) (top string, err error) {
	if r.checkout != nil {
		r.files, err = r.checkout.Files(ctx)
		return r.checkout.Top, err
	}
	r.files = &checkout.Files{Tracked: []string{"."}}
	goMod, err := gotool.Toolchain{}.Getenv(ctx, "GOMOD")
	if err != nil {
		return "", err
	}
	if goMod != os.DevNull && goMod != "" {
		return checkout.Physical(filepath.Dir(goMod))
	}
	if _, err := os.Stat("go.work"); err != nil {
		return "", errors.New("this folder is in no Go module and no git checkout; run flowbench in one")
	}
	return checkout.Physical(".")
}

// fromTop returns the name in the repository of a file that exists.
func fromTop(top, path string) (string, error) {
	path, err := checkout.Physical(path)
	if err != nil {
		return "", err
	}
	return filepath.Rel(top, path)
}

// A version is one side's files in the build folder.
type version struct {
	*checkout.Tree
	revision
	// changes are the files in which it differs from the new version.
	changes []string
	// lacks names the generated code of the working tree that it was not given.
	lacks []string
	// shared names the ignored files that both versions were given.
	shared []string
	// sources has the files that it had before its set-up, each with whether that read it. It is for commands.
	sources map[string]bool
}

func resolve(ctx context.Context, git *checkout.Checkout, ref string) (revision, error) {
	commit, err := git.Resolve(ctx, ref)
	return revision{Commit: commit, Name: fmt.Sprintf("%s (%.12s)", ref, commit)}, err
}

// copyVersions puts both sides in the build folder, ready to build, and finds the files in which they differ.
func (g *gateRun) copyVersions(ctx context.Context) (err error) {
	for s, r := range [sides]revision{before: g.base, after: g.head} {
		r.Name = cmp.Or(r.Name, "the working tree")
		g.versions[s] = &version{revision: r}
		if err := g.copyVersion(ctx, g.versions[s]); err != nil {
			return fmt.Errorf("in %s: %w", r.Name, err)
		}
	}
	g.report.Old = cmp.Or(g.base.Name, "itself")
	g.report.New = g.versions[after].Name
	for _, submodule := range g.files.Absent {
		g.report.Remark(fmt.Sprintf("The submodule %s is not checked out. If a benchmark needs it, "+
			"run git submodule update --init --recursive.", submodule))
	}
	return g.findChanges(ctx)
}

func (g *gateRun) copyVersion(ctx context.Context, v *version) (err error) {
	v.Tree, err = g.buildDir.NewTree()
	if err != nil {
		return err
	}
	if v.Commit == "" {
		err = v.Copy(ctx, g.files.Tracked...)
	} else {
		err = v.Export(ctx, v.Commit)
	}
	if err != nil {
		return err
	}
	if err := g.addUntracked(ctx, v); err != nil {
		return err
	}
	if err := v.Prepare(g.workspace); err != nil {
		return err
	}
	return g.setUp(ctx, v)
}

// addUntracked gives the working tree its new files. It gives every version those that git ignores, as
// they are part of the machine and not of the change. With a set-up command, each version makes its own.
func (g *gateRun) addUntracked(ctx context.Context, v *version) error {
	if v.Commit == "" {
		for _, path := range g.untracked {
			if err := v.Add(ctx, path); err != nil {
				return err
			}
		}
	}
	if g.Setup != "" {
		return nil
	}
	for _, path := range g.ignored {
		if path.Code && v.Commit != "" {
			v.lacks = append(v.lacks, path.Name)
			continue
		}
		if err := v.Add(ctx, path); err != nil {
			return err
		}
		if !path.Code && !g.selfCheck() {
			v.shared = append(v.shared, path.Files...)
		}
	}
	return nil
}

func (g *gateRun) setUp(ctx context.Context, v *version) error {
	if g.Setup == "" {
		return nil
	}
	if err := v.Mount(); err != nil {
		return err
	}
	command := gotool.Command{
		Name: "sh",
		Args: []string{"-ec", g.Setup},
		Dir:  g.buildDir.Root(),
		Env:  []string{"FLOWBENCH_CHECKOUT=" + g.buildDir.Top, "GOWORK=" + v.WorkFile},
	}
	limited, cancel := context.WithTimeout(ctx, g.flags.Timeout)
	defer cancel()
	var output string
	var sources []string
	if len(g.Programs) > 0 {
		sources, _ = v.Files() // it has just been copied
	}
	_, err := v.Reads(sources, func() error {
		return v.CopyOnDemand(ctx, func() (err error) {
			output, _, err = command.CombinedOutput(limited)
			return err
		})
	})
	v.sources = map[string]bool{}
	for _, name := range sources {
		v.sources[name] = v.WasRead(name)
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("the set-up command did not end within %v; raise --timeout", g.flags.Timeout)
	}
	return fmt.Errorf("the set-up command failed; it has to work in a fresh copy of each version, which has no .git\n%w\n%s",
		err, strings.TrimSpace(output))
}

// findChanges lists the files that differ. Where a Go file differs only in its
// comments, the old version takes the new file, so that the two compile to the same bytes.
func (g *gateRun) findChanges(ctx context.Context) error {
	old := g.versions[before]
	changes, err := checkout.Changes(old.Tree, g.versions[after].Tree)
	if err != nil {
		return err
	}
	for _, name := range changes {
		if isCode(name) && sameCode(old.Read(name), g.versions[after].Read(name)) {
			if err := old.Take(ctx, g.versions[after].Tree, name); err != nil {
				return err
			}
		} else {
			old.changes = append(old.changes, name)
		}
	}
	return nil
}

// mix returns a copy of one side in which the changed files that pass the test are the other side's.
// Packages that take the same files share one copy.
func (g *gateRun) mix(ctx context.Context, of, other side, takes func(name string) bool) (*version, error) {
	changes := g.versions[before].changes
	kept := slices.DeleteFunc(slices.Clone(changes), takes)
	key := fmt.Sprintf("%d %q", of, kept)
	if g.mixes[key] != nil {
		return g.mixes[key], nil
	}
	tree, err := g.versions[of].Clone(ctx)
	if err != nil {
		return nil, err
	}
	g.mixes[key] = &version{Tree: tree, revision: g.versions[of].revision, changes: kept}
	for _, name := range changes {
		if !takes(name) {
			continue
		}
		if err := tree.Take(ctx, g.versions[other].Tree, name); err != nil {
			return nil, err
		}
	}
	return g.mixes[key], nil
}

func isCode(name string) bool { return filepath.Ext(name) == ".go" && !inTestdata(name) }

func inTestdata(name string) bool { return slices.Contains(strings.Split(name, "/"), "testdata") }

// removeVersions frees the space for the next comparison. Closing the build folder would do so too.
func (g *gateRun) removeVersions() {
	for _, v := range slices.AppendSeq(g.versions[:], maps.Values(g.mixes)) {
		if v != nil && v.Tree != nil {
			_ = v.Remove()
		}
	}
}
