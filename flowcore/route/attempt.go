package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// The labels of a router's entries.
const (
	tryLabel   = "route"       // the model that was asked
	checkLabel = "route_check" // the model whose answer was checked
	classLabel = "class"
)

// An attempt is a try and its check. The try is a run of one packet, whose result waits in review
// while the check runs. So it gives its limiter's slot back at once, and is billed as rejected if it is.
type attempt[In, Out any] struct {
	Try
	task  *task[In, Out]
	model int
	began time.Time

	run    *flowcore.Run[In]
	ticket flowcore.Ticket
	review *flowcore.Decisions[Out]
	ended  context.Context //nolint:containedctx // only a signal: it is done when the packet has its result
	runErr error           // that result's
	bill   bill

	billed   billTotal // of the try itself, once it has ended
	answered bool
	answer   Out
}

func (t *task[In, Out]) startAttempt(ctx context.Context, model int, choice Choice) *attempt[In, Out] {
	r := t.router
	profile := &r.profiles[model]
	a := &attempt[In, Out]{
		Try:    Try{Model: profile.Name, Choice: choice},
		task:   t,
		model:  model,
		began:  time.Now(),
		review: flowcore.NewDecisions[Out](nil, nil),
		bill:   bill{prices: profile.Prices, router: r.id},
	}
	flow := flowcore.New(flowcore.Stage[In, Out]{
		Name:    "try",
		Job:     r.config.Models[model].Try,
		Limiter: profile.Limiter,
		Review:  a.review,
		Describe: func(_ In, _ int, spec *flowcore.Spec) {
			t.describe(spec, tryLabel, profile.Name)
			spec.Model = profile.Name
			spec.Estimate = t.Estimate
		},
	})
	var end context.CancelFunc
	a.ended, end = context.WithCancel(context.Background())
	if r.budget != nil {
		ctx = r.budget.Cover(ctx)
	}
	a.run = flow.Start(flowcore.WithWatcher(ctx, &a.bill), r.config.Run, func(_ int64, result flowcore.Result[Out]) {
		a.runErr = result.Err
		end()
	})
	var err error
	a.ticket, err = a.run.Push(ctx, t.in)
	if err != nil { // there is no packet, and so will be no result
		a.runErr = err
		end()
	}
	return a
}

func (t *task[In, Out]) describe(spec *flowcore.Spec, role, model string) {
	spec.Task = t.Name
	spec.Labels = map[string]string{role: model}
	if t.Class != "" {
		spec.Labels[classLabel] = t.Class
	}
}

// finish waits for the answer, has it checked, and fills in the Try.
func (a *attempt[In, Out]) finish(ctx context.Context) {
	decision, err := a.review.Next(a.ended)
	if err == nil {
		a.answered = true
		a.answer = decision.Value()
		a.Accepted, a.Err = a.check(ctx)
		switch {
		case a.Err != nil:
			a.ticket.Cancel()
		case a.Accepted:
			decision.Accept()
		default:
			decision.Reject()
		}
	}
	hookErr := a.run.Await()
	if !a.answered || a.Accepted && a.runErr != nil { // a cancel can come just before the verdict
		a.Accepted = false
		a.Err = causeOf(a.runErr)
	}
	if _, panicked := errors.AsType[*flowcore.PanicError](hookErr); panicked && a.Err == nil {
		a.Accepted = false
		a.Err = hookErr
	}

	a.billed = a.bill.total()
	a.Cost = a.billed.cost
	a.Certainty = a.Certainty.And(a.billed.certainty)
	a.Took = time.Since(cmp.Or(a.billed.began, a.began)) // the wait at a limiter is not the model's own time
}

