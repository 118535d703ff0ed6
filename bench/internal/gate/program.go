package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/prices"
)

// The benchmark of a user's program gets a new seed for each pair, and should be judged in seconds.
const (
	// seedingTime is how long it gets more seeds for rows that are merely undecided.
	seedingTime = 4 * time.Second
	mostSeeds   = 256
)

const programPackage = "github.com/flowbench/flowbench/bench/program"

// programEnv is for a binary that may benchmark a program. Its keys are dummies from the start,
// as a package may read one before any benchmark can replace it.
func (s *suite) programEnv() []string {
	if !slices.ContainsFunc(s.inputs, func(p *gotool.Package) bool { return gotool.PlainPath(p.ImportPath) == programPackage }) {
		return nil
	}
	env := []string{samples.PairedVariable + "=1"}
	for _, name := range samples.KeyVariables() {
		env = append(env, name+"="+samples.DummyKey)
	}
	return env
}

// hasEnoughSeeds reports whether more pairs of a program are unlikely to change the outcome.
func (o *Options) hasEnoughSeeds(c *comparison) bool {
	seeds := len(c.Pairs)
	hasTime := c.spent < seedingTime
	switch {
	case seeds >= mostSeeds:
		return true
	case c.OfCommand() && !hasTime && !o.Strict && seeds >= verdict.FewestGroups && !slices.ContainsFunc(c.rows, needsSeeds):
		return true
	case o.Fails(c.rows):
		// Stop only at a scheduled test, or chance would get more tries at failing the change.
		// While there is time, take enough seeds to decide the other rows too.
		return slices.Contains(earlyLooks, seeds) && (seeds >= verdict.EnoughGroups || !hasTime)
	case seeds < verdict.EnoughGroups || hasTime || o.Strict:
		return false
	}
	return !slices.ContainsFunc(c.rows, (*verdict.Row).Suspect)
}

// needsSeeds reports whether a command's row is worth more runs, which take seconds each.
func needsSeeds(row *verdict.Row) bool {
	isReal := row.Unit == samples.Wall || row.Unit == samples.CPU
	return row.Suspect() || row.Pending() && !isReal
}

// scenarioFiles returns the names in the repository of the scenario that a program's benchmark read, and of its recordings.
func (s *suite) scenarioFiles(result *samples.Benchmark) (names []string) {
	if result == nil || result.Basis == nil {
		return nil
	}
	for _, name := range append([]string{result.Basis.Scenario}, result.Basis.Recordings...) {
		names = append(names, filepath.Join(s.folder, name))
	}
	return names
}

// changesBeside returns the changed files, but for the named ones.
func (g *gateRun) changesBeside(names []string) []string {
	return stats.Filter(g.versions[before].changes, func(name string) bool { return !slices.Contains(names, name) })
}

// onlyScenarioChanged reports whether the two sides are one program. Under one scenario they would be one run.
func (g *gateRun) onlyScenarioChanged(old, current *suite, m verdict.Match) bool {
	scenario := current.scenarioFiles(m.New)
	if scenario != nil && m.Old.Basis != nil { // a recording that is gone
		scenario = append(scenario, old.scenarioFiles(m.Old)[1:]...)
	}
	if current.program != nil { // a script may read any file in some run, so none other may have changed
		scenario = append(scenario, filepath.Join(current.folder, filepath.Base(g.Path)))
		return old.program.runsLike(*current.program) && len(g.changesBeside(scenario)) == 0
	}
	others := slices.DeleteFunc(slices.Clone(old.version.changes), func(name string) bool {
		return slices.Contains(scenario, name) || isCode(name) // code that is in the binary is known to be the same
	})
	return scenario != nil && old.sameBinary && !g.dependsOn(old, others) && !g.dependsOn(current, others)
}

// shareScenario makes both sides run under one load, as a change that edits the scenario edits what measures it.
// That load is the new arrivals, models, tools and recordings, completed with what only the old scenario has. If the old load,
// completed likewise, is another, a control runs under that too. Either could be the true one, so the change must pass under both.
func (g *gateRun) shareScenario(ctx context.Context, c *comparison) error {
	sm := c.sampler
	oneProgram := g.onlyScenarioChanged(sm.suites[before], sm.suites[after], c.Match)
	if !oneProgram && c.Old.Hash == c.New.Hash {
		return nil
	}
	c.lost = append(c.lost, g.LostFromScenario(c.Match)...)
	if oneProgram { // the new side stands for both, as it has the new replies too
		c.Old = c.New
		c.Identical = true
		c.NewScenario = true
		sm.suites[before] = sm.suites[after]
		sm.ids[before] = sm.ids[after]
		return nil
	}
	underOneLoad := *c.Old
	underOneLoad.Hash = c.New.Hash
	c.Old = &underOneLoad

	var own [sides]*fixtures.Scenario
	for s := range own {
		var err error
		if own[s], err = sm.fetchScenario(ctx, side(s)); err != nil {
			return err
		}
	}
	newLoad := complete(own[after], own[before])
	if oldLoad := complete(own[before], own[after]); oldLoad.Hash() != newLoad.Hash() {
		c.underOldLoad = g.addControl(c)
		if err := c.underOldLoad.sampler.useLoad(oldLoad); err != nil {
			return err
		}
	}
	if err := sm.useLoad(newLoad); err != nil {
		return err
	}
	// A prompt that was edited and recorded again is the one case in which a real model's answer to an edit is known.
	if old := own[before].Recordings; len(old) > 0 && !slices.Equal(old, newLoad.Recordings) {
		c.onOwnRecordings = g.addControl(c)
		c.onOwnRecordings.sampler.ownRecordings = true
	}
	return nil
}

