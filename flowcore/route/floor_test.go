package route_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

// ladder returns three models, of which the dearest has that ability.
func ladder(best float64) []*fake {
	return []*fake{
		{name: "cheap", ability: 0.4, cost: cent, takes: time.Second},
		{name: "middling", ability: 0.7, cost: 8 * cent, takes: 2 * time.Second},
		{name: "dear", ability: best, cost: 100 * cent, takes: 3 * time.Second},
	}
}

// someJobs returns jobs of even hardness, dealt among the classes.
func someJobs(seed uint64, count, classes int) []job {
	random := rand.New(rand.NewPCG(seed, 1))
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i] = job{random.Float64(), route.Task{Class: strings.Repeat("c", i%classes)}}
	}
	return jobs
}

// A score is what became of the jobs of one class so far.
type score struct {
	ended, solved int
	cost          ledger.Money
	worst         float64 // the lowest share solved, after any job
}

func (s *score) share() float64 { return float64(s.solved) / float64(s.ended) }

// inWaves routes the jobs, that many at once, and returns the scores by class.
func inWaves(t *testing.T, r *router, jobs []job, atOnce int) map[string]*score {
	t.Helper()
	scores := map[string]*score{}
	var mu sync.Mutex
	var wave sync.WaitGroup
	for i, in := range jobs {
		wave.Go(func() {
			result, err := r.Do(t.Context(), in)
			mu.Lock()
			defer mu.Unlock()
			if scores[in.Class] == nil {
				scores[in.Class] = &score{worst: 1}
			}
			s := scores[in.Class]
			s.ended++
			s.cost += result.Cost
			if err == nil {
				s.solved++
			}
			s.worst = min(s.worst, s.share())
		})
		if (i+1)%atOnce == 0 {
			wave.Wait()
		}
	}
	wave.Wait()
	return scores
}

func TestTheFloorHoldsAfterEveryTask(t *testing.T) {
	for _, floor := range []float64{0.5, 0.8, 0.9, 0.95, 0.99} {
		for seed, c := range []struct{ jobs, atOnce, classes int }{
			{10, 1, 1}, {10, 10, 1}, {100, 1, 1}, {100, 100, 1}, {300, 1, 3}, {300, 300, 3}, {600, 20, 2},
		} {
			t.Run(fmt.Sprintf("%v%+v", floor, c), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRouter(t, config{Floor: floor, Seed: uint64(seed)}, ladder(1)...)
					scores := inWaves(t, r, someJobs(uint64(seed), c.jobs, c.classes), c.atOnce)
					require.Len(t, scores, c.classes)
					for class, s := range scores {
						require.GreaterOrEqual(t, s.share(), floor, class)
						if c.atOnce == 1 { // or jobs of one instant may be scored in another order than they ended
							require.GreaterOrEqual(t, s.worst, floor, class)
						}
					}
				})
			})
		}
	}
}

func TestRoomIsKeptForTasksThatNoModelSolves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs := someJobs(1, 1000, 1)
		for i := range jobs {
			jobs[i].hardness *= 0.99
			if i%100 >= 98 {
				jobs[i].hardness = 1
			}
		}
		s := inWaves(t, newRouter(t, config{Floor: 0.95}, ladder(0.99)...), jobs, 1)[""]
		require.GreaterOrEqual(t, s.worst, 0.95)
	})
}

func TestKeepingTheFloorCostsLittleInTheLongRun(t *testing.T) {
	// The cheapest way to solve 80% is the first two models, and the dear one for a tenth of the jobs.
	const jobs = 4000
	const least = jobs * (1 + 0.6*8 + 0.1*100) * float64(cent)
	for _, atOnce := range []int{1, 20} {
		synctest.Test(t, func(t *testing.T) {
			s := inWaves(t, newRouter(t, config{Floor: 0.8}, ladder(1)...), someJobs(2, jobs, 1), atOnce)[""]
			require.GreaterOrEqual(t, s.share(), 0.8)
			require.Less(t, float64(s.cost), 1.15*least, "%d at once", atOnce)
		})
	}
}

