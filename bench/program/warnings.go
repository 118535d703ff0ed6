package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// warnings returns what a reader must know to trust the figures. Each is one line, with no full stop.
func (s *subject) warnings(o *record) []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	for _, gap := range s.gaps(o) {
		// A scenario with no price or no time at all is meant to do without.
		meant := gap.Kind == samples.NoPrice && !s.priced() || gap.Kind == samples.NoTime && !s.timed()
		if !meant && !gap.Ambient && !gap.Inverse { // those two say something only beside another run
			warn("%s; %s", gap.What, gap.Fix)
		}
	}
	warnings = slices.Compact(warnings) // a gap may be measured in several ways
	if o.figures.firstOutput == 0 && slices.ContainsFunc(o.calls, func(c provider.Call) bool { return c.Streamed }) {
		warn("the time to the first output is unknown; where a stream's first words are shown, call program.FirstOutput")
	}
	if calls := o.callsWhere(func(c provider.Call) bool { return s.without != "" && c.Agent == s.without }); len(calls) > 0 {
		warn("%q is off, and still made %s", s.without, doc.Count(len(calls), "call"))
	}
	if unused := s.unusedRules(o); len(unused) > 0 && s.without == "" {
		warn("no call matched these replies, so a prompt or a name may have changed: %s", doc.List(unused, "; "))
	}
	if keys := s.ignoredKeys(); keys != "" {
		warn("the file has %s, which only tasks obey; a program sets its own", keys)
	}
	return warnings
}

// unusedRules describes them by their number and what they match.
func (s *subject) unusedRules(o *record) []string {
	used := map[int]bool{}
	for _, c := range o.calls {
		used[c.Rule] = true
	}
	var unused []string
	for i, rule := range s.scenario.Replies {
		// A rule that matches all is a fallback, and is meant to be spare.
		if cmp.Or(rule.Contains, rule.Agent, rule.Model) != "" && !used[i+1] {
			unused = append(unused, describeRule(i+1, &rule))
		}
	}
	return unused
}

// excerpt makes one short line of an error, which may hold a whole reply.
func excerpt(text string) string {
	const most = 300
	words := []rune(strings.TrimSuffix(strings.Join(strings.Fields(text), " "), "."))
	if len(words) > most {
		return string(words[:most]) + "…"
	}
	return string(words)
}

// describeDifference names one of the figures in which two runs differ.
func describeDifference(first, later figures) string {
	example := ""
	before := first.metrics(true)
	after := later.metrics(true)
	for _, unit := range slices.Sorted(maps.Keys(before)) {
		if before[unit] != after[unit] {
			example = fmt.Sprintf(" (%s is %.0f, and then %.0f)", unit, before[unit], after[unit])
			break
		}
	}
	return "two runs of one seed differ" + example + ", so the figures are judged as measured; " +
		"look for random jitter, a map's order, goroutines that race for a queue, or state that outlives a run"
}
