package route

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ladder has three models on 400 tasks, of a hardness from 0 to 19. They solve 60%, 80% and 95%.
func ladder(keep func(task, hardness int, model string) bool) string {
	table := header
	for task := range 400 {
		for _, m := range []struct {
			name  string
			skill int
			cost  float64
		}{{"small", 12, 0.01}, {"medium", 16, 0.1}, {"large", 19, 1}} {
			if keep(task, task%20, m.name) {
				table += fmt.Sprintf("t%d,%s,%t,%g\n", task, m.name, task%20 < m.skill, m.cost)
			}
		}
	}
	return table
}

func try(t *testing.T, csv string, floor float64, policy ...string) (*Result, error) {
	table, err := read(csv)
	if err != nil {
		return nil, err
	}
	return Replay(t.Context(), table, Options{Depth: 3, Floor: floor, Policy: policy})
}

func routesOf(t *testing.T, csv string, floor float64, policy ...string) (r *Result, text string) {
	r, err := try(t, csv, floor, policy...)
	require.NoError(t, err)
	return r, strings.Join(append(r.Conclusions, r.Warnings...), " ")
}

// escalated is a log of small and then large, in which one run of the twenty tasks lost its tries of large.
func escalated(task, hardness int, model string) bool {
	return model == "small" || model == "large" && hardness >= 12 && task >= 20
}

func TestARoutersLogIsEstimatedStepByStep(t *testing.T) {
	r, text := routesOf(t, ladder(escalated), 0.9)
	require.Contains(t, text, "small → large. It solves an estimated 95.0% at $0.432 a success.")
	require.Contains(t, text, "large on 152 of 160")

	data, err := json.Marshal(r)
	require.NoError(t, err)
	require.Contains(t, string(data), `"best":{"models":["small","large"],"tasks":392,"solved":373,"attempts":544,"cost_nanousd":155920000000,`)
	require.Contains(t, string(data), `"cost_per_task_nanousd":410000000`)

	_, text = routesOf(t, ladder(escalated), 0.99)
	require.NotContains(t, text, "can be reached")
	require.Contains(t, text, "Another order may do better")
	_, text = routesOf(t, ladder(escalated), 0, "small", "large")
	require.NotContains(t, text, "They hold")
	_, text = routesOf(t, ladder(escalated), 0, "large")
	require.Contains(t, text, "It may do better than that")
}

func TestAStepWithTooFewTriesGivesNoFigure(t *testing.T) {
	r, text := routesOf(t, ladder(func(task, _ int, model string) bool { return model == "small" || task < 20 }), 0, "small", "large")
	require.Contains(t, text, "It cannot be estimated: large is recorded on 8 of the 160 tasks")
	require.NotContains(t, text, "It solves")
	require.Nil(t, r.Unseen)
}

func TestRandomGapsKeepTheBestAndItsIntervalsHoldTheTruth(t *testing.T) {
	const cost = (0.01 + 0.4*0.1 + 0.2*1) / 0.95 * 1e9
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 1))
		r, _ := routesOf(t, ladder(func(int, int, string) bool { return random.IntN(10) > 0 }), 0.9)
		require.Equal(t, []string{"small", "medium", "large"}, r.Best.Models)
		require.Empty(t, r.Missing.Selected)
		require.Less(t, r.Unseen.Intervals.Success.Low, 0.95)
		require.Greater(t, r.Unseen.Intervals.Success.High, 0.95)
		require.Less(t, r.Unseen.Intervals.CostPerSuccess.Low, cost)
		require.Greater(t, r.Unseen.Intervals.CostPerSuccess.High, cost)
	}
}

func TestAModelThatLostItsFailuresDoesNotWin(t *testing.T) {
	table := ladder(func(task, hardness int, model string) bool { return model != "small" || hardness < 12 || task < 100 })
	r, text := routesOf(t, table, 0.8)
	require.Equal(t, []string{"medium"}, r.Best.Models)
	require.Contains(t, text, "Alone, small may do worse")
	for _, p := range r.Frontier {
		require.NotContains(t, p.Models, "small")
	}
	_, text = routesOf(t, table, 0.8, "small")
	require.Contains(t, text, "It may do worse than that")
}

func TestARoutersFirstModelDoesNotLookSelected(t *testing.T) {
	r, _ := routesOf(t, ladder(func(task, hardness int, model string) bool {
		if task < 40 { // the router explores
			return model == "medium"
		}
		return model == "small" || model == "medium" && hardness >= 12
	}), 0)
	require.Len(t, r.Missing.Selected, 1)
	require.Equal(t, "medium", r.Missing.Selected[0].Model)
}

func TestSlipsGetAHint(t *testing.T) {
	_, text := routesOf(t, header+"x,Big One,1,1\ny,bigone,1,1\nz,bigone,1,\n", 0)
	require.Contains(t, text, `"Big One" and "bigone" differ only in letter case or spacing`)
	require.Contains(t, text, "not metered")
	_, err := try(t, header+"x,a,1,1\nx,b,1,1\n", 0, "a → b")
	require.ErrorContains(t, err, "write commas")
	_, err = try(t, header+"x,a,1,\n", 0)
	require.ErrorContains(t, err, "not metered or the model has no price")
}
