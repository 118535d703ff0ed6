package findings

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// findUnread finds the agents whose replies change nothing, and then those whose replies never vary.
func (l *lab) findUnread() {
	var claims []*claim
	mayBeChance := map[string]bool{}
	for _, agent := range stats.Filter(l.agents, l.mayBeUnread) {
		claims = append(claims, &claim{agent: agent, isRefutedBy: func(d *difference) bool {
			switch changed := len(d.workflows); {
			case changed == 0 && d.file != "" && len(d.altered) == 1:
				l.files[agent] = d.file
			case changed > 0 && l.isShuffled && !d.steers && changed <= len(l.steps)/2:
				mayBeChance[agent] = true
				return false
			}
			return len(d.workflows) > 0 || d.file != ""
		}})
	}
	l.test(claims)
	l.testInPanels(claims)

	seen, unseen := "later request, output, value or exit code", "a database, a log, a file outside this folder or a person"
	if l.whole.Command == nil {
		seen, unseen = "later request, value or error", "a file or a person, and is in no value"
	}
	for _, c := range stats.Filter(claims, holds) {
		if mayBeChance[c.agent] {
			l.untested("the order of some text is chance, which may be all that changed with the reply of "+c.agent+"; seed the program's random numbers", Unread)
			continue
		}
		if l.of[c.agent][0].IsEmbedding { // a program acts on a close match with a stored vector, which no made-up one is
			l.isUnmatched[c.agent] = true
			l.untested("other vectors for "+c.agent+" changed nothing that can be seen, so they are unused, go to a database, or are near to no stored one; "+
				"record traffic in which one matches", Unread, Serial)
			continue
		}
		unless := "A reply that goes to " + unseen + " would look the same." + l.untriedVerdicts(c.agent)
		if l.of[c.agent][0].IsInvented {
			unless += " Its replies are made up, and may lack what the program looks for in a real one."
		}
		l.add(&Finding{
			Kind: Unread, Agent: c.agent, mend: freeing(c.agent), Fix: "remove the agent.", Unless: unless,
			Evidence: fmt.Sprintf("With its %s changed in %d ways, no %s changed.", replies(len(l.of[c.agent])), l.alterationsOf(c.agent).rounds(), seen),
		}, l.runFreeing(c.agent))
	}
	for _, agent := range l.agents {
		l.notePartlyRead(agent)
		if file := l.files[agent]; file != "" {
			l.note("The reply of " + agent + " goes only to a file, and so counts as read.")
			l.report.quotes = append(l.report.quotes, fmt.Sprintf("%s goes to %q", agent, file)) // its name may be made of a prompt
		}
	}
	l.findConstant()
}

// notePartlyRead is for an agent that counts as read, though only some of its replies come out, as when a loop drops its last.
func (l *lab) notePartlyRead(agent string) {
	texts := stats.Filter(l.of[agent], func(c provider.Call) bool { return c.IsText && !c.Abandoned })
	unseen := stats.Filter(texts, func(c provider.Call) bool { return !l.isRead[c.Place()] })
	if 0 < len(unseen) && len(unseen) < len(texts) {
		l.note(fmt.Sprintf("The text of %d of the %d replies of %s comes out nowhere. They may steer the program or be waste: "+
			"replies are not tested one by one.", len(unseen), len(texts), agent))
	}
}

// mayBeUnread is false for an agent whose replies are known to be read, or cannot be tested.
func (l *lab) mayBeUnread(agent string) bool {
	calls := l.of[agent]
	switch {
	case l.files[agent] != "" || slices.ContainsFunc(calls, func(c provider.Call) bool { return l.isRead[c.Place()] }):
	case slices.ContainsFunc(calls, func(c provider.Call) bool { return !isAlterable(&c) }):
		if agent != "" {
			l.note("The replies of " + agent + " count as read, since a call to a tool is never changed.")
		}
	case !slices.ContainsFunc(calls, func(c provider.Call) bool { return l.isSteady[c.Arrival] }):
		if len(l.isSteady) > 0 { // or that has been said of all
			l.untested(agent+" calls only in workflows that differ from run to run; seed the program's random numbers", Unread)
		}
	default:
		return !l.isMissed(agent)
	}
	return false
}

// isMissed reports whether the program does worse with the agent's replies made up.
// A failure shows nothing of a reply in JSON, which the program may only have parsed.
func (l *lab) isMissed(agent string) bool {
	r := l.runWithout(agent)
	if r == nil {
		return false
	}
	with, without := l.whole.Figures(), r.Figures()
	if without.Failed > with.Failed {
		return !isJSON(l.of[agent][0].Answer)
	}
	return without.Value < with.Value
}

// untriedVerdicts returns a sentence to add to a finding, if one of the agents may be a judge, or embeds.
func (l *lab) untriedVerdicts(agents ...string) string {
	if !slices.ContainsFunc(agents, func(agent string) bool {
		c := l.of[agent][0]
		return isJSON(c.Answer) || c.IsEmbedding || !c.IsInvented && len(c.Answer) <= longestChoice || l.alterationsOf(agent).ways > 0
	}) {
		return ""
	}
	return " The program may also act on a reply that was not tried, such as another verdict or a close match."
}

// runWithout returns the caller's run in which the agent's replies were made up, or nil.
func (l *lab) runWithout(agent string) *outcome.Record {
	if at := slices.IndexFunc(l.without, func(r *outcome.Record) bool { return r.Without == agent }); at >= 0 {
		return l.without[at]
	}
	return nil
}

// runFreeing returns a run in which the agent's calls are free. The one with made-up replies will do, if the program could use those.
func (l *lab) runFreeing(agent string) *outcome.Record {
	if r := l.runWithout(agent); r != nil && len(r.Calls) == len(l.whole.Calls) && r.Figures().Failed == l.whole.Figures().Failed {
		return r
	}
	return l.runWith(freeing(agent))
}

func holds(c *claim) bool { return !c.isRefuted }

func replies(n int) string {
	if n == 1 {
		return "reply"
	}
	return fmt.Sprintf("%d replies", n)
}

func (l *lab) isUnread(agent string) bool {
	return slices.ContainsFunc(l.report.Findings, func(f *Finding) bool { return f.Kind == Unread && f.Agent == agent })
}

func freeing(agent string) mend {
	return stateless(func(c *provider.Call, e *provider.Edit) { e.Free = e.Free || c.Agent == agent && c.Tool == "" })
}
