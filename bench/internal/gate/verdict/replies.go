package verdict

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// An answering is how often one reply answered one agent.
type answering struct {
	agent, reply string
	// These describe it on each side, by its first group there.
	groups [2]*samples.CallGroup
	counts *series
	moved  int
}

// answerings are in the order of first appearance.
func (c bases) answerings() []*answering {
	var all []*answering
	c.eachGroup(func(pair, side int, g samples.CallGroup) {
		agent := c.sharedAgent(g)
		at := slices.IndexFunc(all, func(a *answering) bool { return a.agent == agent && a.reply == g.Reply })
		if at < 0 {
			at = len(all)
			all = append(all, &answering{agent: agent, reply: g.Reply, counts: c.newSeries()})
		}
		a := all[at]
		// Of an agent that is gone, and one that is not, the second says more.
		if a.groups[side] == nil || !c.isGone(g) && (c.isGone(*a.groups[side]) || g.ByText) {
			a.groups[side] = &g
		}
		a.counts[side][pair] += float64(g.Count)
	})
	for _, a := range all {
		a.moved = c.moved(a.counts, a.counts.mean(oldSide))
	}
	return all
}

// isGone reports whether the group is that of a named agent which no longer makes any call.
func (c bases) isGone(g samples.CallGroup) bool { return g.Agent != "" && !c.agents[g.Agent][newSide] }

func (c bases) lostCalls() bool {
	return slices.ContainsFunc(c.answerings(), func(a *answering) bool { return a.moved < 0 })
}

// replyDoubts finds the calls that get another reply than before. A reply decides a call's length,
// and what the program does next, so the figures then differ by the script and not by the program.
//
// Calls that were only added or removed are no doubt: that is the change to be judged.
func (c bases) replyDoubts() []doubt {
	var doubts []doubt
	all := c.answerings()
	for _, lost := range all {
		if lost.moved >= 0 {
			continue
		}
		before := lost.groups[oldSide]
		d := doubt{
			name:      string(samples.Unscripted),
			reason:    lost.describe(oldSide),
			remedy:    "if a prompt was reworded, reword its rule too",
			hidesLoss: true,
		}
		at := slices.IndexFunc(all, func(a *answering) bool { return a.agent == lost.agent && a.moved > 0 })
		switch {
		case at >= 0:
			gained := all[at]
			d.reason += ", and " + gained.describe(newSide)
			if gained.groups[newSide].Rule == before.Rule {
				d.reason = "what " + before.Rule + " says was edited"
				d.remedy = "edit it in a change of its own, or accept this if the program had to change with it"
			}
			// The default answer is short, and another model is meant to answer in its own way.
			d.fakesLoss = gained.reply != "" && gained.groups[newSide].Model == before.Model
		case c.isGone(*before) || before.Reply == "":
			continue
		case lost.groups[newSide] != nil && (!before.ByText || !c.lostShare(lost, all)):
			continue
		}
		// The other calls need not have gained, as a program that gets the wrong reply often makes fewer.
		doubts = append(doubts, d)
	}
	return doubts
}

// lostShare reports whether a reply answers a smaller part of its agent's calls.
func (c bases) lostShare(a *answering, all []*answering) bool {
	totals := c.newSeries()
	for _, other := range all {
		for side := range totals {
			for pair, count := range other.counts[side] {
				if other.agent == a.agent {
					totals[side][pair] += count
				}
			}
		}
	}
	return c.shareMoved(a.counts, totals) < 0
}

// shareMoved is moved for a part's share of a whole.
func (c bases) shareMoved(part, whole *series) int {
	// The old side is scaled to the new one's size, so that both are still counts.
	scaled := c.newSeries()
	for pair := range c.pairs {
		if whole[oldSide][pair] > 0 {
			scaled[oldSide][pair] = part[oldSide][pair] * whole[newSide][pair] / whole[oldSide][pair]
			scaled[newSide][pair] = part[newSide][pair]
		}
	}
	expected := scaled.mean(oldSide)
	return c.moved(scaled, min(expected, max(0, whole.mean(newSide)-expected)))
}

func (a *answering) describe(side int) string {
	calls := "calls"
	if a.agent != "" {
		calls += " from " + a.agent
	}
	return fmt.Sprintf("%s answers %.0f -> %.0f %s", a.groups[side].Rule, a.counts.mean(oldSide), a.counts.mean(newSide), calls)
}
