package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/command"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// planCommands is [gateRun.plan] for the programs of .flowbench.yaml.
func (g *gateRun) planCommands(ctx context.Context) error {
	settings := g.settingsName()
	folder := filepath.Dir(settings)
	var own [sides][]Program
	for s, v := range g.versions {
		if config, err := parseConfig(settings, v.Read(settings)); err == nil { // an old one with a fault has none
			own[s] = config.Programs
		}
	}
	var kept []string
	for _, p := range g.Programs {
		oldName := strings.TrimPrefix(g.oldName(command.BenchmarkName(p.Name)), command.BenchmarkName(""))
		kept = append(kept, oldName)
		chosen, err := g.choosesProgram(folder, p.Name)
		if err != nil {
			return err
		}
		if !chosen {
			continue
		}
		old, current := findProgram(own[before], oldName), findProgram(own[after], p.Name)
		s := suites{old: g.commandSuite(g.versions[before], folder, old, p), current: g.commandSuite(g.versions[after], folder, current, p)}
		if err := g.addCommand(ctx, s, old == nil); err != nil {
			return err
		}
	}
	for _, p := range own[before] {
		// Between two commits, the settings are the working tree's.
		if chosen, _ := g.choosesProgram(folder, p.Name); chosen && !slices.Contains(kept, p.Name) && g.head.Commit == "" {
			m := verdict.Match{Name: command.BenchmarkName(p.Name)}
			g.report.Add(m, m.Row(verdict.Removed, "it is no longer in "+settings))
		}
	}
	g.noteOtherSettings(settings)
	return nil
}

// noteOtherSettings is for the programs of a .flowbench.yaml further down. Those have thresholds and a set-up of
// their own, and so need a gate of their own. This one must not pass for them.
func (g *gateRun) noteOtherSettings(settings string) {
	for _, name := range slices.Concat(g.files.Tracked, g.files.Untracked) {
		if filepath.Base(name) != ConfigName || name == settings || g.excludesFolder(filepath.Dir(name)) || !g.coversFolder(filepath.Dir(name)) {
			continue
		}
		folder := filepath.Dir(name)
		config, _ := parseConfig(name, g.versions[after].Read(name)) // its own gate reports a fault
		isEdited := slices.ContainsFunc(g.versions[before].changes, func(file string) bool { return strings.HasPrefix(file, folder+"/") })
		for _, p := range config.Programs {
			m := verdict.Match{Name: command.BenchmarkName(p.Name)}
			if chosen, _ := samples.Chooses(g.Bench, m.Name); chosen && isEdited && g.head.Commit == "" {
				g.report.Add(m, g.CommandDoubt(m, "elsewhere", "the change edits "+folder+", whose program is in "+name+" and was not run",
					"run the gate in that folder, and name it under exclude_packages here"))
			} else if chosen {
				g.report.LeftOut = append(g.report.LeftOut, fmt.Sprintf("the program %s of %s, for which the gate must run in that folder", p.Name, name))
			}
		}
	}
}

func (g *gateRun) coversFolder(folder string) bool {
	return slices.ContainsFunc(g.Packages, func(pattern string) bool {
		covered, isFolder, _ := g.folderPattern(pattern)
		return isFolder && covers(covered, folder)
	})
}

// settingsName returns that of .flowbench.yaml in the repository. If the change has removed the file, that is the old one's.
func (g *gateRun) settingsName() string {
	if g.Path != "" {
		if folder, err := fromTop(g.buildDir.Top, filepath.Dir(g.Path)); err == nil && filepath.IsLocal(folder) {
			return filepath.Join(folder, filepath.Base(g.Path))
		}
		return filepath.Join(g.here, filepath.Base(g.Path))
	}
	folder := g.here
	for folder != "." && !g.versions[before].Has(filepath.Join(folder, ConfigName)) {
		folder = filepath.Dir(folder)
	}
	return filepath.Join(folder, ConfigName)
}

func (g *gateRun) choosesProgram(folder, name string) (bool, error) {
	benchmark := command.BenchmarkName(name)
	chosen, err := samples.Chooses(g.Bench, benchmark)
	if err != nil {
		return false, fmt.Errorf("--bench: %w", err)
	}
	isExcluded := slices.ContainsFunc(g.Exclude, func(p samples.Pattern) bool { return p.Matches(benchmark) })
	return chosen && (g.allPrograms || g.coversFolder(folder)) && !isExcluded, nil
}

