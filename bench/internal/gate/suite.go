package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A suite is the benchmarks of one package of one version, compiled.
type suite struct {
	*pkg
	version   *version
	toolchain gotool.Toolchain // the module's, with this version's workspace
	linker    gotool.Linker
	inputs    []*gotool.Package
	readOnly  *gotool.ReadOnly // the checkout, where that can be done
	layouts   map[int]*gotool.Binary

	// program is set if the suite is a command of .flowbench.yaml, and no package.
	program *Program

	parsedTests *testFiles // see [suite.tests]

	found gotool.Found // by one run of each benchmark
	// failing are the benchmarks that failed, which only old code may do. "" stands for all.
	failing []string
	// read lists the files that the run read, of those that were watched.
	read []string
	// support is [gateRun.editedSupport], for a suite of the new version.
	support []string
	// sameBinary is set if it has the new suite's binary, and identical if it also reads the same data.
	sameBinary, identical bool
}

// A buildError is a fault in the code itself, and not in its surroundings.
type buildError struct{ error }

// build compiles the first layout.
func (g *gateRun) build(ctx context.Context, v *version, p *pkg, linker gotool.Linker) (*suite, error) {
	s := &suite{pkg: p, version: v, linker: linker, readOnly: g.buildDir.ReadOnly, layouts: map[int]*gotool.Binary{}}
	if err := v.Mount(); err != nil {
		return nil, err
	}
	s.toolchain = p.module.toolchain
	s.toolchain.Env = v.Env(p.module.dir)
	var err error
	s.inputs, err = s.toolchain.Inputs(ctx, p.Package)
	if err != nil {
		return nil, err
	}
	if embedded := g.embeddedPlaceholder(s); embedded != "" {
		if err := v.FillPlaceholder(ctx, embedded); err != nil {
			return nil, err
		}
		return g.build(ctx, v, p, linker)
	}
	if err := g.checkIsolated(s); err != nil {
		return nil, err
	}
	_, err = s.binary(ctx, 0)
	allLoaded := !slices.ContainsFunc(s.inputs, func(input *gotool.Package) bool { return input.Err() != nil && input.Dir == "" })
	if _, exited := errors.AsType[*gotool.ExitError](err); exited && allLoaded {
		return nil, buildError{err}
	}
	return s, err
}

// embeddedPlaceholder returns one that the suite may embed, or "". The go command does not
// follow a link there, so the build folder cannot see that it is needed.
func (g *gateRun) embeddedPlaceholder(s *suite) string {
	for _, name := range s.version.Placeholders() {
		for _, input := range s.inputs {
			below, inFolder := strings.CutPrefix(g.buildDir.Path(name), input.Dir+"/")
			top, _, _ := strings.Cut(below, "/")
			for _, pattern := range slices.Concat(input.EmbedPatterns, input.TestEmbedPatterns, input.XTestEmbedPatterns) {
				first, _, _ := strings.Cut(strings.TrimPrefix(pattern, "all:"), "/")
				if matches, _ := filepath.Match(first, top); inFolder && matches {
					return name
				}
			}
		}
	}
	return ""
}

// checkIsolated catches any way into the working tree that the build folder does not know of.
// An old version that was built from new code would always pass.
func (g *gateRun) checkIsolated(s *suite) error {
	for _, input := range s.inputs {
		if s.version.Commit != "" && input.Dir != "" && !input.Published() && g.buildDir.InCheckout(input.Dir) {
			return isolationError{fmt.Errorf("%s would be built from the working tree, in %s; "+
				"make the replace, -modfile or link that leads there a relative one", input.ImportPath, input.Dir)}
		}
	}
	return nil
}

// An isolationError is never a reason to leave a package out.
type isolationError struct{ error }

// binary mounts the suite's version, and returns its binary in one layout.
func (s *suite) binary(ctx context.Context, layout int) (*gotool.Binary, error) {
	if err := s.version.Mount(); err != nil {
		return nil, err
	}
	if !s.linker.Shuffles {
		layout = 0
	}
	if s.layouts[layout] == nil {
		b := &gotool.Binary{
			Package: s.ImportPath, Dir: s.Dir, Path: s.version.Scratch("test"), Flags: s.toolchain.Flags,
			Env: slices.Concat(s.toolchain.Env, s.programEnv()), ReadOnly: s.readOnly,
		}
		if err := s.toolchain.Compile(ctx, s.Package, b.Path, s.linker.Layout(layout)...); err != nil {
			return nil, err
		}
		s.layouts[layout] = b
	}
	return s.layouts[layout], nil
}

