package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route/internal/learn"
	"github.com/flowbench/flowbench/ledger"
)

// A task is one call of [Router.Do].
type task[In, Out any] struct {
	Task
	router *Router[In, Out]
	in     In
	class  *learn.Class // guarded by the router's mu

	options []learn.Option // by model
	barred  []string       // by model: why it may not get the task
	path    learn.Path
	outage  error // the last
	result  Result[Out]
}

// tried is why a model gets no second try at a task.
const tried = "has been tried"

// unnamedTasks spans all routers, as they may share a ledger.
var unnamedTasks atomic.Int64

func (r *Router[In, Out]) newTask(ctx context.Context, in In) (*task[In, Out], error) {
	models := len(r.profiles)
	t := &task[In, Out]{router: r, in: in, options: make([]learn.Option, models), barred: make([]string, models)}
	if r.config.Describe != nil {
		t.Task = r.config.Describe(in)
	}
	t.Name = cmp.Or(t.Name, ledger.Labels(ctx)[ledger.Task])
	if t.Name == "" {
		t.Name = "task-" + strconv.FormatInt(unnamedTasks.Add(1), 10)
	}
	// With no estimate, any usage serves to order the list prices.
	usage := cmp.Or(t.Estimate, ledger.Usage{InputTokens: 1000, OutputTokens: 200})
	for i := range r.profiles {
		t.barred[i] = t.whyNot(&r.profiles[i])
		t.options[i].ListPrice = float64(r.listPrice(&r.profiles[i], usage))
	}
	if !slices.Contains(t.barred, "") {
		return nil, fmt.Errorf("%w %q: %s %s, for one; add a model, or change the task's Needs or Except",
			ErrNoModel, t.Name, r.profiles[0].Name, t.barred[0])
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	t.class, err = r.classNamed(t.Class)
	return t, err
}

func (r *Router[In, Out]) listPrice(p *Profile, usage ledger.Usage) ledger.Money {
	if book := r.config.Run.Ledger; book != nil && p.Prices == (ledger.ModelRates{}) {
		return book.Quote(p.Name, usage)
	}
	return priceAt(p.Prices, usage)
}

func (t *task[In, Out]) whyNot(p *Profile) string {
	for _, need := range t.Needs {
		if !slices.Contains(p.Modalities, need) {
			return "lacks " + need
		}
	}
	if slices.Contains(t.Except, p.Name) {
		return "is excepted"
	}
	return ""
}

// route makes the tries, with the task on its class's account from start to end.
func (t *task[In, Out]) route(ctx context.Context) (err error) {
	r := t.router
	r.mu.Lock()
	t.class.Begin()
	r.mu.Unlock()

	outcome := learn.Dropped
	defer func() { // also after a panic, or the task would be under way for ever
		r.mu.Lock()
		defer r.mu.Unlock()
		t.class.End(&t.path, outcome)
		t.result.Shortfall = t.class.Shortfall()
		if outcome == learn.Missed && t.result.Shortfall > 0 {
			err = fmt.Errorf("%w; its class is under the floor by %s", err, tasks(t.result.Shortfall))
		}
	}()
	outcome, err = t.tryModels(ctx)
	return err
}

func (t *task[In, Out]) tryModels(ctx context.Context) (learn.Outcome, error) {
	for ctx.Err() == nil && t.hasTries() {
		a := t.start(ctx)
		if a == nil {
			break
		}
		a.finish(ctx)
		if err := t.learnFrom(ctx, a); err != nil {
			return learn.Dropped, err
		}
		if a.Accepted {
			t.result.Value = a.answer
			t.result.Model = a.Model
			return learn.Solved, nil
		}
	}
	return t.giveUp(ctx)
}

func (t *task[In, Out]) hasTries() bool {
	most := t.router.config.Tries
	return most == 0 || len(t.path.Failed) < most
}

// giveUp returns why the task ends unsolved, and whether that counts against the floor.
func (t *task[In, Out]) giveUp(ctx context.Context) (learn.Outcome, error) {
	switch {
	case timedOut(ctx):
		return missedIf(len(t.result.Tries) > 0), fmt.Errorf("%w in time: %w", ErrUnsolved, context.DeadlineExceeded)
	case ctx.Err() != nil:
		return learn.Dropped, fmt.Errorf("route: %w: %w", flowcore.ErrCancelled, context.Cause(ctx))
	case t.outage != nil:
		// While every model is down, tasks fail as fast as they come. To make up for all those would take for ever.
		return missedIf(len(t.path.Failed) > 0), fmt.Errorf("%w, and %w", ErrUnsolved, t.outage)
	}
	return learn.Missed, fmt.Errorf("%w (answers: %d), and no further try is allowed or worth its cost", ErrUnsolved, len(t.path.Failed))
}

func missedIf(counts bool) learn.Outcome {
	if counts {
		return learn.Missed
	}
	return learn.Dropped
}

func timedOut(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }

// learnFrom returns an error if the attempt ends the task, with no fault of the model's.
func (t *task[In, Out]) learnFrom(ctx context.Context, a *attempt[In, Out]) error {
	t.result.Tries = append(t.result.Tries, a.Try)
	t.result.Cost += a.Cost + a.CheckCost
	t.result.Inexact = t.result.Inexact || a.Inexact
	t.barred[a.model] = tried

	r := t.router
	r.mu.Lock()
	defer r.mu.Unlock()
	model := &t.class.Models[a.model]
	model.Pending--
	cost := float64(a.Cost + a.CheckCost)
	if a.answered {
		r.health[a.model] = health{}
	}
	if a.Err == nil {
		if a.unknownCost { // it must not look free
			cost = max(cost, cmp.Or(t.class.Dearest(), t.highestListPrice()))
		}
		t.class.Answered(&t.path, a.model, a.Accepted, cost)
		model.Time.Add(a.Took)
		t.path.Fail(a.model, t.options[a.model].Chance)
		return nil
	}

	switch {
	case timedOut(ctx) && a.started:
		t.class.Wasted(&t.path, a.model, cost)
		model.Time.AddCut(a.Took)
	case ctx.Err() != nil:
	case a.answered || endsTheTask(a.Err):
		return fmt.Errorf("route: %w", a.Err)
	default:
		t.class.Wasted(&t.path, a.model, cost)
		t.outage = fmt.Errorf("%s failed: %w", a.Model, a.Err)
		if a.started && !errors.Is(a.Err, ledger.ErrCap) { // a cap is no fault of the provider's, and a cheaper model may fit
			r.health[a.model].failed(time.Now())
		}
	}
	return nil
}

func (t *task[In, Out]) highestListPrice() float64 {
	return slices.MaxFunc(t.options, func(a, b learn.Option) int { return cmp.Compare(a.ListPrice, b.ListPrice) }).ListPrice
}

// endsTheTask reports whether another model would only hide the error, or meet it again.
func endsTheTask(err error) bool {
	_, panicked := errors.AsType[*flowcore.PanicError](err)
	return panicked || errors.Is(err, flowcore.ErrBudget) || errors.Is(err, ledger.ErrUnpriced)
}