func TestTheLastTryGoesToTheSurestModelWhileThereIsNoRoom(t *testing.T) {
	for _, tries := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			c := config{Floor: 0.9, Tries: tries}
			for _, f := range ladder(1) {
				profile := route.Profile{Name: f.name, Prices: centAToken}
				profile.Prices.Input = f.cost * 1_000_000 // which only the list price shows
				if f.name == "dear" {
					profile.Limiter = flowcore.NewLimiter(flowcore.Limits{InFlight: 5})
				}
				c.Models = append(c.Models, route.Func(profile, f.Try))
			}
			s := inWaves(t, newRouter(t, c), someJobs(3, 50, 1), 50)[""]
			require.GreaterOrEqual(t, s.share(), 0.9, "%d tries", tries)
		})
	}
}

func TestAFloorOutOfReachIsMarked(t *testing.T) {
	r := newRouter(t, config{Floor: 0.55}, pair()...)
	for i := range 45 {
		result, err := r.Do(t.Context(), job{hardness: 1})
		require.ErrorIs(t, err, route.ErrUnsolved)
		require.Len(t, result.Tries, 2, "every model is tried")
		if i == 0 {
			require.ErrorContains(t, err, "its class is under the floor by 1 task")
		}
	}
	result, err := r.Do(t.Context(), job{Task: route.Task{Class: "another"}})
	require.NoError(t, err)
	require.Zero(t, result.Shortfall)

	result, err = r.Do(t.Context(), job{})
	require.NoError(t, err)
	require.Equal(t, 25, result.Shortfall)
	require.Contains(t, result.Explain(), "Its class is under the floor by 25 tasks\n")
	for i := range 54 {
		result, _ = r.Do(t.Context(), job{})
		require.Equal(t, i == 53, result.Shortfall == 0, "55 of 100 meets it")
	}
}

func TestWhichTasksCountAgainstTheFloor(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		cancelled       bool
		down, shortfall int
	}{
		"a cancel":                     {cancelled: true},
		"an outage of every model":     {down: 2},
		"a wrong answer and an outage": {down: 1, shortfall: 90},
	} {
		t.Run(name, func(t *testing.T) {
			models := pair()
			r := newRouter(t, config{Floor: 0.9}, models...)
			for _, f := range models[:c.down] {
				f.down = true
			}
			ctx := t.Context()
			if c.cancelled {
				ctx = cancelled
			}
			var result route.Result[bool]
			for range 100 {
				result, _ = r.Do(ctx, job{hardness: 1})
			}
			require.Equal(t, c.shortfall, result.Shortfall)

			// Tasks that did not count take no room either.
			models[0].down, models[1].down = false, false
			for range 50 {
				result, _ = r.Do(t.Context(), job{})
			}
			result, _ = r.Do(t.Context(), job{hardness: 1})
			require.Equal(t, c.shortfall == 0, result.GaveUp.Limit < ledger.Dollar)
		})
	}
}

func TestARestoredRouterDoesNotSpendAnEarlierRunsLead(t *testing.T) {
	for _, atOnce := range []int{1, 100} {
		synctest.Test(t, func(t *testing.T) {
			taught := newRouter(t, config{Floor: 0.9}, ladder(1)...)
			inWaves(t, taught, make([]job, 500), 1) // all so easy that it learns to pay for no second try
			var saved bytes.Buffer
			require.NoError(t, taught.Save(&saved))

			r := newRouter(t, config{Floor: 0.9}, ladder(1)...)
			require.NoError(t, r.Restore(&saved))
			require.GreaterOrEqual(t, inWaves(t, r, someJobs(4, 100, 1), atOnce)[""].share(), 0.9)
		})
	}
}

// The file was saved by commit f48f99b, from a router of pair's models with a floor of 0.9. Never write it again.
func TestAStateOfVersion1IsRestoredWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/state-v1.json")
	require.NoError(t, err)
	r := newRouter(t, config{Floor: 0.9}, pair()...)
	require.NoError(t, r.Restore(bytes.NewReader(stored)))
	var again bytes.Buffer
	require.NoError(t, r.Save(&again))
	require.JSONEq(t, string(stored), again.String())

	rec := drive(t, r, job{}, 100)
	require.Equal(t, "cheap", rec.favourite(t))
	require.Greater(t, rec.solved, 0.895, "90 of 100 or more")
}

func TestAStateWithTooManyClassesIsRefused(t *testing.T) {
	classes := make([]string, 1001)
	for i := range classes {
		classes[i] = fmt.Sprintf(`"%d":{}`, i)
	}
	state := `{"version":1,"classes":{` + strings.Join(classes, ",") + `}}`
	require.ErrorContains(t, newRouter(t, config{}, pair()...).Restore(strings.NewReader(state)), "1001 classes, and the limit is 1000")
}
