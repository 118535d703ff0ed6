package findings

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// findUnusedTools finds the schemas that an agent sends with every call, and that no reply uses.
func (l *lab) findUnusedTools() {
	var unknown []string
	for _, agent := range l.agents {
		calls := l.of[agent]
		used, source := l.toolsUsedBy(agent)
		unused := stats.Filter(toolsOf(calls[0].Blocks), func(tool string) bool {
			return !used[tool] && !slices.ContainsFunc(calls, func(c provider.Call) bool { return !slices.Contains(toolsOf(c.Blocks), tool) })
		})
		if len(unused) == 0 || l.isUnread(agent) {
			continue
		}
		if source == "" {
			unknown = append(unknown, agent)
			continue
		}
		f := &Finding{
			Kind: UnusedTool, Agent: agent, mend: withoutTools(agent, unused),
			Evidence: fmt.Sprintf("Each of its %s offers %s, which %s.", doc.Count(len(calls), "call"), doc.List(unused, ", "), source),
			Fix:      "offer a tool only to the calls that may need it.",
			Unless:   "Other traffic may need it, and a real model may answer otherwise without it.",
		}
		if l.recordedFor(agent) == nil {
			f.Unless = "A script has only the calls that its author thought of, so record real traffic before you remove a tool."
		}
		if mended := l.runWith(f.mend); mended != nil && l.savingOf(mended).cost() < 0 {
			l.note(agent + " does not use " + doc.List(unused, ", ") + ", but a shorter prompt would cost more, as less of it would be cached.")
		} else {
			l.add(f, mended)
		}
	}
	if len(unknown) > 0 {
		l.untested("the replies of "+doc.List(unknown, ", ")+" are not recorded, and do not show which tools a real model calls; use flowbench record", UnusedTool)
	}
}

// toolsUsedBy also returns a clause that says which replies use no other. That is "" if they show nothing of a real model's
// choice: a made-up reply calls no tool unless it must, and so does a script that is not about tools.
func (l *lab) toolsUsedBy(agent string) (used map[string]bool, source string) {
	used = map[string]bool{}
	for _, c := range l.of[agent] {
		for _, call := range c.ToolCalls {
			used[call.Name] = true
			if c.Reply != nil && len(c.Reply.Calls()) > 0 {
				source = "no scripted reply uses"
			}
		}
	}
	for _, rule := range l.whole.Scenario.Replies {
		for _, call := range rule.Calls() {
			used[call.Name] = used[call.Name] || rule.Agent == "" || rule.Agent == agent
		}
	}
	recorded := l.recordedFor(agent)
	for _, c := range recorded {
		source = "none of its " + doc.Count(len(recorded), "recorded call") + " uses"
		for _, call := range c.Reply.Calls {
			used[call.Name] = true
		}
	}
	return used, source
}

func isSchema(b provider.Block) bool { return provider.KindOf(&b) == provider.Schemas }

// toolsOf leaves out the vendor's own, whose uses a reply does not show as calls.
func toolsOf(blocks []provider.Block) (names []string) {
	for _, b := range blocks {
		if isSchema(b) && !b.IsBuiltIn && b.Text != "" {
			names = append(names, b.Tool)
		}
	}
	return names
}

// withoutTools empties their blocks, which keeps the breakpoints and the other blocks in their places.
func withoutTools(agent string, tools []string) mend {
	return stateless(func(c *provider.Call, e *provider.Edit) {
		if c.Agent != agent || c.Tool != "" {
			return
		}
		e.Blocks = slices.Clone(blocksOf(c, e))
		isGone := func(b provider.Block) bool { return isSchema(b) && slices.Contains(tools, b.Tool) }
		hasOthers := slices.ContainsFunc(c.Blocks, func(b provider.Block) bool { return isSchema(b) && !isGone(b) })
		for i, b := range e.Blocks {
			if !isGone(b) {
				continue
			}
			if !hasOthers { // the vendor's own prompt for tools goes with the last of them
				e.Blocks[i].Overhead = 0
			}
			e.Blocks[i].Text, e.Blocks[i].Size = "", e.Blocks[i].Overhead
		}
	})
}
