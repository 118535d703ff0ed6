package findings

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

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
		r := l.runWith(stateless(func(c *provider.Call, e *provider.Edit) {
			if others[c.Agent] != nil && l.mayAlter(c) {
				e.Answer = others[c.Agent].reply(c, round)
			}
		}))
		if r == nil && len(agents) == 1 {
			l.note("With the reply of " + agents[0] + " changed, the program did not come to its end. That counts as reading it.")
		}
		l.trials[key] = l.compare(traceOf(r))
		l.trials[key].altered = agents
	}
	return l.trials[key]
}

// mayAlter is false for a call to a tool, which the program would run, whatever its arguments had become.
// It is also false for a call that the whole run lacks, so that a program which asks again gets its answer.
func (l *lab) mayAlter(c *provider.Call) bool { return c.IsText && l.base.requests[c.Place()] != nil }
