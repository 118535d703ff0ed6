package route_test

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/bench/internal/route"
	"github.com/flowbench/flowbench/ledger"
)

type oracleTry struct {
	missing, success bool
	cost             int
}

// A world has each model's try of each task. The oracle plays it with no sets and no shared work.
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
	models               []string
	counted              route.Totals
	success, perTask     *big.Rat
	gaps, thin, selected bool
}

// play takes the selected models as given, each with whether its rows flatter it.
func (w world) play(order []int, checkCost int, flatters map[string]bool) *verdict {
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
			flattering, selected := flatters[name]
			v.gaps = true
			v.thin = v.thin || recorded < 20 && 5*recorded < 4*reached
			v.selected = v.selected || flattering || selected && place == 0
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
	v.counted.Add(tries[made[len(made)-1]].success, ledger.Money(cost))
	v.counted.Attempts += len(made)
}

func (v *verdict) check(t *rapid.T, got *route.Policy) {
	if v == nil {
		require.Nil(t, got)
		return
	}
	require.Equal(t, v.models, got.Models)
	require.Equal(t, v.thin, got.Thin != nil)
	v.checkTotals(t, got.Totals)
}

func (v *verdict) checkTotals(t *rapid.T, got route.Totals) {
	require.Equal(t, v.counted.Tally, got.Tally)
	require.Equal(t, v.counted.Attempts, got.Attempts)
	require.Equal(t, v.gaps && !v.thin, got.Estimate != nil)
	if !v.thin {
		require.InDelta(t, float(v.success), got.Rates().Solved, 1e-9)
		require.InDelta(t, float(v.perTask), got.Rates().Cost, 1e-9)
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

func success(v *verdict) *big.Rat    { return v.success }
func perTask(v *verdict) *big.Rat    { return v.perTask }
func perSuccess(v *verdict) *big.Rat { return new(big.Rat).Quo(v.perTask, v.success) }

func bestOf(policies []*verdict, floor *big.Rat) *verdict {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p *verdict) bool { return p.success.Sign() == 0 || success(p).Cmp(floor) < 0 })
	if len(policies) == 0 {
		return nil
	}
	return slices.MinFunc(policies, func(a, b *verdict) int {
		return cmp.Or(perSuccess(a).Cmp(perSuccess(b)), len(a.models)-len(b.models), success(b).Cmp(success(a)), slices.Compare(a.models, b.models))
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
		o := route.Options{
			Floor:     float64(floor) / 20,
			Depth:     rapid.IntRange(1, 5).Draw(t, "depth"),
			CheckCost: ledger.Money(checkCost),
			Mistakes:  route.UsualMistakes,
		}
		got := replay(t, cascadeHeader+strings.Join(rows, "\n"), o)

		all := orders(nil, len(w[0]), o.Depth)
		flatters := map[string]bool{}
		for _, s := range got.Missing.Selected {
			flatters[s.Model] = s.Flatters()
		}
		var judged []*verdict
		for _, order := range all {
			v := w.play(order, checkCost, flatters)
			if !v.thin && !v.selected {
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
		require.Equal(t, got, replay(t, cascadeHeader+strings.Join(shuffled, "\n"), o), "the order of the rows")

		given := w.play(rapid.SampledFrom(orders(nil, len(w[0]), 4)).Draw(t, "policy"), checkCost, flatters)
		o.Policy = given.models
		got = replay(t, cascadeHeader+strings.Join(rows, "\n"), o)
		given.check(t, got.Best)
		if given.thin {
			require.Nil(t, got.Unseen)
			return
		}
		require.InDelta(t, float(given.success), got.Checked[0].Solved/float64(len(w)), 1e-9)
		if len(w) >= route.Folds {
			given.checkTotals(t, got.Unseen.Totals)
		}
	})
}
