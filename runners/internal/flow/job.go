package flow

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
)

var (
	errProvider    = errors.New("the provider failed the call")
	errRateLimited = errors.New("the call was over the provider's rate limits")
)

// describe gives flowcore an attempt's attribution, usage and policy. The usage
// goes in as the estimate, so that an abandoned call is billed in full.
func (s *Scheduler) describe(index, attempt int, spec *flowcore.Spec) {
	step := &s.plan.Steps[index]
	drawn := step.Attempt(attempt)
	spec.Task = step.Name
	spec.Agent = step.AgentName()
	spec.Labels = step.Labels
	spec.Model = drawn.Model
	spec.Estimate = drawn.Usage
	spec.Metered = true // the scenario states its usage, even if that is none
	spec.Retries = step.MaxAttempts - 1
	spec.Backoff = drawn.Backoff
	spec.Timeout = step.Timeout
	if step.Hedge > 0 {
		spec.Hedge = step.Hedge
		spec.Retries = step.Retries // MaxAttempts counts the hedges, which use up no retry
	}
	if len(s.limiters) > 0 {
		spec.Limiter = s.limiters[drawn.Model]
	}
}

// job makes one attempt. It is the same on both drivers.
func (s *Scheduler) job(j flowcore.Job, index int) (int, error) {
	x := s.client.Begin(index, j.Attempt())
	defer s.client.End(x)
	handle := s.handles[x.Index()]
	status, err := x.RoundTrip(
		func(p []byte) (int, error) { return j.Write(handle, p) },
		func(p []byte) (int, error) { return j.Read(handle, p) },
	)
	switch {
	case errors.Is(err, flowcore.ErrCancelled) || errors.Is(err, flowcore.ErrTimeout):
		return index, err
	case err != nil: // a broken socket fails the run, and not just the task
		s.abort(err)
		return index, context.Canceled
	case status == sockets.Refused && x.RetryAfter() > 0:
		return index, flowcore.RetryAfter(errRateLimited, x.RetryAfter())
	case status == sockets.Refused: // for want of capacity
		j.Waive()
		return index, errProvider
	case status == sockets.Failed:
		return index, errProvider
	}
	j.Earn("", s.plan.Steps[index].Worth()) // the ledger zeroes it if rejected
	return index, nil
}
