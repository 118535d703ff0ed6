// Package gobench builds a module's test binaries, and runs single benchmarks in
// them. Interleaving takes that, as go test runs all of one benchmark's samples
// before it starts the next.
package gotool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// A Linker lays the code of a binary out in different ways.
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
	help, _ := t.command("tool", "link", "-help").CombinedOutput(ctx)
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

func (t Toolchain) run(ctx context.Context, args ...string) (string, error) {
	out, err := t.command(args...).Output(ctx)
	if errors.Is(err, ErrNotFound) {
		return "", errors.New("this needs the Go toolchain, and there is no go on the PATH; " +
			"flowbench compare works without one")
	}
	return out, err
}
