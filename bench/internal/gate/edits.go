package gate

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

// When a change edits a benchmark, the two sides no longer do the same work. So
// the new benchmark is run against the old code, in a third version: the blend.

// isTestFile reports whether a file belongs to tests by Go's conventions.
func isTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") || inTestdata(name) }

// testEmbeds returns the files that only the package's tests embed.
func (s *suite) testEmbeds() []string {
	var names []string
	for _, input := range s.inputs {
		if input.ImportPath != s.ImportPath {
			continue
		}
		for _, name := range slices.Concat(input.TestEmbedFiles, input.XTestEmbedFiles) {
			if !slices.Contains(input.EmbedFiles, name) {
				names = append(names, filepath.Join(s.folder, name))
			}
		}
	}
	return names
}

// newData returns the files that the new suite read and the old version lacks, if
// some benchmark does not run there. It may be only for want of them.
func (j *job) newData(old, current *suite) []string {
	lacksResult := func(result gotool.Result) bool { return old.result(result.ID) == nil }
	if !slices.ContainsFunc(current.found.Results, lacksResult) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(current.read), func(name string) bool {
		return isCode(name) || j.versions[before].Has(name)
	})
}

var (
	helperFolder = regexp.MustCompile(`(^|[/_-])(tests?|test(util|helper|lib|support|ing|env|kit)s?|mocks?|fakes?|fixtures?)(/|$)`)
	// A name such as httptest could also be one such as latest.
	perhapsHelperFolder = regexp.MustCompile(`test$`)
)

// isHelper reports whether one of the suite's inputs is a part of its tests: it is
// named so, and no other code in the binary imports it.
func (j *job) isHelper(s *suite, input *gotool.Package) bool {
	namedSo := func(p *gotool.Package) bool {
		folder, inTree := j.stage.Name(p.Dir)
		forTests := slices.Contains(p.Imports, "testing") || strings.Contains("/"+folder, "/internal/")
		return inTree && !p.Published() && p.Dir != s.Dir &&
			(helperFolder.MatchString(folder) || perhapsHelperFolder.MatchString(folder) && forTests)
	}
	importsIt := func(p *gotool.Package) bool {
		return slices.ContainsFunc(p.Imports, func(path string) bool {
			return gotool.PlainPath(path) == gotool.PlainPath(input.ImportPath)
		})
	}
	return namedSo(input) && !importsIt(s.Package) && !slices.ContainsFunc(s.inputs, func(p *gotool.Package) bool {
		return p.Dir != s.Dir && !namedSo(p) && importsIt(p)
	})
}

// editedSupport returns the changed files that are compiled into the suite only for
// its tests: those that they embed, and those of their helper packages.
func (j *job) editedSupport(s *suite) []string {
	var helpers []string
	for _, input := range s.inputs {
		if j.isHelper(s, input) {
			folder, _ := j.stage.Name(input.Dir)
			helpers = append(helpers, folder)
		}
	}
	embeds := s.testEmbeds()
	return slices.DeleteFunc(slices.Clone(j.versions[before].changes), func(name string) bool {
		inHelper := slices.ContainsFunc(helpers, func(folder string) bool {
			return filepath.Dir(name) == folder || !isCode(name) && strings.HasPrefix(name, folder+"/")
		})
		return !slices.Contains(embeds, name) && (!inHelper || strings.HasSuffix(name, "_test.go"))
	})
}

// needsBlend reports whether the change touched the suite's tests or their data.
func (j *job) needsBlend(old, current *suite) bool {
	changes := j.versions[before].changes
	ownTests := slices.ContainsFunc(changes, func(name string) bool {
		return filepath.Dir(name) == current.folder && isTestFile(name)
	})
	testData := slices.DeleteFunc(slices.Clone(changes), func(name string) bool { return !inTestdata(name) })
	touched := ownTests || j.dependsOn(current, testData) || len(current.support) > 0 || len(j.newData(old, current)) > 0
	return touched && current.testsOtherCode()
}

// extraFiles returns what a suite's blend takes from the new version, beside the files that every blend does.
func (j *job) extraFiles(old, current *suite) []string {
	return slices.DeleteFunc(slices.Concat(current.support, j.newData(old, current)), isTestFile)
}

