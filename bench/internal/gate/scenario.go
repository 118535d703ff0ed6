package gate

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// A change that edits a program's scenario edits its own yardstick. So both sides run under one load:
// the new arrivals, models and tools, completed with what only the old scenario has. If the old load,
// completed likewise, is another, they run under that too. Either could be the true one, and the
// change passes only if it does under both.

// scenarioFile returns the name in the repository of the file that a program's benchmark read, or "".
func (s *suite) scenarioFile(result *samples.Benchmark) string {
	if result == nil || result.Basis == nil {
		return ""
	}
	return filepath.Join(s.folder, result.Basis.Scenario)
}

// onlyScenarioChanged reports whether the two sides are one program. Under one scenario they would be one run.
func (j *job) onlyScenarioChanged(old, current *suite, result *samples.Benchmark) bool {
	scenario := current.scenarioFile(result)
	others := slices.DeleteFunc(slices.Clone(old.version.changes), func(name string) bool {
		return name == scenario || isCode(name) // code that is in the binary is known to be the same
	})
	return scenario != "" && old.sameBinary && !j.dependsOn(old, others) && !j.dependsOn(current, others)
}

// shareScenario makes a comparison's two sides run under the new load, and adds another under the old one if need be.
func (j *job) shareScenario(ctx context.Context, c *comparison) error {
	sm := c.sampler
	oneProgram := j.onlyScenarioChanged(sm.suites[before], sm.suites[after], c.New)
	if !oneProgram && c.Old.Hash == c.New.Hash {
		return nil
	}
	c.lost = j.LostFromScenario(c.Match)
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
		c.underOldLoad = j.addControl(c)
		if err := c.underOldLoad.sampler.useLoad(oldLoad); err != nil {
			return err
		}
	}
	return sm.useLoad(newLoad)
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
		Rates: ledger.Rates{
			Per1KTokens: cmp.Or(s.Rates.Per1KTokens, other.Rates.Per1KTokens),
			Models:      overlay(other.Rates.Models, s.Rates.Models),
			Tiers:       overlay(other.Rates.Tiers, s.Rates.Tiers),
		},
		Models: overlay(other.Models, s.Models),
		Tools:  overlay(other.Tools, s.Tools),
	}
	for name, model := range load.Models {
		others := other.Models[name]
		if !model.Timed() && !model.RateLimited() && !model.FailsByChance() && model.Burst == 0 {
			capacity := model.Capacity // all that it has, but for its prices
			model = others
			model.Capacity = capacity
		}
		if !model.Timed() {
			model.FirstToken = others.FirstToken
			model.PerToken = others.PerToken
		}
		model.Capacity = cmp.Or(model.Capacity, others.Capacity)
		model.Prices = nil // the rates have those of both
		model.Tiers = nil
		load.Models[name] = model
	}
	return load
}

func overlay[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
