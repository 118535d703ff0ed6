package gate

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// When a change edits a benchmark, the two sides no longer do the same work. So the new
// benchmark is run against the old code, in a third version: the backport.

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
func (g *gateRun) newData(old, current *suite) []string {
	lacksResult := func(result gotool.Result) bool { return old.result(result.ID) == nil }
	if !slices.ContainsFunc(current.found.Results, lacksResult) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(current.read), func(name string) bool {
		return isCode(name) || g.versions[before].Has(name)
	})
}

var (
	helperFolder = regexp.MustCompile(`(^|[/_-])(tests?|test(util|helper|lib|support|ing|env|kit)s?|mocks?|fakes?|fixtures?)(/|$)`)
	// A name such as httptest could also be one such as latest.
	perhapsHelperFolder = regexp.MustCompile(`test$`)
)

// isHelper reports whether one of the suite's inputs is a part of its tests: it is
// named so, and no other code in the binary imports it.
func (g *gateRun) isHelper(s *suite, input *gotool.Package) bool {
	namedSo := func(p *gotool.Package) bool {
		folder, inTree := g.buildDir.Name(p.Dir)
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
func (g *gateRun) editedSupport(s *suite) []string {
	var helpers []string
	for _, input := range s.inputs {
		if g.isHelper(s, input) {
			folder, _ := g.buildDir.Name(input.Dir)
			helpers = append(helpers, folder)
		}
	}
	embeds := s.testEmbeds()
	return slices.DeleteFunc(slices.Clone(g.versions[before].changes), func(name string) bool {
		inHelper := slices.ContainsFunc(helpers, func(folder string) bool {
			return filepath.Dir(name) == folder || !isCode(name) && strings.HasPrefix(name, folder+"/")
		})
		return !slices.Contains(embeds, name) && (!inHelper || strings.HasSuffix(name, "_test.go"))
	})
}

// needsBackport reports whether the change touched the suite's tests or their data.
func (g *gateRun) needsBackport(old, current *suite) bool {
	changes := g.versions[before].changes
	ownTests := slices.ContainsFunc(changes, func(name string) bool {
		return filepath.Dir(name) == current.folder && isTestFile(name)
	})
	testData := slices.DeleteFunc(slices.Clone(changes), func(name string) bool { return !inTestdata(name) })
	touched := ownTests || g.dependsOn(current, testData) || len(current.support) > 0 || len(g.newData(old, current)) > 0
	return touched && current.testsOtherCode()
}

// mayBackport reports whether a benchmark may be run on the old code. That of a program may not: its workflow
// can be in the test files, and its replies follow its prompts, so a backport could hide the very change.
func mayBackport(result gotool.Result) bool { return !result.Sample.Program }

// testsOtherCode reports whether the suite has any code but its test files and
// Go's own. If not, those files are the code under test, and a backport would hide every change.
func (s *suite) testsOtherCode() bool {
	return len(s.GoFiles)+len(s.CgoFiles) > 0 || slices.ContainsFunc(s.inputs, func(input *gotool.Package) bool {
		return !input.Standard && input.Dir != s.Dir
	})
}

// buildBackport returns the new suite on the old code, or nil if that does not compile. old may be nil.
func (g *gateRun) buildBackport(ctx context.Context, old, current *suite, linker gotool.Linker) (*suite, error) {
	// One package's helper is another's code under test, so each takes only its own.
	own := slices.Concat(current.support, g.newData(old, current))
	backport, err := g.mix(ctx, before, after, func(name string) bool { return isTestFile(name) || slices.Contains(own, name) })
	if err != nil {
		return nil, err
	}
	backported, err := g.build(ctx, backport, current.pkg, linker)
	if err != nil && ctx.Err() == nil && old != nil {
		// Most often it is a new test, or a new benchmark, that needs the new code.
		if err := g.keepOnlyBenchmarks(backport, old, current); err != nil {
			return nil, err
		}
		backported, err = g.build(ctx, backport, current.pkg, linker)
	}
	if err != nil {
		return nil, ctx.Err() // any other fault leaves each side with its own benchmarks, which is said
	}
	return backported, g.discoverOld(ctx, backported, current)
}

// keepOnlyBenchmarks cuts the backport's tests down to the benchmarks that the old version has too.
func (g *gateRun) keepOnlyBenchmarks(backport *version, old, current *suite) error {
	oldTests := old.tests()
	var functions []string
	for _, result := range current.found.Results {
		if oldTests.declares(samples.Function(g.oldName(result.ID.Name))) {
			functions = append(functions, samples.Function(result.ID.Name))
		}
	}
	packageNames := map[string]string{}
	for _, input := range current.inputs {
		packageNames[gotool.PlainPath(input.ImportPath)] = input.Name
	}
	for name, text := range current.tests().only(functions, packageNames) {
		if err := backport.Write(name, text); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) tests() *testFiles {
	if s.parsedTests == nil {
		s.parsedTests = s.version.tests(s.pkg)
	}
	return s.parsedTests
}

func (v *version) tests(p *pkg) *testFiles {
	texts := map[string][]byte{}
	for _, name := range p.TestFiles() {
		name = filepath.Join(p.folder, name)
		texts[name] = v.Read(name)
	}
	return parseTestFiles(texts)
}

// editedData returns the changed files that the suites are known to read, or that only their tests are built from.
func (g *gateRun) editedData(old, current *suite) []string {
	read := slices.Concat(old.read, current.read)
	return slices.DeleteFunc(slices.Clone(g.versions[before].changes), func(name string) bool {
		return !slices.Contains(current.support, name) && (isCode(name) || !slices.Contains(read, name))
	})
}
