package checkout

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/mod/modfile"
)

// Prepare makes the links and module paths that lead into the checkout lead to the tree instead.
// Call it once, when the tree has all its files.
func (t *Tree) Prepare(workspace Workspace) error {
	if err := t.detach("."); err != nil {
		return err
	}
	return t.join(workspace)
}

// detach does that for the files at or under a name.
func (t *Tree) detach(root string) error {
	// The go command knows a file by its path, size and time. The trees share their
	// paths, so each needs a time of its own.
	t.buildDir.made++
	stamp := time.Now().Add(-time.Duration(t.buildDir.made) * time.Minute)
	return t.walk(root, func(name string, entry fs.DirEntry) error {
		if entry.Type() == fs.ModeSymlink {
			return t.redirectLink(name)
		}
		if err := t.redirectModules(name); err != nil {
			return err
		}
		return os.Chtimes(t.Path(name), stamp, stamp)
	})
}

// redirectLink keeps an absolute link from leading to another file of the checkout.
func (t *Tree) redirectLink(name string) error {
	target, err := os.Readlink(t.Path(name))
	if err != nil || !filepath.IsAbs(target) || !t.buildDir.InCheckout(target) {
		return err
	}
	return t.link(name, t.buildDir.redirect(target))
}

// A Workspace is the go.work that the go command uses in the user's folder.
type Workspace struct {
	File string // as go env GOWORK gives it: a path, "off" or ""
	// Private is set if git does not track the file. It is then no part of a version, and applies to all.
	Private bool
}

// ModuleOf returns the folder of the module that a folder belongs to.
func (t *Tree) ModuleOf(dir string) (module string, found bool) { return t.nearest(dir, "go.mod") }

// nearest returns dir or the closest folder above it in the tree that has the file.
func (t *Tree) nearest(dir, file string) (string, bool) {
	for !t.Has(filepath.Join(dir, file)) {
		if dir == "." {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
	return dir, true
}

// InWorkspace reports whether the user's workspace includes one of the mounted tree's modules.
func (t *Tree) InWorkspace(module string) bool { return uses(t.WorkFile, t.Path(module)) }

// Env returns the environment for the go command in one of the mounted tree's modules.
func (t *Tree) Env(module string) []string {
	workFile := t.WorkFile
	if dir, found := t.nearest(module, "go.work"); found && workFile == "" {
		workFile = t.Path(filepath.Join(dir, "go.work"))
	}
	// The go command refuses to work in a module that its workspace leaves out.
	if !uses(workFile, t.Path(module)) {
		workFile = "off"
	}
	return []string{"GOWORK=" + workFile}
}

func uses(workFile, module string) bool {
	data, err := os.ReadFile(workFile)
	if err != nil {
		return false
	}
	work, err := modfile.ParseWork(workFile, data, nil)
	if err != nil {
		return true // so that the go command reports the fault
	}
	return slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		return resolve(filepath.Dir(workFile), use.Path) == module
	})
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// redirectModules makes the absolute paths in a go.mod or go.work lead to the build folder.
func (t *Tree) redirectModules(name string) error {
	if filepath.Base(name) != "go.mod" && filepath.Ext(name) != ".work" {
		return nil
	}
	// With vendoring the paths are not followed, and must match those in modules.txt.
	if t.Has(filepath.Join(filepath.Dir(name), "vendor/modules.txt")) && filepath.Base(name) == "go.mod" {
		return nil
	}
	if edited := editPaths(name, t.Read(name), t.buildDir.redirect); edited != nil {
		return t.Write(name, edited)
	}
	return nil
}

// editPaths returns a go.mod or go.work with each folder that it names replaced, and
// those replaced by "" left out. It returns nil if there is nothing to change.
func editPaths(name string, data []byte, edit func(path string) string) []byte {
	// The lax parser keeps the lines of any directive, also of one from a later Go.
	file, err := modfile.ParseLax(name, data, nil)
	if err != nil {
		return nil // the go command will report it
	}
	changed := false
	editLine := func(verb string, line *modfile.Line) {
		last := len(line.Token) - 1
		unquoted, _ := strconv.Unquote(line.Token[last]) // "" if it has no quotes
		path := cmp.Or(unquoted, line.Token[last])
		if verb != "use" && (verb != "replace" || !modfile.IsDirectoryPath(path)) {
			return
		}
		edited := edit(path)
		changed = changed || edited != path
		line.Token[last] = modfile.AutoQuote(edited)
		if edited == "" {
			line.Token = nil
		}
	}
	for _, statement := range file.Syntax.Stmt {
		switch statement := statement.(type) {
		case *modfile.Line:
			editLine(statement.Token[0], statement)
		case *modfile.LineBlock:
			for _, line := range statement.Line {
				editLine(statement.Token[0], line)
			}
		}
	}
	if !changed {
		return nil
	}
	file.Syntax.Cleanup()
	return modfile.Format(file.Syntax)
}

// join puts the tree in the user's workspace.
func (t *Tree) join(w Workspace) error {
	if w.File == "" || w.File == "off" {
		t.WorkFile = w.File
		return nil
	}
	home := filepath.Join(t.buildDir.redirect(filepath.Dir(w.File)), filepath.Base(w.File))
	name, inTree := t.buildDir.Name(home)
	if inTree && !w.Private {
		if t.Has(name) {
			t.WorkFile = home
		}
		return nil
	}

	// Outside the tree the mirror has only a link to the user's file, so the copy goes elsewhere.
	t.WorkFile = home
	write := func(suffix string, data []byte) error { return t.Write(name+suffix, data) }
	if !inTree {
		t.WorkFile = t.buildDir.Scratch("go.work")
		write = func(suffix string, data []byte) error { return os.WriteFile(t.WorkFile+suffix, data, 0o600) }
	}
	data, err := os.ReadFile(w.File)
	if err != nil {
		return err
	}
	edited := editPaths(w.File, data, func(path string) string {
		path = resolve(filepath.Dir(home), t.buildDir.redirect(path))
		if module, inTree := t.buildDir.Name(path); inTree && !t.Has(filepath.Join(module, "go.mod")) {
			return "" // this version lacks the module
		}
		return path
	})
	if edited != nil {
		data = edited
	}
	sums, _ := os.ReadFile(w.File + ".sum") // there need be none
	return errors.Join(write("", data), write(".sum", sums))
}
