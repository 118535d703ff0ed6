package table

import (
	"strings"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// What goes under a table with dollars in it, and one that lacks figures.
const (
	Simulated = "Dollars are simulated, at the scenario's rates."
	NoValues  = "Values are missing, not zero: give the tasks a value in the scenario."
	NoPrices  = "Prices are missing, not zero: add rates or models to the scenario."
)

// Caveats returns what has to stand under a cost that is not the whole, exact bill.
func Caveats(c fixtures.Coverage) (caveats []string) {
	unmetered := "the usage of " + Count(c.UnmeteredTasks, "task") + " is not fully known"
	switch {
	case c.PartlyPriced:
		var gaps []string
		if c.UnpricedTokens > 0 {
			gaps = append(gaps, unpriced(c))
		}
		if c.UnmeteredTasks > 0 {
			gaps = append(gaps, unmetered)
		}
		caveats = append(caveats, "Partly priced, so the cost is a lower bound: "+strings.Join(gaps, ", and ")+".")
	case c.UnmeteredTasks > 0:
		caveats = append(caveats, "The tokens are a lower bound: "+unmetered+".")
	}
	if c.Estimated {
		caveats = append(caveats, "Estimated: the usage or the price of "+Count(c.EstimatedTasks, "task")+" is an estimate.")
	}
	return caveats
}

func unpriced(c fixtures.Coverage) string {
	text := "there is no price for " + Count(c.UnpricedTokens, "token")
	if len(c.UnpricedModels) > 0 {
		text += " (" + List(c.UnpricedModels, ", ") + ")"
	}
	return text
}

// Total writes a bill so that it cannot be taken for more certain than it is.
func Total(cost ledger.Money, c fixtures.Coverage) string { return Certainty(c) + cost.String() }

// Certainty returns the words that go before a cost that is not the whole, exact bill.
func Certainty(c fixtures.Coverage) string {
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
	return Known(cost > 0 || !partlyPriced, Total(cost, fixtures.Coverage{PartlyPriced: partlyPriced}))
}
