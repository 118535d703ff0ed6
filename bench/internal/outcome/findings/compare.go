package findings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A trace is all that can be seen of what a program does, as texts. Times count only for their order.
type trace struct {
	requests map[provider.Place][]string
	sent     map[provider.Place]time.Duration
	endings  []ending // by arrival
	files    map[string]string
	replies  map[string][]string // by agent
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
	t := &trace{requests: map[provider.Place][]string{}, sent: map[provider.Place]time.Duration{}, replies: map[string][]string{}}
	if r == nil {
		return t
	}
	if r.Command != nil {
		t.files = r.Command.Files
	}
	for _, c := range r.Calls {
		if c.Dialogue != nil && !c.Refused {
			t.requests[c.Place()], t.sent[c.Place()] = textsOf(&c), c.Sent
			t.replies[c.Agent] = append(t.replies[c.Agent], c.Answer)
		}
	}
	for _, w := range r.Workflows {
		t.endings = append(t.endings, ending{result{w.Value, w.Err != nil, w.FirstOutput != nil}, []string{w.Printed, fmt.Sprint(w.Err)}})
	}
	return t
}

// equals leaves out the times.
func (t *trace) equals(other *trace) bool {
	return reflect.DeepEqual(t.requests, other.requests) && reflect.DeepEqual(t.endings, other.endings) && maps.Equal(t.files, other.files)
}

// textsOf returns all that a request asks, without the settings that only name it.
func textsOf(c *provider.Call) []string {
	settings := stats.Filter(c.Settings, func(s provider.Setting) bool { return !outcome.IsIdentifier(s) || s.Key == "seed" })
	texts := []string{fmt.Sprint(c.Model, " ", c.Tool, " ", c.Effort, " ", settings)}
	for _, b := range c.Blocks {
		texts = append(texts, b.Text)
	}
	return texts
}

// findSteady returns the workflows that are not.
func (l *lab) findSteady() (unsteady map[int]bool) {
	l.isSteady = map[int]bool{noWorkflow: true}
	for n := range l.base.endings {
		l.isSteady[n] = true
	}
	unsteady = l.compare(l.control).workflows
	maps.DeleteFunc(l.isSteady, func(n int, _ bool) bool { return unsteady[n] })
	return unsteady
}

// explainUnsteady leaves no workflow steady if too few are to go by.
func (l *lab) explainUnsteady(unsteady map[int]bool) {
	switch {
	case len(unsteady) == 0:
		return
	case unsteady[noWorkflow] || 2*len(unsteady) > len(l.base.endings):
		clear(l.isSteady)
		l.untested("two runs of one seed differ in their calls, values or output, so a change cannot be laid to a reply; "+
			"seed the program's random numbers, and print in a fixed order", Unread, Serial)
	default:
		l.note(fmt.Sprintf("%s went another way in a second run of one seed, and showed nothing about the replies.", doc.Count(len(unsteady), "workflow")))
	}
	l.note("The savings include that chance.")
}

// A difference is how the steady workflows of a run differ from those of the whole run.
type difference struct {
	altered []string // the agents whose replies were changed
	// changed has the calls that ask something else, and missing those that only one of the runs has.
	changed, missing map[provider.Place]bool
	missingSomewhere map[provider.Place]bool // made when it is first needed
	// detoured has those that now come after a call which the whole run lacks, as when a judge has had a draft revised.
	detoured map[provider.Place]bool
	// workflows has those that differ in any way, and failed those of them that now fail.
	workflows, failed map[int]bool
	// steers says that the program took another course: other calls, another value or another exit code.
	steers bool
	// branches says that its text changed by more than the replies that it passes on.
	branches bool
	// file is one that has other text, or is not written.
	file string
}

func (l *lab) compare(other *trace) *difference {
	d := &difference{changed: map[provider.Place]bool{}, missing: map[provider.Place]bool{}, workflows: map[int]bool{}, failed: map[int]bool{}}
	d.detoured, d.file = l.detoursIn(other), l.changedFile(other)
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

// isMissingSomewhere reports whether a call at that place is missing in any workflow. They all run one program.
func (d *difference) isMissingSomewhere(place provider.Place) bool {
	if d.missingSomewhere == nil {
		d.missingSomewhere = map[provider.Place]bool{}
		for p := range d.missing {
			d.missingSomewhere[inAnyWorkflow(p)] = true
		}
	}
	return d.missingSomewhere[inAnyWorkflow(place)]
}

func inAnyWorkflow(p provider.Place) provider.Place {
	return provider.Place{Agent: p.Agent, Nth: p.Nth}
}

// beyond returns the part of a difference that none of the others has.
func (d *difference) beyond(others []*difference) *difference {
	rest := *d
	rest.missingSomewhere = nil
	rest.changed, rest.missing, rest.detoured, rest.workflows = maps.Clone(d.changed), maps.Clone(d.missing), maps.Clone(d.detoured), maps.Clone(d.workflows)
	for _, o := range others {
		for _, places := range []map[provider.Place]bool{rest.changed, rest.missing, rest.detoured} {
			maps.DeleteFunc(places, func(p provider.Place, _ bool) bool { return o.changed[p] || o.missing[p] || o.detoured[p] })
		}
		maps.DeleteFunc(rest.workflows, func(n int, _ bool) bool { return o.workflows[n] })
		rest.steers, rest.branches = rest.steers && !o.steers, rest.branches && !o.branches
		if o.file != "" {
			rest.file = ""
		}
	}
	return &rest
}

// changedFile passes over the files that differ between two plain runs in more than some words, as a log may.
func (l *lab) changedFile(other *trace) string {
	for _, name := range slices.Sorted(maps.Keys(l.control.files)) {
		// The first run may have added to what an earlier one left.
		control, base := words(l.control.files[name]), words(l.base.files[name])
		if len(base) < len(control) || len(control) == 0 {
			continue
		}
		text := func(words []string) []string { return []string{strings.Join(words, " ")} }
		if !l.areSame(text(control), text(base[len(base)-len(control):]), text(words(other.files[name]))) {
			return name
		}
	}
	return ""
}

func (l *lab) detoursIn(other *trace) map[provider.Place]bool {
	began := map[int]time.Duration{} // by arrival
	for place, sent := range other.sent {
		if first, has := began[place.Arrival]; l.base.requests[place] == nil && (!has || sent < first) {
			began[place.Arrival] = sent
		}
	}
	detoured := map[provider.Place]bool{}
	for place, sent := range other.sent {
		if first, has := began[place.Arrival]; has && sent > first {
			detoured[place] = true
		}
	}
	return detoured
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
			isNoise := word != controlWords[w] || isShuffled && own[otherWords[w]]
			if word != otherWords[w] && !isNoise {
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
