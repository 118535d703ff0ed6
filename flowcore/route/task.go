package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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

	options  []learn.Option // by model
	excluded []string       // by model: why it may not get the task
	history  learn.History
	outage   error // the last
	result   Result[Out]
}

// tried is why a model gets no second try at a task.
const tried = "has been tried"

// unnamedTasks spans all routers, as they may share a ledger.
var unnamedTasks atomic.Int64

func (r *Router[In, Out]) newTask(ctx context.Context, in In) (*task[In, Out], error) {
	models := len(r.profiles)
	t := &task[In, Out]{router: r, in: in, options: make([]learn.Option, models), excluded: make([]string, models)}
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
		t.excluded[i] = t.whyNot(&r.profiles[i])
		t.options[i].ListPrice = float64(r.listPrice(&r.profiles[i], usage))
	}
	if !slices.Contains(t.excluded, "") {
		return nil, fmt.Errorf("%w %q: %s %s, for one; add a model, or change the task's Needs or Except",
			ErrNoModel, t.Name, r.profiles[0].Name, t.excluded[0])
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.classes[t.Class] == nil {
		if len(r.classes) >= maxClasses {
			return nil, fmt.Errorf("route: the class %q is over the limit of %d; a class is a kind of task, so leave out ids", t.Class, maxClasses)
		}
		r.classes[t.Class] = learn.NewClass(models, r.config.Floor)
	}
	t.class = r.classes[t.Class]
	return t, nil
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

// route makes the tries, with the task counted as under way in its class from start to end.
func (t *task[In, Out]) route(ctx context.Context) (err error) {
	r := t.router
	r.mu.Lock()
	t.class.Begin()
	r.mu.Unlock()

	outcome := learn.Dropped
	defer func() { // also after a panic, or the task would be under way for ever
		r.mu.Lock()
		defer r.mu.Unlock()
		t.class.End(&t.history, outcome)
		t.result.Shortfall = t.class.Shortfall()
		if outcome == learn.Missed && t.result.Shortfall > 0 {
			err = fmt.Errorf("%w; its class is under the floor by %s", err, tasks(t.result.Shortfall))
		}
	}()

	tries := cmp.Or(r.config.Tries, math.MaxInt)
	for ctx.Err() == nil && len(t.history.Failed) < tries {
		a := t.start(ctx)
		if a == nil {
			break
		}
		a.finish(ctx)
		if err := t.learnFrom(ctx, a); err != nil {
			return err
		}
		if a.Accepted {
			t.result.Value = a.answer
			t.result.Model = a.Model
			outcome = learn.Solved
			return nil
		}
	}
	counts, err := t.giveUp(ctx)
	if counts {
		outcome = learn.Missed
	}
	return err
}

// giveUp returns why the task ends unsolved, and whether that counts against the floor.
func (t *task[In, Out]) giveUp(ctx context.Context) (counts bool, err error) {
	answers := len(t.history.Failed)
	switch {
	case timedOut(ctx):
		return len(t.result.Tries) > 0, fmt.Errorf("%w in time: %w", ErrUnsolved, context.DeadlineExceeded)
	case ctx.Err() != nil:
		return false, fmt.Errorf("route: %w: %w", flowcore.ErrCancelled, context.Cause(ctx))
	case t.outage != nil:
		// While every model is down, tasks fail as fast as they come. To make up for all those would take for ever.
		return answers > 0, fmt.Errorf("%w, and %w", ErrUnsolved, t.outage)
	}
	return true, fmt.Errorf("%w (answers: %d), and no further try is allowed or worth its cost", ErrUnsolved, answers)
}

func timedOut(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }

// learnFrom adds an attempt to the result and to what the router knows. It returns an error if
// the attempt ends the task, through no fault of the model's.
func (t *task[In, Out]) learnFrom(ctx context.Context, a *attempt[In, Out]) error {
	t.result.Tries = append(t.result.Tries, a.Try)
	t.result.Cost += a.Cost + a.CheckCost
	t.result.Inexact = t.result.Inexact || !a.Certainty.IsExact()
	t.excluded[a.model] = tried

	r := t.router
	r.mu.Lock()
	defer r.mu.Unlock()
	model := &t.class.Models[a.model]
	model.Pending--
	cost := float64(a.Cost + a.CheckCost)
	if a.answered {
		r.backoffs[a.model] = backoff{}
	}
	if a.Err == nil {
		if a.billed.mayLookFree {
			cost = max(cost, cmp.Or(t.class.HighestCost, t.highestListPrice()))
		}
		t.class.Answered(&t.history, a.model, a.Accepted, cost)
		model.Time.Add(a.Took)
		t.history.Fail(a.model, t.options[a.model].Chance)
		return nil
	}

	started := !a.billed.began.IsZero()
	switch {
	case timedOut(ctx) && started:
		t.class.Wasted(&t.history, a.model, cost)
		model.Time.AddTimedOut(a.Took)
	case ctx.Err() != nil:
	case a.answered || endsTheTask(a.Err):
		return fmt.Errorf("route: %w", a.Err)
	default:
		t.class.Wasted(&t.history, a.model, cost)
		t.outage = fmt.Errorf("%s failed: %w", a.Model, a.Err)
		if started && !errors.Is(a.Err, ledger.ErrCap) { // a cap is no fault of the provider's, and a cheaper model may fit
			r.backoffs[a.model].failed(time.Now())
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

// start chooses a model and starts its try. It returns nil if none is worth one.
func (t *task[In, Out]) start(ctx context.Context) *attempt[In, Out] {
	t.router.admitting.Lock()
	defer t.router.admitting.Unlock()
	model, choice := t.choose(ctx)
	if model == learn.None {
		t.result.GaveUp = &choice
		return nil
	}
	return t.startAttempt(ctx, model, choice)
}

// choose returns the next model to try, and how all of them stood.
func (t *task[In, Out]) choose(ctx context.Context) (model int, choice Choice) {
	r := t.router
	now := time.Now()
	deadline, timed := ctx.Deadline()
	left := learn.Remaining{Tries: t.scarceTries(), Timed: timed, Time: deadline.Sub(now)}
	choice.Candidates = make([]Candidate, len(r.profiles))

	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.profiles {
		choice.Candidates[i] = Candidate{Model: r.profiles[i].Name, LeftOut: t.consider(i, now)}
	}
	model = t.class.Choose(&t.history, t.options, left, r.random)
	choice.Limit = money(t.class.Limit())
	for i := range t.options {
		if !t.options[i].Excluded {
			choice.Candidates[i].describe(&t.options[i], &t.class.Models[i])
		}
	}
	if model != learn.None {
		choice.Candidates[model].LeftOut = ""
		t.class.Models[model].Pending++
	}
	return model, choice
}

// scarceTries returns how many tries are left, or 0 if each model that is left can have one.
func (t *task[In, Out]) scarceTries() int {
	left := max(0, t.router.config.Tries-len(t.history.Failed))
	models := 0
	for _, reason := range t.excluded {
		if reason == "" {
			models++
		}
	}
	if left >= models {
		return 0
	}
	return left
}

// consider prepares the model's option, and returns why it is not free to be chosen, or "".
func (t *task[In, Out]) consider(model int, now time.Time) string {
	option := &t.options[model]
	*option = learn.Option{ListPrice: option.ListPrice}
	limiter := t.router.profiles[model].Limiter
	switch {
	case t.excluded[model] != "":
		option.Excluded = true
		return t.excluded[model]
	case t.router.backoffs[model].isActive(now):
		option.BackingOff = true
		return "is resting after outages"
	case limiter != nil && !limiter.HasRoom(t.Estimate.TotalTokens()):
		option.Busy = true
		return "has no allowance free"
	}
	return ""
}

func (c *Candidate) describe(assessed *learn.Option, model *learn.Model) {
	c.Chance = assessed.Chance * assessed.InTime
	c.Cost = money(assessed.Cost)
	c.Answers = assessed.Answers
	c.Time = model.Time.Typical()
	c.PerSuccess = money(assessed.Score)
	switch {
	case assessed.TooSlow:
		c.LeftOut = "is too slow for the deadline"
	case assessed.NoRoom && c.LeftOut == "":
		c.LeftOut = "would leave no room for a surer model"
	}
}

// A backoff keeps a model from being chosen for a while after outages, whatever the class of task.
type backoff struct {
	outages int // in a row
	until   time.Time
}

// The wait after a second outage in a row, which doubles with each further one.
const (
	firstBackoff   = time.Second
	longestBackoff = time.Minute
)

func (b *backoff) isActive(now time.Time) bool { return now.Before(b.until) }

// failed takes in an outage. Those of the tries that were under way together count once.
func (b *backoff) failed(now time.Time) {
	if b.isActive(now) {
		return
	}
	b.outages++
	if b.outages > 1 {
		const mostDoublings = 10
		b.until = now.Add(min(firstBackoff<<min(b.outages-2, mostDoublings), longestBackoff))
	}
}