// testsOtherCode reports whether the suite has any code but its test files and
// Go's own. If not, those files are the code under test, and a blend would hide every change.
func (s *suite) testsOtherCode() bool {
	return len(s.GoFiles)+len(s.CgoFiles) > 0 || slices.ContainsFunc(s.inputs, func(input *gotool.Package) bool {
		return !input.Standard && input.Dir != s.Dir
	})
}

// buildBlend returns the new suite on the old code, or nil if that does not compile. old may be nil.
func (j *job) buildBlend(ctx context.Context, old, current *suite, linker gotool.Linker) (*suite, error) {
	blend, err := j.blendWith(ctx, j.extraFiles(old, current))
	if err != nil {
		return nil, err
	}
	p, err := current.in(blend)
	if err != nil {
		return nil, err
	}
	blended, err := j.build(ctx, blend, p, linker)
	if err != nil && ctx.Err() == nil && old != nil {
		// Most often it is a new test, or a new benchmark, that needs the new code.
		if err := j.keepOnlyBenchmarks(blend, old, current); err != nil {
			return nil, err
		}
		blended, err = j.build(ctx, blend, p, linker)
	}
	if err != nil {
		return nil, ctx.Err() // any other fault leaves each side with its own benchmarks, which is said
	}
	return blended, j.discoverOld(ctx, blended, current)
}

// in mounts another version, and returns the package as it is built there.
func (p *pkg) in(v *version) (*pkg, error) {
	if err := v.Mount(); err != nil {
		return nil, err
	}
	there := *p.module
	there.toolchain.Env = v.Env(there.dir)
	return &pkg{Package: p.Package, module: &there, folder: p.folder}, nil
}

// blendWith returns the old version with the new test files, and the extra ones.
// One package's helper is another's code under test, so those are not shared.
func (j *job) blendWith(ctx context.Context, extra []string) (*version, error) {
	key := strings.Join(extra, "\x00")
	if j.blends[key] != nil {
		return j.blends[key], nil
	}
	base := j.versions[before]
	tree, err := base.Clone(ctx)
	if err != nil {
		return nil, err
	}
	blend := &version{Tree: tree, Revision: base.Revision}
	j.blends[key] = blend
	for _, name := range base.changes {
		if !isTestFile(name) && !slices.Contains(extra, name) {
			blend.changes = append(blend.changes, name)
		} else if err := blend.Take(ctx, j.versions[after].Tree, name); err != nil {
			return nil, err
		}
	}
	return blend, nil
}

// keepOnlyBenchmarks cuts the blend's tests down to the benchmarks that the old version has too.
func (j *job) keepOnlyBenchmarks(blend *version, old, current *suite) error {
	oldTests := old.tests()
	var functions []string
	for _, result := range current.found.Results {
		if oldTests.Declares(functionOf(j.oldName(result.ID.Name))) {
			functions = append(functions, functionOf(result.ID.Name))
		}
	}
	packageNames := map[string]string{}
	for _, input := range current.inputs {
		packageNames[gotool.PlainPath(input.ImportPath)] = input.Name
	}
	for name, text := range current.tests().Only(functions, packageNames) {
		if err := blend.Write(name, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) tests() *Tests {
	if s.parsedTests == nil {
		s.parsedTests = s.version.tests(s.pkg)
	}
	return s.parsedTests
}

func (v *version) tests(p *pkg) *Tests {
	texts := map[string][]byte{}
	for _, name := range p.TestFiles() {
		name = filepath.Join(p.folder, name)
		texts[name] = v.Read(name)
	}
	return ParseTests(texts)
}

func functionOf(benchmark string) string {
	function, _, _ := strings.Cut(benchmark, "/")
	return function
}

// editedData returns the changed files that the suites are known to read, or that only their tests are built from.
func (j *job) editedData(old, current *suite) []string {
	read := slices.Concat(old.read, current.read)
	return slices.DeleteFunc(slices.Clone(j.versions[before].changes), func(name string) bool {
		return !slices.Contains(current.support, name) && (isCode(name) || !slices.Contains(read, name))
	})
}
