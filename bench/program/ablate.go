package program

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// ablate measures the program whole and without each agent, and prints the comparison.
func (s *subject) ablate(b *testing.B) {
	b.Helper()
	whole := s.measureWithout(b, "", "none")
	agents := s.agents
	switch {
	case b.Failed():
		return
	case len(agents) > 0:
	case whole != nil:
		agents = whole.asked
	default: // -bench left it out
		agents = s.mustRun(b).asked
	}
	if len(agents) == 0 {
		b.Fatal("there is no agent to turn off; have the workflow ask program.Off, with the context that it is given")
	}

	a := ablation{priced: s.priced(), values: map[int64]bool{}}
	for _, agent := range agents {
		if o := s.measureWithout(b, agent, url.PathEscape(agent)); o != nil {
			a.agents = append(a.agents, ablated{name: agent, without: o.figures})
			a.noteValues(o)
		}
	}
	if whole == nil || len(a.agents) == 0 { // -bench chose only some
		return
	}
	a.with = whole.figures
	a.noteValues(whole)
	a.partlyPriced = s.lacksCosts(whole)
	var page doc.Doc
	a.write(&page, b.Name())
	for line := range strings.Lines(page.Text()) {
		fmt.Println(strings.TrimSpace("# " + line))
	}
}

// measureWithout returns nil if the sub-benchmark did not run, or failed.
func (s *subject) measureWithout(b *testing.B, agent, name string) *record {
	b.Helper()
	variant := *s
	variant.without = agent
	var o *record
	b.Run("without="+name, func(b *testing.B) {
		b.Helper()
		measured := variant.measure(b)
		if agent != "" && !slices.Contains(measured.asked, agent) {
			b.Fatalf("the program never asked program.Off about %q, so it was not turned off; it asked about %q", agent, measured.asked)
		}
		o = measured
	})
	return o
}

// An ablation is the figures of one seed, with all the agents and without each.
type ablation struct {
	with                 figures
	agents               []ablated
	priced, partlyPriced bool
	values               map[int64]bool // all that a workflow returned with success, in any of the runs
}

func (a *ablation) noteValues(o *record) {
	for _, w := range o.workflows {
		if w.Err == nil {
			a.values[w.Value] = true
		}
	}
}

type ablated struct {
	name    string
	without figures
}

// The verdicts are those of flowbench ablate.
const (
	valuable = "valuable"
	noValue  = "no-value"
	unvalued = "unvalued"
)

func (a *ablation) verdict(agent ablated) string {
	switch {
	case agent.without.value < a.with.value:
		return valuable
	case len(a.values) == 1: // a value that never varies measures nothing
		return unvalued
	}
	return noValue
}

func (a *ablation) write(p *doc.Doc, benchmark string) {
	p.Title(fmt.Sprintf("%s with and without each agent, simulated", benchmark))
	var rows [][]string
	var conclusions []string
	for _, agent := range a.agents {
		row := []string{agent.name, a.verdict(agent), fmt.Sprint(a.with.value), fmt.Sprint(agent.without.value)}
		rows = append(rows, append(row,
			doc.Known(a.priced, a.with.cost), doc.Known(a.priced, agent.without.cost),
			p95Of(a.with), p95Of(agent.without),
			fmt.Sprint(a.with.failed), fmt.Sprint(agent.without.failed),
		))
		switch a.verdict(agent) {
		case noValue:
			conclusions = append(conclusions, a.describeShare(agent, "adds no value"))
		case unvalued:
			conclusions = append(conclusions, a.describeShare(agent, "adds an unknown value"))
		}
	}
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Word.Columns("verdict"),
		doc.Figure.Columns("value with", "without", "cost with", "without", "p95 with", "without", "failed with", "without"),
	)
	table.Rows = rows
	p.Table(table)
	switch {
	case len(conclusions) == 0:
		conclusions = []string{"Each of these agents adds value."}
	case len(a.values) == 1:
		conclusions = append(conclusions, "Every workflow returns the same value, so there is no telling whether an agent is worth its cost.")
	}
	p.Say(conclusions...)
}

func p95Of(f figures) string { return doc.Known(f.succeeded > 0, doc.Time(f.p95)) }

func (a *ablation) describeShare(agent ablated, worth string) string {
	sentence := agent.name + " " + worth
	saved := a.with.cost - agent.without.cost
	switch {
	case saved <= 0:
	case a.partlyPriced: // a share of a partial bill would mean nothing
		sentence += fmt.Sprintf(", and at least %v to the bill", saved)
	default:
		sentence += fmt.Sprintf(", and %v to the bill (%.0f%% of it)", saved, 100*float64(saved)/float64(a.with.cost))
	}
	if a.with.p95 > agent.without.p95 && agent.without.succeeded > 0 {
		sentence += ", and " + doc.Time(a.with.p95-agent.without.p95) + " to the p95"
	}
	return sentence + "."
}
