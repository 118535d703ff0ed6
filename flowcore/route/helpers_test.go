package route_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A job has a hardness from 0 to 1. Models fail on the hard ones, and so on the same ones.
type job struct {
	hardness float64
	route.Task
}

// A fake solves the jobs that are easier than its ability. Its answer is whether it did.
type fake struct {
	name       string
	ability    float64
	cost       ledger.Money
	takes      time.Duration
	modalities []string
	limiter    *flowcore.Limiter
	down       bool
	breaksOff  bool           // after it is billed
	solves     func(job) bool // in place of ability
}

var errDown = errors.New("503")

// centAToken makes a token cost a cent, so that a fake can charge any whole number of them.
var centAToken = ledger.ModelRates{Output: 1_000_000 * ledger.Cent}

func (f *fake) Profile() route.Profile {
	return route.Profile{Name: f.name, Prices: centAToken, Modalities: f.modalities, Limiter: f.limiter}
}

func (f *fake) Try(j flowcore.Job, in job) (bool, error) {
	if f.down {
		j.Waive()
		return false, errDown
	}
	j.Charge(ledger.Usage{OutputTokens: int64(f.cost / ledger.Cent)})
	j.Waive() // so that a cost of 0 is known
	if f.breaksOff {
		return false, errDown
	}
	j.Earn("answer", 1)
	if f.takes > 0 {
		if err := j.Delay(f.takes); err != nil {
			return false, err
		}
	}
	if f.solves != nil {
		return f.solves(in), nil
	}
	return in.hardness < f.ability, nil
}

type (
	config = route.Config[job, bool]
	router = route.Router[job, bool]
)

// checking returns a checker that is never wrong.
func checking(cost ledger.Money) route.Checker[job, bool] {
	return route.Checker[job, bool]{
		Name:   "checker",
		Prices: centAToken,
		Check: func(j flowcore.Job, _ job, right bool) (bool, error) {
			j.Charge(ledger.Usage{OutputTokens: int64(cost / ledger.Cent)})
			return right, nil
		},
	}
}

func newRouter(tb testing.TB, c config, fakes ...*fake) *router {
	tb.Helper()
	for _, f := range fakes {
		c.Models = append(c.Models, f)
	}
	if c.Checker.Check == nil {
		c.Checker = checking(0)
	}
	c.Describe = func(in job) route.Task { return in.Task }
	r, err := route.New(c)
	require.NoError(tb, err)
	return r
}

func newLedger(names ...string) *ledger.Ledger {
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{"checker": centAToken}}
	for _, name := range names {
		rates.Models[name] = centAToken
	}
	return ledger.New(rates)
}

// A record is what became of some jobs. Its shares are of all of them.
type record struct {
	solved       float64
	cost         ledger.Money
	first, tried map[string]float64
}

// drive routes that many jobs like the given one, of even hardness.
func drive(tb testing.TB, r *router, like job, jobs int) record {
	tb.Helper()
	random := rand.New(rand.NewPCG(uint64(jobs), 0))
	rec := record{first: map[string]float64{}, tried: map[string]float64{}}
	share := 1 / float64(jobs)
	for range jobs {
		like.hardness = random.Float64()
		result, err := r.Do(tb.Context(), like)
		if err == nil {
			rec.solved += share
		} else {
			require.ErrorIs(tb, err, route.ErrUnsolved)
		}
		rec.cost += result.Cost
		rec.first[result.Tries[0].Model] += share
		for _, try := range result.Tries {
			rec.tried[try.Model] += share
		}
	}
	return rec
}

// settled returns the record of a router that has had time to learn.
func settled(tb testing.TB, r *router, like job) record {
	tb.Helper()
	drive(tb, r, like, 400)
	return drive(tb, r, like, 300)
}

// favourite returns the model that gets nearly all first tries.
func (rec record) favourite(tb testing.TB) string {
	tb.Helper()
	for name, share := range rec.first {
		if share > 0.9 {
			return name
		}
	}
	require.Fail(tb, "there is no favourite", "%v", rec.first)
	return ""
}