// discover runs each benchmark once, and notes which of the watched files they read.
func (g *gateRun) discover(ctx context.Context, s *suite, bench string, watched []string) error {
	binary, err := s.binary(ctx, 0)
	if err != nil {
		return err
	}
	s.read, err = s.version.Reads(watched, func() error {
		return s.version.CopyOnDemand(ctx, func() (err error) {
			s.found, err = binary.Discover(ctx, bench, g.skips(s.failing)...)
			return err
		})
	})
	return err
}

// skips returns the patterns of the excluded benchmarks, and of the failing ones.
func (g *gateRun) skips(failing []string) []string {
	var skip []string
	for _, pattern := range g.Exclude {
		skip = append(skip, pattern.String())
	}
	for _, name := range failing {
		skip = append(skip, samples.Only(name).String())
	}
	return skip
}

// retryFailures runs each benchmark that seemed to fail by itself, and keeps the results of those that pass.
// While one benchmark panics, the testing package may already announce the next, which then takes the blame.
func (g *gateRun) retryFailures(ctx context.Context, old, current *suite) error {
	for _, name := range slices.Clone(old.failing) {
		others := slices.DeleteFunc(slices.Clone(old.failing), func(other string) bool { return other == name })
		found, err := old.layouts[0].Discover(ctx, samples.Only(name).String(), g.skips(others)...)
		if _, failed := errors.AsType[*gotool.FailureError](err); failed {
			continue
		}
		if err != nil {
			return err
		}
		old.failing = others
		for _, result := range found.Results {
			// Of a parent's sub-benchmarks, --bench may have chosen only some.
			if result.ID.Name == name || current.result(result.ID) != nil {
				old.found.Results = append(old.found.Results, result)
			}
		}
	}
	return nil
}

// discoverOld is discover for a suite with old code. It runs nothing if the new suite has shown all there is.
func (g *gateRun) discoverOld(ctx context.Context, old, current *suite) error {
	changes := old.version.changes
	old.sameBinary = current != nil && !g.selfCheck() && old.hasBinaryOf(current)
	mayBeIdentical := old.sameBinary && !g.dependsOn(current, changes)
	// The new suite cannot have read a file that it lacks.
	lostFiles := slices.ContainsFunc(changes, func(name string) bool { return !g.versions[after].Has(name) })
	if mayBeIdentical && !lostFiles {
		old.found = current.found
		old.identical = true
		return nil
	}

	// A panic ends the whole run, so the rest is run again without the benchmark at fault.
	const mostFailures = 100
	bench := g.benchInOld(current)
	for {
		err := g.discover(ctx, old, bench, changes)
		failure, failed := errors.AsType[*gotool.FailureError](err)
		if !failed {
			if err != nil {
				return err
			}
			old.identical = mayBeIdentical && len(old.failing) == 0 && !g.dependsOn(old, changes)
			return g.retryFailures(ctx, old, current)
		}
		if failure.Benchmark == "" || slices.Contains(old.failing, failure.Benchmark) || len(old.failing) == mostFailures {
			old.failing = append(old.failing, "")
			old.found = gotool.Found{Set: samples.NewSet()}
			return nil
		}
		old.failing = append(old.failing, failure.Benchmark)
	}
}

// dependsOn reports whether any of the changed files may matter to a run of the suite.
// Where the file system does not show what was read, all but Go and Markdown files may.
func (g *gateRun) dependsOn(s *suite, changes []string) bool {
	return slices.ContainsFunc(changes, func(name string) bool {
		// One iteration need not read all of its own test data.
		ownData := strings.HasPrefix(name, filepath.Join(s.folder, "testdata")+"/")
		if g.buildDir.SeesReads {
			return ownData || slices.Contains(s.read, name)
		}
		return ownData || !isCode(name) && filepath.Ext(name) != ".md"
	})
}

// result returns the benchmark's first run. A suite that is nil has none.
func (s *suite) result(id gotool.ID) *samples.Benchmark {
	if s == nil {
		return nil
	}
	for _, result := range s.found.Results {
		if result.ID == id {
			return result.Sample
		}
	}
	return nil
}

// failed reports whether the benchmark, or one of its parents, failed.
func (s *suite) failed(name string) bool {
	return slices.ContainsFunc(s.failing, func(failing string) bool {
		return failing == "" || samples.Only(failing).Matches(name)
	})
}

// hasBinaryOf reports whether two suites compiled to the same bytes. A file that cannot be read counts as different.
func (s *suite) hasBinaryOf(other *suite) bool {
	first, firstErr := os.ReadFile(s.layouts[0].Path)
	second, secondErr := os.ReadFile(other.layouts[0].Path)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
