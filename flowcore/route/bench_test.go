package route

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// taughtRouter returns a router of 20 models that has seen 2,000 tasks, each a number for its hardness.
func taughtRouter(b *testing.B) *Router[float64, bool] {
	b.Helper()
	c := Config[float64, bool]{Floor: 0.9, Deadline: time.Hour}
	c.Checker.Check = func(_ flowcore.Job, _ float64, right bool) (bool, error) { return right, nil }
	for i := range 20 {
		profile := Profile{
			Name:    fmt.Sprint("model-", i),
			Prices:  ledger.ModelRates{Output: ledger.Dollar << (i / 2)},
			Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: 8}),
		}
		c.Models = append(c.Models, Func(profile, func(j flowcore.Job, hardness float64) (bool, error) {
			j.Charge(ledger.Usage{OutputTokens: 1000})
			return hardness < 0.4+0.03*float64(i), nil
		}))
	}
	r, err := New(c)
	require.NoError(b, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		_, _ = r.Do(b.Context(), random.Float64())
	}
	return r
}

// BenchmarkChoice is one choice with its explanation, under a deadline, with a limiter to ask for each model.
func BenchmarkChoice(b *testing.B) {
	r := taughtRouter(b)
	ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
	defer cancel()
	for failures := range 3 {
		b.Run(fmt.Sprint("failures=", failures), func(b *testing.B) {
			t, err := r.newTask(ctx, 0)
			require.NoError(b, err)
			for model := range failures {
				t.history.Fail(model, 0.5)
			}
			for b.Loop() {
				t.choose(ctx)
			}
		})
	}
}

// BenchmarkDo is a whole task that its first try solves: the choice, and the runs of the try and the check.
func BenchmarkDo(b *testing.B) {
	r := taughtRouter(b)
	for b.Loop() {
		_, _ = r.Do(b.Context(), 0)
	}
}