// commandSuite returns a version's own program or, if it has none of that name, the working tree's on its code.
func (g *gateRun) commandSuite(v *version, folder string, own *Program, working Program) *suite {
	p := working
	if own != nil {
		p.Scenario, p.Run, p.Start = own.Scenario, own.Run, own.Start
	}
	if !v.Has(filepath.Join(folder, p.Scenario)) && v.Commit != "" && !filepath.IsAbs(working.Scenario) {
		p.Scenario = filepath.Join(g.buildDir.Top, folder, working.Scenario)
	}
	self, _ := os.Executable() // without it, the first run says that it cannot be started
	binary := &gotool.Binary{
		Package: g.Path, Dir: g.buildDir.Path(folder), Path: self, Args: p.args(), Flags: gotool.Flags{Timeout: g.flags.Timeout},
		Env: append(v.Env(folder), samples.PairedVariable+"=1", samples.SeedVariable+"=1"), ReadOnly: g.buildDir.ReadOnly,
	}
	return &suite{pkg: &pkg{Package: &gotool.Package{}, folder: folder}, version: v, program: &p, layouts: map[int]*gotool.Binary{0: binary}}
}

// addCommand runs each side once, and lists the comparison. isNew says that the base's settings lack the program.
func (g *gateRun) addCommand(ctx context.Context, s suites, isNew bool) error {
	if err := errors.Join(s.old.version.Freeze(ctx), s.current.version.Freeze(ctx)); err != nil {
		return err
	}
	changes := g.versions[before].changes
	own := slices.Concat(g.files.Tracked, changes)
	if g.Setup != "" { // with all that it built
		var err error
		if own, err = s.current.version.Files(); err != nil {
			return err
		}
	}
	if err := g.discover(ctx, s.current, "", slices.Concat(own, s.current.version.shared)); err != nil {
		return fmt.Errorf("in %s: %w", g.versions[after].Name, err)
	}
	result := s.current.found.Results[0]
	g.logs[after].Learn(s.current.found.Set)
	m := g.newMatch(s.current, result.ID)
	m.Selector.Package += "/..." // which need have no Go in it
	m.New, m.Paired, m.Units = result.Sample, true, samples.KnownUnits(s.current.found.Set)
	scenario := s.current.scenarioFiles(m.New)
	doubt := g.sharedCodeDoubt(m, s.current, own)

	escaped, err := g.buildDir.Opens(g.changesBeside(scenario), func() error {
		return g.discover(ctx, s.old, "", nil)
	})
	if _, failed := errors.AsType[*gotool.FailureError](err); failed {
		row := m.Row(verdict.Added, failedBefore)
		if !isNew {
			row = g.CommandDoubt(m, "base", "the program fails in the base: "+excerpt(err.Error()), "if it lacks something that git ignores, give a set-up command")
		}
		g.logs[after].Add(m.Package, m.Name).Add(m.New)
		g.report.Add(m, append(g.CeilingRows(m), row)...)
		return nil
	}
	if err != nil {
		return fmt.Errorf("in %s: %w", g.versions[before].Name, err)
	}
	if len(escaped) > 0 {
		doubt = g.CommandDoubt(m, "shared", "the base ran with the working tree's "+doc.List(escaped, ", ")+", through an absolute path or an editable install",
			"use a relative path, or install each side with a set-up command")
	}
	g.logs[before].Learn(s.old.found.Set)
	m.Old, m.Units = s.old.found.Results[0].Sample, samples.KnownUnits(s.old.found.Set, s.current.found.Set)
	m.Edited = !s.old.program.runsLike(*s.current.program)
	if m.Edited {
		g.notes.add(noteCommand, m.Name)
	}
	if !isNew {
		g.notes.add(noteScenario, stats.Filter(scenario, func(name string) bool { return slices.Contains(changes, name) })...)
	}
	sm := &sampler{gate: g, suites: [sides]*suite{s.old, s.current}, ids: [sides]gotool.ID{result.ID, result.ID}}
	c := sm.comparison(m)
	if doubt != nil {
		c.lost = append(c.lost, doubt)
	}
	if err := g.addComparison(ctx, c); err != nil {
		return err
	}
	if !c.Identical {
		g.notes.add(noteOutside, m.Name)
	}
	if sm.load == "" && slices.Contains(g.comparisons, c) && !c.Identical { // so the first runs were under one load, and are a pair
		sm.record([sides]gotool.Result{s.old.found.Results[0], result})
		c.AddPair(verdict.Pair{Old: m.Old, New: m.New})
	}
	return nil
}
