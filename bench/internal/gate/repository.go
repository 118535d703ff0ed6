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

// A Repository is the one that the current folder is in. Its comparisons share a
// stage, so that the go command's cache serves them all.
type Repository struct {
	checkout           *checkout.Checkout // nil without git
	stage              *checkout.Stage
	here               string // the current folder, from the top
	files              *checkout.Files
	ignored, untracked []checkout.Extra
	workspace          checkout.Workspace
}

// Open prepares to compare versions. With no checkout, only the current module's files can be, with themselves.
func Open(ctx context.Context, working *checkout.Checkout) (*Repository, error) {
	r := &Repository{checkout: working}
	top, err := r.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	r.here, err = fromTop(top, ".")
	if err != nil {
		return nil, err
	}
	r.workspace.File, err = gotool.Toolchain{}.Getenv(ctx, "GOWORK")
	if err != nil {
		return nil, err
	}
	workFile, _ := fromTop(top, r.workspace.File) // if there is none, none is tracked
	r.workspace.Private = !slices.Contains(r.files.Tracked, workFile)

	r.stage, err = checkout.NewStage(top)
	if err != nil {
		return nil, err
	}
	r.ignored = r.stage.Extras(r.files.Ignored)
	r.untracked = r.stage.Extras(r.files.Untracked)
	return r, nil
}

// Close removes the copies.
func (r *Repository) Close() error { return r.stage.Close() }

// listFiles returns the top of the repository.
func (r *Repository) listFiles(ctx context.Context) (top string, err error) {
	if r.checkout != nil {
		r.files, err = r.checkout.Files(ctx)
		return r.checkout.Top(), err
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

// A version is one side's files on the stage.
type version struct {
	*checkout.Tree
	Revision
	// changes are the files in which it differs from the new version.
	changes []string
	// lacks names the generated code of the working tree that it was not given.
	lacks []string
	// shared names the ignored files that both versions were given.
	shared []string
}

func (j *job) stageVersions(ctx context.Context) (err error) {
	for s, revision := range [sides]Revision{before: j.Base, after: j.Head} {
		revision.Name = cmp.Or(revision.Name, "the working tree")
		j.versions[s] = &version{Revision: revision}
		if err := j.stageVersion(ctx, j.versions[s]); err != nil {
			return fmt.Errorf("in %s: %w", revision.Name, err)
		}
	}
	report := j.result.Report
	report.Old = cmp.Or(j.Base.Name, "itself")
	report.New = j.versions[after].Name
	for _, submodule := range j.files.Absent {
		report.Remark(fmt.Sprintf("The submodule %s is not checked out. If a benchmark needs it, "+
			"run git submodule update --init --recursive.", submodule))
	}
	return j.findChanges(ctx)
}

func (j *job) stageVersion(ctx context.Context, v *version) (err error) {
	if v.Commit == "" {
		v.Tree, err = j.stage.Copy(ctx, j.files.Tracked)
	} else {
		v.Tree, err = j.stage.Export(ctx, j.checkout, v.Commit)
	}
	if err != nil {
		return err
	}
	if err := j.addExtras(ctx, v); err != nil {
		return err
	}
	if err := v.Prepare(j.workspace); err != nil {
		return err
	}
	return j.setUp(ctx, v)
}

// addExtras gives the working tree its new files. It gives every version those that git ignores, as
// they are part of the machine and not of the change. With a set-up command, each version makes its own.
func (j *job) addExtras(ctx context.Context, v *version) error {
	if v.Commit == "" {
		for _, extra := range j.untracked {
			if err := v.Add(ctx, extra); err != nil {
				return err
			}
		}
	}
	if j.Setup != "" {
		return nil
	}
	for _, extra := range j.ignored {
		if extra.Code && v.Commit != "" {
			v.lacks = append(v.lacks, extra.Name)
			continue
		}
		if err := v.Add(ctx, extra); err != nil {
			return err
		}
		if !extra.Code && !j.selfCheck() {
			v.shared = append(v.shared, extra.Files...)
		}
	}
	return nil
}

func (j *job) setUp(ctx context.Context, v *version) error {
	if j.Setup == "" {
		return nil
	}
	if err := v.Mount(); err != nil {
		return err
	}
	command := gotool.Command{
		Name: "sh",
		Args: []string{"-ec", j.Setup},
		Dir:  j.stage.Root(),
		Env:  []string{"FLOWBENCH_CHECKOUT=" + j.stage.Top(), "GOWORK=" + v.WorkFile()},
	}
	timeout := cmp.Or(j.Flags.Timeout, gotool.DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output string
	err := v.Supplying(ctx, func() (err error) {
		output, err = command.CombinedOutput(limited)
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("the set-up command did not end within %v; raise --timeout", timeout)
	}
	return fmt.Errorf("the set-up command failed; it has to work in a fresh copy of each version, which has no .git\n%w\n%s",
		err, strings.TrimSpace(output))
}

// findChanges lists the files that differ. Where a Go file differs only in its
// comments, the old version takes the new file, so that the two compile to the same bytes.
func (j *job) findChanges(ctx context.Context) error {
	old := j.versions[before]
	changes, err := checkout.Changes(old.Tree, j.versions[after].Tree)
	if err != nil {
		return err
	}
	for _, name := range changes {
		if isCode(name) && SameCode(old.Read(name), j.versions[after].Read(name)) {
			if err := old.Take(ctx, j.versions[after].Tree, name); err != nil {
				return err
			}
		} else {
			old.changes = append(old.changes, name)
		}
	}
	return nil
}

func isCode(name string) bool { return filepath.Ext(name) == ".go" && !inTestdata(name) }

func inTestdata(name string) bool { return slices.Contains(strings.Split(name, "/"), "testdata") }

// removeVersions frees the space for the next comparison. Close would do so too.
func (j *job) removeVersions() {
	for _, v := range slices.AppendSeq(j.versions[:], maps.Values(j.blends)) {
		if v != nil && v.Tree != nil {
			_ = v.Remove()
		}
	}
}
