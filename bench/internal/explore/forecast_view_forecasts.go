// Package forecasts writes what simulate found: for people, as JSON, and in the Go benchmark format.
package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
)

// A Forecast is a grid's rows, once they have run, and the choice among them.
type Forecast struct {
	Scenario string
	Grid     Grid
	Seeds    int
	Targets  Targets
	Rows     []*Row
	Choice   Recommendation
}

// Write implements the command's result.
func (f *Forecast) Write(p *doc.Doc) {
	p.Title(f.Title())
	p.Say(f.Premises()...)
	p.Table(f.LatencyTable(), f.BillTable(), f.TimeTable())
	p.Say(f.Conclusions()...)
	p.Say(f.Caveats()...)
}

// Title says what was run, and how sure the figures are.
func (f *Forecast) Title() string {
	title := f.Scenario
	if copies := f.Rows[0].Scenario.Copies; copies > 1 {
		title += fmt.Sprintf(" × %d", copies)
	}
	title += " in the simulator: "
	switch {
	case !f.anyRow(hasChance):
		return title + "exact, as nothing is left to chance"
	case f.Seeds == 1:
		return title + "one seed, so there are no intervals"
	}
	return title + fmt.Sprintf("means over %d seeds, ± their 95%% intervals", f.Seeds)
}

// Premises says what all the rows have in common.
func (f *Forecast) Premises() (sentences []string) {
	if len(f.Grid.Fixed) > 0 {
		sentences = append(sentences, "With "+Describe(f.Grid.Fixed)+".")
	}
	first := f.Rows[0]
	differs := func(r *Row) bool { return r.Load() != first.Load() || r.Workflows != first.Workflows }
	if first.Load() > 0 && !f.anyRow(differs) && !first.Swamped() {
		workflows := doc.Count(int64(first.Workflows.Mean), "workflow")
		sentences = append(sentences, fmt.Sprintf("A run is %s, which arrive at %s.", workflows, Rate(first.Load())))
	}
	return sentences
}

// Caveats says what the figures are, and what they are not.
func (f *Forecast) Caveats() []string {
	caveats := []string{"Times are simulated, and are those of the workflows that succeed, from their arrival."}
	if f.anyRow(hasChance) && !f.allRows(hasChance) {
		exact := f.names(func(r *Row) bool { return r.Exact })
		caveats = append(caveats, "Exact, as nothing is left to chance: "+exact+".")
	}
	if f.anyRow(isPriced) {
		caveats = append(caveats, outcome.Simulated)
	}
	if !f.allRows(isPriced) {
		caveats = append(caveats, outcome.NoPrices)
	}
	for _, r := range f.Rows {
		caveats = appendNew(caveats, outcome.Caveats(outcome.CoverageOf(r.Scenario))...)
	}
	if !f.allRows(isValued) {
		caveats = append(caveats, outcome.NoValues)
	}
	return caveats
}

// Warnings says which figures should not be trusted, and where a row may bill other than was meant.
func (f *Forecast) Warnings() (warnings []string) {
	for _, r := range f.Rows {
		warnings = appendNew(warnings, r.Scenario.Warnings()...)
		for _, setting := range r.PriceOnly {
			warnings = appendNew(warnings, priceOnlyWarning(setting))
		}
	}
	// A percentile needs five workflows beyond it, or it is little more than the slowest one.
	for _, tail := range []struct {
		subject string
		needs   float64
	}{{"p95 and p99 rest", 100}, {"p99 rests", 500}} {
		tooFew := func(r *Row) bool { return r.P95.Known() && r.Succeeded.Mean < tail.needs }
		if !f.anyRow(tooFew) {
			continue
		}
		where := ""
		if !f.allRows(tooFew) {
			where = " with " + f.names(tooFew)
		}
		fix := "record more traffic"
		switch {
		case f.Rows[0].Scenario.Arrivals == nil:
			fix = "add arrivals, or raise --copies"
		case hasArrivalCount(f.Rows[0]):
			fix = "raise arrivals.count"
		}
		const warning = "%s on too few workflows%s, as under %g succeed in a run; %s"
		return append(warnings, fmt.Sprintf(warning, tail.subject, where, tail.needs, fix))
	}
	return warnings
}

func priceOnlyWarning(s fixtures.Setting) string {
	const warning = "%s changes the price but not the time of tasks that have their own delay; " +
		"to use the model's time, add --set %sdelay=none, and give the model a first_token and a per_token"
	return fmt.Sprintf(warning, s.Path, strings.TrimSuffix(s.Path, lastKey(s.Path)))
}

// hasArrivalCount reports whether arrivals.count can be raised. Recorded times fix it.
func hasArrivalCount(r *Row) bool {
	return r.Scenario.Arrivals != nil && len(r.Scenario.Arrivals.Times) == 0
}

// Label names settings briefly: by their last keys, unless two axes share one.
func (f *Forecast) Label(settings []fixtures.Setting) string {
	if len(settings) == 0 {
		return f.Scenario
	}
	short := slices.Clone(settings)
	for i, s := range settings {
		isNamesake := func(a Axis) bool { return a.Path != s.Path && lastKey(a.Path) == lastKey(s.Path) }
		if !slices.ContainsFunc(f.Grid.Axes, isNamesake) {
			short[i].Path = lastKey(s.Path)
		}
	}
	return Describe(short)
}

func lastKey(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// names lists the rows that have the property.
func (f *Forecast) names(has func(*Row) bool) string {
	var names []string
	for _, r := range f.Rows {
		if has(r) {
			names = append(names, f.Label(r.Varied))
		}
	}
	return doc.List(names, ", ")
}

func (f *Forecast) anyRow(has func(*Row) bool) bool { return slices.ContainsFunc(f.Rows, has) }

func (f *Forecast) allRows(has func(*Row) bool) bool {
	return !f.anyRow(func(r *Row) bool { return !has(r) })
}

func hasChance(r *Row) bool { return !r.Exact }
func isPriced(r *Row) bool  { return r.Scenario.Priced() }
func isValued(r *Row) bool  { return r.Scenario.Valued() }

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
