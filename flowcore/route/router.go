// Package route sends each task to the model with the least expected cost for a success, and
// escalates when a checker turns the answer down.
//
// A price is only one of the things that a [Router] weighs, because a cheap model that fails
// three times is expensive. It learns the others from real bills and verdicts: each model's cost with
// its check, its time, and its chance given the models that have already failed the task.
//
// # Choosing
//
// A model is left out if it lacks a modality that the task needs, has tried the task, or is too
// slow for the time that is left. One that has no allowance free at its limiter is chosen only
// if no other is worth a try. One that has had two outages in a row is passed over
// for a second, which doubles up to a minute.
//
// Each model is tried once early on, the lowest list price first. After that the figures are
// varied a little at random, by how little is known of them, so that the router goes on learning.
//
// # The floor
//
// The router gives a task up only if the tasks of its class that are already solved keep [Config.Floor]
// without it, and without any of those under way. So the floor holds from the first task, if the
// models can reach it. Where they cannot, [Result.Shortfall] says so. A task counts for the floor if
// it is solved, or ends with [ErrUnsolved] after a wrong answer or a try that the deadline cut.
//
// Within that rule, it gives a task up when another success would cost more than one is worth. It
// learns the value at which the floor is just met, and so saves more as evidence comes.
//
// # Billing
//
// Each try and each check is an attempt of a flowcore run, under [Config.Run], with the label
// "route" or "route_check". So limiters, caps, the meter, observers and tracers work as they do in
// any job. A try that the checker turns down is marked as rejected, and earns nothing.
package route

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	names    []string       // of the models
	id       int64          // by which a ledger tells its jobs from another router's
	budget   *ledger.Budget // of all its tries and checks; nil if there is none

	// admitting is held from a choice until its try has its place at the limiter, so that two
	// tasks do not both count on the last one. It is taken before mu.
	admitting sync.Mutex

	mu       sync.Mutex
	classes  map[string]*learn.Class
	backoffs []backoff // by model
	random   *rand.Rand
}

var routers atomic.Int64 // made so far

// New returns a router that knows nothing yet.
func New[In, Out any](c Config[In, Out]) (*Router[In, Out], error) {
	profiles, names, err := c.check()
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
		names:    names,
		classes:  map[string]*learn.Class{},
		backoffs: make([]backoff, len(profiles)),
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
	book := r.config.Run.Ledger
	job := func(j flowcore.Job, in In) (result Result[Out], err error) {
		if book == nil {
			return result, flowcore.Permanent(errors.New("route: a stage's tries would be on no bill; set Config.Run.Ledger"))
		}
		j.Waive()
		err = j.Blocking(func(ctx context.Context) (err error) {
			result, err = r.Do(withJobLabels(ctx, book, name), in)
			return err
		})
		return result, err
	}
	return flowcore.Stage[In, Result[Out]]{Name: name, Job: job}
}

// withJobLabels copies the task, agent and labels of the stage's attempt into ctx. The runs of the
// tries would not see them otherwise, and a tenant's cap must.
func withJobLabels(ctx context.Context, book *ledger.Ledger, stage string) context.Context {
	job, inJob := ctx.Value(ledger.JobKey{}).(ledger.Job)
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

// stateVersion is that of the saved form. A later release must still read this one.
const stateVersion = 1

type state struct {
	Version int                    `json:"version"`
	Classes map[string]learn.Saved `json:"classes"`
}

// Save writes what the router has learnt, as JSON. Tasks may be under way.
func (r *Router[In, Out]) Save(w io.Writer) error {
	saved := state{Version: stateVersion, Classes: map[string]learn.Saved{}}
	r.mu.Lock()
	for name, class := range r.classes {
		saved.Classes[name] = class.Save(r.names)
	}
	r.mu.Unlock()
	return json.NewEncoder(w).Encode(saved)
}

// Restore replaces what the router has learnt with what [Router.Save] wrote. Models are matched by
// name: a new one starts unknown, and one that is gone is dropped. After an error nothing has changed.
// The count for the floor starts again, so the tasks that follow meet it by themselves.
// Tasks that are under way finish with what they knew, and teach the router nothing.
func (r *Router[In, Out]) Restore(from io.Reader) error {
	const remedy = "restore a file that Save wrote, or start afresh"
	var saved state
	if err := json.NewDecoder(from).Decode(&saved); err != nil {
		return fmt.Errorf("route: the saved state cannot be read: %w; %s", err, remedy)
	}
	if saved.Version != stateVersion {
		return fmt.Errorf("route: the saved state has version %d, and this router reads version %d; %s", saved.Version, stateVersion, remedy)
	}
	if len(saved.Classes) > maxClasses {
		return fmt.Errorf("route: the saved state has %d classes, and the limit is %d; %s", len(saved.Classes), maxClasses, remedy)
	}
	classes := map[string]*learn.Class{}
	for name, class := range saved.Classes {
		restored, err := class.Restore(r.names, r.config.Floor)
		if err != nil {
			return fmt.Errorf("route: the saved class %q is damaged: %w; %s", name, err, remedy)
		}
		classes[name] = restored
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.classes = classes
	return nil
}
