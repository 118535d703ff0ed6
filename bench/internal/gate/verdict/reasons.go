package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A reason says which part of a program's bill has grown, or which calls have joined its critical path.
type reason struct {
	Agent string `json:"agent"`
	// Part is "" for the critical path.
	Part        provider.PartKind `json:"part,omitempty"`
	BreaksCache bool              `json:"breaks_cache,omitempty"`
	Text        string            `json:"text"`

	growth float64
	// isPlain says that the part is as it was in each call. It costs more only since there are more calls, or dearer ones.
	isPlain bool
}

// BreaksCache reports whether the row has regressed, and less is read from the cache.
func (row *Row) BreaksCache() bool {
	return slices.ContainsFunc(row.Reasons, func(r reason) bool { return r.BreaksCache })
}

// A change holds one figure for the old side and the new.
type change [2]float64

func (c change) per(other change) change {
	return change{c[0] / max(other[0], 1e-9), c[1] / max(other[1], 1e-9)}
}
func (c change) growth() float64 { return c[1] - c[0] }

// partChange and pathChange have means for one workflow.
type (
	partChange struct {
		samples.Part                    // only its name
		tokens, cached, cost, sent, new change
	}
	pathChange struct {
		samples.PathShare // only its name
		calls, took       change
	}
)

// breakdowns returns nothing unless both sides have theirs. calls is by agent.
func (m Match) breakdowns() (parts []*partChange, path []*pathChange, calls map[string]change) {
	calls = map[string]change{}
	pairs := m.pairsOrWhole()
	for _, pair := range pairs {
		for side, b := range []*samples.Benchmark{pair.Old, pair.New} {
			if b.Breakdown == nil {
				return nil, nil, nil
			}
			weight := 1 / float64(len(pairs)*max(1, b.Breakdown.Workflows))
			for _, p := range b.Breakdown.Parts {
				name := samples.Part{Agent: p.Agent, Part: provider.Part{Kind: p.Kind, Tool: p.Tool}}
				sum := findOrAdd(&parts, partChange{Part: name}, func(known *partChange) bool { return known.Part == name })
				sum.tokens[side] += weight * float64(p.Tokens)
				sum.cached[side] += weight * float64(p.Cached)
				sum.cost[side] += weight * float64(p.Cost)
				sum.sent[side] += weight * float64(p.Sent)
				sum.new[side] += weight * float64(p.New)
			}
			for _, p := range b.Breakdown.Path {
				name := samples.PathShare{Agent: p.Agent, Tool: p.Tool, Calls: min(1, p.Calls)}
				sum := findOrAdd(&path, pathChange{PathShare: name}, func(known *pathChange) bool { return known.PathShare == name })
				sum.calls[side] += weight * float64(p.Calls)
				sum.took[side] += weight * float64(p.Took)
			}
			for _, c := range b.Callers {
				if sum := calls[c.Agent]; c.Input > 0 { // a tool has none
					sum[side] += weight * float64(c.Answered)
					calls[c.Agent] = sum
				}
			}
		}
	}
	return parts, path, calls
}

func findOrAdd[T any](items *[]*T, fresh T, isIt func(*T) bool) *T {
	if at := slices.IndexFunc(*items, isIt); at >= 0 {
		return (*items)[at]
	}
	*items = append(*items, &fresh)
	return &fresh
}

// reasons returns the few that explain most: those of the bill, and then those of the latency.
func (m Match) reasons(threshold float64) []reason {
	parts, path, calls := m.breakdowns()
	var cost, tokens, latency change
	for side := range cost {
		for _, p := range parts {
			cost[side] += p.cost[side]
			tokens[side] += p.tokens[side]
		}
		for _, p := range path {
			latency[side] += p.took[side]
		}
	}
	var ofBill, ofPath []reason
	for _, p := range parts {
		r := p.reason(calls[p.Agent], threshold)
		r.growth = p.tokens.growth() / max(1, tokens[0])
		if cost[0] > 0 {
			r.growth = max(p.cost.growth()/cost[0], r.growth/2) // the money counts for more, and tokens have a row too
			r.Text += fmt.Sprintf(": from %s to %s for 1,000 workflows", outcome.PerThousand(p.cost[0], 1, m.certainty()), outcome.PerThousand(p.cost[1], 1, m.certainty()))
		}
		if r.Part != "" {
			ofBill = append(ofBill, r)
		}
	}
	for _, p := range path {
		if latency.growth() > threshold/2*latency[0] { // or one call has only taken another's place
			ofPath = append(ofPath, reason{Agent: p.Agent, Text: p.describe(), growth: p.took.growth() / max(1, latency[0])})
		}
	}
	// The agents' own lines say all that plain reasons do. These stand only beside others, which would be taken for the whole cause.
	if ofBill = largest(ofBill, threshold); !slices.ContainsFunc(ofBill, func(r reason) bool { return !r.isPlain }) {
		ofBill = nil
	}
	return append(ofBill, largest(ofPath, threshold)...)
}

