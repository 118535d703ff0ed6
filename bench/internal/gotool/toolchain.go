// Package gotool builds a module's test binaries, and runs single benchmarks in them. Interleaving two
// versions takes that, as go test runs all of one benchmark's samples before it starts the next.
//
// A [Toolchain] lists and compiles packages, with go test's [Flags]. A [Binary] runs what it compiled.
// Both go through [Command], which is the one way to run another program, git included.
package gotool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Toolchain is the go command, in one folder.
type Toolchain struct {
	Dir   string
	Env   []string
	Flags Flags
}

// Getenv returns one of the go command's settings, such as GOVERSION.
func (t Toolchain) Getenv(ctx context.Context, name string) (string, error) {
	value, err := t.run(ctx, "env", name)
	return strings.TrimSpace(value), err
}

// Compile writes a package's test binary to the path out. The link flags are added to the user's.
func (t Toolchain) Compile(ctx context.Context, p *Package, out string, linkFlags ...string) error {
	args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", out}, t.Flags.Build)
	if t.Flags.Link != "" || len(linkFlags) > 0 {
		args = append(args, "-ldflags="+strings.TrimSpace(t.Flags.Link+" "+strings.Join(linkFlags, " ")))
	}
	// An interrupted build leaves its temporary files behind, so keep them with ours.
	t.Env = append(slices.Clip(t.Env), "GOTMPDIR="+filepath.Dir(out))
	_, err := t.run(ctx, append(args, p.ImportPath)...)
	return err
}

// A Linker links one binary in several layouts, which are orders of its functions. An edit to one function
// moves others, and moving a hot loop by 32 bytes can cost 23%, so no one layout can be trusted.
type Linker struct {
	Aligns   bool // it has -funcalign, which came with Go 1.25
	Shuffles bool // it has -randlayout, which came with Go 1.23

	fromGOFLAGS string // which an -ldflags on the command line would displace
}

// Linker finds out what the toolchain's linker can do.
func (t Toolchain) Linker(ctx context.Context) (Linker, error) {
	goflags, err := t.Getenv(ctx, "GOFLAGS")
	if err != nil {
		return Linker{}, err
	}
	// The linker exits 2 after its help, so an error says nothing here.
	help, _, _ := t.command("tool", "link", "-help").CombinedOutput(ctx)
	linker := Linker{Aligns: strings.Contains(help, "-funcalign"), Shuffles: strings.Contains(help, "-randlayout")}
	if t.Flags.Link == "" {
		linker.fromGOFLAGS = linkFlagsIn(goflags)
	}
	return linker, ctx.Err()
}

// Like returns the linker without the abilities that another lacks, so that both treat code alike.
func (l Linker) Like(other Linker) Linker {
	l.Aligns = l.Aligns && other.Aligns
	l.Shuffles = l.Shuffles && other.Shuffles
	return l
}

// Layout returns the link flags for one of the layouts, which are numbered from 0.
// The same code in the same folder and layout gives the same bytes.
func (l Linker) Layout(layout int) []string {
	flags := []string{l.fromGOFLAGS, "-s", "-w", "-buildid="}
	if l.Aligns {
		// A loop then keeps its place in a cache line, wherever its function goes.
		flags = append(flags, "-funcalign=64")
	}
	if l.Shuffles {
		flags = append(flags, fmt.Sprintf("-randlayout=%d", layout+1))
	}
	return flags
}

// linkFlagsIn returns the value of the last -ldflags in GOFLAGS, where a whole flag may be quoted.
func linkFlagsIn(goflags string) string {
	found := ""
	for _, m := range ldflagsSetting.FindAllStringSubmatch(goflags, -1) {
		found = cmp.Or(m[1:]...)
	}
	return found
}

var ldflagsSetting = regexp.MustCompile(`'--?ldflags=([^']*)'|"--?ldflags=([^"]*)"|--?ldflags=(\S*)`)

func (t Toolchain) command(args ...string) Command {
	return Command{Name: "go", Args: args, Dir: t.Dir, Env: t.Env}
}

// ErrNoGo is the error of all that needs the go command, where there is none.
var ErrNoGo = errors.New("this needs the Go toolchain, and there is no go on the PATH; flowbench compare works without one")

func (t Toolchain) run(ctx context.Context, args ...string) (string, error) {
	out, err := t.command(args...).Output(ctx)
	if errors.Is(err, ErrNotFound) {
		return "", ErrNoGo
	}
	return out, err
}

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
