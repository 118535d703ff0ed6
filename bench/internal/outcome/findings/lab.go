package findings

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// A lab runs experiments on one program, and compares them with its whole run.
type lab struct {
	whole  *outcome.Record
	run    Runner
	err    error // after one, nothing more is run
	report *Report

	calls  []provider.Call            // the whole run's that a model answered
	agents []string                   // in the order of their first calls
	of     map[string][]provider.Call // by agent
	steps  [][]*outcome.Step
	prompts map[provider.Place]uint32

	// control is the whole run once more. A workflow is steady if the two differ in no more than some words.
	base, control *trace
	isSteady      map[int]bool
	isShuffled    bool // some text has its pieces in another order there

	marks
	others      map[string]*alterations // by agent
	trials      map[string]*difference
	isDuplicate map[provider.Place]bool
}

// noWorkflow is the arrival of the calls that belong to none. They are compared as if they were one.
const noWorkflow = -1

func newLab(whole *outcome.Record, run Runner) *lab {
	l := &lab{
		whole: whole, run: run, report: &Report{whole: whole, Findings: []*Finding{}, Untested: []Untested{}},
		calls: answered(whole), of: map[string][]provider.Call{}, steps: whole.Steps(),
		others: map[string]*alterations{}, trials: map[string]*difference{}, isDuplicate: map[provider.Place]bool{},
	}
	for _, calls := range stats.GroupBy(l.calls, func(c provider.Call) string { return c.Agent }) {
		l.agents = append(l.agents, calls[0].Agent)
		l.of[calls[0].Agent] = calls
	}
	l.prompts = map[provider.Place]uint32{}
	for _, c := range l.calls {
		l.prompts[c.Place()] = c.Prompt
	}
	l.base, l.control = traceOf(whole), traceOf(l.runWith())
	l.findSteady()
	if loose := stats.Filter(l.calls, func(c provider.Call) bool { return c.Arrival == noWorkflow }); len(loose) > 0 {
		fix := "pass the workflow's context on to them"
		if whole.Command != nil {
			fix = "space the arrivals so that one ends before the next"
		}
		l.untested(fmt.Sprintf("%d of the %d calls belong to no known workflow; %s", len(loose), len(l.calls), fix), Duplicate, Serial)
	}
	return l
}

func answered(r *outcome.Record) []provider.Call {
	return stats.Filter(r.Calls, func(c provider.Call) bool { return c.Status == http.StatusOK && c.Tool == "" && c.Dialogue != nil })
}

func (l *lab) untested(why string, kinds ...string) {
	l.report.Untested = append(l.report.Untested, Untested{kinds, why})
}

func (l *lab) note(sentence string) { l.report.notes = append(l.report.notes, sentence) }

// runWith returns nil if the run does not come to its end.
func (l *lab) runWith(mends ...mend) *outcome.Record {
	var editors []editor
	for _, m := range mends {
		editors = append(editors, m())
	}
	return l.runOptions(provider.Options{Edit: func(c *provider.Call) (e provider.Edit) {
		for _, edit := range editors {
			edit(c, &e)
		}
		return e
	}})
}

