// Package findings finds waste in a user's program by experiment, with no hook in the program.
//
// The provider gives every reply, so it can change one and see what follows. [Find] takes these steps:
//
//  1. Run the program again as it is. Whatever differs then is noise, such as an ID (compare.go).
//  2. Run it with a mark in every reply. Where a mark comes out, that reply is read (marks.go).
//  3. Suspect what is left, kind by kind (unread.go, constant.go, duplicate.go, serial.go, cache.go, tools.go). A suspicion
//     is a claim that something does not depend on an agent's reply. Runs with other replies try to refute it (claim.go, votes.go, alter.go).
//  4. Run the program as if it were mended: the provider makes a call free, answers it sooner, or bills
//     another prompt. What that run saves is the finding's saving.
//  5. Run it with all the mends together, since savings overlap.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// The kinds of finding.
const (
	Unread     = "unread"
	Duplicate  = "duplicate"
	CacheBreak = "cache-break"
	Uncached   = "uncached"
	Serial     = "serial"
	UnusedTool = "unused-tool"
)

// Kinds has them all.
var Kinds = []string{Unread, Duplicate, CacheBreak, Uncached, Serial, UnusedTool}

// A Finding is waste that an experiment has shown.
type Finding struct {
	Kind  string `json:"kind"`
	Agent string `json:"agent"`
	Saving
	// These are sentences with none of the prompts' text. Unless says what the experiment cannot show.
	Evidence string `json:"evidence"`
	Fix      string `json:"fix"`
	Unless   string `json:"unless"`

	quotes []string
	mend   mend
}

// A mend makes a run as it would be without some waste. Each run gets a new function, which may keep state.
type mend func() editor

// An editor adds its change to those that a call has so far.
type editor func(c *provider.Call, e *provider.Edit)

// A Saving is that of one run of all the arrivals.
type Saving struct {
	// Cost is nil if the scenario has no prices.
	Cost   *ledger.Money `json:"saves_nanousd"`
	P95    time.Duration `json:"saves_p95_ns"`
	Mean   time.Duration `json:"saves_mean_ns"`
	Tokens int64         `json:"saves_tokens"`
}

// A Report has the findings, the largest first.
type Report struct {
	Findings []*Finding `json:"findings"`
	// Together is what mending all of them saves. It is nil if there are none, or if that run failed.
	Together *Saving `json:"together"`
	// Untested has what may hide a finding.
	Untested    []Untested `json:"untested"`
	Experiments int        `json:"experiments"`

	// Notes are sentences on how to read the rest.
	Notes []string `json:"notes"`

	whole  *outcome.Record
	quotes []string
}

// Untested says why some kinds could not be looked for, in all of the program or in a part.
type Untested struct {
	Kinds []string `json:"kinds"`
	Why   string   `json:"why"` // clauses: the cause, and then the fix
}

// A Runner runs the program once more, with those options. The run must keep its text, and name its agents.
// It returns nil and no error if the program does not come to its end, since an experiment may well cause that.
type Runner func(provider.Options) (*outcome.Record, error)

// Find experiments on the program that made the whole run. Any runs that the caller has without an agent spare it some of its own.
func Find(whole *outcome.Record, without []*outcome.Record, run Runner) (*Report, error) {
	l := newLab(whole, run)
	l.without = without
	l.traceMarks()
	l.findUnread()
	l.findDuplicates()
	l.findSerial()
	l.findCacheWaste()
	l.findUnusedTools()

	r := l.report
	if r.Has(Unread) || r.Has(Duplicate) {
		l.note("A call that is waste can hide another, so run this again once it is gone.")
	}
	slices.SortStableFunc(r.Findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(b.cost(), a.cost()), cmp.Compare(b.P95, a.P95), cmp.Compare(b.Tokens, a.Tokens))
	})
	var mends []mend
	for _, f := range r.Findings {
		mends = append(mends, f.mend)
	}
	if len(mends) == 1 {
		r.Together = &r.Findings[0].Saving
	} else if len(mends) > 1 {
		if mended := l.runWith(mends...); mended != nil {
			r.Together = new(l.savingOf(mended))
		}
	}
	return r, *l.err
}

func (s Saving) cost() ledger.Money { return *cmp.Or(s.Cost, new(ledger.Money)) }

// Has reports whether there is a finding of that kind.
func (r *Report) Has(kind string) bool {
	return slices.ContainsFunc(r.Findings, func(f *Finding) bool { return f.Kind == kind })
}

// Write writes the findings for people.
func (r *Report) Write(d *doc.Doc) {
	d.Title("Findings, from " + doc.Count(r.Experiments, "experiment"))
	if len(r.Findings) == 0 {
		d.Say("No waste was found.")
	}
	for i, f := range r.Findings {
		d.Subtitle(fmt.Sprintf("%d. %s, %s: saves %s", i+1, f.Kind, outcome.AgentName(f.Agent), r.describe(f.Saving)))
		d.Say(f.Evidence, "Fix: "+f.Fix, f.Unless)
		d.Quote(f.quotes...)
	}
	var closing []string
	switch {
	case len(r.Findings) < 2:
	case r.Together == nil:
		closing = append(closing, "Savings may overlap, so do not add them. The run with all of them mended failed.")
	default:
		closing = append(closing, "Savings may overlap, so do not add them. Mended together, these save "+r.describe(*r.Together)+".")
		if r.Together.cost() < r.Findings[0].cost()*9/10 {
			closing = append(closing, "That is less than the first saves alone: one mend undoes another, as calls that are sent together miss each other's cache.")
		}
	}
	for _, u := range r.Untested {
		closing = append(closing, "Not tested for "+strings.Join(u.Kinds, " or ")+": "+u.Why+".")
	}
	d.Say(append(closing, r.Notes...)...)
	d.Quote(r.quotes...)
}

// describe returns what follows the word "saves".
func (r *Report) describe(s Saving) string {
	latency := "none of the p95"
	switch {
	case s.P95 > 0:
		latency = doc.Time(s.P95) + " of the p95"
	case s.P95 < 0:
		latency = "adds " + doc.Time(-s.P95) + " to the p95"
	case s.Mean > 0:
		latency = doc.Time(s.Mean) + " of the mean, but none of the p95"
	}
	cost, certainty := s.cost(), r.whole.Scope().Certainty
	money := outcome.PerThousand(max(cost, -cost), len(r.whole.Workflows), certainty) + " for 1,000 workflows"
	switch {
	case cost < 0:
		return latency + ", but adds " + money
	case s.Cost == nil || cost == 0 && certainty.LowerBound:
		money = "an unknown cost"
	case cost == 0:
		money = "no money"
	case cost > 0 && !certainty.LowerBound: // a share of a partial bill would mean nothing
		money += " (" + doc.Percent(float64(cost)/float64(r.whole.Bill.Cost), 0) + ")"
	}
	return money + ", and " + latency
}
