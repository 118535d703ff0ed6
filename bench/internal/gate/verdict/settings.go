package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A role is the calls that do one job in a program, as far as that can be told from outside.
// The zero role stands for all those that only one side has.
type role struct {
	agent, model, reply string
	opening             bool
}

// settingDoubts finds the ignored settings that are used otherwise than before: with another
// value, in another role, or on another share of a role's calls.
func (c bases) settingDoubts() []doubt {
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
	calls := map[role]*series{}
	uses := map[use]*series{}
	c.eachGroup(func(pair, side int, g samples.CallGroup) {
		r := commonRole(roleOf(g), sides)
		seriesIn(c, calls, r)[side][pair] += float64(g.Count)
		for _, setting := range g.Settings {
			seriesIn(c, uses, use{r, setting})[side][pair] += float64(g.Count)
		}
	})

	type counts struct{ before, after float64 }
	changes := map[string]map[string]counts{} // by key, and then by the words for a use
	for u, s := range uses {
		// A setting is used as before if it is on as many calls, or on as large a share of them.
		// Calls that were added have no share to keep, so there only a setting that is new counts.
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
			name:      "setting:" + key,
			reason:    "what this does to the time and the price is not simulated, and it has changed: " + strings.Join(clauses[:min(most, len(clauses))], "; "),
			hidesLoss: true,
		})
	}
	return doubts
}

// commonRole returns the narrowest role that both sides have. A call's place counts only where
// both have calls in each place, as removing a workflow's first call makes another the first.
func commonRole(r role, sides presence[role]) role {
	opening, later := r, r
	opening.opening = true
	later.opening = false
	inEitherPlace := func(side int) bool { return sides[opening][side] || sides[later][side] }
	switch {
	case sides.inBoth(opening) && sides.inBoth(later):
		return r
	case inEitherPlace(oldSide) && inEitherPlace(newSide):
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
