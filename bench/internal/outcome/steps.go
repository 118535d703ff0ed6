package outcome

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Step is a call that was answered, with the tries that came before it, or a use of a tool.
type Step struct {
	provider.Call
	Began   time.Duration // when the first try was sent
	retries int

	// After has the steps that it waited for. The first set it off.
	After []*Step
	Wait  time.Duration // from the end of that one, or from the arrival
}

// Steps returns each workflow's, in the order in which they began. The last of each is no call, but the workflow's end.
// It leaves out the calls of no workflow.
func (r *Record) Steps() [][]*Step {
	calls := make([][]provider.Call, len(r.Workflows))
	for _, call := range r.Calls {
		if call.Arrival >= 0 && !call.Free {
			calls[call.Arrival] = append(calls[call.Arrival], call)
		}
	}
	steps := make([][]*Step, len(r.Workflows))
	for n, w := range r.Workflows {
		steps[n] = order(foldRetries(calls[n]), w)
	}
	return steps
}

// Previous returns the step whose end set this one off, or nil.
func (s *Step) Previous() *Step {
	if len(s.After) == 0 {
		return nil
	}
	return s.After[0]
}

// criticalPath returns the steps that set a workflow's latency, from its end back to its first.
func criticalPath(steps []*Step) (path []*Step) {
	for s := steps[len(steps)-1]; s != nil; s = s.Previous() {
		path = append(path, s)
	}
	return path
}

func (s *Step) agent() string { return cmp.Or(s.Agent, s.Tool, s.Model, resultName) }

// foldRetries makes steps of one workflow's calls. Refusals and errors are not kept, as the
// scenario has the provider's limits, and a simulation meets them again unless they are changed.
func foldRetries(calls []provider.Call) []*Step {
	var steps []*Step
	unanswered := map[uint64][]*Step{} // by the request's digest
	for _, call := range calls {
		s := &Step{Call: call, Began: call.Sent}
		waiting := unanswered[call.Digest]
		if at := slices.IndexFunc(waiting, func(try *Step) bool { return try.Ended <= call.Sent }); at >= 0 {
			s.Began = waiting[at].Began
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
func order(steps []*Step, w Workflow) []*Step {
	slices.SortStableFunc(steps, func(a, b *Step) int { return cmp.Compare(a.Began, b.Began) })
	byEnd := slices.SortedStableFunc(slices.Values(steps), func(a, b *Step) int { return cmp.Compare(a.Ended, b.Ended) })
	result := &Step{Call: provider.Call{Sent: w.Ended, Ended: w.Ended}, Began: w.Ended}
	steps = append(steps, result)

	followed := map[*Step]bool{}
	for _, s := range steps {
		s.Wait = s.Began - w.Arrived
		ended := sort.Search(len(byEnd), func(i int) bool { return byEnd[i].Ended > s.Began })
		if ended > 0 && (byEnd[ended-1].Began < s.Began || s == result) { // so steps that take no time make no ring
			last := previousOf(s, byEnd[:ended])
			s.After = []*Step{last}
			s.Wait = s.Began - last.Ended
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

// previousOf returns which of the steps that have ended set this one off. That is the last of them, unless there was a
// pause and this one brings a tool's result. The pause is then that tool's time, which began with its agent's last reply.
func previousOf(s *Step, ended []*Step) *Step {
	last := ended[len(ended)-1]
	if s.Began-last.Ended > AtOnce && slices.ContainsFunc(s.Parts, func(p provider.Part) bool { return p.New > 0 }) {
		for _, earlier := range slices.Backward(ended) {
			if earlier.Agent == s.Agent && earlier.Model == s.Model {
				return earlier
			}
		}
	}
	return last
}

// AtOnce is the longest pause after which one step is sure to have set off the next.
const AtOnce = time.Millisecond

// join has the first steps of another agent that began after the branch wait for it too.
func join(branch *Step, steps []*Step) {
	isLater := func(s *Step) bool {
		return s.Began >= branch.Ended && s.Began > branch.Began && s.agent() != branch.agent()
	}
	first := slices.IndexFunc(steps, isLater)
	if first < 0 { // it outlasted its workflow
		return
	}
	for _, s := range steps[first:] {
		if s.Began == steps[first].Began && isLater(s) {
			s.After = append(s.After, branch)
		}
	}
}
