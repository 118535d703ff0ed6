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
	Tries int
	// Deadline, if above zero, bounds each task. So does the deadline of its context.
	Deadline time.Duration

	// Describe, if set, tells the router about each task.
	Describe func(in In) Task
	// Run is the config of every try and check. Give it a Ledger, to have them billed.
	// Its Budget is for all of them together.
	Run flowcore.Config
	// Seed sets the luck with which the router explores.
	Seed uint64
}

// A Task is what the router is told of one piece of work.
type Task struct {
	// Name is its name in the ledger. The default is the context's, or else a number.
	Name string
	// Class groups the tasks that are alike. Each is learnt apart, and has the floor to meet.
	Class string
	// Needs are modalities that a model must have.
	Needs []string
	// Except names models that must not get it.
	Except []string
	// Estimate is the most that one try can use, as for [flowcore.Spec.Estimate].
	Estimate ledger.Usage
}

// check returns the models' profiles.
func (c *Config[In, Out]) check() ([]Profile, error) {
	switch {
	case len(c.Models) == 0 || len(c.Models) > maxModels:
		return nil, fmt.Errorf("there are %d models; give from 1 to %d", len(c.Models), maxModels)
	case c.Checker.Check == nil:
		return nil, errors.New("there is no checker; set Checker.Check")
	case !(0 <= c.Floor && c.Floor <= 1):
		return nil, fmt.Errorf("the floor is %v; give a share from 0 to 1, such as 0.95", c.Floor)
	case c.Tries < 0 || c.Deadline < 0:
		return nil, errors.New("the tries or the deadline are negative; use 0 for no limit")
	}
	var profiles []Profile
	for i, model := range c.Models {
		if model == nil {
			return nil, fmt.Errorf("model %d is nil; remove it", i)
		}
		p := model.Profile()
		if p.Name == "" || slices.ContainsFunc(profiles, func(other Profile) bool { return other.Name == p.Name }) {
			return nil, fmt.Errorf("model %d is named %q; give each a name of its own", i, p.Name)
		}
		profiles = append(profiles, p)
	}
	for _, p := range append(slices.Clip(profiles), Profile{Name: c.Checker.Name, Prices: c.Checker.Prices}) {
		if min(p.Prices.Input, p.Prices.Output, p.Prices.CacheRead, p.Prices.CacheWrite) < 0 {
			return nil, fmt.Errorf("%q has a negative price; use 0 for what is free", p.Name)
		}
	}
	return profiles, nil
}
