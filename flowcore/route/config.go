package route

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// The limits of a router.
const (
	maxModels  = 200
	maxClasses = 1000
)

// Config sets up a [Router]. Only Models and the Checker's Check are required.
type Config[In, Out any] struct {
	Models  []Model[In, Out]
	Checker Checker[In, Out]

	// Floor is the least share of tasks to solve, from 0 to 1. With 0, the router seeks only the
	// least cost for a success, and that may mean giving up many tasks after one cheap try.
	Floor float64
	// Tries is the most answers for one task, or 0 for one from each model. An outage is no answer.
	// If the floor needs the last try, it goes to the surest model: at first, the highest in list price.
	Tries int
	// Deadline, if above zero, bounds each task. So does the deadline of its context.
	Deadline time.Duration

	// Describe, if set, tells the router about each task.
	Describe func(in In) Task
	// Run is the config of every try and check. Give it a Ledger, to have them billed.
	// Its Budget is for all of them together. Once that is spent, Do fails with [flowcore.ErrBudget].
	// Tries that are under way still finish, and their answers are checked at whatever cost.
	Run flowcore.Config
	// Seed sets the random draws with which the router explores. The same seed gives the same
	// choices, if the tasks come one by one.
	Seed uint64
}

// A Task is what the router is told of one piece of work.
type Task struct {
	// Name is its name in the ledger. The default is the context's, or else a number.
	Name string
	// Class groups the tasks that are alike. Each is learnt apart, and has the floor to meet. There may be 1,000.
	Class string
	// Needs are modalities that a model must have.
	Needs []string
	// Except names models that must not get it.
	Except []string
	// Estimate is the most that one try can use, as for [flowcore.Spec.Estimate].
	Estimate ledger.Usage
}

// check returns the models' profiles and names.
func (c *Config[In, Out]) check() (profiles []Profile, names []string, err error) {
	switch {
	case len(c.Models) == 0 || len(c.Models) > maxModels:
		return nil, nil, fmt.Errorf("there are %d models; give from 1 to %d", len(c.Models), maxModels)
	case c.Checker.Check == nil:
		return nil, nil, errors.New("there is no checker; set Checker.Check")
	case !(0 <= c.Floor && c.Floor <= 1):
		return nil, nil, fmt.Errorf("the floor is %v; give a share from 0 to 1, such as 0.95", c.Floor)
	case c.Tries < 0 || c.Deadline < 0:
		return nil, nil, errors.New("the tries or the deadline are negative; use 0 for no limit")
	}
	for i, model := range c.Models {
		if model == nil {
			return nil, nil, fmt.Errorf("model %d is nil; remove it", i)
		}
		p := model.Profile()
		if p.Name == "" || slices.Contains(names, p.Name) {
			return nil, nil, fmt.Errorf("model %d is named %q; give each a name of its own", i, p.Name)
		}
		profiles = append(profiles, p)
		names = append(names, p.Name)
	}
	for _, p := range append(slices.Clip(profiles), Profile{Name: c.Checker.Name, Prices: c.Checker.Prices}) {
		if min(p.Prices.Input, p.Prices.Output, p.Prices.CacheRead, p.Prices.CacheWrite) < 0 {
			return nil, nil, fmt.Errorf("%q has a negative price; use 0 for what is free", p.Name)
		}
	}
	return profiles, names, nil
}

// A Model is something that can attempt a job. It must be safe for concurrent use.
type Model[In, Out any] interface {
	// Profile is asked once, by [New].
	Profile() Profile
	// Try returns an answer, however poor: that is for the checker to judge. An error is an
	// outage, and says nothing of how well the model answers.
	//
	// Its usage must be reported, as in any job: by calls through package meter with the
	// job's context, or with [flowcore.Job.Charge]. A free model calls [flowcore.Job.Waive].
	// A flow that it runs with the job's context is part of the try.
	Try(j flowcore.Job, in In) (Out, error)
}

// A Profile is what is known of a model beforehand.
type Profile struct {
	// Name is also the ledger's name for it, and so selects its rates there.
	Name string
	// Modalities are what it can do, in words of your own, such as "image" or "tools".
	Modalities []string
	// Limiter, if set, must let each try start. A task waits for it only if no other model is
	// worth a try, or if the floor needs this one for the last of [Config.Tries] and there is no deadline.
	Limiter *flowcore.Limiter
	// Prices are for the usage that the ledger cannot price, and order the first tries.
	// They may be left out if the ledger has rates for the Name.
	Prices ledger.ModelRates
}

// Func returns the model that calls try.
func Func[In, Out any](p Profile, try func(j flowcore.Job, in In) (Out, error)) Model[In, Out] {
	return funcModel[In, Out]{p, try}
}

type funcModel[In, Out any] struct {
	profile Profile
	try     func(flowcore.Job, In) (Out, error)
}

func (m funcModel[In, Out]) Profile() Profile                       { return m.profile }
func (m funcModel[In, Out]) Try(j flowcore.Job, in In) (Out, error) { return m.try(j, in) }

// A Checker decides whether an answer is a success.
type Checker[In, Out any] struct {
	// These are optional, and as in a [Profile]. Name is that of the model that checks, if one does.
	Name    string
	Limiter *flowcore.Limiter
	Prices  ledger.ModelRates
	// Estimate is the most that a check charges by hand, as for [flowcore.Spec.Estimate].
	Estimate ledger.Usage

	// Check charges what it costs, as a model does, and is free if it charges nothing.
	// An error is no verdict, and ends the task.
	Check func(j flowcore.Job, in In, out Out) (accepted bool, err error)
}
