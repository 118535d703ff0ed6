package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
)

// A Forecast is a scenario in the simulator under each combination of some settings, with several seeds.
type Forecast struct {
	name    string // the scenario's
	grid    Grid
	seeds   int
	targets Targets
	rows    []*gridRow
	choice  recommendation
}

// NewForecast checks the rows of the grid, and runs nothing.
func NewForecast(ctx context.Context, s *fixtures.Scenario, grid Grid, seeds int, targets Targets) (*Forecast, error) {
	rows, err := grid.rows(ctx, s, seeds)
	if err != nil {
		return nil, err
	}
	return &Forecast{name: s.Name, grid: grid, seeds: seeds, targets: targets, rows: rows}, nil
}

// Run makes the runs, and chooses a row. The other methods need it to have succeeded.
func (f *Forecast) Run(ctx context.Context, progress Progress) error {
	if err := runRows(ctx, simulator{}, f.rows, f.seeds, 0, progress); err != nil {
		return err
	}
	f.choice = recommend(f.rows, f.targets)
	return nil
}

// Write adds the result to a document.
func (f *Forecast) Write(d *doc.Doc) {
	d.Title(f.title())
	d.Say(f.premises()...)
	d.Table(f.latencyTable(), f.billTable(), f.timeTable())
	d.Say(f.conclusions()...)
	d.Say(f.caveats()...)
}

// title says what was run, and how sure the figures are.
func (f *Forecast) title() string {
	title := f.name
	if copies := f.rows[0].Scenario.Copies; copies > 1 {
		title += fmt.Sprintf(" × %d", copies)
	}
	title += " in the simulator: "
	switch {
	case !f.anyRow(hasChance):
		return title + "exact, as nothing is left to chance"
	case f.seeds == 1:
		return title + "one seed, so there are no intervals"
	}
	return title + fmt.Sprintf("means over %d seeds, ± their 95%% intervals", f.seeds)
}

// premises says what all the rows have in common.
func (f *Forecast) premises() (sentences []string) {
	if len(f.grid.Fixed) > 0 {
		sentences = append(sentences, "With "+describe(f.grid.Fixed)+".")
	}
	first := f.rows[0]
	differs := func(r *gridRow) bool { return r.load() != first.load() || r.Workflows != first.Workflows }
	if first.load() > 0 && !f.anyRow(differs) && !first.swamped() {
		workflows := doc.Count(int64(first.Workflows.Mean), "workflow")
		sentences = append(sentences, fmt.Sprintf("A run is %s, which arrive at %s.", workflows, formatRate(first.load())))
	}
	return sentences
}

// caveats says what the figures are, and what they are not.
func (f *Forecast) caveats() []string {
	caveats := []string{"Times are simulated, and are those of the workflows that succeed, from their arrival."}
	if f.anyRow(hasChance) && !f.allRows(hasChance) {
		exact := f.names(func(r *gridRow) bool { return r.Exact })
		caveats = append(caveats, "Exact, as nothing is left to chance: "+exact+".")
	}
	for _, r := range f.rows {
		caveats = append(caveats, r.Notes()...)
	}
	return doc.Distinct(caveats)
}

// Warnings says which figures should not be trusted, and where a row may bill other than was meant.
func (f *Forecast) Warnings() (warnings []string) {
	for _, r := range f.rows {
		warnings = append(warnings, r.Scenario.Warnings()...)
		for _, setting := range r.PriceOnly {
			warnings = append(warnings, priceOnlyWarning(setting))
		}
	}
	warnings = doc.Distinct(warnings)
	// A percentile needs five workflows beyond it, or it is little more than the slowest one.
	for _, tail := range []struct {
		subject string
		needs   float64
	}{{"p95 and p99 rest", 100}, {"p99 rests", 500}} {
		tooFew := func(r *gridRow) bool { return r.P95.Known() && r.Succeeded.Mean < tail.needs }
		if !f.anyRow(tooFew) {
			continue
		}
		where := ""
		if !f.allRows(tooFew) {
			where = " with " + f.names(tooFew)
		}
		fix := "record more traffic"
		switch {
		case f.rows[0].Scenario.Arrivals == nil:
			fix = "add arrivals, or raise --copies"
		case hasArrivalCount(f.rows[0]):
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
func hasArrivalCount(r *gridRow) bool {
	return r.Scenario.Arrivals != nil && len(r.Scenario.Arrivals.Times) == 0
}

// label names settings briefly: by their last keys, unless two axes share one.
func (f *Forecast) label(settings []fixtures.Setting) string {
	if len(settings) == 0 {
		return f.name
	}
	short := slices.Clone(settings)
	for i, s := range settings {
		isNamesake := func(a gridAxis) bool { return a.Path != s.Path && lastKey(a.Path) == lastKey(s.Path) }
		if !slices.ContainsFunc(f.grid.Axes, isNamesake) {
			short[i].Path = lastKey(s.Path)
		}
	}
	return describe(short)
}

func (f *Forecast) rowLabel(r *gridRow) string { return f.label(r.Varied) }

func lastKey(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// names lists the rows that have the property.
func (f *Forecast) names(has func(*gridRow) bool) string {
	return doc.ListOf(stats.Filter(f.rows, has), f.rowLabel)
}

func (f *Forecast) anyRow(has func(*gridRow) bool) bool { return slices.ContainsFunc(f.rows, has) }

func (f *Forecast) allRows(has func(*gridRow) bool) bool {
	return len(stats.Filter(f.rows, has)) == len(f.rows)
}

func hasChance(r *gridRow) bool { return !r.Exact }

func isPriced(r *gridRow) bool { return r.Priced }

func isValued(r *gridRow) bool { return r.Valued }
