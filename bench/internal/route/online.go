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

// A routerRun is what the router of flowcore/route achieves from a cold start, its learning and its checks included.
type routerRun struct {
	totals
	FirstFifth totals     `json:"first_fifth"`
	LastFifth  totals     `json:"last_fifth"`
	Models     []modelUse `json:"tries"` // those that it tried, the most tried first
}

// A modelUse counts the router's tries of one model.
type modelUse struct {
	Model       string       `json:"model"`
	Attempts    int          `json:"attempts"`
	InLastFifth int          `json:"attempts_in_last_fifth"`
	Solved      int          `json:"solved"`
	Cost        ledger.Money `json:"cost_nanousd"` // with the checks
}

// online draws trials with replacement, and gives them to the router one at a time.
func (m *matrix) online(ctx context.Context, o Options) (*routerRun, error) {
	router, err := m.newRouter(o)
	if err != nil {
		return nil, err
	}
	trials := m.recordedTrials()
	draws := rand.New(rand.NewPCG(o.Seed, drawStream))
	fifth := (o.Draws + 4) / 5
	online := &routerRun{Models: []modelUse{}}
	for draw := range o.Draws {
		result, err := router.Do(ctx, trials[draws.IntN(len(trials))])
		if err != nil && !errors.Is(err, route.ErrUnsolved) {
			return nil, fmt.Errorf("the router failed on draw %d: %w", draw+1, err)
		}
		r := run{solved: err == nil, attempts: len(result.Tries), cost: result.Cost}
		online.add(r)
		if online.Cost > maxTotal {
			return nil, fmt.Errorf("the router's bill passes a billion dollars on draw %d; give --online fewer", draw+1)
		}
		if draw < fifth {
			online.FirstFifth.add(r)
		}
		late := draw >= o.Draws-fifth
		if late {
			online.LastFifth.add(r)
		}
		for _, try := range result.Tries {
			online.use(try, late)
		}
	}
	slices.SortStableFunc(online.Models, func(a, b modelUse) int { return b.Attempts - a.Attempts })
	for _, t := range []*totals{&online.totals, &online.FirstFifth, &online.LastFifth} {
		t.finish(o.Floor)
	}
	return online, ctx.Err()
}

func (o *routerRun) use(try route.Try, late bool) {
	at := slices.IndexFunc(o.Models, func(u modelUse) bool { return u.Model == try.Model })
	if at < 0 {
		at = len(o.Models)
		o.Models = append(o.Models, modelUse{Model: try.Model})
	}
	use := &o.Models[at]
	use.Attempts++
	use.Cost += try.Cost + try.CheckCost
	if try.Accepted {
		use.Solved++
	}
	if late {
		use.InLastFifth++
	}
}

// recordedTrials returns the trials for which any model is recorded. The others would count as failures.
func (m *matrix) recordedTrials() (trials []int) {
	for trial := range m.trials {
		if slices.ContainsFunc(m.models, func(model model) bool { return model.recorded.has(trial) }) {
			trials = append(trials, trial)
		}
	}
	return trials
}

// newRouter returns a router whose input is a trial, and whose answer says whether it is right.
func (m *matrix) newRouter(o Options) (*route.Router[int, bool], error) {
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

// task describes a trial to the router, which may try only the models that are recorded for it.
func (m *matrix) task(trial int) route.Task {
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
