package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// suites are one package in each version. Any of them may be nil.
type suites struct {
	old, current *suite
	backported   *suite // the old code with the new benchmarks, if the change edited those
	onOldTests   *suite // the new code with the old tests, for a program whose benchmark was edited
	oldIsBroken  bool   // the package is in the old version, and does not compile there
}

// plan builds every package, and decides what each benchmark is compared with. It adds
// the rows that take no sampling to the report, and lists the comparisons that do.
func (g *gateRun) plan(ctx context.Context) error {
	packages, err := g.listPackages(ctx)
	if err != nil {
		return err
	}
	g.followMoves(packages)
	all := overlay(packages[before], packages[after])
	for _, key := range slices.Sorted(maps.Keys(all)) {
		s, err := g.buildSuites(ctx, packages[before][key], packages[after][key])
		if _, unbuildable := errors.AsType[unbuildableError](err); unbuildable && all[key].module.nested {
			g.leaveOut(all[key].ImportPath, err)
			continue
		}
		if err != nil {
			return err
		}
		if err := g.addPresent(ctx, s); err != nil {
			return err
		}
		g.addRemoved(s)
	}
	if err := g.planCommands(ctx); err != nil {
		return err
	}
	g.noteUnusedRenames()
	g.notes.addTo(g.report)
	return nil
}

// An unbuildableError says that a package does not build, and that the change is not the cause.
type unbuildableError struct{ error }

// buildSuites builds one package on both sides, either of which may lack it, and runs each benchmark once.
func (g *gateRun) buildSuites(ctx context.Context, old, current *pkg) (s suites, err error) {
	linker := cmp.Or(current, old).module.linker.Like(cmp.Or(old, current).module.linker)
	if current != nil {
		s.current, err = g.build(ctx, g.versions[after], current, linker)
		if err != nil {
			return s, g.newDoesNotBuild(ctx, old, linker, err)
		}
		s.current.support = g.editedSupport(s.current)
		watched := slices.Concat(g.versions[before].changes, g.versions[after].shared)
		if err := g.discover(ctx, s.current, g.Bench, watched); err != nil {
			return s, fmt.Errorf("in %s: %w", g.versions[after].Name, err)
		}
	}
	if old != nil {
		s.old, err = g.build(ctx, g.versions[before], old, linker)
		_, ownFault := errors.AsType[buildError](err)
		s.oldIsBroken = ownFault && len(g.versions[before].lacks) == 0
		if err != nil && !s.oldIsBroken {
			return s, g.oldDoesNotBuild(ctx, err)
		}
	}
	if s.old != nil {
		if err := g.discoverOld(ctx, s.old, s.current); err != nil {
			return s, fmt.Errorf("in %s: %w", g.versions[before].Name, err)
		}
	}
	editedProgram := func(result gotool.Result) bool {
		return result.Sample.Program && !sameBenchmark(s.old.tests(), s.current.tests(), samples.Function(result.ID.Name))
	}
	if s.old != nil && s.current != nil && slices.ContainsFunc(s.current.found.Results, editedProgram) {
		if s.onOldTests, err = g.buildOnOldTests(ctx, s, linker); err != nil {
			return s, err
		}
	}
	if s.current != nil && slices.ContainsFunc(s.current.found.Results, mayBackport) && g.needsBackport(s.old, s.current) {
		s.backported, err = g.buildBackport(ctx, s.old, s.current, linker)
		return s, err
	}
	return s, nil
}

// newDoesNotBuild explains a fault in building the new side. It is the change's doing if the old side builds.
func (g *gateRun) newDoesNotBuild(ctx context.Context, old *pkg, linker gotool.Linker, fault error) error {
	fault = fmt.Errorf("in %s: %w", g.versions[after].Name, fault)
	if old != nil && old.module.nested {
		if _, err := g.build(ctx, g.versions[before], old, linker); err == nil {
			return fault
		}
	}
	return cmp.Or[error](ctx.Err(), unbuildableError{fault})
}

// oldDoesNotBuild explains a fault in building the old side that is not in its code.
func (g *gateRun) oldDoesNotBuild(ctx context.Context, fault error) error {
	old := g.versions[before]
	fault = fmt.Errorf("in %s: %w", old.Name, fault)
	if _, notIsolated := errors.AsType[isolationError](fault); notIsolated || ctx.Err() != nil {
		return fault
	}
	if len(old.lacks) > 0 {
		return fmt.Errorf("%w\nit lacks code that git ignores, such as %s; if that is generated, give the command "+
			"with --setup, or as setup: in .flowbench.yaml", fault, old.lacks[0])
	}
	return unbuildableError{fault}
}

// addPresent deals with the benchmarks that run in the new version.
func (g *gateRun) addPresent(ctx context.Context, s suites) error {
	if s.current == nil {
		return nil
	}
	g.logs[after].Learn(s.current.found.Set)
	g.noteSuite(s.current)
	for _, result := range s.current.found.Results {
		if result.Sample.Ablated {
			g.notes.add(noteAblated, samples.Function(result.ID.Name))
		} else if err := g.addBenchmark(ctx, s, result); err != nil {
			return err
		}
	}
	return nil
}

