// Package flow runs a scenario on flowcore, through its public API alone.
//
// The scenario is one stage, whose packets are the indexes of the plan's steps.
// flowcore applies the rules and keeps the bill, so there is no tracker.
package flow

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/legs"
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
	cutShort bool
	review   *flowcore.DecisionStats
}

// New registers the client's sockets with the driver, and returns a scheduler
// that posts to book.
func New(driver *Driver, client *exchange.Client, book *ledger.Ledger) (*Scheduler, error) {
	plan := client.Plan()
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
	for _, socket := range client.Sockets() {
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
	s.cutShort = false
	s.review = nil
	for model, limits := range s.client.Paced() { // new ones, since the responder's buckets are full again too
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
		go legs.Sleep(ctx, deadline)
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
	s.review = new(stage.Review.Stats())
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
		s.cutShort = true
	}
}

// CutShort reports whether a deadline, a budget or an interruption cancelled
// any task of the last run.
func (s *Scheduler) CutShort() bool { return s.cutShort }

// Review returns the figures of the last run's decision queue, or nil if the
// scenario has no review.
func (s *Scheduler) Review() *flowcore.DecisionStats { return s.review }

// Backend returns the name of what the driver waits with.
func (s *Scheduler) Backend() string { return s.config.Driver.Name() }
