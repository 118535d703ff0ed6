package route

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/ledger"
)

type oracleTry struct {
	missing, success bool
	cost             int
}

// A world has each model's try of each task. The oracle works it out with no sets and no shared work.
type world [][]oracleTry

func drawWorld(t *rapid.T) (w world, rows []string) {
	models := rapid.IntRange(1, 4).Draw(t, "models")
	tasks := rapid.SampledFrom([]int{1, 2, 5, 12, 20, 70}).Draw(t, "tasks")
	gaps := rapid.SampledFrom([]int{0, 0, 2, 10, 30}).Draw(t, "gaps")
	escalates := rapid.IntRange(0, 3).Draw(t, "kind") == 0 // as a cascade's own log
	for task := range tasks {
		var tries []oracleTry
		for model := range models {
			next := oracleTry{
				missing: task+model > 0 && rapid.IntRange(0, 99).Draw(t, "gap") >= 100-gaps,
				success: rapid.Bool().Draw(t, "success"),
				cost:    rapid.IntRange(0, 3).Draw(t, "cost"), // so that ties are common
			}
			if escalates && slices.ContainsFunc(tries, func(earlier oracleTry) bool { return earlier.success }) {
				next.missing = true
			}
			cost := fmt.Sprintf("%de-9", next.cost)
			if next.missing {
				cost = ""
			}
			tries = append(tries, next)
			rows = append(rows, fmt.Sprintf("t%d,m%d,%t,%s", task, model, next.success, cost))
		}
		w = append(w, tries)
	}
	return w, rows
}

// A verdict is the oracle's account of a policy, in exact fractions.
type verdict struct {
	models                 []string
	counted                totals
	success, perTask       *big.Rat
	gaps, tooFew, selected bool
}

// follow takes the selected models as given, each with whether it lacks the harder tasks.
func (w world) follow(order []int, checkCost int, lacksHarder map[string]bool) *verdict {
	v := &verdict{success: new(big.Rat), perTask: new(big.Rat)}
	open := w
	for place, m := range order {
		name := fmt.Sprint("m", m)
		v.models = append(v.models, name)
		var failed world
		var recorded, cost int64
		for _, tries := range open {
			if tries[m].missing {
				continue
			}
			recorded++
			cost += int64(tries[m].cost + checkCost)
			if !tries[m].success {
				failed = append(failed, tries)
			}
			if tries[m].success || place == len(order)-1 {
				v.count(tries, order[:place+1], checkCost)
			}
		}
		if reached := int64(len(open)); recorded < reached {
			harder, selected := lacksHarder[name]
			v.gaps = true
			v.tooFew = v.tooFew || recorded < 20 && 5*recorded < 4*reached
			v.selected = v.selected || harder || selected && place == 0
		}
		if recorded > 0 {
			reach := new(big.Rat).Sub(big.NewRat(1, 1), v.success)
			v.perTask.Add(v.perTask, new(big.Rat).Mul(reach, big.NewRat(cost, recorded)))
			v.success.Add(v.success, new(big.Rat).Mul(reach, big.NewRat(recorded-int64(len(failed)), recorded)))
		}
		open = failed
	}
	return v
}

func (v *verdict) count(tries []oracleTry, made []int, checkCost int) {
	cost := 0
	for _, m := range made {
		cost += tries[m].cost + checkCost
	}
	v.counted.add(run{solved: tries[made[len(made)-1]].success, attempts: len(made), cost: ledger.Money(cost)})
}

func (v *verdict) check(t *rapid.T, got *policy) {
	if v == nil {
		require.Nil(t, got)
		return
	}
	require.Equal(t, v.models, got.Models)
	require.Equal(t, v.tooFew, got.TooFew != nil)
	v.checkTotals(t, got.totals)
}

func (v *verdict) checkTotals(t *rapid.T, got totals) {
	require.Equal(t, v.counted.Count, got.Count)
	require.Equal(t, v.counted.Solved, got.Solved)
	require.Equal(t, v.counted.Cost, got.Cost)
	require.Equal(t, v.counted.Attempts, got.Attempts)
	require.Equal(t, v.gaps && !v.tooFew, got.Estimate != nil)
	if !v.tooFew {
		require.InDelta(t, float(v.success), got.rates().Solved, 1e-9)
		require.InDelta(t, float(v.perTask), got.rates().Cost, 1e-9)
	}
}

