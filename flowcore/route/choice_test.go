package route_test

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

const cent = ledger.Cent

// Each case changes one field of a pair in which "a" is the better buy.
func TestEachFieldChangesTheChoice(t *testing.T) {
	for name, change := range map[string]func(c *config, a, b *fake, in *job){
		"nothing":         nil,
		"price":           func(_ *config, a, _ *fake, _ *job) { a.cost = 20 * cent },
		"completion rate": func(_ *config, a, _ *fake, _ *job) { a.ability = 0.05 },
		"checker's cost":  func(c *config, _, _ *fake, _ *job) { c.Checker = checking(100 * cent) },
		"latency":         func(_ *config, a, _ *fake, _ *job) { a.takes = 2 * time.Minute },
		"time to escalate": func(_ *config, a, b *fake, _ *job) {
			a.takes = 40 * time.Second
			b.takes = 40 * time.Second
		},
		"tries":     func(c *config, _, _ *fake, _ *job) { c.Tries = 1 },
		"modality":  func(_ *config, _, _ *fake, in *job) { in.Needs = []string{"image"} },
		"exception": func(_ *config, _, _ *fake, in *job) { in.Except = []string{"a"} },
		"allowance": func(_ *config, a, _ *fake, _ *job) {
			a.limiter = flowcore.NewLimiter(flowcore.Limits{RequestsPerMinute: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := config{Floor: 0.96, Deadline: time.Minute}
				a := &fake{name: "a", ability: 0.5, cost: 2 * cent, takes: time.Second}
				b := &fake{name: "b", ability: 0.97, cost: 10 * cent, takes: time.Second, modalities: []string{"image"}}
				var in job
				want := "a"
				if change != nil {
					change(&c, a, b, &in)
					want = "b"
				}
				rec := settled(t, newRouter(t, c, a, b), in)
				require.Equal(t, want, rec.favourite(t))
				require.Greater(t, rec.solved, 0.92)
			})
		})
	}
}

func TestTheLowestListPriceIsTriedFirst(t *testing.T) {
	c := config{Checker: checking(0)}
	for name, price := range map[string]ledger.Money{"dear": 15, "cheap": 1, "middling": 4} {
		c.Models = append(c.Models, route.Func(route.Profile{Name: name, Prices: ledger.ModelRates{Input: price * ledger.Dollar}},
			func(j flowcore.Job, _ job) (bool, error) {
				j.Charge(ledger.Usage{InputTokens: 1000})
				return true, nil
			}))
	}
	r, err := route.New(c)
	require.NoError(t, err)
	result, err := r.Do(t.Context(), job{})
	require.NoError(t, err)
	require.Equal(t, "cheap", result.Model)
	require.Equal(t, ledger.Dollar/1000, result.Cost)
}

func TestTheFloorIsMetAndNotOverpaid(t *testing.T) {
	var costs []ledger.Money
	for _, floor := range []float64{0, 0.75, 0.9} {
		r := newRouter(t, config{Floor: floor}, &fake{name: "cheap", ability: 0.6, cost: cent}, &fake{name: "dear", ability: 0.97, cost: 50 * cent})
		drive(t, r, job{}, 500)
		rec := drive(t, r, job{}, 2000)
		require.InDelta(t, max(floor, 0.6), rec.solved, 0.025)
		costs = append(costs, rec.cost)
	}
	require.IsIncreasing(t, costs)
}

func TestTheFloorHoldsFromTheFirstTasks(t *testing.T) {
	r := newRouter(t, config{Floor: 0.95}, &fake{name: "cheap", ability: 0.5, cost: cent}, &fake{name: "dear", ability: 1, cost: 500 * cent})
	require.InDelta(t, 1, drive(t, r, job{}, 19).solved, 1e-9)
	require.Greater(t, drive(t, r, job{}, 1500).solved, 0.949)
}

func TestAModelThatFailsWhereTheFirstDidIsNotTheSecond(t *testing.T) {
	odd := func(in job) bool { return math.Mod(in.hardness*100, 1) < 0.5 }
	r := newRouter(t, config{Floor: 0.78},
		&fake{name: "first", ability: 0.6, cost: cent},
		&fake{name: "alike", ability: 0.6, cost: 2 * cent},
		&fake{name: "other", solves: odd, cost: 4 * cent}, // worse and dearer, by itself
	)
	drive(t, r, job{}, 1000)
	rec := drive(t, r, job{}, 1000)
	require.Equal(t, "first", rec.favourite(t))
	require.Greater(t, rec.tried["other"], 0.3)
	require.Less(t, rec.tried["alike"], 0.1)
}

func TestEachClassIsLearntApart(t *testing.T) {
	goodAt := func(class string) func(job) bool { return func(in job) bool { return in.Class == class } }
	r := newRouter(t, config{Floor: 1},
		&fake{name: "coder", solves: goodAt("code"), cost: cent}, &fake{name: "poet", solves: goodAt("verse"), cost: cent})
	require.Equal(t, "coder", settled(t, r, job{Task: route.Task{Class: "code"}}).favourite(t))
	require.Equal(t, "poet", settled(t, r, job{Task: route.Task{Class: "verse"}}).favourite(t))
	require.Equal(t, "coder", drive(t, r, job{Task: route.Task{Class: "code"}}, 100).favourite(t))
}

