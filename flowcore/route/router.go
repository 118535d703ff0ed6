package route

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route/internal/learn"
	"github.com/flowbench/flowbench/ledger"
)

// A Router chooses models for tasks, and learns from how they do. It is safe for concurrent use, and needs no closing.
type Router[In, Out any] struct {
	config   Config[In, Out]
	profiles []Profile
	id       int64          // by which a ledger tells its jobs from another router's
	budget   *ledger.Budget // of all its tries and checks; nil if there is none

	// admitting is held from a choice until its try has its place at the limiter, so that two
	// tasks do not both count on the last one. It is taken before mu.
	admitting sync.Mutex

	mu      sync.Mutex
	classes map[string]*learn.Class
	health  []health // by model
	random  *rand.Rand
}

var routers atomic.Int64 // made so far

// New returns a router that knows nothing yet.
func New[In, Out any](c Config[In, Out]) (*Router[In, Out], error) {
	profiles, err := c.check()
	if err != nil {
		return nil, fmt.Errorf("route: %w", err)
	}
	c.Models = slices.Clone(c.Models)
	var budget *ledger.Budget
	if run := &c.Run; run.Budget > 0 && run.Ledger != nil {
		budget = run.Ledger.NewBudget(run.Budget, run.AllowUnpriced)
		run.Budget = 0 // or each try, which is a run, would have one of its own
	}
	return &Router[In, Out]{
		id:       routers.Add(1),
		budget:   budget,
		config:   c,
		profiles: profiles,
		classes:  map[string]*learn.Class{},
		health:   make([]health, len(profiles)),
		random:   rand.New(rand.NewPCG(c.Seed, 0)),
	}, nil
}

// Do tries models until the checker accepts an answer, or the router gives up with [ErrUnsolved].
// A cancel, a spent budget, a panic or the checker's error ends the task with that error instead.
//
// To call it from a job, wrap it in [flowcore.Job.Blocking], or use [Router.Stage].
func (r *Router[In, Out]) Do(ctx context.Context, in In) (Result[Out], error) {
	t, err := r.newTask(ctx, in)
	if err != nil {
		return Result[Out]{}, err
	}
	if r.config.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.config.Deadline)
		defer cancel()
	}
	err = t.route(ctx)
	addToOuterBill(ctx, &t.result)
	return t.result, err
}

// Stage returns a stage whose job is [Router.Do]. Its tries and checks have the agent and labels
// of the stage's attempt, which itself costs nothing. Give [Config.Run] the ledger of the flow's runs.
func (r *Router[In, Out]) Stage(name string) flowcore.Stage[In, Result[Out]] {
	return flowcore.Stage[In, Result[Out]]{Name: name, Job: func(j flowcore.Job, in In) (Result[Out], error) { return r.job(j, name, in) }}
}

func (r *Router[In, Out]) job(j flowcore.Job, stage string, in In) (result Result[Out], err error) {
	book := r.config.Run.Ledger
	if book == nil {
		return result, flowcore.Permanent(errors.New("route: a stage's tries would be on no bill; set Config.Run.Ledger"))
	}
	j.Waive()
	err = j.Blocking(func(ctx context.Context) (err error) {
		result, err = r.Do(withNamesOfJob(ctx, book, stage), in)
		return err
	})
	return result, err
}

// withNamesOfJob passes on what a job's Spec has set, as a nested run would not see it, and a tenant's cap must.
func withNamesOfJob(ctx context.Context, book *ledger.Ledger, stage string) context.Context {
	job, inJob := ctx.Value(ledger.SponsorKey{}).(ledger.Sponsor)
	if !inJob {
		return ctx
	}
	attempt := job.Attempt(book)
	if attempt.Task != stage { // which is only the default
		ctx = ledger.WithLabel(ctx, ledger.Task, attempt.Task)
	}
	ctx = ledger.WithLabel(ctx, ledger.Agent, attempt.Agent)
	for key, label := range attempt.Labels {
		ctx = ledger.WithLabel(ctx, key, label)
	}
	return ctx
}

// classNamed must be called with mu held.
func (r *Router[In, Out]) classNamed(name string) (*learn.Class, error) {
	class := r.classes[name]
	if class == nil {
		if len(r.classes) >= maxClasses {
			return nil, fmt.Errorf("route: the class %q is over the limit of %d; a class is a kind of task, so leave out ids", name, maxClasses)
		}
		class = learn.NewClass(len(r.profiles), r.config.Floor)
		r.classes[name] = class
	}
	return class, nil
}
