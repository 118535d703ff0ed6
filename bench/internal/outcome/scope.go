package outcome

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// What goes under a table with dollars in it, and one that lacks figures.
const (
	Simulated = "Dollars are simulated, at the scenario's rates."
	NoValues  = "Values are missing, not zero: give the tasks a value in the scenario."
	// NoValueLine is for a command.
	NoValueLine = "The value is unknown, not zero: have each workflow print a line \"flowbench-value: N\"."
	NoPrices    = "Prices are missing, not zero: add rates or models to the scenario."
)

// A Scope says which figures the runs of a scenario or a program have, and how to read them.
type Scope struct {
	Valued bool `json:"valued"`
	Priced bool `json:"priced"` // the opposite of the certainty's Unknown, as JSON spells it
	Coverage
	// ByWorkflow is set if a run is many workflows, each with a latency, and not one piece of work.
	ByWorkflow bool `json:"-"`
	// Speed is how much faster than the scenario the runs go. It is 0 if no time is scaled back.
	Speed float64 `json:"speed,omitempty"`
}

// ScopeOf returns the scope of the runs of a scenario with tasks.
func ScopeOf(s *fixtures.Scenario) Scope {
	return Scope{Valued: s.Valued(), Priced: s.Priced(), Coverage: CoverageOf(s), ByWorkflow: s.ByWorkflow()}
}

// SeedOf returns the seed of the scenario's draws, which is 1 unless it gives one.
func SeedOf(s *fixtures.Scenario) int64 { return *cmp.Or(s.Seed, new(int64(1))) }

// OwnTime turns a time of a faster run into the scenario's own. A latency is held
// against a target, such as 20 s, which knows nothing of the speed.
func (s Scope) OwnTime(d time.Duration) time.Duration {
	if s.Speed == 0 || s.Speed == 1 { // a float64 would round a duration of months
		return d
	}
	const longest = float64(1 << 62) // so that the product cannot overflow
	return time.Duration(min(math.Round(float64(d)*s.Speed), longest))
}

// Notes returns what has to stand under the figures of a scenario's runs.
func (s Scope) Notes() []string {
	notes := []string{Simulated}
	if !s.Priced {
		notes = []string{NoPrices}
	}
	notes = append(notes, Caveats(s.Coverage)...)
	if !s.Valued {
		notes = append(notes, NoValues)
	}
	return notes
}

// FormatCost writes a cost so that it cannot be taken for more certain than it is.
// A lower bound of 0 is unknown, so that an agent with no prices does not look free.
func FormatCost(cost ledger.Money, c ledger.Certainty) string {
	return doc.Known(cost != 0 || !c.LowerBound, c.Qualify(cost.String()))
}

// Coverage is how sure a scenario's cost is, with the reasons. The counts are those of the
// scenario's file, so they are nil if arrivals or draws give a run other ones.
type Coverage struct {
	ledger.Certainty
	UnpricedTokens *int64   `json:"unpriced_tokens,omitempty"`
	UnpricedModels []string `json:"unpriced_models,omitempty"`
	UnmeteredTasks *int     `json:"unmetered_tasks,omitempty"`
	EstimatedTasks *int     `json:"estimated_tasks,omitempty"`

	file   fixtures.Coverage
	copied bool
}

// CoverageOf returns the coverage of a run of the scenario. That of nil, a generated workload, is whole.
func CoverageOf(s *fixtures.Scenario) Coverage {
	if s == nil {
		return Coverage{UnpricedTokens: new(int64), UnmeteredTasks: new(int), EstimatedTasks: new(int)}
	}
	file := s.Coverage()
	c := Coverage{
		Certainty:      file.Certainty,
		UnpricedModels: file.UnpricedModels,
		file:           file,
		copied:         s.Copies > 1,
	}
	if !startsEachOnce(s) {
		return c
	}
	c.UnmeteredTasks = &file.UnmeteredTasks
	c.EstimatedTasks = &file.EstimatedTasks
	if !s.HasChance() {
		c.UnpricedTokens = &file.UnpricedTokens
	}
	return c
}

// startsEachOnce reports whether each workflow starts once in a copy, as recorded ones do.
func startsEachOnce(s *fixtures.Scenario) bool {
	a := s.Arrivals
	return a == nil || a.Count == 0 && len(a.Times) == len(s.Workflows())
}

// Caveats returns what has to stand under a cost that is not the whole, exact bill.
func Caveats(c Coverage) (caveats []string) {
	unmetered := "the usage of " + amount(c, c.UnmeteredTasks, "task") + " is not fully known"
	switch {
	case c.LowerBound:
		var gaps []string
		if c.file.UnpricedTokens > 0 {
			gaps = append(gaps, unpriced(c))
		}
		if c.file.UnmeteredTasks > 0 {
			gaps = append(gaps, unmetered)
		}
		if len(gaps) == 0 { // a program's, which has no tasks to count
			gaps = append(gaps, "some calls have no price")
		}
		caveats = append(caveats, "Partly priced, so the cost is a lower bound: "+strings.Join(gaps, ", and ")+".")
	case c.file.UnmeteredTasks > 0:
		caveats = append(caveats, "The tokens are a lower bound: "+unmetered+".")
	}
	if c.Estimated {
		caveats = append(caveats, "Estimated: the usage or the price of "+amount(c, c.EstimatedTasks, "task")+" is an estimate.")
	}
	return caveats
}

func unpriced(c Coverage) string {
	text := "there is no price for " + amount(c, c.UnpricedTokens, "token")
	if len(c.UnpricedModels) > 0 {
		text += " (" + doc.List(c.UnpricedModels, ", ") + ")"
	}
	return text
}

// amount writes one of the coverage's counts, and says what it counts if that is not the run.
func amount[N int | int64](c Coverage, n *N, noun string) string {
	switch {
	case n == nil:
		return "some " + noun + "s"
	case c.copied:
		return doc.Count(*n, noun) + " in each copy"
	}
	return doc.Count(*n, noun)
}
