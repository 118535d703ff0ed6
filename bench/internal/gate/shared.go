package gate

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// The gate builds a Go benchmark itself, and so knows that each side has its own code. A command is only shell text.
// These checks find what its two sides, or its runs, have in common, as it would then pass whatever the change does.

var (
	// These files list the packages that are installed for a program.
	manifest = regexp.MustCompile(`(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|requirements[^/]*\.txt|environment\.ya?ml|[^/]+\.lock)$`)
	// These are a program's own code, as it is written or as it is built.
	codeFile = regexp.MustCompile(`\.([cm]?[jt]sx?|py|rb|php|sh|go|rs|java|kt|cs|c|cc|cpp|jar|class|wasm|so|dll|node)$`)
	// These are what a program may have stored in an earlier run.
	storeFile = regexp.MustCompile(`(?i)cache|\.(db|sqlite3?|pkl|pickle)$`)
	// An empty one of these may do its work by being there.
	markerFile = regexp.MustCompile(`(^|/)\.?cache(/[^/]+)?$`)
)

// sharedCodeDoubt is for a program whose two sides may run the same code, as nothing builds or installs it for each. It
// would pass whatever the change does. The suite is the new side's, right after its first run, and own has its files.
func (g *gateRun) sharedCodeDoubt(m verdict.Match, s *suite, own []string) *verdict.Row {
	const remedy = "give the command that makes it as setup: in .flowbench.yaml, so that each side gets its own"
	scenario := append(s.scenarioFiles(m.New), g.settingsName())
	changes := g.changesBeside(scenario)
	if len(changes) == 0 {
		return nil
	}
	wasRead := func(name string) bool {
		return !slices.Contains(scenario, name) && (!g.buildDir.SeesReads || s.version.WasRead(name))
	}
	isCode := func(name string) bool {
		info, err := os.Stat(s.version.Path(name))
		return err == nil && (codeFile.MatchString(name) || info.Mode()&0o100 != 0)
	}
	for _, name := range s.version.shared {
		info, err := os.Stat(s.version.Path(name))
		isUsed := err == nil && (wasRead(name) || info.Size() == 0 && markerFile.MatchString(name))
		switch {
		case !isUsed || g.buildDir.IsInstalled(name) || strings.HasSuffix(name, ".pyc"): // Python checks that against its source
		case storeFile.MatchString(name):
			return g.CommandDoubt(m, "state", "both sides had the working tree's "+name+", which git ignores, and which may spare them calls",
				"remove it, or give a set-up command, with which no side gets such files")
		case isCode(name):
			return g.CommandDoubt(m, "shared", "both sides ran the working tree's "+name+", which git ignores", remedy)
		default:
			g.notes.add(noteShared, name)
		}
	}
	if at := slices.IndexFunc(changes, manifest.MatchString); at >= 0 && g.Setup == "" {
		return g.CommandDoubt(m, "shared", "the change edits "+changes[at]+", but both sides ran on the packages that are installed here", remedy)
	}
	wasBuiltFrom := func(name string) bool {
		return codeFile.MatchString(name) && (g.versions[before].sources[name] || s.version.sources[name])
	}
	isBuildThatRan := func(name string) bool {
		_, isSource := s.version.sources[name]
		return !isSource && wasRead(name) && isCode(name) && !strings.Contains(name, "node_modules/")
	}
	switch {
	case !slices.ContainsFunc(changes, codeFile.MatchString) || slices.ContainsFunc(changes, wasRead):
	case slices.ContainsFunc(changes, wasBuiltFrom) && !slices.ContainsFunc(own, isBuildThatRan):
		return g.CommandDoubt(m, "shared", "the set-up builds from the changed code, but the program ran nothing that it made in that side's copy",
			"have it build or install there, and not in a folder that both sides share")
	case slices.ContainsFunc(own, wasRead):
		g.notes.add(noteUnread, m.Name)
	default:
		return g.CommandDoubt(m, "shared", "the program read no file of the repository, so both sides may have run one installed copy",
			"run it from the repository, or have setup: in .flowbench.yaml install it there")
	}
	return nil
}

// stateDoubt is for a command that keeps a cache outside its copy, which spares all runs but the first their work.
func (g *gateRun) stateDoubt(ctx context.Context, c *comparison) ([]*verdict.Row, error) {
	s := c.sampler.suites[after]
	if s.program == nil || len(c.Pairs) < 2 {
		return nil, nil
	}
	first, _ := s.found.Results[0].Sample.Median(samples.Calls)
	if slices.Max(c.New.Values[samples.Calls][1:]) >= first {
		return nil, nil
	}
	// That may be due to its seed, so the first run is made again.
	if err := g.discover(ctx, s, "", nil); err != nil {
		return nil, err
	}
	if again, _ := s.found.Results[0].Sample.Median(samples.Calls); again < first {
		reason := fmt.Sprintf("the first run made %.0f calls, and the same run now makes %.0f, so the program may keep a cache outside its folder", first, again)
		return []*verdict.Row{g.CommandDoubt(c.Match, "state", reason, "have its command remove that first")}, nil
	}
	return nil, nil
}
