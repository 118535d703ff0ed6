package outcome

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// Breakdown splits the bill by agent and part, and the latencies by agent. With too many agents to read, it leaves their names out.
func (r *Record) Breakdown() *samples.Breakdown {
	nameOf := func(agent string) string { return agent }
	if len(r.Agents()) > mostAgents {
		nameOf = func(string) string { return "" }
	}
	b := &samples.Breakdown{Workflows: len(r.Workflows), Parts: []samples.Part{}, Path: []samples.PathShare{}}
	for _, calls := range stats.GroupBy(r.Calls, func(c provider.Call) string { return nameOf(c.Agent) }) {
		b.Parts = append(b.Parts, addUpParts(nameOf(calls[0].Agent), calls)...)
	}

	var shares []samples.PathShare
	var waits samples.PathShare
	for n, steps := range r.Steps() {
		if r.Workflows[n].Err != nil {
			continue
		}
		for i, s := range slices.Backward(criticalPath(steps)) {
			waits.Took += s.Wait
			if i > 0 { // the first is the workflow's end
				shares = append(shares, samples.PathShare{Agent: nameOf(s.Agent), Tool: s.Tool, Took: s.Ended - s.Began})
			}
		}
	}
	for _, alike := range stats.GroupBy(shares, func(s samples.PathShare) [2]string { return [2]string{s.Agent, s.Tool} }) {
		sum := samples.PathShare{Agent: alike[0].Agent, Tool: alike[0].Tool, Calls: int64(len(alike))}
		for _, s := range alike {
			sum.Took += s.Took
		}
		b.Path = append(b.Path, sum)
	}
	b.Path = append(b.Path, waits)
	return b
}

func addUpParts(agent string, calls []provider.Call) (sums []samples.Part) {
	for i := range calls {
		for _, part := range calls[i].Parts {
			if at := slices.IndexFunc(sums, func(sum samples.Part) bool { return sum.Kind == part.Kind && sum.Tool == part.Tool }); at >= 0 {
				sums[at].Add(part)
			} else {
				sums = append(sums, samples.Part{Agent: agent, Part: part})
			}
		}
	}
	slices.SortStableFunc(sums, func(a, b samples.Part) int {
		return cmp.Compare(slices.Index(provider.PartKinds, a.Kind), slices.Index(provider.PartKinds, b.Kind))
	})
	return sums
}

// PartName returns what people call a part.
func PartName(kind provider.PartKind, tool string) string {
	switch kind {
	case provider.Schemas:
		return "tools' schemas"
	case provider.ToolResult:
		return cmp.Or(tool, "a tool") + "'s result"
	case provider.UserText:
		return "user's text"
	case provider.Hosted:
		return "provider's tools"
	}
	return string(kind)
}

// AgentName is for the calls that have no agent, too.
func AgentName(agent string) string { return cmp.Or(agent, "(no label)") }

// PerThousand writes what 1,000 workflows would cost, if so many cost that many nano-dollars.
func PerThousand[T ledger.Money | float64](cost T, workflows int, c ledger.Certainty) string {
	amount := float64(cost) * 1000 / float64(max(1, workflows))
	switch {
	case c.Unknown || amount == 0 && c.LowerBound:
		return doc.Known(false, "")
	case amount == 0:
		return "$0"
	case amount < 0:
		return "-" + PerThousand(-cost, workflows, ledger.Certainty{})
	}
	return c.Qualify(doc.Dollars(amount, max(2, doc.PlacesFor(amount/1e9, 2))))
}

// PartsTitle stands above a bill by part.
const PartsTitle = "Where the money goes: simulated dollars for 1,000 workflows, and tokens for one"

// WriteParts writes the bill by part. If there are too many for a table, the cheapest share a row.
func WriteParts(d *doc.Doc, b *samples.Breakdown, c ledger.Certainty) {
	if b == nil || len(b.Parts) == 0 {
		return
	}
	var all, rest provider.Part
	for _, p := range b.Parts {
		all.Add(p.Part)
	}
	table := doc.NewTable(doc.Name.Columns("agent", "part"), doc.Figure.Columns("cost", "share", "tokens", "cached", "cost of cached"))
	add := func(agent, name string, p provider.Part) {
		share, cached, cachedCost := "", "", ""
		if all.Cost > 0 {
			share = doc.Percent(float64(p.Cost)/float64(all.Cost), 0)
		}
		if p.Cached > 0 {
			cached, cachedCost = doc.Percent(float64(p.Cached)/float64(p.Tokens), 0), PerThousand(p.CachedCost, b.Workflows, c)
		}
		table.Add(agent, name, PerThousand(p.Cost, b.Workflows, c), share, doc.Thousands(float64(p.Tokens)/float64(b.Workflows)), cached, cachedCost)
	}
	dearest := doc.FirstRows(slices.SortedStableFunc(slices.Values(b.Parts), func(a, b samples.Part) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Tokens, a.Tokens))
	}))
	for _, p := range b.Parts {
		if slices.Contains(dearest, p) {
			add(AgentName(p.Agent), PartName(p.Kind, p.Tool), p.Part)
		} else {
			rest.Add(p.Part)
		}
	}
	if others := len(b.Parts) - len(dearest); others > 0 {
		add("", doc.Count(others, "other part"), rest)
	}
	add("all", "", all)
	d.Title(PartsTitle)
	d.Table(table)
}
