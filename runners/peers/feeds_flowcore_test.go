package peers_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// A flowFeed sets flowcore up. It returns what makes one run, and how many attempts that makes of each job.
type flowFeed func(*runners.Dispatch, flowcore.Config) (run func(context.Context) error, attempts int)

// onFlowcore returns the feed on each driver. Every run's ledger is checked.
func onFlowcore(feed flowFeed) []runners.Runner {
	prepare := func(d *runners.Dispatch, driver flowcore.Driver, closeDriver func() error) runners.Instance {
		book := ledger.NewTotalsOnly(ledger.Rates{PerAttempt: 1, Push: 1, Pull: 1, Async: 1, Pop: 1})
		run, attempts := feed(d, flowcore.Config{Driver: driver, Ledger: book})
		return runners.Instance{Close: closeDriver, Run: func(ctx context.Context) error {
			book.Reset()
			if err := run(ctx); err != nil {
				return err
			}
			want := int64(attempts * len(d.Jobs))
			if totals := book.Totals(); totals.Completed != want || totals.Events.Total() != 5*want || totals.Cost != ledger.Money(5*want) {
				return fmt.Errorf("%w: the totals of %d attempts are %+v", runners.ErrWrongWork, want, totals)
			}
			return nil
		}}
	}
	return []runners.Runner{
		fed{"flow-go", func(d *runners.Dispatch) (runners.Instance, error) {
			return prepare(d, flowcore.Goroutines{}, nil), nil
		}},
		fed{"flow-poll", func(d *runners.Dispatch) (runners.Instance, error) {
			driver, err := flowcore.NewPollDriver(nil)
			if err != nil {
				return runners.Instance{}, err
			}
			return prepare(d, driver, driver.Close), nil
		}},
	}
}

func flowStage(d *runners.Dispatch, queue int, do func(int)) flowcore.Flow[int, int] {
	return flowcore.New(flowcore.Stage[int, int]{
		Strategy: flowcore.MaxInFlight(d.Limit, flowcore.FIFO()),
		Queue:    queue,
		Job: func(_ flowcore.Job, i int) (int, error) {
			do(i)
			return i, nil
		},
	})
}

func pushEach(flow flowcore.Flow[int, int], config flowcore.Config, jobs []int) func(context.Context) error {
	return func(ctx context.Context) error {
		run := flow.Start(ctx, config, nil)
		for _, i := range jobs {
			if _, err := run.Push(ctx, i); err != nil {
				return errors.Join(err, run.Await())
			}
		}
		return run.Await()
	}
}

func oneAtATime(queue int) flowFeed {
	return func(d *runners.Dispatch, config flowcore.Config) (func(context.Context) error, int) {
		return pushEach(flowStage(d, queue, d.Job), config, d.Jobs), 1
	}
}

func flowPipeline(d *runners.Dispatch, config flowcore.Config) (func(context.Context) error, int) {
	passOn := func(int) {}
	flow := flowcore.Then(flowStage(d, d.Limit, passOn), flowcore.Then(flowStage(d, d.Limit, passOn), flowStage(d, d.Limit, d.Job)))
	return pushEach(flow, config, d.Jobs), 3
}

func flowService(d *runners.Dispatch, config flowcore.Config) (func(context.Context) error, int) {
	flow := flowcore.New(flowcore.Stage[int, int]{
		Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: d.Limit}),
		Job: func(_ flowcore.Job, i int) (int, error) {
			d.Job(i)
			return i, nil
		},
	})
	return func(ctx context.Context) error {
		return serve(d.Jobs, func(jobs []int) error { return pushEach(flow, config, jobs)(ctx) })
	}, 1
}
