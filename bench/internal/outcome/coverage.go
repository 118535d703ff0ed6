package outcome

import (
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// What goes under a table with dollars in it, and one that lacks figures.
const (
	Simulated = "Dollars are simulated, at the scenario's rates."
	NoValues  = "Values are missing, not zero: give the tasks a value in the scenario."
	NoPrices  = "Prices are missing, not zero: add rates or models to the scenario."
)

// Coverage is [fixtures.Coverage] as it stands beside a run's totals. The counts are those of the
// scenario's file, so they are nil if arrivals or draws give a run other ones.
type Coverage struct {
	PartlyPriced   bool     `json:"partly_priced"`
	Estimated      bool     `json:"estimated"`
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
		s = &fixtures.Scenario{}
	}
	file := s.Coverage()
	c := Coverage{
		PartlyPriced:   file.LowerBound,
		Estimated:      file.Estimated,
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
	case c.PartlyPriced:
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

// Total writes a bill so that it cannot be taken for more certain than it is.
func Total(cost ledger.Money, c Coverage) string { return Certainty(c) + cost.String() }

// Certainty returns the words that go before a cost that is not the whole, exact bill.
func Certainty(c Coverage) string {
	switch {
	case c.PartlyPriced:
		return "at least "
	case c.Estimated:
		return "about "
	}
	return ""
}

// Part writes one agent's cost, so that one with no prices does not look free.
func Part(cost ledger.Money, partlyPriced bool) string {
	return doc.Known(cost > 0 || !partlyPriced, Total(cost, Coverage{PartlyPriced: partlyPriced}))
}
