package program

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// warnings returns what a reader must know to trust the figures. Each is one line, with no full stop.
func (s *subject) warnings(o *outcome) []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	if n, err := o.firstFailure(); err != nil {
		warn("%d of %d workflows failed, and are not in the percentiles; the first is %d: %s",
			o.figures.failed, len(o.workflows), n, excerpt(err.Error()))
	}
	if calls := o.callsWhere(isUnsupported); len(calls) > 0 {
		warn("%s could not be simulated, and took no time and no money; the first: %s",
			table.Count(len(calls), "call"), excerpt(calls[0].Problem))
	}
	if calls := o.callsWhere(isUnpriced); len(calls) > 0 && s.priced() {
		warn("the cost leaves out %s with no price; give the model %q one", table.Count(len(calls), "call"), calls[0].Model)
	}
	if calls := o.callsWhere(isUnscripted); len(calls) > 0 {
		warn("%s matched none of the replies, and got the default answer; the first is %s",
			table.Count(len(calls), "call"), describeCall(calls[0]))
	}
	if calls := o.callsWhere(func(c provider.Call) bool { return s.without != "" && c.Agent == s.without }); len(calls) > 0 {
		warn("%q is off, and still made %s", s.without, table.Count(len(calls), "call"))
	}
	if unused := s.unusedRules(o); len(unused) > 0 && s.without == "" {
		warn("no call matched these replies, so a prompt or a name may have changed: %s", table.List(unused, "; "))
	}
	if o.cutShort {
		warn("calls were still coming long after the last workflow; the figures have them only until the run was ended")
	}
	if d := o.firstDial; d != nil {
		warn("a request went to the real %s, and took no virtual time; it was made at %s", d.host, d.line)
	}
	if keys := s.ignoredKeys(); keys != "" {
		warn("the file has %s, which only tasks obey; a program sets its own", keys)
	}
	return warnings
}

// unusedRules describes them by their number and what they match.
func (s *subject) unusedRules(o *outcome) []string {
	used := map[int]bool{}
	for _, c := range o.calls {
		used[c.Rule] = true
	}
	var unused []string
	for i, rule := range s.scenario.Replies {
		// A rule that matches all is a fallback, and is meant to be spare.
		if matches := cmp.Or(rule.Contains, rule.Agent, rule.Model); matches != "" && !used[i+1] {
			unused = append(unused, fmt.Sprintf("number %d (%.40q)", i+1, matches))
		}
	}
	return unused
}

func describeCall(c provider.Call) string {
	if c.Agent == "" {
		return fmt.Sprintf("to %q", c.Model)
	}
	return fmt.Sprintf("from %q to %q", c.Agent, c.Model)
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
