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
	// faults has an entry for the folder of each module, which is nil if it loaded. Only a nested one may have a fault.
	faults map[string]error
}

// listPackages returns both versions' packages, by key.
func (g *gateRun) listPackages(ctx context.Context) (packages [sides]map[string]*pkg, err error) {
	var listings [sides]listing
	for _, s := range []side{after, before} { // a fault in the new version is the likelier one
		listings[s], err = g.list(ctx, g.versions[s])
		if err != nil {
			return packages, fmt.Errorf("in %s: %w", g.versions[s].Name, err)
		}
		packages[s] = listings[s].packages
	}
	for name, err := range listings[after].missing {
		if listings[before].missing[name] != nil || len(packages[before]) == 0 {
			return packages, fmt.Errorf("%w; check the packages", err)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(overlay(listings[before].faults, listings[after].faults))) {
		oldFault, existed := listings[before].faults[dir]
		fault := cmp.Or(listings[after].faults[dir], oldFault)
		if fault == nil {
			continue
		}
		if existed && oldFault == nil { // so the change broke it
			return packages, fmt.Errorf("in %s: %w", g.versions[after].Name, fault)
		}
		g.leaveOut("the module "+dir, fault)
		for _, found := range packages {
			maps.DeleteFunc(found, func(_ string, p *pkg) bool { return p.module.dir == dir })
		}
	}
	return packages, nil
}

func (g *gateRun) leaveOut(what string, fault error) {
	reason := excerpt(strings.ReplaceAll(fault.Error(), g.buildDir.Root()+"/", ""))
	g.report.LeftOut = append(g.report.LeftOut, fmt.Sprintf("%s, which does not build (%s)", what, reason))
}

func (g *gateRun) list(ctx context.Context, v *version) (listing, error) {
	l := listing{packages: map[string]*pkg{}, missing: map[string]error{}, faults: map[string]error{}}
	if err := v.Mount(); err != nil {
		return l, err
	}
	modules, err := g.modules(v)
	if err != nil {
		return l, err
	}
	for _, m := range modules {
		err := g.listModule(ctx, m, l)
		if err != nil && (!m.nested || ctx.Err() != nil) {
			return l, err
		}
		l.faults[m.dir] = err
	}
	return l, nil
}

func (g *gateRun) listModule(ctx context.Context, m *module, into listing) error {
	packages, err := m.toolchain.List(ctx, m.patterns...)
	if err != nil {
		return err
	}
	for _, listed := range packages {
		p := &pkg{Package: listed, module: m}
		if folder, inTree := g.buildDir.Name(p.Dir); inTree {
			p.folder = folder
		}
		switch {
		case p.Err() != nil && len(p.GoFiles)+len(p.TestFiles()) == 0:
			into.missing[p.ImportPath] = p.Err()
		case p.HasBenchmarks() && !g.excludesFolder(p.folder):
			into.packages[p.key()] = p
		}
	}
	m.linker, err = m.toolchain.Linker(ctx)
	return err
}

// modules shares the patterns out among the mounted version's modules. Unlike
// the go command, it lets "..." reach into nested modules.
func (g *gateRun) modules(v *version) ([]*module, error) {
	withBenchmarks, err := modulesWithBenchmarks(v)
	if err != nil {
		return nil, err
	}
	var modules []*module
	add := func(dir, pattern string, nested bool) {
		at := slices.IndexFunc(modules, func(m *module) bool { return m.dir == dir })
		if at < 0 {
			at = len(modules)
			toolchain := gotool.Toolchain{Dir: v.Path(dir), Env: v.Env(dir), Flags: g.flags}
			modules = append(modules, &module{dir: dir, nested: true, toolchain: toolchain})
		}
		modules[at].patterns = append(modules[at].patterns, pattern)
		modules[at].nested = modules[at].nested && nested
	}

	for _, pattern := range g.Packages {
		name, isFolder, err := g.folderPattern(pattern)
		if err != nil {
			return nil, err
		}
		if !isFolder {
			if dir, found := g.homeModule(v, withBenchmarks); found {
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
			if dir != owner && covers(name, dir) && !g.excludesFolder(filepath.Join(dir, "...")) {
				// At the top of a workspace, which is no module, each one is the user's own.
				add(dir, "./...", owned)
			}
		}
	}
	return modules, nil
}

// folderPattern returns a pattern from the top of the repository, if it names folders and not import paths.
func (g *gateRun) folderPattern(pattern string) (name string, isFolder bool, err error) {
	switch {
	case build.IsLocalImport(pattern):
		name = filepath.Join(g.here, pattern)
	case filepath.IsAbs(pattern):
		dir, wildcard := strings.CutSuffix(pattern, "/...")
		name, err = fromTop(g.buildDir.Top, dir)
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
func (g *gateRun) homeModule(v *version, modules []string) (dir string, found bool) {
	for _, dir := range modules {
		if v.InWorkspace(dir) {
			return dir, true
		}
	}
	return v.ModuleOf(g.here)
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

func (g *gateRun) excludesFolder(folder string) bool {
	return folder != "" && slices.ContainsFunc(g.ExcludePackages, func(pattern string) bool {
		pattern = filepath.Join(filepath.Dir(g.Path), pattern)
		if !filepath.IsAbs(pattern) {
			pattern = "./" + pattern
		}
		name, _, _ := g.folderPattern(pattern) // one outside the repository covers nothing
		return covers(name, folder)
	})
}

// selectPackage returns the pattern that names a package from the current folder.
func (g *gateRun) selectPackage(p *pkg) string {
	relative, err := filepath.Rel(g.here, p.folder)
	switch {
	case p.folder == "" || err != nil:
		return p.ImportPath
	case build.IsLocalImport(relative):
		return relative
	}
	return "./" + relative
}

// followMoves files an old package under the key of a new one, if it is gone, and
// no other new package has any of its Benchmark functions.
func (g *gateRun) followMoves(packages [sides]map[string]*pkg) {
	only := func(s, other side) []string {
		keys := slices.Sorted(maps.Keys(packages[s]))
		return slices.DeleteFunc(keys, func(key string) bool { return packages[other][key] != nil })
	}
	for _, from := range only(before, after) {
		functions := g.versions[before].tests(packages[before][from]).benchmarks()
		candidates := slices.DeleteFunc(only(after, before), func(to string) bool {
			return !slices.ContainsFunc(functions, g.versions[after].tests(packages[after][to]).declares)
		})
		if len(candidates) == 1 {
			packages[before][candidates[0]] = packages[before][from]
			delete(packages[before], from)
			g.notes.add(noteMoved, from+" to "+candidates[0])
		}
	}
}
