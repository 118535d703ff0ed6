package findings

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// findConstant finds the agents that say the same whatever they are asked, and steer nothing. Their kind is [Unread] too.
func (l *lab) findConstant() {
	var claims []*claim
	for _, agent := range l.agents {
		if len(l.isSteady) > 0 && l.saysText(agent) && !l.isUnread(agent) && l.timesSaid(agent) > 0 {
			claims = append(claims, &claim{agent: agent, isRefutedBy: func(d *difference) bool { return d.steers }})
		}
	}
	l.test(claims)
	for _, c := range stats.Filter(claims, holds) {
		l.add(&Finding{
			Kind: Unread, Agent: c.agent, mend: freeing(c.agent), Fix: "write that text in the program, and remove the agent.",
			Evidence: fmt.Sprintf("Its reply never varies: all %d recorded ones are the same. Other replies changed no call, value or exit code.", l.timesSaid(c.agent)),
			Unless:   "Traffic that was not recorded may get other replies.",
			quotes:   []string{fmt.Sprintf("it says %.70q", l.of[c.agent][0].Answer)},
		}, l.runWith(freeing(c.agent)))
	}
}

func (l *lab) saysText(agent string) bool {
	return !slices.ContainsFunc(l.of[agent], func(c provider.Call) bool { return !c.IsText })
}

// recordedFor returns all the recorded calls of the agents whose replies this one got. It is nil unless all its replies were recorded.
func (l *lab) recordedFor(agent string) []*recording.Call {
	names := map[string]bool{}
	for _, c := range l.of[agent] {
		if !c.IsReplayed() {
			return nil
		}
		names[c.RecordedAgent] = true
	}
	return stats.Filter(l.whole.Recordings.Calls, func(c *recording.Call) bool { return names[c.Agent] })
}

// timesSaid returns how often a real model gave the agent's one reply, or 0 if it has others, or if that shows nothing.
// A scripted reply never varies either, but only since it is scripted.
func (l *lab) timesSaid(agent string) int {
	const fewest = 3
	distinct := func(calls []*recording.Call) int {
		return len(stats.GroupBy(calls, func(c *recording.Call) string { return fmt.Sprint(c.Reply.Text, c.Reply.Calls) }))
	}
	recorded := l.recordedFor(agent)
	if len(recorded) < fewest || distinct(recorded) > 1 {
		return 0
	}
	// One workflow that was recorded again and again may well get the same replies.
	isVaried := len(stats.GroupBy(recorded, (*recording.Call).Digest)) >= fewest ||
		slices.ContainsFunc(stats.GroupBy(l.whole.Recordings.Calls, func(c *recording.Call) string { return c.Agent }),
			func(calls []*recording.Call) bool { return len(calls) <= len(recorded) && distinct(calls) >= fewest })
	if !isVaried {
		return 0
	}
	return len(recorded)
}
