package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// waits holds the claims that a call's request does not depend on an agent's earlier replies, but for those whose text it has.
type waits struct {
	*lab
	claims map[dependence]*claim
}

type dependence struct {
	call provider.Place
	on   string
}

// findSerial finds the calls that wait for a reply which they do not need. Agents that wait for each other are one finding.
func (l *lab) findSerial() {
	if !slices.ContainsFunc(l.calls, func(c provider.Call) bool { return c.Ended-c.Sent > outcome.AtOnce }) {
		l.untested("the calls take no time; give the models first_token and per_token", Serial)
		return
	}
	w := waits{l, map[dependence]*claim{}}
	suspects := w.suspect()
	var claims []*claim
	for _, c := range w.claims {
		claims = append(claims, c)
	}
	l.test(claims)
	waiting := w.confirm(stats.Filter(suspects, func(s *outcome.Step) bool { return w.isIndependent(s, s.Previous()) }))

	for _, group := range connect(waiting) {
		var awaited []*outcome.Step
		for _, s := range group {
			awaited = append(awaited, s.Previous())
		}
		times := w.schedule(group)
		if len(times) == 0 {
			continue
		}
		f := &Finding{
			Kind: Serial, Agent: group[0].Agent, Fix: "send these calls together.",
			Evidence: fmt.Sprintf("%s of %s waited for a reply of %s. With that reply changed, the same requests were sent.",
				doc.Count(len(group), "call"), doc.List(agentsOf(group), ", "), doc.List(agentsOf(awaited), ", ")),
			Unless: "The order may matter to a tool or a file. Calls that are sent together may meet a rate limit." + l.untriedVerdicts(agentsOf(awaited)...),
			mend: stateless(func(c *provider.Call, e *provider.Edit) {
				if !e.Free {
					e.Earlier = times[c.Place()]
				}
			}),
		}
		const least = 0.02 // of the latency
		latency := l.whole.Figures().Latency
		mended := l.runWith(f.mend)
		if mended == nil {
			l.add(f, nil)
		} else if s := l.savingOf(mended); max(s.P95.Seconds()/latency.P95.Seconds(), s.Mean.Seconds()/latency.Mean.Seconds()) >= least {
			l.add(f, mended)
		}
	}
}

// suspect returns the calls that lack the text of the reply which set them off, and makes the claims about them.
func (w waits) suspect() (suspects []*outcome.Step) {
	agents := map[string]bool{}
	for n, steps := range w.steps {
		for _, s := range steps {
			previous := s.Previous()
			if !w.isSteady[n] || s.Model == "" || previous == nil || w.isWaste(s) || !w.mayBeIndependent(s, previous) || keyOf(&s.Call) == keyOf(&previous.Call) {
				continue
			}
			suspects = append(suspects, s)
			// It may need none of a whole chain of calls, as in a loop whose body has several.
			for earlier := previous; earlier != nil && (!isAlterable(&earlier.Call) || w.mayBeIndependent(s, earlier)); earlier = earlier.Previous() {
				if isAlterable(&earlier.Call) {
					agents[earlier.Agent] = true
					w.claim(s, earlier.Agent).isMinor = false
				}
			}
		}
	}
	// The other calls move up too, as far as they do not need those agents.
	for n, steps := range w.steps {
		for _, s := range steps {
			for agent := range agents {
				if w.isSteady[n] && s.Dialogue != nil {
					w.claim(s, agent)
				}
			}
		}
	}
	return suspects
}

// isWaste is true of a call that another finding removes.
func (w waits) isWaste(s *outcome.Step) bool { return w.isDuplicate[s.Place()] || w.isUnread(s.Agent) }

func (w waits) mayBeIndependent(s, earlier *outcome.Step) bool {
	if w.isUnmatched[earlier.Agent] && s.Agent != earlier.Agent {
		return false
	}
	return isAlterable(&earlier.Call) && isWhole(earlier) && !w.isWaste(earlier) && !slices.Contains(w.sources[s.Place()], earlier.Place())
}

func (w waits) isIndependent(s, earlier *outcome.Step) bool {
	c := w.claims[dependence{s.Place(), earlier.Agent}]
	switch {
	case c == nil || c.isRefuted:
		return false
	case isAlterable(&earlier.Call):
		return w.mayBeIndependent(s, earlier)
	}
	// A call to a tool, and its use, lead on to their own next step. Others need them only through that.
	return earlier != s.Previous()
}