func (l *lab) runOptions(o provider.Options) (r *outcome.Record) {
	if l.err == nil {
		l.report.Experiments++
		o.Prompts = l.prompts
		r, l.err = l.run(o)
	}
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

// A trace is all that can be seen of what a program does, as texts. It leaves times out.
type trace struct {
	requests map[provider.Place][]string
	endings  []ending // by arrival
}

// An ending is how a workflow ended.
type ending struct {
	result result
	texts  []string
}

type result struct {
	value          int64
	failed, showed bool
}

// traceOf returns an empty one for nil.
func traceOf(r *outcome.Record) *trace {
	t := &trace{requests: map[provider.Place][]string{}}
	if r == nil {
		return t
	}
	for _, c := range r.Calls {
		if c.Dialogue != nil && !c.Refused {
			t.requests[c.Place()] = textsOf(&c)
		}
	}
	for _, w := range r.Workflows {
		t.endings = append(t.endings, ending{result{w.Value, w.Err != nil, w.FirstOutput != nil}, []string{w.Printed, fmt.Sprint(w.Err)}})
	}
	return t
}

// textsOf returns all that a request asks.
func textsOf(c *provider.Call) []string {
	texts := []string{fmt.Sprint(c.Model, " ", c.Tool, " ", c.Effort, " ", c.Settings)}
	for _, b := range c.Blocks {
		texts = append(texts, b.Text)
	}
	return texts
}

// findSteady leaves no workflow steady if too few are to go by.
func (l *lab) findSteady() {
	l.isSteady = map[int]bool{noWorkflow: true}
	for n := range l.base.endings {
		l.isSteady[n] = true
	}
	d := l.compare(l.control)
	for n := range d.workflows {
		delete(l.isSteady, n)
	}
	switch unsteady := len(d.workflows); {
	case unsteady == 0:
		return
	case d.workflows[noWorkflow] || 2*unsteady > len(l.base.endings):
		clear(l.isSteady)
		l.untested("two runs of one seed differ in their calls, values or output, so a change cannot be laid to a reply; "+
			"seed the program's random numbers, and print in a fixed order", Unread, Serial)
	default:
		l.note(fmt.Sprintf("%s went another way in a second run of one seed, and showed nothing about the replies.", doc.Count(unsteady, "workflow")))
	}
	l.note("The savings include that chance.")
}

// A difference is how the steady workflows of a run differ from those of the whole run.
type difference struct {
	altered []string // the agents whose replies were changed
	// changed has the calls that ask something else, and missing those that only one of the runs has.
	changed, missing map[provider.Place]bool
	// workflows has those that differ in any way, and failed those of them that now fail.
	workflows, failed map[int]bool
	// steers says that the program took another course: other calls, another value or another exit code.
	steers bool
}

func (l *lab) compare(other *trace) *difference {
	d := &difference{changed: map[provider.Place]bool{}, missing: map[provider.Place]bool{}, workflows: map[int]bool{}, failed: map[int]bool{}}
	for _, t := range []*trace{l.base, other} {
		for place := range t.requests {
			base, now := l.base.requests[place], other.requests[place]
			switch {
			case !l.isSteady[place.Arrival]:
			case base == nil || now == nil:
				d.missing[place], d.workflows[place.Arrival], d.steers = true, true, true
			case t == l.base && !l.areSame(base, l.control.requests[place], now):
				d.changed[place], d.workflows[place.Arrival] = true, true
			}
		}
	}
	for n, base := range l.base.endings {
		switch {
		case !l.isSteady[n]:
		case n >= len(other.endings) || base.result != other.endings[n].result:
			d.workflows[n], d.steers = true, true
			d.failed[n] = n >= len(other.endings) || other.endings[n].result.failed
		case !l.areSame(base.texts, l.control.endings[n].texts, other.endings[n].texts):
			d.workflows[n] = true
		}
	}
	return d
}

// areSame reports whether other has the words of base, but for those in which control differs from base too.
func (l *lab) areSame(base, control, other []string) bool {
	if len(base) != len(other) || len(base) != len(control) {
		return false
	}
	for i := range base {
		if base[i] == other[i] {
			continue
		}
		baseWords, controlWords, otherWords := words(base[i]), words(control[i]), words(other[i])
		if base[i] == control[i] || len(baseWords) != len(otherWords) || len(baseWords) != len(controlWords) {
			return false
		}
		// Where the order of some pieces is chance, two runs may agree on a place and a third not.
		own := map[string]bool{}
		for _, word := range baseWords {
			own[word] = true
		}
		isShuffled := false
		for w, word := range controlWords {
			isShuffled = isShuffled || word != baseWords[w] && own[word]
		}
		l.isShuffled = l.isShuffled || isShuffled
		for w, word := range baseWords {
			if word != otherWords[w] && word == controlWords[w] && !(isShuffled && own[otherWords[w]]) {
				return false
			}
		}
	}
	return true
}

// words splits JSON too, and keeps a time or an ID whole.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == ',' })
}

// A claim says that something does not depend on an agent's replies.
type claim struct {
	agent       string
	isRefutedBy func(*difference) bool
	// isMinor says that it is worth no run of its own. It holds only if a major one about that agent does.
	isMinor   bool
	isRefuted bool
}

// test tries to refute the claims, with each of their agents' other replies in turn.
// It changes all the agents in one run, and one at a time only if that refutes a claim.
func (l *lab) test(claims []*claim) {
	var open map[string]bool
	findOpen := func() {
		open = map[string]bool{}
		for _, c := range claims {
			open[c.agent] = open[c.agent] || !c.isRefuted && !c.isMinor
		}
	}
	refutedBy := func(d *difference) []*claim {
		return stats.Filter(claims, func(c *claim) bool { return !c.isRefuted && slices.Contains(d.altered, c.agent) && c.isRefutedBy(d) })
	}
	for round := 0; ; round++ {
		findOpen()
		group := stats.Filter(l.agents, func(agent string) bool { return open[agent] && round < l.alterationsOf(agent).rounds() })
		if len(group) == 0 {
			break
		}
		refuted := refutedBy(l.trial(group, round))
		if slices.ContainsFunc(refuted, func(c *claim) bool { return !c.isMinor }) {
			refuted = nil
			for _, agent := range group {
				refuted = append(refuted, refutedBy(l.trial([]string{agent}, round))...)
			}
		}
		for _, c := range refuted {
			c.isRefuted = true
		}
	}
	for _, c := range claims {
		c.isRefuted = c.isRefuted || !open[c.agent]
	}
}

// trial runs the program with the agents' replies changed, unless it has done so.
func (l *lab) trial(agents []string, round int) *difference {
	key := strconv.Itoa(round) + fmt.Sprintf("%q", agents)
	if l.trials[key] == nil {
		others := map[string]*alterations{}
		for _, agent := range agents {
			others[agent] = l.alterationsOf(agent)
		}
		l.trials[key] = l.compare(traceOf(l.runWith(stateless(func(c *provider.Call, e *provider.Edit) {
			if others[c.Agent] != nil && l.mayAlter(c) {
				e.Answer = others[c.Agent].reply(c, round)
			}
		}))))
		l.trials[key].altered = agents
	}
	return l.trials[key]
}

// mayAlter is false for a call to a tool, which the program would run, whatever its arguments had become.
// It is also false for a call that the whole run lacks, so that a program which asks again gets its answer.
func (l *lab) mayAlter(c *provider.Call) bool { return c.IsText && l.base.requests[c.Place()] != nil }
