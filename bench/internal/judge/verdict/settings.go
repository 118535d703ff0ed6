package verdict

import (
	"cmp"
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
	sides := map[role][2]bool{}
	usedBefore := map[string]bool{}
	c.eachGroup(func(_, side int, g samples.CallGroup) {
		has := sides[roleOf(g)]
		has[side] = true
		sides[roleOf(g)] = has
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
		r := roleOf(g)
		if sides[r] != [2]bool{true, true} {
			r = role{}
		}
		seriesIn(c, calls, r)[side][pair] += float64(g.Count)
		for _, setting := range g.Settings {
			seriesIn(c, uses, use{r, setting})[side][pair] += float64(g.Count)
		}
	})

	changes := map[string][]string{} // by key
	for u, counts := range uses {
		// Calls that were added have no share to keep, so there only a setting that is new counts.
		isNew := !usedBefore[u.setting] && c.moved(counts, 0) > 0
		if !isNew && c.shareMoved(counts, calls[u.role]) == 0 {
			continue
		}
		key, _, _ := strings.Cut(u.setting, "=")
		changes[key] = append(changes[key], fmt.Sprintf("%s in %.0f -> %.0f calls%s",
			u.setting, counts.mean(oldSide), counts.mean(newSide), u.describe()))
	}
	var doubts []doubt
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		const most = 4
		slices.Sort(changes[key])
		doubts = append(doubts, doubt{
			name:      "setting:" + key,
			reason:    "a setting has changed whose time and price are not simulated: " + strings.Join(changes[key][:min(most, len(changes[key]))], "; "),
			hidesLoss: true,
		})
	}
	return doubts
}

func (r role) describe() string {
	switch {
	case r == role{}:
		return ""
	case r.opening:
		return " that open a workflow"
	}
	return " of " + cmp.Or(r.agent, r.model)
}