func (w waits) claim(s *outcome.Step, agent string) *claim {
	place := s.Place()
	if c := w.claims[dependence{place, agent}]; c != nil {
		return c
	}
	c := &claim{agent: agent, isMinor: true}
	c.isRefutedBy = func(d *difference) bool {
		// A request that quotes one reply changes with it. That explains a change only where no other agent could have caused it.
		isExplained := (c.isMinor || len(d.altered) == 1) &&
			slices.ContainsFunc(w.sources[place], func(source provider.Place) bool { return slices.Contains(d.altered, source.Agent) })
		return d.isMissingSomewhere(place) || d.detoured[place] || d.changed[place] && !isExplained
	}
	w.claims[dependence{place, agent}] = c
	return c
}

// confirm keeps the calls that do wait. After a pause, one may only happen to follow another, as a branch that has slept does.
// It waits if it follows after the same pause when that other is answered at once.
func (w waits) confirm(steps []*outcome.Step) []*outcome.Step {
	hurried := map[provider.Place]bool{}
	for _, s := range steps {
		if s.Wait > outcome.AtOnce {
			hurried[s.Previous().Place()] = true
		}
	}
	if len(hurried) == 0 {
		return steps
	}
	calls := map[provider.Place]provider.Call{}
	r := w.runWith(stateless(func(c *provider.Call, e *provider.Edit) {
		if hurried[c.Place()] {
			e.Takes = new(time.Duration)
		}
	}))
	if r != nil {
		for _, c := range answered(r) {
			calls[c.Place()] = c
		}
	}
	return stats.Filter(steps, func(s *outcome.Step) bool {
		previous := s.Previous()
		pause := calls[s.Place()].Sent - calls[previous.Place()].Ended
		return s.Wait <= outcome.AtOnce || r != nil && (pause-s.Wait).Abs() <= (previous.Ended-previous.Sent)/10
	})
}

// connect groups the waiting calls, so that two are together if they share an agent at either end of their waits.
func connect(steps []*outcome.Step) [][]*outcome.Step {
	leaders := map[string]string{}
	leaderOf := func(agent string) string {
		for leader, has := leaders[agent]; has; leader, has = leaders[agent] {
			agent = leader
		}
		return agent
	}
	for _, s := range steps {
		if own, other := leaderOf(s.Agent), leaderOf(s.Previous().Agent); own != other {
			leaders[own] = other
		}
	}
	return stats.GroupBy(steps, func(s *outcome.Step) string { return leaderOf(s.Agent) })
}

// schedule returns how much earlier each call would be sent, if the freed calls did not wait.
//
// It works out when each call would end, had it been sent as soon as it had what it needs. The program
// still sends it late, so it gets its answer at that time, or at once if that has passed.
func (w waits) schedule(freed []*outcome.Step) map[provider.Place]time.Duration {
	times := map[provider.Place]time.Duration{}
	isFreed := map[*outcome.Step]bool{}
	for _, s := range freed {
		isFreed[s] = true
	}
	for _, own := range stats.GroupBy(freed, func(s *outcome.Step) int { return s.Arrival }) {
		steps, arrived := w.steps[own[0].Arrival], w.whole.Workflows[own[0].Arrival].Arrived
		wouldEnd, willEnd := map[*outcome.Step]time.Duration{}, map[*outcome.Step]time.Duration{}
		for i, s := range steps[:len(steps)-1] {
			needs := func(earlier *outcome.Step) bool {
				return earlier == s.Previous() && !isFreed[s] || !w.isIndependent(s, earlier)
			}
			wouldBegin, willBegin := arrived, arrived
			for _, earlier := range steps[:i] {
				if earlier.Ended <= s.Began && needs(earlier) {
					wouldBegin = max(wouldBegin, wouldEnd[earlier])
				}
			}
			wouldBegin += s.Wait
			for skipped := s.Previous(); skipped != nil && !needs(skipped); skipped = skipped.Previous() {
				wouldBegin += skipped.Wait // the program's own pauses stay in their order
			}
			for _, earlier := range s.After {
				willBegin = max(willBegin, willEnd[earlier])
			}
			willSend := willBegin + s.Wait + s.Sent - s.Began
			wouldEnd[s] = min(wouldBegin, s.Began) + s.Ended - s.Began
			earlier := max(0, willSend+s.Ended-s.Sent-wouldEnd[s])
			willEnd[s] = willSend + max(0, s.Ended-s.Sent-earlier)
			if earlier > outcome.AtOnce {
				times[s.Place()] = earlier
			}
		}
	}
	return times
}

// agentsOf returns the names of those that made the steps, each once.
func agentsOf(steps []*outcome.Step) (names []string) {
	for _, s := range steps {
		names = append(names, s.Agent)
	}
	return doc.Distinct(names)
}
