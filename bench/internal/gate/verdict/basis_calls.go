package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A replyCount is how often one scripted reply answered one agent.
type replyCount struct {
	agent, reply string
	// These describe it on each side, by its first group there.
	groups [2]*samples.CallGroup
	counts *amounts
	moved  int
}

// replyCounts returns all of them, in the order of first appearance.
func (c basisPairs) replyCounts() []*replyCount {
	var all []*replyCount
	c.eachGroup(func(pair, side int, g samples.CallGroup) {
		agent := c.sharedAgent(g)
		at := slices.IndexFunc(all, func(a *replyCount) bool { return a.agent == agent && a.reply == g.Reply })
		if at < 0 {
			at = len(all)
			all = append(all, &replyCount{agent: agent, reply: g.Reply, counts: c.newAmounts()})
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
func (c basisPairs) isGone(g samples.CallGroup) bool {
	return g.Agent != "" && !c.agents[g.Agent][newSide]
}

func (c basisPairs) lostCalls() bool {
	return slices.ContainsFunc(c.replyCounts(), func(a *replyCount) bool { return a.moved < 0 })
}

// replyDoubts finds the calls that get another reply than before. A reply decides a call's length,
// and what the program does next, so the figures then differ by the script and not by the program.
//
// Calls that were only added or removed are no doubt: that is the change to be judged.
func (c basisPairs) replyDoubts() []doubt {
	var doubts []doubt
	all := c.replyCounts()
	for _, lost := range all {
		if lost.moved >= 0 {
			continue
		}
		before := lost.groups[oldSide]
		d := doubt{
			name:              string(samples.Unscripted),
			reason:            lost.describe(oldSide),
			remedy:            "if a prompt was reworded, reword its rule too",
			mayHideRegression: true,
		}
		at := slices.IndexFunc(all, func(a *replyCount) bool { return a.agent == lost.agent && a.moved > 0 })
		switch {
		case at >= 0 && c.onlyEffortDiffers(before, all[at].groups[newSide]):
			continue
		case at >= 0:
			gained := all[at]
			d.reason += ", and " + gained.describe(newSide)
			if gained.groups[newSide].Rule == before.Rule {
				d.reason = "what " + before.Rule + " says was edited"
				d.remedy = "edit it in a change of its own, or accept this if the program had to change with it"
			}
			// The default answer is short, and another model is meant to answer in its own way.
			d.mayFakeRegression = gained.reply != "" && gained.groups[newSide].Model == before.Model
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

// onlyEffortDiffers reports whether calls got another reply because they ask for another effort, which one
// script has a rule for. That is the effect which the scenario gives the effort, and is to be judged.
func (c basisPairs) onlyEffortDiffers(before, after *samples.CallGroup) bool {
	sameScript := c.pairs[0][oldSide].Script == c.pairs[0][newSide].Script
	return sameScript && after.Effort != "" && after.Effort != before.Effort && (after.ByText || !before.ByText)
}

// lostShare reports whether a reply answers a smaller part of its agent's calls.
func (c basisPairs) lostShare(a *replyCount, all []*replyCount) bool {
	totals := c.newAmounts()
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
func (c basisPairs) shareMoved(part, whole *amounts) int {
	// The old side is scaled to the new one's size, so that both are still counts.
	scaled := c.newAmounts()
	for pair := range c.pairs {
		if whole[oldSide][pair] > 0 {
			scaled[oldSide][pair] = part[oldSide][pair] * whole[newSide][pair] / whole[oldSide][pair]
			scaled[newSide][pair] = part[newSide][pair]
		}
	}
	expected := scaled.mean(oldSide)
	return c.moved(scaled, min(expected, max(0, whole.mean(newSide)-expected)))
}

func (a *replyCount) describe(side int) string {
	calls := "calls"
	if a.agent != "" {
		calls += " from " + a.agent
	}
	return fmt.Sprintf("%s answers %.0f -> %.0f %s", a.groups[side].Rule, a.counts.mean(oldSide), a.counts.mean(newSide), calls)
}

// A role is a group of calls that do the same job in a program. From outside, that is those with the
// same agent, model and reply, which all open their workflow or all come later. It shows a setting that
// moves from the planner to the writer, though it is on as many calls as before.
// The zero role stands for all the roles that only one side has.
type role struct {
	agent, model, reply string
	opening             bool
}

// settingDoubts finds the ignored settings that are used otherwise than before: with another
// value, in another role, or on another share of a role's calls.
func (c basisPairs) settingDoubts() []doubt {
	roleOf := func(g samples.CallGroup) role { return role{c.sharedAgent(g), g.Model, g.Reply, g.Opening} }
	sides := presence[role]{}
	usedBefore := map[string]bool{}
	rules := map[string]string{} // by reply
	c.eachGroup(func(_, side int, g samples.CallGroup) {
		sides.add(roleOf(g), side)
		rules[g.Reply] = g.Rule
		for _, setting := range g.Settings {
			usedBefore[setting] = usedBefore[setting] || side == oldSide
		}
	})

	type use struct {
		role
		setting string
	}
	calls := map[role]*amounts{}
	uses := map[use]*amounts{}
	c.eachGroup(func(pair, side int, g samples.CallGroup) {
		r := commonRole(roleOf(g), sides)
		amountsIn(c, calls, r)[side][pair] += float64(g.Count)
		for _, setting := range g.Settings {
			amountsIn(c, uses, use{r, setting})[side][pair] += float64(g.Count)
		}
	})

	type counts struct{ before, after float64 }
	changes := map[string]map[string]counts{} // by key, and then by the words for a use
	for u, s := range uses {
		// A setting is used as before if it is on as many calls, or on as large a share of them.
		// A role that is new had no share before, so there only a setting that is itself new counts.
		if c.moved(s, s.mean(oldSide)) == 0 || usedBefore[u.setting] && c.shareMoved(s, calls[u.role]) == 0 {
			continue
		}
		key, _, _ := strings.Cut(u.setting, "=")
		if changes[key] == nil {
			changes[key] = map[string]counts{}
		}
		words := u.setting + u.describe(rules[u.reply])
		changes[key][words] = counts{changes[key][words].before + s.mean(oldSide), changes[key][words].after + s.mean(newSide)}
	}
	var doubts []doubt
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		const most = 4
		var clauses []string
		for words, n := range changes[key] {
			clauses = append(clauses, fmt.Sprintf("%s, %.0f -> %.0f calls", words, n.before, n.after))
		}
		slices.Sort(clauses)
		doubts = append(doubts, doubt{
			name:              "setting:" + key,
			reason:            "what this does to the time and the price is not simulated, and it has changed: " + strings.Join(clauses[:min(most, len(clauses))], "; "),
			mayHideRegression: true,
		})
	}
	return doubts
}

// commonRole returns the narrowest role that both sides have. Whether a call opens its workflow counts
// only if both sides have calls of both sorts, as removing a workflow's first call makes another the first.
func commonRole(r role, sides presence[role]) role {
	opening, later := r, r
	opening.opening = true
	later.opening = false
	hasRole := func(side int) bool { return sides[opening][side] || sides[later][side] }
	switch {
	case sides.inBoth(opening) && sides.inBoth(later):
		return r
	case hasRole(oldSide) && hasRole(newSide):
		return later
	}
	return role{}
}

func (r role) describe(rule string) string {
	switch {
	case r == role{}:
		return ""
	case r.opening:
		return " as a workflow opens"
	case r.agent == "":
		return " for " + r.model + " with " + rule
	}
	return " for " + r.agent
}