// fetchScenario has a side write its scenario, which may be in no file of the repository.
func (sm *sampler) fetchScenario(ctx context.Context, s side) (*fixtures.Scenario, error) {
	path := sm.suites[s].version.Scratch("yaml")
	if _, err := sm.run(ctx, s, 0, gotool.Run{Benchtime: "1x", Env: []string{samples.WriteLoadVariable + "=" + path}}); err != nil {
		return nil, err
	}
	return fixtures.LoadProgram(path)
}

func (sm *sampler) useLoad(load *fixtures.Scenario) error {
	sm.load = sm.suites[after].version.Scratch("yaml")
	return os.WriteFile(sm.load, load.YAML(), 0o600)
}

// complete returns a scenario's load, with the other's models, prices, times and tools where it has none.
func complete(s, other *fixtures.Scenario) *fixtures.Scenario {
	load := &fixtures.Scenario{
		Name:     "shared",
		Arrivals: s.Arrivals,
		Rates:    ledger.Rates{Per1KTokens: cmp.Or(s.Rates.Per1KTokens, other.Rates.Per1KTokens)},
		Models:   overlay(other.Models, s.Models),
		Tools:    overlay(other.Tools, s.Tools),
	}
	// A side's own recordings answer what these do not, so they need no completing unless there are none.
	if load.Recordings = s.Recordings; len(load.Recordings) == 0 {
		load.Recordings = other.Recordings
	}
	for name, own := range load.Models {
		model, others := own, other.Models[name]
		if !own.Timed() && !own.RateLimited() && !own.FailsByChance() && own.Burst == 0 {
			model = others // it has at most prices, rules and a capacity of its own
		}
		if !model.Timed() {
			model.FirstToken, model.PerToken, model.PerInputToken = others.FirstToken, others.PerToken, others.PerInputToken
		}
		model.Capacity = cmp.Or(own.Capacity, others.Capacity)
		model.Rules = own.Rules
		model.Prices, model.Tiers = s.Models[name].Prices, s.Models[name].Tiers
		// A well-known model has prices without any key, and the other scenario must not hide them.
		if _, isKnown := prices.FindKnown(cmp.Or(s.Models[name].Like, name)); model.Prices == nil && (!isKnown || s.Rates.Per1KTokens != 0) {
			model.Prices, model.Tiers = others.Prices, others.Tiers
		}
		load.Models[name] = model
	}
	return load
}

// overlay returns the entries of both maps, and of the second where both have a key.
func overlay[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// addControl lists a copy of a comparison, for the caller to take an edit out of.
//
// A change may edit what measures a program along with the program: its scenario, or its benchmark. As in an
// experiment, a control is the same comparison without that edit. If only the control objects, the gate cannot tell.
func (g *gateRun) addControl(c *comparison) *comparison {
	unlogged := *c.sampler
	unlogged.entries = [sides]*samples.Entry{}
	control := unlogged.comparison(c.Match)
	control.isControl = true
	g.comparisons = append(g.comparisons, control)
	return control
}

// buildOnOldTests returns the new code with the old test files. It returns nil if that is the
// old side anyway, or does not work, as when the change alters what those files call.
func (g *gateRun) buildOnOldTests(ctx context.Context, s suites, linker gotool.Linker) (*suite, error) {
	v, err := g.mix(ctx, after, before, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	if err != nil {
		return nil, err
	}
	built, err := g.build(ctx, v, s.current.pkg, linker)
	if err != nil || built.hasBinaryOf(s.old) && len(g.editedData(s.old, s.current)) == 0 {
		return nil, ctx.Err()
	}
	err = g.discover(ctx, built, g.benchInOld(s.current), nil)
	if _, failed := errors.AsType[*gotool.FailureError](err); failed {
		return nil, nil
	}
	return built, err
}

// controlRows returns what the edits to a program's scenario and benchmark add to a comparison's own rows.
func (g *gateRun) controlRows(c *comparison) []*verdict.Row {
	rows := slices.DeleteFunc(c.lost, func(lost *verdict.Row) bool {
		return slices.ContainsFunc(c.rows, func(row *verdict.Row) bool { return row.Unit == lost.Unit && row.Verdict == lost.Verdict })
	})
	if g.Objection(c.rows) != nil {
		return rows
	}
	consult := func(edited string, control []*verdict.Row) {
		if row := g.Objection(control); row != nil {
			reason := "the change passes only with its edit to the " + edited + ": under the old one, " + finding(row)
			rows = append(rows, g.EditDoubt(c.Match, edited, reason))
		}
	}
	if c.underOldLoad != nil {
		consult(verdict.EditedScenario, c.underOldLoad.rows)
	}
	if c.onOldTests != nil {
		// The old test files may hold prompts that the new replies no longer match, so only a proven loss counts.
		consult(verdict.EditedBenchmark, regressions(c.onOldTests))
	}
	if c.onOwnRecordings != nil {
		if row := g.Objection(regressions(c.onOwnRecordings)); row != nil {
			rows = append(rows, g.RecordingDoubt(c.Match, finding(row)))
		}
	}
	return rows
}

func regressions(control *comparison) []*verdict.Row {
	return stats.Filter(control.rows, func(row *verdict.Row) bool { return row.Verdict == verdict.Regressed })
}

// finding says what a control's row objects to.
func finding(row *verdict.Row) string {
	text := cmp.Or(row.Reason, fmt.Sprintf("%s is %s", row.Unit, row.Verdict))
	if row.Change != nil {
		text += ", at " + doc.Change(*row.Change)
	}
	return text
}
