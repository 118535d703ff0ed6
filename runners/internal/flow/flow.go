// Package flow runs a scenario on flowcore, through its public API alone.
//
// The scenario is one stage, whose packets are the indexes of the plan's steps.
// flowcore applies the rules and keeps the bill, so there is no tracker.
package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/poller"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/exchange"
)

// A Scheduler makes the runs of one plan on one driver.
type Scheduler struct {
	plan    *fixtures.Plan
	client  *exchange.Client
	config  flowcore.Config
	handles []*flowcore.Handle   // by socket
	nodes   []flowcore.Node[int] // by step
	stage   flowcore.Stage[int, int]
	flow    flowcore.Flow[int, int] // of the stage; kept, so that runs share its memory

	// Of the current run.
	abort    func(cause error)
	limiters map[string]*flowcore.Limiter // by model, under pace

	// CutShort is set if a deadline, a budget or an interruption cancelled any task of the last run.
	CutShort bool
	// Review has the figures of the last run's decision queue. It is nil if the scenario has no review.
	Review *flowcore.DecisionStats
}

// New registers the client's sockets with the driver, and returns a scheduler
// that posts to book.
func New(driver *Driver, client *exchange.Client, book *ledger.Ledger) (*Scheduler, error) {
	plan := client.Plan
	s := &Scheduler{
		plan:   plan,
		client: client,
		config: flowcore.Config{
			Driver:        driver.core,
			Ledger:        book,
			Budget:        plan.Scenario.Budget,
			AllowUnpriced: true, // a scenario's report says what has no price
		},
		limiters: map[string]*flowcore.Limiter{},
		nodes:    make([]flowcore.Node[int], len(plan.Steps)),
	}
	for _, socket := range client.Sockets {
		handle, err := driver.register(socket)
		if err != nil {
			return nil, err
		}
		s.handles = append(s.handles, handle)
	}
	for i := range plan.Steps {
		step := &plan.Steps[i]
		s.nodes[i] = flowcore.Node[int]{Value: i, After: step.After, Needs: step.Needs, Wait: step.Wait}
	}
	s.stage = flowcore.Stage[int, int]{
		Name:     "task",
		Strategy: flowcore.MaxInFlight(plan.Width, flowcore.FIFO()), // the size that the other libraries' pools get
		Describe: s.describe,
		Job:      s.job,
		Review:   automaticReview(plan),
	}
	s.flow = flowcore.New(s.stage)
	return s, nil
}

// Reset makes the scheduler ready for a run. If a socket breaks it calls abort,
// which must end the run's context.
func (s *Scheduler) Reset(abort func(cause error)) {
	s.abort = abort
	s.CutShort = false
	s.Review = nil
	for model, limits := range s.client.Paced { // new ones, since the responder's buckets are full again too
		s.limiters[model] = flowcore.NewLimiter(flowcore.Limits{
			RequestsPerMinute: limits.RPM,
			TokensPerMinute:   limits.TPM,
			Burst:             limits.Burst,
		})
	}
}

// Run does the work once. A task's failure or cancellation is no error: it is a
// result, and is in the ledger.
func (s *Scheduler) Run(ctx context.Context) error {
	if deadline := s.plan.Scenario.Deadline; deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, deadline)
		defer cancel()
		// All Go's timers share one wait in the kernel. This one ends that just before the
		// deadline, so that the context's timer is on time.
		go sleep(ctx, deadline)
	}
	if s.plan.Scenario.Review == nil {
		return s.runFlow(ctx, s.flow)
	}

	// Each run has a decision queue of its own, so that the figures are that run's.
	stage := s.stage
	stage.Review = decisionQueue(s.plan)
	stopReviewers := startReviewers(ctx, s.plan, stage.Review)
	err := s.runFlow(ctx, flowcore.New(stage))
	stopReviewers()
	s.Review = new(stage.Review.Stats())
	return err
}

func (s *Scheduler) runFlow(ctx context.Context, flow flowcore.Flow[int, int]) error {
	run := flow.Start(ctx, s.config, s.noteResult)
	err := run.PushGraph(s.nodes)
	_ = run.Await() // it returns only what became of the tasks
	if errors.Is(err, flowcore.ErrCancelled) {
		return nil
	}
	return err
}

// noteResult is called with the run's lock held.
func (s *Scheduler) noteResult(_ int64, result flowcore.Result[int]) {
	if errors.Is(result.Err, flowcore.ErrCancelled) && !errors.Is(result.Err, flowcore.ErrNeedFailed) {
		s.CutShort = true
	}
}

// Backend returns the name of what the driver waits with.
func (s *Scheduler) Backend() string { return s.config.Driver.Name() }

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
	handle := s.handles[x.Index]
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

// automaticReview applies the tasks' reject keys where no person does. flowcore
// rejects a result only in review, so this is one whose gate decides everything
// at once. It returns nil if the plan needs none.
func automaticReview(plan *fixtures.Plan) *flowcore.Decisions[int] {
	rejects := slices.ContainsFunc(plan.Scenario.Tasks, func(task fixtures.Task) bool { return task.Reject })
	if !rejects || plan.Scenario.Review != nil {
		return nil
	}
	return flowcore.NewDecisions(flowcore.NewSupervision(mostOpen(plan)), func(index int) flowcore.Verdict {
		if plan.Steps[index].Reject {
			return flowcore.Rejected
		}
		return flowcore.Accepted
	})
}

// mostOpen is a number of supervision slots that holds nothing up: one for each step, and one for its hedge.
func mostOpen(plan *fixtures.Plan) int { return 2 * len(plan.Steps) }

// decisionQueue returns the queue for a scenario with review.
func decisionQueue(plan *fixtures.Plan) *flowcore.Decisions[int] {
	review := plan.Scenario.Review
	open := cmp.Or(review.Open, mostOpen(plan))
	return flowcore.NewDecisions(flowcore.NewSupervision(open), func(index int) flowcore.Verdict {
		if step := &plan.Steps[index]; review.Auto && (step.Reject || step.NoWork) {
			return flowcore.Rejected
		}
		return flowcore.Undecided
	})
}

// startReviewers has simulated people serve the queue, until ctx ends or stop is called.
func startReviewers(ctx context.Context, plan *fixtures.Plan, queue *flowcore.Decisions[int]) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reviewers sync.WaitGroup
	for range min(max(1, plan.Scenario.Review.Reviewers), len(plan.Steps)) {
		reviewers.Go(func() { serve(ctx, plan, queue) })
	}
	return func() {
		cancel()
		reviewers.Wait()
	}
}

// serve is one reviewer.
func serve(ctx context.Context, plan *fixtures.Plan, queue *flowcore.Decisions[int]) {
	for {
		decision, err := queue.Next(ctx)
		if err != nil {
			return
		}
		if !sleep(ctx, plan.Scenario.Review.Delay) {
			return
		}
		if plan.Steps[decision.Value()].Reject {
			decision.Reject()
		} else {
			decision.Accept()
		}
	}
}

// sleep waits for d, and reports false if ctx ends first. It shortens each long wait as flowcore
// does, so that the kernel's slack is nobody's overhead.
func sleep(ctx context.Context, d time.Duration) bool {
	start := time.Now()
	for rest := d; rest > 0; rest = d - time.Since(start) {
		select {
		case <-time.After(poller.ShortenWait(rest)):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