func (a *attempt[In, Out]) check(ctx context.Context) (accepted bool, err error) {
	t := a.task
	checker := &t.router.config.Checker
	flow := flowcore.New(flowcore.Stage[Out, bool]{
		Name: "check",
		Job: func(j flowcore.Job, answer Out) (bool, error) {
			if checker.Estimate == (ledger.Usage{}) {
				defer j.Waive() // it is free if it charges nothing
			}
			return checker.Check(j, t.in, answer)
		},
		Limiter: checker.Limiter,
		Describe: func(_ Out, _ int, spec *flowcore.Spec) {
			t.describe(spec, checkLabel, a.Model)
			spec.Model = checker.Name
			spec.Estimate = checker.Estimate
		},
	})
	checkBill := bill{prices: checker.Prices, router: t.router.id}
	accepted, err = flow.Do(flowcore.WithWatcher(ctx, &checkBill), t.router.config.Run, a.answer)
	total := checkBill.total()
	if budget := t.router.budget; budget != nil { // it does not stop a check: an answer that has been paid for gets its verdict
		budget.Spend(total.cost)
	}
	a.CheckCost = total.cost
	a.Certainty = total.certainty
	if err != nil {
		return false, fmt.Errorf("the check of %s's answer failed: %w", a.Model, causeOf(err))
	}
	return accepted, nil
}

// causeOf leaves out the name of a stage that the user never made.
func causeOf(err error) error {
	if stage, ok := err.(*flowcore.StageError); ok { //nolint:errorlint // one further in is the user's own
		return stage.Err
	}
	return err
}

// A bill adds up the entries of one try or check: its attempt, the calls that it made, and
// the runs that it started.
type bill struct {
	prices ledger.ModelRates
	router int64

	mu  sync.Mutex // a call that was left open can end at any time
	sum billTotal
	// meteredApart says that a call was billed in another ledger than its attempt.
	meteredApart bool
	parts, open  int // its calls and nested attempts
}

type billTotal struct {
	began     time.Time // zero if it never started
	cost      ledger.Money
	certainty ledger.Certainty
	// mayLookFree says that the model's own work is missing from the cost, so the router learns
	// the highest cost in its place. A nested job that reports nothing only makes it a lower bound.
	mayLookFree bool
}

// Owner is for [flowcore.Watcher].
func (b *bill) Owner() int64 { return b.router }

// Begin is for [flowcore.Watcher].
func (b *bill) Begin(e flowcore.WatchedEntry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case e.Unstarted:
	case e.Call || e.Nested:
		b.parts++
		b.open++
	default:
		b.sum.began = time.Now()
	}
	if e.Call && e.Parent == 0 {
		b.meteredApart = true
	}
}

// End is for [flowcore.Watcher].
func (b *bill) End(e flowcore.WatchedEntry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Unstarted {
		return
	}
	if e.Call || e.Nested {
		b.open--
	}
	isSilent := !e.Metered && e.Usage == ledger.Usage{}
	// A meter with a ledger of its own bills the calls, and leaves their attempt as it was.
	if !e.Call && b.meteredApart && (e.Estimated || !e.Metered) {
		return
	}
	cost := e.Cost
	if e.Unpriced || cost == 0 && !e.Billed {
		prices := b.prices
		if e.Nested { // it may be any model
			prices = ledger.ModelRates{}
		}
		cost = max(cost, priceAt(prices, e.Usage))
		hasNoPrice := prices == ledger.ModelRates{} || e.Usage.Tokens > 0 // a model has no price for tokens that are not split
		b.sum.mayLookFree = b.sum.mayLookFree || hasNoPrice && (e.Unpriced || e.Usage.TotalTokens() > 0)
	}
	b.sum.cost += cost
	b.sum.certainty = b.sum.certainty.And(ledger.Certainty{Estimated: e.Estimated, LowerBound: isSilent && e.Nested})
	// A job that has left its work to others has nothing to report.
	b.sum.mayLookFree = b.sum.mayLookFree || isSilent && !e.Nested && (e.Call || b.parts == 0)
}

func priceAt(prices ledger.ModelRates, usage ledger.Usage) ledger.Money {
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{"": prices}}
	price, _ := rates.Price("", usage) // the prices are checked, and one that overflows is the largest there is
	return price
}

// addToOuterBill is for a router that works inside another's try or check, and so hides its entries from that.
func addToOuterBill[Out any](ctx context.Context, result *Result[Out]) {
	b, isWatched := flowcore.WatcherOf(ctx).(*bill)
	if !isWatched {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.parts++
	b.sum.cost += result.Cost
	for _, try := range result.Tries {
		b.sum.certainty = b.sum.certainty.And(try.Certainty)
	}
}

func (b *bill) total() billTotal {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := b.sum
	total.mayLookFree = total.mayLookFree || b.open > 0
	total.certainty.LowerBound = total.certainty.LowerBound || total.mayLookFree
	return total
}
