// Package scoreboard writes experiments for people to read: who cost what, who earned what, and
// what each agent or limit changes. Each of its types is also a command's JSON.
package explore

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// Subject says what was run, and which kinds of figure it can have. Its methods write
// dollars so that an unknown or partial cost never looks exact.
type Subject struct {
	Scenario string `json:"scenario"`
	Valued   bool   `json:"valued"`
	Priced   bool   `json:"priced"`
	outcome.Coverage
	// Seed is nil if nothing is drawn.
	Seed *int64 `json:"seed,omitempty"`
}

func subjectOf(s *fixtures.Scenario) Subject {
	subject := Subject{Scenario: s.Name, Valued: s.Valued(), Priced: s.Priced(), Coverage: outcome.CoverageOf(s)}
	if s.HasChance() {
		subject.Seed = cmp.Or(s.Seed, new(int64(1)))
	}
	return subject
}

// total is for a cost that all tasks have a part in.
func (s Subject) total(m ledger.Money) string {
	return doc.Known(s.Priced, outcome.Total(m, s.Coverage))
}

func (s Subject) money(m ledger.Money) string { return doc.Known(s.Priced, m) }

func (s Subject) agentCost(a *outcome.Agent) string {
	return doc.Known(s.Priced, outcome.Part(a.Cost, a.PartlyPriced))
}

// perOutcome tells a cost that is undefined, for want of outcomes, from one that is not known.
func (s Subject) perOutcome(cost *ledger.Money, outcomesKnown bool) string {
	switch {
	case cost != nil:
		return s.total(*cost)
	case outcomesKnown && s.Priced:
		return "undefined"
	}
	return "unknown"
}

func (s Subject) caveats() []string {
	caveats := []string{outcome.Simulated}
	if !s.Priced {
		caveats[0] = outcome.NoPrices
	}
	caveats = append(caveats, outcome.Caveats(s.Coverage)...)
	if !s.Valued {
		caveats = append(caveats, outcome.NoValues)
	}
	if s.Seed != nil {
		caveats = append(caveats, fmt.Sprintf("These are the draws of one seed (%d); flowbench simulate shows how much the figures vary.", *s.Seed))
	}
	return caveats
}

// simulatedTimes goes under the times of a run that the simulator made.
const simulatedTimes = "Times are simulated: they are those of a scheduler with no overhead."

// where says what made a run, to follow the scenario's name in a title.
func where(runner, backend string) string {
	if runner == "" || runner == SimulatorName {
		return "in the simulator"
	}
	return "on " + doc.Runner(runner, backend)
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func percent(part, whole ledger.Money) float64 { return 100 * float64(part) / float64(whole) }
