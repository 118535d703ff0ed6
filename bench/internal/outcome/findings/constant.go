package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// findConstant finds the agents that say the same whatever they are asked, and steer nothing. Their kind is [Unread] too.
func (l *lab) findConstant() {
	var claims []*claim
	for _, agent := range l.agents {
		if len(l.isSteady) > 0 && l.saysText(agent) && !l.isUnread(agent) && l.timesSaid(agent) > 0 {
			claims = append(claims, &claim{agent: agent, isRefutedBy: func(d *difference) bool { return d.steers || d.branches }})
		}
	}
	l.test(claims)
	l.testInPanels(claims)
	for _, c := range claims {
		if c.isRefuted {
			l.note(fmt.Sprintf("All %d recorded replies of %s are the same, but others change what the program does. It is waste only if no traffic gets another.",
				l.timesSaid(c.agent), c.agent))
			continue
		}
		l.add(&Finding{
			Kind: Unread, Agent: c.agent, mend: freeing(c.agent), Fix: "write that text in the program, and remove the agent.",
			Evidence: fmt.Sprintf("Its reply never varies: all %d recorded ones are the same. Other replies were only passed on, and changed no call, value or exit code.", l.timesSaid(c.agent)),
			Unless:   "Traffic that was not recorded may get other replies.",
			quotes:   []string{fmt.Sprintf("it says %.70q", l.of[c.agent][0].Answer)},
		}, l.runWith(freeing(c.agent)))
	}
}

// differsBeyondReplies reports whether a request or an output has lost or gained a word that is in none of the agents' replies.
func (l *lab) differsBeyondReplies(other *trace, agents []string) bool {
	var replies []string
	for _, agent := range agents {
		replies = slices.Concat(replies, l.base.replies[agent], other.replies[agent])
	}
	said := vocabularyOf(replies)
	differ := func(base, control, now []string) bool {
		if slices.Equal(base, now) {
			return false
		}
		had, hadAgain, has := vocabularyOf(base), vocabularyOf(control), vocabularyOf(now)
		return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(had)), maps.Keys(has)), func(w string) bool {
			return had[w] != has[w] && had[w] == hadAgain[w] && !said[w]
		})
	}
	for place, base := range l.base.requests {
		if l.isSteady[place.Arrival] && differ(base, l.control.requests[place], other.requests[place]) {
			return true
		}
	}
	for n, now := range other.endings {
		if l.isSteady[n] && differ(l.base.endings[n].texts, l.control.endings[n].texts, now.texts) {
			return true
		}
	}
	return false
}

// vocabularyOf leaves out the words with a digit, as an ID or a count may be new in each run.
func vocabularyOf(texts []string) map[string]bool {
	known := map[string]bool{}
	for _, text := range texts {
		for w := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			known[w] = !strings.ContainsFunc(w, unicode.IsDigit)
		}
	}
	return known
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