func TestTheRouterLeavesAModelThatTurnsBadAndComesBack(t *testing.T) {
	fickle := &fake{name: "fickle", ability: 0.9, cost: 4 * cent}
	r := newRouter(t, config{Floor: 0.85}, fickle, &fake{name: "steady", ability: 0.9, cost: 8 * cent})
	drive(t, r, job{}, 3000)
	require.Equal(t, "fickle", drive(t, r, job{}, 300).favourite(t))

	fickle.ability = 0.1
	drive(t, r, job{}, 300)
	rec := drive(t, r, job{}, 300)
	require.Equal(t, "steady", rec.favourite(t))
	require.Greater(t, rec.solved, 0.8)

	fickle.ability = 0.9
	drive(t, r, job{}, 12_000)
	require.Equal(t, "fickle", drive(t, r, job{}, 300).favourite(t))
}

func TestAnOutageIsNoWrongAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cheap := &fake{name: "cheap", ability: 1, cost: cent, takes: time.Second}
		dear := &fake{name: "dear", ability: 1, cost: 3 * cent, takes: time.Second}
		r := newRouter(t, config{Floor: 1, Tries: 1}, cheap, dear)
		settled(t, r, job{})

		cheap.down = true
		rec := drive(t, r, job{}, 1000)
		require.InDelta(t, 1, rec.solved, 1e-9, "it uses up no try")
		require.Less(t, rec.tried["cheap"], 0.03, "it rests")

		cheap.down = false
		time.Sleep(time.Minute)
		require.Equal(t, "cheap", drive(t, r, job{}, 20).favourite(t))

		cheap.down = true
		dear.down = true
		result, err := r.Do(t.Context(), job{})
		require.ErrorIs(t, err, route.ErrUnsolved)
		require.ErrorIs(t, err, errDown)
		require.Len(t, result.Tries, 2)
	})
}

// burst routes jobs all at once, and returns how many each model solved.
func burst(t *testing.T, r *router, jobs int) map[string]int {
	t.Helper()
	var mu sync.Mutex
	var all sync.WaitGroup
	solvers := map[string]int{}
	for range jobs {
		all.Go(func() {
			result, _ := r.Do(t.Context(), job{})
			mu.Lock()
			defer mu.Unlock()
			solvers[result.Model]++
		})
	}
	all.Wait()
	return solvers
}

func TestTasksOverflowToWhatHasRoomAndWaitIfNothingHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := func(n int) *flowcore.Limiter { return flowcore.NewLimiter(flowcore.Limits{InFlight: n}) }
		r := newRouter(t, config{Floor: 1},
			&fake{name: "cheap", ability: 1, cost: cent, takes: time.Second, limiter: slots(3)},
			&fake{name: "dear", ability: 1, cost: 50 * cent, takes: time.Second, limiter: slots(5)})
		settled(t, r, job{})

		began := time.Now()
		require.Equal(t, map[string]int{"cheap": 3, "dear": 5}, burst(t, r, 8))
		require.Equal(t, time.Second, time.Since(began), "none waited")
		require.Equal(t, map[string]int{"cheap": 7, "dear": 5}, burst(t, r, 12))
	})
}

func TestABurstDoesNotAllGoToAModelThatIsUntried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, config{},
			&fake{name: "cheap", ability: 1, cost: cent, takes: time.Second}, &fake{name: "dear", ability: 1, cost: 900 * ledger.Dollar, takes: time.Second})
		drive(t, r, job{Task: route.Task{Except: []string{"dear"}}}, 50)
		require.Equal(t, map[string]int{"cheap": 99, "dear": 1}, burst(t, r, 100))
	})
}

func TestAModelThatReportsNoUsageDoesNotLookFree(t *testing.T) {
	silent := route.Func(route.Profile{Name: "silent"}, func(_ flowcore.Job, in job) (bool, error) { return in.hardness < 0.5, nil })
	r := newRouter(t, config{Models: []route.Model[job, bool]{silent}}, &fake{name: "honest", ability: 0.9, cost: cent})
	require.Equal(t, "honest", settled(t, r, job{}).favourite(t))

	result, err := r.Do(t.Context(), job{Task: route.Task{Except: []string{"honest"}}})
	require.NoError(t, err)
	require.True(t, result.Inexact)
}

func TestTheDeadlineEndsATaskAndACancelTeachesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, config{Deadline: time.Minute}, &fake{name: "slow", ability: 1, cost: cent, takes: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		result, err := r.Do(ctx, job{})
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, route.ErrUnsolved)
		require.Equal(t, cent, result.Cost)

		began := time.Now()
		result, err = r.Do(t.Context(), job{})
		require.ErrorIs(t, err, route.ErrUnsolved)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, time.Minute, time.Since(began))
		require.Zero(t, result.Tries[0].Choice.Candidates[0].Answers)
		require.Zero(t, result.Tries[0].Choice.Candidates[0].Time)
	})
}
