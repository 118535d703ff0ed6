package gate

import (
	"cmp"
	"context"
	"fmt"
	"go/build"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// A module is one of a version's modules, and the patterns to list in it.
type module struct {
	dir      string
	patterns []string
	// nested is set if it was only found under a "...". An old fault in it then leaves it out, and stops nothing.
	nested    bool
	toolchain gotool.Toolchain
	linker    gotool.Linker
}

// A pkg is a package with benchmarks.
type pkg struct {
	*gotool.Package
	module *module
	// folder is its name in the repository, by which the two sides are paired. It is "" for a dependency.
	folder string
}

func (p *pkg) key() string { return cmp.Or(p.folder, p.ImportPath) }

// A listing is what the patterns name in one version.
type listing struct {
	packages map[string]*pkg  // by key
	missing  map[string]error // by the name of a package that is not there
	// These are by the folder of a module. Only a nested one may have a fault.
	loaded map[string]bool
	faults map[string]error
}

// listPackages returns both versions' packages, by key.
func (j *job) listPackages(ctx context.Context) (packages [sides]map[string]*pkg, err error) {
	var listings [sides]listing
	for _, s := range []side{after, before} { // a fault in the new version is the likelier one
		listings[s], err = j.list(ctx, j.versions[s])
		if err != nil {
			return packages, fmt.Errorf("in %s: %w", j.versions[s].Name, err)
		}
		packages[s] = listings[s].packages
	}
	for name, err := range listings[after].missing {
		if listings[before].missing[name] != nil || len(packages[before]) == 0 {
			return packages, fmt.Errorf("%w; check the packages", err)
		}
	}
	faults := maps.Clone(listings[before].faults)
	maps.Copy(faults, listings[after].faults)
	for _, dir := range slices.Sorted(maps.Keys(faults)) {
		if listings[before].loaded[dir] { // so the change broke it
			return packages, fmt.Errorf("in %s: %w", j.versions[after].Name, faults[dir])
		}
		j.leaveOut("the module "+dir, faults[dir])
		for _, found := range packages {
			maps.DeleteFunc(found, func(_ string, p *pkg) bool { return p.module.dir == dir })
		}
	}
	return packages, nil
}

func (j *job) leaveOut(what string, fault error) {
	reason := strings.Join(strings.Fields(strings.ReplaceAll(fault.Error(), j.stage.Root()+"/", "")), " ")
	report := j.result.Report
	report.LeftOut = append(report.LeftOut, fmt.Sprintf("%s, which does not build (%.200s)", what, reason))
}

func (j *job) list(ctx context.Context, v *version) (listing, error) {
	l := listing{packages: map[string]*pkg{}, missing: map[string]error{}, loaded: map[string]bool{}, faults: map[string]error{}}
	if err := v.Mount(); err != nil {
		return l, err
	}
	modules, err := j.modules(v)
	if err != nil {
		return l, err
	}
	for _, m := range modules {
		err := j.listModule(ctx, m, l)
		if err != nil && (!m.nested || ctx.Err() != nil) {
			return l, err
		}
		l.loaded[m.dir] = err == nil
		if err != nil {
			l.faults[m.dir] = err
		}
	}
	return l, nil
}

func (j *job) listModule(ctx context.Context, m *module, into listing) error {
	packages, err := m.toolchain.List(ctx, m.patterns...)
	if err != nil {
		return err
	}
	for _, listed := range packages {
		p := &pkg{Package: listed, module: m}
		if folder, inTree := j.stage.Name(p.Dir); inTree {
			p.folder = folder
		}
		switch {
		case p.Err() != nil && len(p.GoFiles)+len(p.TestFiles()) == 0:
			into.missing[p.ImportPath] = p.Err()
		case p.HasBenchmarks() && !j.excludesFolder(p.folder):
			into.packages[p.key()] = p
		}
	}
	m.linker, err = m.toolchain.Linker(ctx)
	return err
}

// modules shares the patterns out among the mounted version's modules. Unlike
// the go command, it lets "..." reach into nested modules.
func (j *job) modules(v *version) ([]*module, error) {
	withBenchmarks, err := modulesWithBenchmarks(v)
	if err != nil {
		return nil, err
	}
	var modules []*module
	add := func(dir, pattern string, nested bool) {
		at := slices.IndexFunc(modules, func(m *module) bool { return m.dir == dir })
		if at < 0 {
			at = len(modules)
			toolchain := gotool.Toolchain{Dir: v.Path(dir), Env: v.Env(dir), Flags: j.Flags}
			modules = append(modules, &module{dir: dir, nested: true, toolchain: toolchain})
		}
		modules[at].patterns = append(modules[at].patterns, pattern)
		modules[at].nested = modules[at].nested && nested
	}

	for _, pattern := range j.Packages {
		name, isFolder, err := j.folderPattern(pattern)
		if err != nil {
			return nil, err
		}
		if !isFolder {
			if dir, found := j.homeModule(v, withBenchmarks); found {
				add(dir, pattern, false)
			}
			continue
		}
		owner, owned := v.ModuleOf(name)
		if owned {
			relative, _ := filepath.Rel(owner, name) // owner is above it
			add(owner, "./"+relative, false)
		}
		for _, dir := range withBenchmarks {
			if dir != owner && covers(name, dir) && !j.excludesFolder(filepath.Join(dir, "...")) {
				// At the top of a workspace, which is no module, each one is the user's own.
				add(dir, "./...", owned)
			}
		}
	}
	return modules, nil
}

// folderPattern returns a pattern from the top of the repository, if it names folders and not import paths.
func (j *job) folderPattern(pattern string) (name string, isFolder bool, err error) {
	switch {
	case build.IsLocalImport(pattern):
		name = filepath.Join(j.here, pattern)
	case filepath.IsAbs(pattern):
		dir, wildcard := strings.CutSuffix(pattern, "/...")
		name, err = fromTop(j.stage.Top(), dir)
		if wildcard {
			name = filepath.Join(name, "...")
		}
	default:
		return "", false, nil
	}
	if err == nil && !filepath.IsLocal(name) {
		err = fmt.Errorf("%s is outside the repository; run flowbench in the one that has it", pattern)
	}
	return name, true, err
}

// homeModule returns the module in which import paths are looked up. In a workspace, any of its members will do.
func (j *job) homeModule(v *version, modules []string) (dir string, found bool) {
	for _, dir := range modules {
		if v.InWorkspace(dir) {
			return dir, true
		}
	}
	return v.ModuleOf(j.here)
}

func modulesWithBenchmarks(v *version) ([]string, error) {
	files, err := v.Files()
	found := map[string]bool{}
	for _, name := range files {
		if !strings.HasSuffix(name, "_test.go") {
			continue
		}
		if dir, inModule := v.ModuleOf(filepath.Dir(name)); inModule && !found[dir] && gotool.DeclaresBenchmark(v.Path(name)) {
			found[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), err
}

// covers reports whether a folder is the one that a pattern names or, if that ends in "...", is under it.
// As in the go command, "..." passes over testdata, vendor and hidden folders.
func covers(pattern, folder string) bool {
	if filepath.Base(pattern) != "..." {
		return pattern == folder
	}
	below, err := filepath.Rel(filepath.Dir(pattern), folder)
	if err != nil || !filepath.IsLocal(below) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(below, "/"), func(part string) bool {
		hidden := part[0] == '_' || part[0] == '.' && strings.Trim(part, ".") != ""
		return hidden || part == "testdata" || part == "vendor"
	})
}

func (j *job) excludesFolder(folder string) bool {
	return folder != "" && slices.ContainsFunc(j.ExcludePackages, func(pattern string) bool {
		name, _, _ := j.folderPattern(pattern) // one outside the repository covers nothing
		return covers(name, folder)
	})
}

// selectPackage returns the pattern that names a package from the current folder.
func (j *job) selectPackage(p *pkg) string {
	relative, err := filepath.Rel(j.here, p.folder)
	switch {
	case p.folder == "" || err != nil:
		return p.ImportPath
	case build.IsLocalImport(relative):
		return relative
	}
	return "./" + relative
}
