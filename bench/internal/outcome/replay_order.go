package outcome

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/flowbench/flowbench/fixtures/provider"
)

// A step is a call that was answered, with the tries that came before it, or a use of a tool.
type step struct {
	provider.Call
	began   time.Duration // when the first try was sent
	retries int

	after []*step
	wait  time.Duration // from the end of the last of those, or from the arrival
}

func (s *step) agent() string { return cmp.Or(s.Agent, s.Tool, s.Model, resultName) }

// foldRetries makes steps of one workflow's calls. Refusals and errors are not kept, as the
// scenario has the provider's limits, and a simulation meets them again unless they are changed.
func foldRetries(calls []provider.Call) []*step {
	var steps []*step
	unanswered := map[uint64][]*step{} // by the request's digest
	for _, call := range calls {
		s := &step{Call: call, began: call.Sent}
		waiting := unanswered[call.Digest]
		if at := slices.IndexFunc(waiting, func(try *step) bool { return try.Ended <= call.Sent }); at >= 0 {
			s.began = waiting[at].began
			s.retries = waiting[at].retries + 1
			unanswered[call.Digest] = slices.Delete(waiting, at, at+1)
		}
		switch {
		case call.Problem != "":
		case call.Tool != "" || call.Status == http.StatusOK:
			steps = append(steps, s)
		default:
			unanswered[call.Digest] = append(unanswered[call.Digest], s)
		}
	}
	return steps
}

// order says what each step waited for, and appends the workflow's result.
//
// In virtual time a step starts in the very instant at which the one that set it off ends, so it
// comes after the last to have ended. Those that set nothing off are branches of a join, which
// is taken to be the next step of another agent.
func order(steps []*step, w Workflow) []*step {
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.began, b.began) })
	byEnd := slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int { return cmp.Compare(a.Ended, b.Ended) })
	result := &step{Call: provider.Call{Sent: w.Ended, Ended: w.Ended}, began: w.Ended}
	steps = append(steps, result)

	followed := map[*step]bool{}
	for _, s := range steps {
		s.wait = s.began - w.Arrived
		ended := sort.Search(len(byEnd), func(i int) bool { return byEnd[i].Ended > s.began })
		if ended > 0 && byEnd[ended-1] != s {
			last := byEnd[ended-1]
			s.after = []*step{last}
			s.wait = s.began - last.Ended
			followed[last] = true
		}
	}
	for _, branch := range byEnd {
		if !followed[branch] {
			join(branch, steps)
		}
	}
	return steps
}

// join has the first steps of another agent that began after the branch wait for it too.
func join(branch *step, steps []*step) {
	isLater := func(s *step) bool {
		return s.began >= branch.Ended && s.began > branch.began && s.agent() != branch.agent()
	}
	first := slices.IndexFunc(steps, isLater)
	if first < 0 { // it outlasted its workflow
		return
	}
	for _, s := range steps[first:] {
		if s.began == steps[first].began && isLater(s) {
			s.after = append(s.after, branch)
		}
	}
}
