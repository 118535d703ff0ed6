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
	old, blended, current *suite
	onOldTests            *suite // the new code, for a program whose benchmark was edited
	oldIsBroken           bool   // the package is in the old version, and does not compile there
}

// survey builds every package, adds the rows that take no sampling, and lists the comparisons that do.
func (j *job) survey(ctx context.Context) error {
	packages, err := j.listPackages(ctx)
	if err != nil {
		return err
	}
	notes := notes{}
	j.followMoves(packages, notes)
	all := maps.Clone(packages[before])
	maps.Copy(all, packages[after])
	for _, key := range slices.Sorted(maps.Keys(all)) {
		s, err := j.buildSuites(ctx, packages[before][key], packages[after][key])
		if _, unbuildable := errors.AsType[unbuildableError](err); unbuildable && all[key].module.nested {
			j.leaveOut(all[key].ImportPath, err)
			continue
		}
		if err != nil {
			return err
		}
		if err := j.addPresent(ctx, s, notes); err != nil {
			return err
		}
		j.addRemoved(s)
	}
	j.noteUnusedRenames(notes)
	notes.addTo(j.result.Report)
	return nil
}

// An unbuildableError says that a package does not build, and that the change is not the cause.
type unbuildableError struct{ error }

func (j *job) buildSuites(ctx context.Context, old, current *pkg) (s suites, err error) {
	linker := cmp.Or(current, old).module.linker.Like(cmp.Or(old, current).module.linker)
	if current != nil {
		s.current, err = j.build(ctx, j.versions[after], current, linker)
		if err != nil {
			return s, j.newDoesNotBuild(ctx, old, linker, err)
		}
		s.current.support = j.editedSupport(s.current)
		if err := j.discover(ctx, s.current, j.Bench, j.watchedInNew()); err != nil {
			return s, fmt.Errorf("in %s: %w", j.versions[after].Name, err)
		}
	}
	if old != nil {
		s.old, err = j.build(ctx, j.versions[before], old, linker)
		_, ownFault := errors.AsType[buildError](err)
		s.oldIsBroken = ownFault && len(j.versions[before].lacks) == 0
		if err != nil && !s.oldIsBroken {
			return s, j.oldDoesNotBuild(ctx, err)
		}
	}
	if s.old != nil {
		if err := j.discoverOld(ctx, s.old, s.current); err != nil {
			return s, fmt.Errorf("in %s: %w", j.versions[before].Name, err)
		}
	}
	editedProgram := func(result gotool.Result) bool {
		return result.Sample.Program && !SameBenchmark(s.old.tests(), s.current.tests(), functionOf(result.ID.Name))
	}
	if s.old != nil && s.current != nil && slices.ContainsFunc(s.current.found.Results, editedProgram) {
		if s.onOldTests, err = j.buildOnOldTests(ctx, s, linker); err != nil {
			return s, err
		}
	}
	if s.current != nil && slices.ContainsFunc(s.current.found.Results, blends) && j.needsBlend(s.old, s.current) {
		s.blended, err = j.buildBlend(ctx, s.old, s.current, linker)
		return s, err
	}
	return s, nil
}

func (j *job) newDoesNotBuild(ctx context.Context, old *pkg, linker gotool.Linker, fault error) error {
	fault = fmt.Errorf("in %s: %w", j.versions[after].Name, fault)
	if old != nil && old.module.nested {
		if _, err := j.build(ctx, j.versions[before], old, linker); err == nil {
			return fault
		}
	}
	return cmp.Or[error](ctx.Err(), unbuildableError{fault})
}

