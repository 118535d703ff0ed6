package cascade_test

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/bench/internal/measure/cascade"
	"github.com/flowbench/flowbench/ledger"
)

type try struct {
	missing, success bool
	cost             int
}

// A world has each model's try of each task. The oracle plays it with no sets and no shared work.
type world [][]try

func drawWorld(t *rapid.T) (w world, rows []string) {
	models := rapid.IntRange(1, 4).Draw(t, "models")
	tasks := rapid.SampledFrom([]int{1, 2, 5, 12, 20, 70}).Draw(t, "tasks")
	gaps := rapid.SampledFrom([]int{0, 0, 2, 10}).Draw(t, "gaps")
	for task := range tasks {
		var tries []try
		for model := range models {
			next := try{
				missing: task+model > 0 && rapid.IntRange(0, 99).Draw(t, "gap") >= 100-gaps,
				success: rapid.Bool().Draw(t, "success"),
				cost:    rapid.IntRange(0, 3).Draw(t, "cost"), // so that ties are common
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

func (w world) play(order []int, checkCost int) *cascade.Policy {
	needsMissing := slices.ContainsFunc(w, func(tries []try) bool {
		last := slices.IndexFunc(order, func(m int) bool { return tries[m].missing || tries[m].success })
		return last >= 0 && tries[order[last]].missing
	})
	p := &cascade.Policy{}
	for _, m := range order {
		p.Models = append(p.Models, fmt.Sprint("m", m))
	}
	for _, tries := range w {
		if needsMissing && slices.ContainsFunc(order, func(m int) bool { return tries[m].missing }) {
			continue
		}
		p.Count++
		for _, m := range order {
			p.Attempts++
			p.Cost += ledger.Money(tries[m].cost + checkCost)
			if tries[m].success {
				p.Solved++
				break
			}
		}
	}
	return p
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

func success(p *cascade.Policy) *big.Rat    { return big.NewRat(int64(p.Solved), int64(p.Count)) }
func perTask(p *cascade.Policy) *big.Rat    { return big.NewRat(int64(p.Cost), int64(p.Count)) }
func perSuccess(p *cascade.Policy) *big.Rat { return big.NewRat(int64(p.Cost), int64(p.Solved)) }

func bestOf(policies []*cascade.Policy, floor *big.Rat) *cascade.Policy {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p *cascade.Policy) bool { return p.Solved == 0 || success(p).Cmp(floor) < 0 })
	if len(policies) == 0 {
		return nil
	}
	return slices.MinFunc(policies, func(a, b *cascade.Policy) int {
		return cmp.Or(perSuccess(a).Cmp(perSuccess(b)), len(a.Models)-len(b.Models), success(b).Cmp(success(a)), slices.Compare(a.Models, b.Models))
	})
}

func frontierOf(policies []*cascade.Policy) (frontier []*cascade.Policy) {
	for _, p := range policies {
		beaten := slices.ContainsFunc(policies, func(q *cascade.Policy) bool {
			fewer := success(p).Cmp(success(q))
			dearer := perTask(q).Cmp(perTask(p))
			return fewer <= 0 && dearer <= 0 && cmp.Or(fewer, dearer, len(q.Models)-len(p.Models), slices.Compare(q.Models, p.Models)) < 0
		})
		if !beaten {
			frontier = append(frontier, p)
		}
	}
	slices.SortFunc(frontier, func(a, b *cascade.Policy) int { return perTask(a).Cmp(perTask(b)) })
	return frontier
}

func TestTheSearchAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, rows := drawWorld(t)
		floor := rapid.IntRange(0, 20).Draw(t, "floor in twentieths")
		checkCost := rapid.IntRange(0, 2).Draw(t, "check cost")
		o := cascade.Options{
			Floor:     float64(floor) / 20,
			Depth:     rapid.IntRange(1, 5).Draw(t, "depth"),
			CheckCost: ledger.Money(checkCost),
			Mistakes:  cascade.UsualMistakes,
		}
		got := replay(t, header+strings.Join(rows, "\n"), o)

		all := orders(nil, len(w[0]), o.Depth)
		var judged []*cascade.Policy
		for _, order := range all {
			p := w.play(order, checkCost)
			if 5*p.Count >= 4*len(w) {
				judged = append(judged, p)
			}
		}
		require.Equal(t, len(all), got.Policies)
		require.Equal(t, len(all)-len(judged), got.LeftOut)
		require.Equal(t, bestOf(judged, big.NewRat(int64(floor), 20)), got.Best)
		require.Equal(t, frontierOf(judged), got.Frontier)

		shuffled := rapid.Permutation(rows).Draw(t, "rows")
		require.Equal(t, got, replay(t, header+strings.Join(shuffled, "\n"), o), "the order of the rows")

		given := w.play(rapid.SampledFrom(orders(nil, len(w[0]), 4)).Draw(t, "policy"), checkCost)
		o.Policy = given.Models
		require.Equal(t, given, replay(t, header+strings.Join(rows, "\n"), o).Best)
	})
}
