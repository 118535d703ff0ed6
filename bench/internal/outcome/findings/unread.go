package findings

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// findUnread finds the agents whose replies change nothing, and those whose replies never vary.
func (l *lab) findUnread() {
	var unread, constant []*claim
	var acting []string
	mayBeChance := map[string]bool{}
	for _, agent := range l.agents {
		calls := l.of[agent]
		isRead := slices.ContainsFunc(calls, func(c provider.Call) bool { return l.isRead[c.Place()] })
		switch {
		case slices.ContainsFunc(calls, func(c provider.Call) bool { return !c.IsText }):
			if !isRead && agent != "" {
				acting = append(acting, agent)
			}
			continue
		case !slices.ContainsFunc(calls, func(c provider.Call) bool { return l.isSteady[c.Arrival] }):
			if len(l.isSteady) > 0 {
				l.untested(agent+" calls only in workflows that differ from run to run; seed the program's random numbers", Unread)
			}
			continue
		case l.files[agent] != "":
			l.note(fmt.Sprintf("The reply of %s goes to the file %s, and so counts as read.", agent, l.files[agent]))
		case !isRead:
			unread = append(unread, &claim{agent: agent, isRefutedBy: func(d *difference) bool {
				if l.isShuffled && !d.steers && len(d.workflows) > 0 && len(d.workflows) <= len(l.steps)/2 {
					mayBeChance[agent] = true
					return false
				}
				return len(d.workflows) > 0
			}})
		}
		if l.timesSaid(agent) > 0 {
			constant = append(constant, &claim{agent: agent, isRefutedBy: func(d *difference) bool { return d.steers }})
		}
	}
	if len(acting) > 0 {
		l.note("The replies of " + doc.List(acting, ", ") + " count as read, since a call to a tool or an embedding is never changed.")
	}

	l.test(unread)
	unless := "A reply that goes to a database, a log, a file in another folder or a person would look the same."
	seen := "later request, output, value or exit code"
	if l.whole.Command == nil {
		unless = "Only a workflow's value and error are seen, so a reply that goes to a file or a person would look the same."
		seen = "later request, value or error"
	}
	for _, c := range stats.Filter(unread, holds) {
		if mayBeChance[c.agent] {
			l.untested("the order of some text is chance, which may be all that changed with the reply of "+c.agent+"; seed the program's random numbers", Unread)
			continue
		}
		l.add(&Finding{
			Kind: Unread, Agent: c.agent, mend: freeing(c.agent), Fix: "remove the agent.", Unless: unless,
			Evidence: fmt.Sprintf("With its %s changed in %d ways, no %s changed.", replies(len(l.of[c.agent])), l.alterationsOf(c.agent).rounds(), seen),
		}, l.runOptions(provider.Options{Without: c.agent}))
	}

	constant = stats.Filter(constant, func(c *claim) bool { return !l.isUnread(c.agent) })
	l.test(constant)
	for _, c := range stats.Filter(constant, holds) {
		l.add(&Finding{
			Kind: Unread, Agent: c.agent, mend: freeing(c.agent), Fix: "write that text in the program, and remove the agent.",
			Evidence: fmt.Sprintf("Its reply never varies: all %d recorded ones are the same. Other replies changed no call, value or exit code.", l.timesSaid(c.agent)),
			Unless:   "Traffic that was not recorded may get other replies.",
			quotes:   []string{fmt.Sprintf("it says %.70q", l.of[c.agent][0].Answer)},
		}, l.runWith(freeing(c.agent)))
	}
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

// agentsOf returns the names of those that made the steps, each once.
func agentsOf(steps []*outcome.Step) (names []string) {
	for _, s := range steps {
		names = append(names, s.Agent)
	}
	return doc.Distinct(names)
}
