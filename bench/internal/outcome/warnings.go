package outcome

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// warnings returns what a reader must know to trust the figures. Each is one line, with no full stop.
func (r *Record) warnings() []string {
	var warnings []string
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	for _, gap := range r.gaps() {
		// A scenario with no price or no time at all is meant to do without.
		meant := gap.Kind == samples.NoPrice && !r.hasPrices() && r.Recordings == nil || gap.Kind == samples.NoTime && !r.hasTimes()
		if !meant && !gap.Ambient && !gap.Inverse { // those two say something only beside another run
			warn("%s; %s", gap.What, gap.Fix)
		}
	}
	warnings = slices.Compact(warnings) // a gap may be measured in several ways
	warnings = append(warnings, r.recordingWarnings()...)
	for _, mark := range r.Bill.Marks.List() {
		if mark.IsShared { // the others are gaps
			warn("the cost has %s; %s", mark.What, mark.Fix)
		}
	}
	if calls := stats.Filter(r.Calls, func(c provider.Call) bool {
		return isAnswered(c) && c.MadeUp && !c.Unscripted && c.HasTools && r.Recordings == nil
	}); len(calls) > 0 {
		warn("%s offered tools, and with no replies the model calls one only if it is forced to; add a rule with a tool_call", doc.Count(len(calls), "call"))
	}
	switch streams := slices.ContainsFunc(r.Calls, func(c provider.Call) bool { return c.Streamed }); {
	case streams && r.Command == nil && r.Figures().FirstOutput == 0:
		warn("the time to the first output is unknown; where a stream's first words are shown, call program.FirstOutput")
	case streams && r.Command != nil && slices.ContainsFunc(r.Workflows, r.printsBeforeCalling):
		warn("the first output comes before any call, so it does not show when a stream's words are; print banners and logs to standard error")
	}
	if calls := stats.Filter(r.Calls, func(c provider.Call) bool { return r.Without != "" && c.Agent == r.Without && !c.Free }); len(calls) > 0 {
		warn("%q is off, and still made %s", r.Without, doc.Count(len(calls), "call"))
	}
	if unused := r.unusedRules(); len(unused) > 0 && r.Without == "" {
		warn("no call matched these replies, so a prompt or a name may have changed: %s", doc.List(unused, "; "))
	}
	if keys := r.ignoredKeys(); keys != "" {
		warn("the file has %s, which only tasks obey; a program sets its own", keys)
	}
	return warnings
}

func (r *Record) printsBeforeCalling(w Workflow) bool {
	callsFirst := func(c provider.Call) bool { return w.Arrived <= c.Sent && c.Sent < *w.FirstOutput }
	return w.FirstOutput != nil && !slices.ContainsFunc(r.Calls, callsFirst)
}

// unusedRules describes them by their number and what they match.
func (r *Record) unusedRules() []string {
	used := map[int]bool{}
	for _, c := range r.Calls {
		used[c.Rule] = true
	}
	var unused []string
	for i, rule := range r.Scenario.Replies {
		// A rule that matches all is a fallback, and is meant to be spare. So is one for another effort.
		if matchOf(&rule) != "" && rule.Effort == "" && !used[i+1] {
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

// ignoredKeys lists the keys of the file that only tasks obey.
func (r *Record) ignoredKeys() string {
	file := r.Scenario
	rates := file.Rates
	var ignored []string
	for _, key := range []struct {
		name  string
		isSet bool
	}{
		{"limit", file.Limit != 0},
		{"deadline", file.Deadline != 0},
		{"budget", file.Budget != 0},
		{"pace", file.Pace},
		{"review", file.Review != nil},
		{"summary", file.Summary != nil},
		{"fees under rates", rates.PerMessage|rates.PerAttempt|rates.Push|rates.Pull|rates.Async|rates.Pop != 0},
	} {
		if key.isSet {
			ignored = append(ignored, key.name)
		}
	}
	return strings.Join(ignored, ", ")
}

// Difference returns the warning for a later run of the same seed that has other figures, or else "".
func Difference(first, later Figures) string {
	if reflect.DeepEqual(first, later) {
		return ""
	}
	scope := Scope{Valued: true, Priced: true}
	before := scope.Metrics(first)
	after := scope.Metrics(later)
	example := ""
	for _, unit := range slices.Sorted(slices.Values(samples.ProgramUnits)) {
		if before[unit] != after[unit] {
			example = fmt.Sprintf(" (%s is %.0f, and then %.0f)", unit, before[unit], after[unit])
			break
		}
	}
	return "two runs of one seed differ" + example + ", so the figures are judged as measured; " +
		"look for random jitter, a map's order, goroutines that race for a queue, or state that outlives a run"
}
