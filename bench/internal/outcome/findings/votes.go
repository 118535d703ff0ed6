package findings

import (
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A voter's reply matters only if others change too, so that no run with one change shows it.

// votersIn returns those of a group that tip the scales, if the group matters and no member does alone.
// It adds one agent at a time to a set that does not matter yet. Then it asks which of that set the tipping needs.
func votersIn(group []string, matters func(agents []string) bool) (voters []string) {
	if !matters(group) {
		return nil
	}
	var minority []string
	for _, agent := range group {
		if more := append(slices.Clone(minority), agent); matters(more) {
			voters = append(voters, agent)
		} else {
			minority = more
		}
	}
	for _, agent := range minority {
		if !matters(append(stats.Filter(minority, func(other string) bool { return other != agent }), voters[0])) {
			voters = append(voters, agent)
		}
	}
	return stats.Filter(group, func(agent string) bool { return slices.Contains(voters, agent) })
}

// testInPanels tries the claims that still hold beside judges that are known to be read, such as one whose verdict is printed.
// It turns those one after another, since a voter decides only where the rest are split.
func (l *lab) testInPanels(claims []*claim) {
	const mostPeers = 4
	for _, panel := range stats.GroupBy(l.agents, l.ballotOf) {
		isSuspect := func(agent string) bool {
			return slices.ContainsFunc(claims, func(c *claim) bool { return c.agent == agent && holds(c) })
		}
		peers := stats.Filter(panel, func(agent string) bool { return !isSuspect(agent) && !l.isUnread(agent) })
		if l.ballotOf(panel[0]) == "" {
			continue
		}
		for turned := range min(len(peers), mostPeers) {
			for round := 0; ; round++ {
				suspects := stats.Filter(panel, func(agent string) bool { return isSuspect(agent) && round < l.alterationsOf(agent).rounds() })
				if len(suspects) == 0 {
					break
				}
				l.given(l.altering(peers[:turned+1], round)).testGroup(claims, suspects, round)
			}
		}
	}
}

// ballotOf is the same for agents that answer in one form: JSON with the same keys, or a verdict. It is "" for any other.
func (l *lab) ballotOf(agent string) string {
	first := l.of[agent][0]
	switch {
	case !first.IsText:
	case isJSON(first.Answer):
		return strings.Join(stats.Filter(jsonToken.FindAllString(first.Answer, -1), func(token string) bool { return strings.HasSuffix(token, ":") }), "")
	case slices.ContainsFunc(l.alterationsOf(agent).choices, func(choice string) bool {
		return digits.MatchString(choice) || slices.ContainsFunc(word.FindAllString(choice, -1), isVerdict)
	}):
		return "verdict"
	}
	return ""
}

// given returns a lab in which every run has that change, and is compared with one that has no other.
func (l *lab) given(change mend) *lab {
	changed := *l
	changed.standing, changed.trials = []mend{change}, map[string]*difference{}
	changed.base = traceOf(changed.runWith())
	changed.control = changed.base
	if !l.control.equals(l.base) {
		changed.control = traceOf(changed.runWith())
	}
	changed.findSteady()
	return &changed
}
