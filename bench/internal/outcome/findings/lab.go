package findings

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// A lab runs experiments on one program, and compares them with its whole run.
type lab struct {
	whole   *outcome.Record
	without []*outcome.Record
	run     Runner
	err     *error // after one, nothing more is run
	// standing has the changes that every run gets.
	standing []mend
	report   *Report

	calls   []provider.Call            // the whole run's that a model answered
	agents  []string                   // in the order of their first calls
	of      map[string][]provider.Call // by agent
	steps   [][]*outcome.Step
	prompts map[provider.Place]uint32

	// control is the whole run once more. A workflow is steady if the two differ in no more than some words.
	base, control *trace
	isSteady      map[int]bool
	isShuffled    bool // some text has its pieces in another order there

	marks
	others      map[string]*alterations // by agent
	trials      map[string]*difference
	isDuplicate map[provider.Place]bool
	// isUnmatched has the agents whose vectors changed nothing.
	isUnmatched map[string]bool
}

// noWorkflow is the arrival of the calls that belong to none. They are compared as if they were one.
const noWorkflow = -1

func newLab(whole *outcome.Record, run Runner) *lab {
	l := &lab{
		whole: whole, run: run, err: new(error), isUnmatched: map[string]bool{}, report: &Report{whole: whole, Findings: []*Finding{}, Untested: []Untested{}, Notes: []string{}},
		calls: answered(whole), of: map[string][]provider.Call{}, steps: whole.Steps(), prompts: map[provider.Place]uint32{},
		others: map[string]*alterations{}, trials: map[string]*difference{}, isDuplicate: map[provider.Place]bool{},
	}
	for _, calls := range stats.GroupBy(l.calls, func(c provider.Call) string { return c.Agent }) {
		l.agents = append(l.agents, calls[0].Agent)
		l.of[calls[0].Agent] = calls
	}
	for _, c := range l.calls {
		l.prompts[c.Place()] = c.Prompt
	}
	l.base, l.control = traceOf(whole), traceOf(l.runWith())
	l.explainUnsteady(l.findSteady())
	if whole.Command != nil && whole.Command.RealTime != "" {
		l.note("In real time the savings vary, and a time in a prompt or in the output can make a reply look read.")
	}
	if loose := stats.Filter(l.calls, func(c provider.Call) bool { return c.Arrival == noWorkflow }); len(loose) > 0 {
		fix := "pass the workflow's context on to them"
		if whole.Command != nil {
			fix = "space the arrivals so that one ends before the next, and have the service answer only when its calls are done"
		}
		l.untested(fmt.Sprintf("%d of the %d calls belong to no known workflow; %s", len(loose), len(l.calls), fix), Duplicate, Serial)
	}
	return l
}

func answered(r *outcome.Record) []provider.Call {
	return stats.Filter(r.Calls, func(c provider.Call) bool { return c.Status == http.StatusOK && c.Tool == "" && c.Dialogue != nil })
}

func (l *lab) untested(why string, kinds ...string) {
	if !slices.ContainsFunc(l.report.Untested, func(u Untested) bool { return u.Why == why && slices.Equal(u.Kinds, kinds) }) {
		l.report.Untested = append(l.report.Untested, Untested{kinds, why})
	}
}

func (l *lab) note(sentence string) { l.report.Notes = doc.Distinct(append(l.report.Notes, sentence)) }

// runWith returns nil if the run does not come to its end.
func (l *lab) runWith(mends ...mend) (r *outcome.Record) {
	if *l.err != nil {
		return nil
	}
	var editors []editor
	for _, m := range slices.Concat(l.standing, mends) {
		editors = append(editors, m())
	}
	l.report.Experiments++
	r, *l.err = l.run(provider.Options{Prompts: l.prompts, Edit: func(c *provider.Call) (e provider.Edit) {
		for _, edit := range editors {
			edit(c, &e)
		}
		return e
	}})
	return r
}

// stateless makes a mend of a function that keeps nothing between calls.
func stateless(edit editor) mend { return func() editor { return edit } }

// add keeps a finding, with what the mended run has saved. A run that is nil leaves it untested.
func (l *lab) add(f *Finding, mended *outcome.Record) {
	if mended == nil {
		l.untested("the run in which "+outcome.AgentName(f.Agent)+" was mended did not come to its end", f.Kind)
		return
	}
	f.Saving = l.savingOf(mended)
	if more := mended.Figures().Failed - l.whole.Figures().Failed; more > 0 {
		f.Evidence += fmt.Sprintf(" But %d more of the workflows failed in the mended run, which may be a part of the saving.", more)
	}
	if first := l.of[f.Agent][0]; first.Sketch != "" || first.RecordedAgent == f.Agent { // its name may say nothing
		if text := recording.Instructions(first.Blocks); text != "" {
			f.quotes = slices.Insert(f.quotes, 0, fmt.Sprintf("its instructions begin %.70q", text))
		}
	}
	l.report.Findings = append(l.report.Findings, f)
}

func (l *lab) savingOf(mended *outcome.Record) Saving {
	before, after := l.whole.Figures(), mended.Figures()
	s := Saving{Tokens: before.Tokens - after.Tokens}
	if l.whole.Scope().Priced {
		s.Cost = new(before.Cost - after.Cost)
	}
	if before.Latency.Times != nil && after.Latency.Times != nil { // under a millisecond is the provider's own jitter
		s.P95 = (before.Latency.P95 - after.Latency.P95).Round(time.Millisecond)
		s.Mean = (before.Latency.Mean - after.Latency.Mean).Round(time.Millisecond)
	}
	return s
}
