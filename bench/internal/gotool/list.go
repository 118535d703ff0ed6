package gotool

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Package is what go list says about one.
type Package struct {
	ImportPath string
	Name       string
	Dir        string // "" if there is no such package
	Standard   bool
	Module     *struct {
		Version string // "" for a module in a folder
		Replace *struct{ Version string }
	}

	Imports []string // of its code; of a variant, its tests' too

	GoFiles, CgoFiles                                    []string
	TestGoFiles, XTestGoFiles                            []string
	EmbedFiles                                           []string
	TestEmbedFiles, XTestEmbedFiles                      []string
	EmbedPatterns, TestEmbedPatterns, XTestEmbedPatterns []string

	Error *struct{ Err string }
}

const listedFields = "ImportPath,Name,Dir,Standard,Module,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles," +
	"EmbedFiles,TestEmbedFiles,XTestEmbedFiles,EmbedPatterns,TestEmbedPatterns,XTestEmbedPatterns,Imports,Error"

// List returns the packages that match the patterns. One that cannot be loaded has an Error.
func (t Toolchain) List(ctx context.Context, patterns ...string) ([]*Package, error) {
	return t.list(ctx, append([]string{"--"}, patterns...))
}

// Inputs returns every package that goes into a package's test binary, itself included.
func (t Toolchain) Inputs(ctx context.Context, p *Package) ([]*Package, error) {
	inputs, err := t.list(ctx, []string{"-deps", "-test", "--", p.ImportPath})
	return slices.DeleteFunc(inputs, func(input *Package) bool {
		return input.ImportPath == p.ImportPath+".test" && input.Error == nil // the generated main
	}), err
}

func (t Toolchain) list(ctx context.Context, args []string) ([]*Package, error) {
	listing, err := t.run(ctx, slices.Concat([]string{"list", "-e", "-json=" + listedFields}, t.Flags.Build, args)...)
	if err != nil {
		return nil, err
	}
	var packages []*Package
	for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
		p := &Package{}
		if err := decoder.Decode(p); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// Err returns why the package cannot be loaded, or nil.
func (p *Package) Err() error {
	if p.Error == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", p.ImportPath, p.Error.Err)
}

// Published reports whether the package comes with Go or from a versioned module, and so is no one's work in progress.
func (p *Package) Published() bool {
	if p.Module != nil && p.Module.Replace != nil {
		return p.Module.Replace.Version != ""
	}
	return p.Standard || p.Module != nil && p.Module.Version != ""
}

// PlainPath returns an import path without the suffix of a variant that is compiled for a test.
func PlainPath(importPath string) string {
	path, _, _ := strings.Cut(importPath, " ")
	return path
}

// TestFiles returns the names of the package's _test.go files.
func (p *Package) TestFiles() []string { return slices.Concat(p.TestGoFiles, p.XTestGoFiles) }

// HasBenchmarks reports whether any of the package's test files declares one.
func (p *Package) HasBenchmarks() bool {
	return slices.ContainsFunc(p.TestFiles(), func(name string) bool { return DeclaresBenchmark(filepath.Join(p.Dir, name)) })
}

var benchmarkDeclaration = regexp.MustCompile(`func\s+Benchmark`)

// DeclaresBenchmark counts a file that cannot be read, so that the compiler reports it.
func DeclaresBenchmark(testFile string) bool {
	source, err := os.ReadFile(testFile)
	return err != nil || benchmarkDeclaration.Match(source)
}
