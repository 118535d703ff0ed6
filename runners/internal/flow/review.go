package flow

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/runners/internal/legs"
)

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
		if !legs.Sleep(ctx, plan.Scenario.Review.Delay) {
			return
		}
		if plan.Steps[decision.Value()].Reject {
			decision.Reject()
		} else {
			decision.Accept()
		}
	}
}