func float(r *big.Rat) float64 {
	f, _ := r.Float64()
	return f
}

func orders(prefix []int, models, depth int) (all [][]int) {
	for m := range models {
		if len(prefix) < depth && !slices.Contains(prefix, m) {
			order := append(slices.Clone(prefix), m)
			all = append(all, order)
			all = append(all, orders(order, models, depth)...)
		}
	}
	return all
}

func success(v *verdict) *big.Rat       { return v.success }
func perTask(v *verdict) *big.Rat       { return v.perTask }
func costOfSuccess(v *verdict) *big.Rat { return new(big.Rat).Quo(v.perTask, v.success) }

func bestOf(policies []*verdict, floor *big.Rat) *verdict {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p *verdict) bool { return p.success.Sign() == 0 || success(p).Cmp(floor) < 0 })
	if len(policies) == 0 {
		return nil
	}
	return slices.MinFunc(policies, func(a, b *verdict) int {
		return cmp.Or(costOfSuccess(a).Cmp(costOfSuccess(b)), len(a.models)-len(b.models), success(b).Cmp(success(a)), slices.Compare(a.models, b.models))
	})
}

func frontierOf(policies []*verdict) (frontier []*verdict) {
	for _, p := range policies {
		beaten := slices.ContainsFunc(policies, func(q *verdict) bool {
			fewer := success(p).Cmp(success(q))
			dearer := perTask(q).Cmp(perTask(p))
			return fewer <= 0 && dearer <= 0 && cmp.Or(fewer, dearer, len(q.models)-len(p.models), slices.Compare(q.models, p.models)) < 0
		})
		if !beaten {
			frontier = append(frontier, p)
		}
	}
	slices.SortFunc(frontier, func(a, b *verdict) int { return perTask(a).Cmp(perTask(b)) })
	return frontier
}

func TestTheSearchAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, rows := drawWorld(t)
		floor := rapid.IntRange(0, 20).Draw(t, "floor in twentieths")
		checkCost := rapid.IntRange(0, 2).Draw(t, "check cost")
		o := Options{
			Floor:      float64(floor) / 20,
			Depth:      rapid.IntRange(1, 5).Draw(t, "depth"),
			CheckCost:  ledger.Money(checkCost),
			ErrorRates: UsualErrorRates,
		}
		got := replayOf(t, header+strings.Join(rows, "\n"), o)

		all := orders(nil, len(w[0]), o.Depth)
		lacksHarder := map[string]bool{}
		for _, s := range got.Missing.Selected {
			lacksHarder[s.Model] = s.lacksHarder()
		}
		var judged []*verdict
		for _, order := range all {
			v := w.follow(order, checkCost, lacksHarder)
			if !v.tooFew && !v.selected {
				judged = append(judged, v)
			}
		}
		require.Equal(t, len(all), got.Policies)
		require.Equal(t, len(all)-len(judged), got.LeftOut)
		bestOf(judged, big.NewRat(int64(floor), 20)).check(t, got.Best)
		frontier := frontierOf(judged)
		require.Len(t, got.Frontier, len(frontier))
		for i, v := range frontier {
			v.check(t, got.Frontier[i])
		}

		shuffled := rapid.Permutation(rows).Draw(t, "rows")
		require.Equal(t, got, replayOf(t, header+strings.Join(shuffled, "\n"), o), "the order of the rows")

		given := w.follow(rapid.SampledFrom(orders(nil, len(w[0]), 4)).Draw(t, "policy"), checkCost, lacksHarder)
		o.Policy = given.models
		got = replayOf(t, header+strings.Join(rows, "\n"), o)
		given.check(t, got.Best)
		if given.tooFew {
			require.Nil(t, got.Unseen)
			return
		}
		require.InDelta(t, float(given.success), got.Checked[0].Solved/float64(len(w)), 1e-9)
		if len(w) >= foldCount {
			given.checkTotals(t, got.Unseen.totals)
		}
	})
}