// addBenchmark finds what a benchmark is compared with, and lists that comparison unless it needs no samples.
func (g *gateRun) addBenchmark(ctx context.Context, s suites, result gotool.Result) error {
	oldID := gotool.ID{Name: g.oldName(result.ID.Name), CPU: result.ID.CPU}
	m := g.newMatch(s.current, result.ID)
	m.New = result.Sample
	m.Paired = true
	m.Units = samples.KnownUnits(s.current.found.Set)
	own := sampler{gate: g, suites: [sides]*suite{s.old, s.current}, ids: [sides]gotool.ID{oldID, result.ID}}

	original := s.old.result(oldID)
	if original == nil {
		g.report.Add(m, m.Row(verdict.Added, s.whyNew(oldID.Name)))
	}
	chosen := own
	if s.backported.result(result.ID) != nil && mayBackport(result) {
		chosen.suites[before] = s.backported
		chosen.ids[before] = result.ID
	} else if original == nil {
		g.logs[after].Add(m.Package, m.Name).Add(m.New)
		g.report.Add(m, g.CeilingRows(m)...)
		return nil
	}
	old := chosen.suites[before]
	g.logs[before].Learn(old.found.Set)
	m.Old = old.result(chosen.ids[before])
	m.Units = samples.KnownUnits(cmp.Or(s.old, old).found.Set, old.found.Set, s.current.found.Set)
	m.Identical = old.identical

	if original != nil {
		g.noteEdits(&m, s, old, result)
		g.report.Add(m, m.DroppedMetrics(original)...)
	}
	c := chosen.comparison(m)
	if err := g.addComparison(ctx, c); err != nil {
		return err
	}
	if m.OfProgram() && m.Edited && s.onOldTests.result(oldID) != nil {
		c.onOldTests = g.addControl(c)
		c.onOldTests.sampler.suites[after] = s.onOldTests
		c.onOldTests.sampler.ids[after] = oldID
	}
	if m.Redefined {
		m.Old = original
		redefinition := own.comparison(m)
		redefinition.redefined = true
		g.comparisons = append(g.comparisons, redefinition)
	}
	return nil
}

// addComparison lists a comparison for sampling, or judges it at once if both sides have the same binary and data.
func (g *gateRun) addComparison(ctx context.Context, c *comparison) error {
	s := c.sampler
	s.seeded = c.OfProgram()
	s.entries = [sides]*samples.Entry{g.logs[before].Add(c.Package, c.Name), g.logs[after].Add(c.Package, c.Name)}
	if s.seeded && !c.Identical {
		if err := g.shareScenario(ctx, c); err != nil {
			return err
		}
	}
	if c.Identical && !g.HasCeiling(c.Match) {
		s.entries[before].Add(c.Old)
		s.entries[after].Add(c.New)
		g.report.Add(c.Match, append(g.Judge(c.Match, verdict.Look{}), c.lost...)...)
	} else {
		g.comparisons = append(g.comparisons, c)
	}
	return nil
}

// whyNew returns the note for a benchmark that gave no result on the old side.
func (s suites) whyNew(name string) string {
	switch {
	case s.oldIsBroken:
		return "its package did not compile before"
	case s.old == nil:
		return ""
	case s.old.failed(name):
		return failedBefore
	}
	if reason, skipped := s.old.found.Set.SkipReason(name); skipped {
		return "it was skipped before: " + reason
	}
	return ""
}

const failedBefore = "it failed before"

// addRemoved deals with the benchmarks that run only in the old version.
func (g *gateRun) addRemoved(s suites) {
	if s.old == nil {
		return
	}
	kept := map[gotool.ID]bool{}
	skips := samples.NewSet()
	if s.current != nil {
		skips = s.current.found.Set
		for _, result := range s.current.found.Results {
			kept[gotool.ID{Name: g.oldName(result.ID.Name), CPU: result.ID.CPU}] = true
		}
	}
	for _, result := range s.old.found.Results {
		if kept[result.ID] || result.Sample.Ablated {
			continue
		}
		m := g.newMatch(s.old, result.ID)
		m.Old = result.Sample
		note := ""
		if reason, skipped := skips.SkipReason(result.ID.Name); skipped {
			note = "skipped: " + reason // on one machine, only the change can be the cause
		}
		g.logs[before].Learn(s.old.found.Set)
		g.logs[before].Add(m.Package, m.Name).Add(m.Old)
		g.report.Add(m, m.Row(verdict.Removed, note))
	}
}

// newMatch returns a match with the benchmark's names, and no samples yet.
func (g *gateRun) newMatch(s *suite, id gotool.ID) verdict.Match {
	selector := verdict.Selector{Package: g.selectPackage(s.pkg), Bench: samples.Only(id.Name).String()}
	m := verdict.Match{Package: s.ImportPath, Name: id.Name, Selector: selector}
	if len(g.flags.CPUs) > 1 { // go test tells the runs of a -cpu list apart in this way
		m.Name += samples.ProcsSuffix(id.CPU)
	}
	return m
}
