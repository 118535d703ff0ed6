package route

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

// Online is what the router achieves from a cold start, its learning and its checks included.
type Online struct {
	Totals
	FirstFifth, LastFifth Totals
	Models                []Use // those that it tried, the most tried first
}

// A Use counts the router's tries of one model. Its cost includes their checks.
type Use struct {
	Model string
	Tally
	InLastFifth int
}

// online draws trials with replacement, and gives them to the router one at a time.
func (m *Matrix) online(ctx context.Context, o Options) (*Online, error) {
	router, err := m.newRouter(o)
	if err != nil {
		return nil, err
	}
	trials := m.playable()
	draws := rand.New(rand.NewPCG(o.Seed, drawStream))
	fifth := (o.Draws + 4) / 5
	online := &Online{}
	for draw := range o.Draws {
		result, err := router.Do(ctx, trials[draws.IntN(len(trials))])
		if err != nil && !errors.Is(err, route.ErrUnsolved) {
			return nil, fmt.Errorf("the router failed on draw %d: %w", draw+1, err)
		}
		r := run{solved: err == nil, attempts: len(result.Tries), cost: result.Cost}
		online.count(r)
		if online.Cost > MaxTotal {
			return nil, fmt.Errorf("the router's bill passes a billion dollars on draw %d; give --online fewer", draw+1)
		}
		if draw < fifth {
			online.FirstFifth.count(r)
		}
		late := draw >= o.Draws-fifth
		if late {
			online.LastFifth.count(r)
		}
		for _, try := range result.Tries {
			online.use(try, late)
		}
	}
	slices.SortStableFunc(online.Models, func(a, b Use) int { return b.Count - a.Count })
	return online, ctx.Err()
}

func (o *Online) use(try route.Try, late bool) {
	at := slices.IndexFunc(o.Models, func(u Use) bool { return u.Model == try.Model })
	if at < 0 {
		at = len(o.Models)
		o.Models = append(o.Models, Use{Model: try.Model})
	}
	o.Models[at].Add(try.Accepted, try.Cost+try.CheckCost)
	if late {
		o.Models[at].InLastFifth++
	}
}

// playable returns the trials for which any model is recorded. The others would count as failures.
func (m *Matrix) playable() (trials []int) {
	for trial := range m.trials {
		if slices.ContainsFunc(m.models, func(model model) bool { return model.recorded.has(trial) }) {
			trials = append(trials, trial)
		}
	}
	return trials
}

// newRouter returns a router whose input is a trial, and whose answer says whether it is right.
func (m *Matrix) newRouter(o Options) (*route.Router[int, bool], error) {
	config := route.Config[int, bool]{Floor: o.Floor, Tries: o.Tries, Seed: o.Seed, Describe: m.task}
	for _, model := range m.models {
		try := func(j flowcore.Job, trial int) (bool, error) {
			charge(j, model.cost[trial])
			return model.solved.has(trial), nil
		}
		config.Models = append(config.Models, route.Func(route.Profile{Name: model.name, Prices: nanoDollarTokens}, try))
	}
	config.Checker.Name = "checker"
	config.Checker.Prices = nanoDollarTokens
	config.Checker.Check = func(j flowcore.Job, _ int, right bool) (bool, error) {
		charge(j, o.CheckCost)
		return right, nil
	}
	return route.New(config)
}

func (m *Matrix) task(trial int) route.Task {
	task := route.Task{Name: m.trials[trial].task}
	for _, model := range m.models {
		if !model.recorded.has(trial) {
			task.Except = append(task.Except, model.name)
		}
	}
	return task
}

// nanoDollarTokens lets a count of tokens stand for an exact cost. As all models have this one
// price, the router knows nothing of their costs until it is billed.
var nanoDollarTokens = ledger.ModelRates{Output: 1_000_000}

func charge(j flowcore.Job, cost ledger.Money) {
	if cost == 0 {
		j.Waive()
		return
	}
	j.Charge(ledger.Usage{OutputTokens: int64(cost)})
}
