package findings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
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
	open := func() []string {
		return stats.Filter(l.agents, func(agent string) bool {
			return slices.ContainsFunc(claims, func(c *claim) bool { return c.agent == agent && !c.isRefuted && !c.isMinor })
		})
	}
	for round := 0; ; round++ {
		groupOf := func() []string {
			return stats.Filter(open(), func(agent string) bool { return round < l.alterationsOf(agent).rounds() })
		}
		if len(groupOf()) == 0 {
			break
		}
		// An agent that is read hides what the rest do together, so they are tried again without it.
		for tried, group := []string(nil), groupOf(); len(group) > 0 && len(group) != len(tried); tried, group = group, groupOf() {
			l.testGroup(claims, group, round)
		}
	}
	remaining := open()
	for _, c := range claims {
		c.isRefuted = c.isRefuted || !slices.Contains(remaining, c.agent)
	}
}

func (l *lab) testGroup(claims []*claim, group []string, round int) {
	refutedBy := func(d *difference) []*claim {
		return stats.Filter(claims, func(c *claim) bool { return !c.isRefuted && slices.Contains(d.altered, c.agent) && c.isRefutedBy(d) })
	}
	refuted := refutedBy(l.trial(group, round))
	if slices.ContainsFunc(refuted, isMajor) {
		refuted = nil
		var alone []*difference
		for _, agent := range group {
			alone = append(alone, l.trial([]string{agent}, round))
			refuted = append(refuted, refutedBy(alone[len(alone)-1])...)
		}
		jointly := func(agents []string) []*claim { return refutedBy(l.trial(agents, round).beyond(alone)) }
		if voters := votersIn(group, func(agents []string) bool { return slices.ContainsFunc(jointly(agents), isMajor) }); voters != nil {
			refuted = append(refuted, stats.Filter(jointly(group), func(c *claim) bool { return slices.Contains(voters, c.agent) })...)
			l.note("The replies of " + doc.List(voters, ", ") + " matter only together, as in a vote. Each counts as read.")
		}
	}
	for _, c := range refuted {
		c.isRefuted = true
	}
}

func isMajor(c *claim) bool { return !c.isMinor }

// trial runs the program with the agents' replies changed, unless it has done so.
func (l *lab) trial(agents []string, round int) *difference {
	key := strconv.Itoa(round) + fmt.Sprintf("%q", agents)
	if l.trials[key] == nil {
		r := l.runWith(l.altering(agents, round))
		if r == nil && len(agents) == 1 {
			l.note("With the reply of " + agents[0] + " changed, the program did not come to its end. That counts as reading it.")
		}
		other := traceOf(r)
		d := l.compare(other)
		d.altered = agents
		d.branches = l.whole.Recordings != nil && len(d.workflows) > 0 && l.differsBeyondReplies(other, agents) // only a recorded reply can be constant
		l.checkCause(r, d)
		l.trials[key] = d
	}
	return l.trials[key]
}

func (l *lab) altering(agents []string, round int) mend {
	others := map[string]*alterations{}
	for _, agent := range agents {
		others[agent] = l.alterationsOf(agent)
	}
	return stateless(func(c *provider.Call, e *provider.Edit) {
		switch {
		case others[c.Agent] == nil || !l.mayAlter(c):
		case c.IsEmbedding:
			e.Embedded = otherText(round)
		default:
			e.Answer = others[c.Agent].reply(c, round)
		}
	})
}

// checkCause says so if a request has changed before any reply was. That is chance which the control run did not show,
// and it would have any reply look read. A request that quotes replies is left out, as those may only have come in another order.
func (l *lab) checkCause(r *outcome.Record, d *difference) {
	if r == nil {
		return
	}
	first := time.Duration(math.MaxInt64)
	for _, c := range r.Calls {
		if slices.Contains(d.altered, c.Agent) {
			first = min(first, c.Sent)
		}
	}
	if slices.ContainsFunc(r.Calls, func(c provider.Call) bool {
		return c.Sent <= first && d.changed[c.Place()] && len(l.sources[c.Place()]) == 0
	}) {
		l.untested("a prompt differs from run to run by chance, so a change cannot be laid to a reply; seed the program's random numbers", Unread, Serial)
	}
}

// mayAlter is false for a call to a tool, which the program would run, whatever its arguments had become.
// It is also false for a call that the whole run lacks, so that a program which asks again gets its answer.
func (l *lab) mayAlter(c *provider.Call) bool {
	return isAlterable(c) && l.base.requests[c.Place()] != nil
}

func isAlterable(c *provider.Call) bool { return c.IsText || c.IsEmbedding }
