package runners

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
)

// flow runs a scenario as one flowcore stage, through its public API alone.
// A packet is a step's index. The job is the same on both drivers.
type flow struct {
	polled bool
	// around lets tests wrap the job, to make it panic.
	around func(job func() error) error
}

func (f flow) Name() string {
	if f.polled {
		return "flow-poll"
	}
	return "flow-go"
}

// driver returns the runner's driver, and how to close it.
func (f flow) driver() (flowcore.Driver, func() error, error) {
	if !f.polled {
		return flowcore.Goroutines{}, nil, nil
	}
	d, err := flowcore.NewPollDriver(nil)
	if err != nil {
		return nil, nil, Skip("no poller is available: %v", err)
	}
	return d, d.Close, nil
}

type flowInstance struct {
	*Work
	driver  flowcore.Driver
	handles []*flowcore.Handle
	nodes   []flowcore.Node[int]
	stage   flowcore.Stage[int, int]
	flow    flowcore.Flow[int, int]
}

func (f flow) Prepare(w *Work) (Instance, error) {
	driver, closeDriver, err := f.driver()
	if err != nil {
		return Instance{}, err
	}
	in := &flowInstance{Work: w, driver: driver}
	instance := Instance{Run: in.run, Close: closeDriver}
	w.backend = driver.Name()
	for _, s := range w.sockets {
		var h *flowcore.Handle
		if polled, ok := driver.(*flowcore.PollDriver); ok {
			h, err = polled.RegisterFD(s.FD())
		} else {
			h, err = driver.Register(s.File())
		}
		if err != nil {
			return Instance{}, errors.Join(err, instance.close())
		}
		in.handles = append(in.handles, h)
	}
	for i := range w.plan.Steps {
		step := &w.plan.Steps[i]
		in.nodes = append(in.nodes, flowcore.Node[int]{Value: i, After: step.After, Needs: step.Needs, Wait: step.Wait})
	}
	in.stage = flowcore.Stage[int, int]{
		Name:     "task",
		Strategy: flowcore.MaxInFlight(w.plan.Scenario.Limit, flowcore.FIFO()),
		Describe: in.describe,
		Job:      in.job,
	}
	if w.panics = f.around != nil; w.panics {
		in.stage.Job = func(j flowcore.Job, step int) (int, error) {
			return step, f.around(func() error { _, err := in.job(j, step); return err })
		}
	}
	in.flow = flowcore.New(in.stage)
	return instance, nil
}

func (in *flowInstance) describe(i, attempt int, spec *flowcore.Spec) {
	step := &in.plan.Steps[i]
	spec.Task, spec.Agent, spec.Labels = step.Name, step.AgentName(), step.Labels
	spec.Model, spec.Estimate, _ = step.Call(attempt)
	spec.Retries, spec.Backoff, spec.Timeout = step.MaxAttempts-1, step.Backoff, step.Timeout
}

var errProvider = errors.New("the provider failed the call")

func (in *flowInstance) job(j flowcore.Job, i int) (int, error) {
	a := in.begin(i, j.Attempt())
	defer in.release(a)
	h := in.handles[a.index]
	status, err := a.exchange(
		func(p []byte) (int, error) {
			n, err := j.Write(h, p)
			in.calls[a.call].sent = err == nil // a cancel or timeout can come first
			return n, err
		},
		func(p []byte) (int, error) { return j.Read(h, p) },
	)
	switch step := &in.plan.Steps[i]; {
	case errors.Is(err, flowcore.ErrCancelled) || errors.Is(err, flowcore.ErrTimeout):
		return i, err
	case err != nil:
		in.abort(err)
		return i, context.Canceled
	case status == sockets.Refused:
		j.Waive()
		return i, errProvider
	case status == sockets.Failed:
		return i, errProvider
	case !step.Reject:
		j.Earn("", step.Worth())
	}
	return i, nil
}

func (in *flowInstance) run(ctx context.Context) error {
	s := in.plan.Scenario
	if s.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.Deadline)
		defer cancel()
	}
	definition := in.flow
	if s.Review != nil {
		var dismiss func()
		definition, dismiss = in.withReviewers(ctx)
		defer dismiss()
	}
	config := flowcore.Config{Driver: in.driver, Ledger: in.book, Budget: s.Budget}
	run := definition.Start(ctx, config, func(_ int64, r flowcore.Result[int]) {
		if r.Err != nil && errors.Is(r.Err, flowcore.ErrCancelled) && !errors.Is(r.Err, flowcore.ErrNeedFailed) {
			in.cutShort = true
		}
	})
	err := run.PushGraph(in.nodes)
	_ = run.Await() // a task's failure or cancellation is a result, and is in the ledger
	if errors.Is(err, flowcore.ErrCancelled) {
		return nil
	}
	return err
}

// withReviewers returns the flow with a decision queue, which simulated people
// serve until they are dismissed.
func (in *flowInstance) withReviewers(ctx context.Context) (_ flowcore.Flow[int, int], dismiss func()) {
	review, steps := in.plan.Scenario.Review, in.plan.Steps
	gate := func(i int) flowcore.Verdict {
		if review.Auto && (steps[i].Reject || steps[i].NoWork) {
			return flowcore.Rejected
		}
		return flowcore.Undecided
	}
	decisions := flowcore.NewDecisions(flowcore.NewSupervision(cmp.Or(review.Open, len(steps))), gate)

	ctx, cancel := context.WithCancel(ctx)
	var reviewers sync.WaitGroup
	for range min(max(1, review.Reviewers), len(steps)) {
		reviewers.Go(func() {
			for d, err := decisions.Next(ctx); err == nil; d, err = decisions.Next(ctx) {
				select {
				case <-time.After(review.Delay):
				case <-ctx.Done():
					return
				}
				if steps[d.Value()].Reject {
					d.Reject()
				} else {
					d.Accept()
				}
			}
		})
	}
	stage := in.stage
	stage.Review = decisions
	return flowcore.New(stage), func() {
		cancel()
		reviewers.Wait()
		in.review = new(decisions.Stats())
	}
}