func (j *job) oldDoesNotBuild(ctx context.Context, fault error) error {
	old := j.versions[before]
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

// watchedInNew returns the files of which it matters whether the new version reads them.
func (j *job) watchedInNew() []string {
	return slices.Concat(j.versions[before].changes, j.versions[after].shared)
}

// addPresent deals with the benchmarks that run in the new version.
func (j *job) addPresent(ctx context.Context, s suites, notes notes) error {
	if s.current == nil {
		return nil
	}
	j.logs[after].Learn(s.current.found.Set)
	j.noteSuite(notes, s.current)
	for _, result := range s.current.found.Results {
		if result.Sample.Ablated {
			notes.add(noteAblated, functionOf(result.ID.Name))
		} else if err := j.addBenchmark(ctx, s, result, notes); err != nil {
			return err
		}
	}
	return nil
}

// addBenchmark finds what a benchmark is compared with, and lists that comparison unless it needs no samples.
func (j *job) addBenchmark(ctx context.Context, s suites, result gotool.Result, notes notes) error {
	oldID := gotool.ID{Name: j.oldName(result.ID.Name), CPU: result.ID.CPU}
	m := verdict.Match{Package: s.current.ImportPath, Name: j.nameOf(result.ID), New: result.Sample, Paired: true}
	m.Units = samples.KnownUnits(s.current.found.Set)
	selector := j.selector(s.current, result.ID)
	own := sampler{job: j, suites: [sides]*suite{s.old, s.current}, ids: [sides]gotool.ID{oldID, result.ID}}

	original := s.old.result(oldID)
	if original == nil {
		j.addRows(m, selector, m.Row(verdict.Added, s.whyNew(oldID.Name)))
	}
	chosen := own
	if s.blended.result(result.ID) != nil && blends(result) {
		chosen.suites[before] = s.blended
		chosen.ids[before] = result.ID
	} else if original == nil {
		j.logs[after].Add(m.Package, m.Name).Add(m.New)
		j.addRows(m, selector, j.CeilingRows(m)...)
		return nil
	}
	old := chosen.suites[before]
	j.logs[before].Learn(old.found.Set)
	m.Old = old.result(chosen.ids[before])
	m.Units = samples.KnownUnits(cmp.Or(s.old, old).found.Set, old.found.Set, s.current.found.Set)
	m.Identical = old.identical

	var e edits
	if original != nil {
		e = j.noteEdits(notes, s, old, result)
		j.addRows(m, selector, m.DroppedMetrics(original)...)
	}
	m.Edited = e.differs
	m.Redefined = e.blended
	m.OwnBenchmarks = e.differs || e.ownCode
	c := newComparison(m, selector, &chosen)
	if err := j.addComparison(ctx, c); err != nil {
		return err
	}
	if m.OfProgram() && e.differs && s.onOldTests.result(oldID) != nil {
		c.onOldTests = j.addControl(c)
		c.onOldTests.sampler.suites[after] = s.onOldTests
		c.onOldTests.sampler.ids[after] = oldID
	}
	if e.blended {
		m.Old = original
		redefinition := newComparison(m, selector, &own)
		redefinition.redefined = true
		j.comparisons = append(j.comparisons, redefinition)
	}
	return nil
}

func (j *job) addComparison(ctx context.Context, c *comparison) error {
	s := c.sampler
	s.seeded = c.OfProgram()
	s.entries = [sides]*samples.Entry{j.logs[before].Add(c.Package, c.Name), j.logs[after].Add(c.Package, c.Name)}
	if s.seeded && !c.Identical {
		if err := j.shareScenario(ctx, c); err != nil {
			return err
		}
	}
	if c.Identical && !j.HasCeiling(c.Match) {
		s.entries[before].Add(c.Old)
		s.entries[after].Add(c.New)
		j.addRows(c.Match, c.selector, append(j.Judge(c.Match, verdict.Look{}), c.lost...)...)
	} else {
		j.comparisons = append(j.comparisons, c)
	}
	return nil
}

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
func (j *job) addRemoved(s suites) {
	if s.old == nil {
		return
	}
	kept := map[gotool.ID]bool{}
	skips := samples.NewSet()
	if s.current != nil {
		skips = s.current.found.Set
		for _, result := range s.current.found.Results {
			kept[gotool.ID{Name: j.oldName(result.ID.Name), CPU: result.ID.CPU}] = true
		}
	}
	for _, result := range s.old.found.Results {
		if kept[result.ID] || result.Sample.Ablated {
			continue
		}
		m := verdict.Match{Package: s.old.ImportPath, Name: j.nameOf(result.ID), Old: result.Sample}
		note := ""
		if reason, skipped := skips.SkipReason(result.ID.Name); skipped {
			note = "skipped: " + reason // on one machine, only the change can be the cause
		}
		j.logs[before].Learn(s.old.found.Set)
		j.logs[before].Add(m.Package, m.Name).Add(m.Old)
		j.addRows(m, j.selector(s.old, result.ID), m.Row(verdict.Removed, note))
	}
}

// nameOf tells the runs of a -cpu list apart, as go test does.
func (j *job) nameOf(id gotool.ID) string {
	if len(j.Flags.CPUs) < 2 {
		return id.Name
	}
	return id.Name + samples.ProcsSuffix(id.CPU)
}

func (j *job) selector(s *suite, id gotool.ID) Selector {
	return Selector{Package: j.selectPackage(s.pkg), Bench: samples.Only(id.Name).String()}
}