func largest(reasons []reason, threshold float64) []reason {
	const most = 3
	reasons = slices.DeleteFunc(reasons, func(r reason) bool { return r.growth <= threshold/most })
	slices.SortStableFunc(reasons, func(a, b reason) int { return cmp.Compare(b.growth, a.growth) })
	return reasons[:min(most, len(reasons))]
}

// reason has no Part if the agent is new.
func (p *partChange) reason(calls change, threshold float64) reason {
	r := reason{Agent: p.Agent}
	name := outcome.PartName(p.Kind, p.Tool)
	is := "is"
	if p.Kind == provider.Instructions || p.Kind == provider.Schemas || p.Kind == provider.Hosted {
		is = "are"
	}
	if p.Kind != provider.ToolResult {
		name = "the " + name
	}
	grew := func(c change) bool { return c.growth() > 0 && differ(c[0], c[1], threshold) }
	var clauses []string
	size, unit := p.tokens.per(calls), " tokens a call"
	if p.Kind == provider.ToolResult {
		size, unit = p.tokens.per(p.sent), " tokens"
	}
	switch {
	case calls[0] == 0:
		return r
	case p.tokens[0] == 0:
		clauses = append(clauses, is+" new, with "+doc.Thousands(size[1])+unit)
	case grew(size):
		clauses = append(clauses, "grew from "+doc.Thousands(size[0])+" to "+doc.Thousands(size[1])+unit)
	}
	if carried := p.sent.per(p.new); p.new[0] > 0 && p.new[1] > 0 && grew(carried) {
		clauses = append(clauses, "is carried through "+meanCalls(carried[1])+", and not "+meanCount(carried[0]))
	} else if p.new[1] > 0 && clauses != nil {
		clauses = append(clauses, "is carried through "+meanCalls(carried[1]))
	}
	if p.new[0] > 0 && grew(p.new) {
		clauses = append(clauses, "comes "+meanCount(p.new[1])+" times a workflow, and not "+meanCount(p.new[0]))
	}
	const leastLoss = 0.1 // of what was cached
	if share := p.cached.per(p.tokens); p.cached[1] < (1-leastLoss)*p.cached[0] && share[1] < (1-leastLoss)*share[0] {
		r.BreaksCache = true
		clauses = append(clauses, is+" "+doc.Percent(share[1], 0)+" cached, down from "+doc.Percent(share[0], 0))
	}
	r.isPlain = clauses == nil
	switch {
	case r.isPlain && grew(calls):
		clauses = append(clauses, is+" paid for in "+meanCalls(calls[1])+" a workflow, and not "+meanCount(calls[0]))
	case r.isPlain:
		clauses = append(clauses, is+" dearer")
	}
	r.Part, r.Text = p.Kind, name+" "+strings.Join(clauses, ", and ")
	if p.Agent != "" {
		r.Text = "In " + p.Agent + ", " + r.Text
	}
	return r
}

func meanCalls(mean float64) string {
	if meanCount(mean) == "1" {
		return "1 call"
	}
	return meanCount(mean) + " calls"
}

func (p *pathChange) describe() string {
	name := cmp.Or(p.Agent, "an unlabelled agent")
	if p.Tool != "" {
		name = "the tool " + p.Tool
	}
	took := "from " + doc.Time(p.took[0]) + " to " + doc.Time(p.took[1])
	const fewest = 0.1 // calls a workflow
	switch {
	case p.Calls == 0:
		return "The program's own waits on the critical path grew " + took
	case p.calls[0] == 0:
		return fmt.Sprintf("%s joined the critical path, with %s and %s a workflow", name, meanCalls(p.calls[1]), doc.Time(p.took[1]))
	case p.calls.growth() >= fewest:
		return fmt.Sprintf("More calls of %s joined the critical path: from %s to %s a workflow, and %s", name, meanCount(p.calls[0]), meanCount(p.calls[1]), took)
	}
	return "The time of " + name + " on the critical path grew " + took
}
