package route_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

func TestTheFloorHoldsWhenTheModelThatMetItGoesDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		middling := &fake{name: "middling", ability: 0.96, cost: 3 * cent, takes: time.Second}
		r := newRouter(t, config{Floor: 0.95},
			&fake{name: "cheap", ability: 0.6, cost: cent, takes: time.Second}, middling,
			&fake{name: "dear", ability: 0.99, cost: 100 * cent, takes: time.Second})
		settled(t, r, job{})
		middling.down = true
		rec := settled(t, r, job{})
		require.Greater(t, rec.solved, 0.92)
		require.Less(t, rec.tried["middling"], 0.05)
	})
}

func TestTheFloorHoldsWhenAFreeModelGetsWorse(t *testing.T) {
	free := &fake{name: "free", ability: 1}
	r := newRouter(t, config{Floor: 0.95}, free, &fake{name: "paid", ability: 1, cost: 10 * cent})
	free.ability = 0.5
	drive(t, r, job{}, 20)
	free.ability = 1
	drive(t, r, job{}, 3000)
	free.ability = 0.6
	require.Greater(t, settled(t, r, job{}).solved, 0.92)
}

func TestAStrongModelThatIsWrongAtFirstIsFoundAgainThoughTriesAreFew(t *testing.T) {
	answers := 0
	wrongAtFirst := func(in job) bool {
		answers++
		return answers > 4 && in.hardness < 0.98
	}
	r := newRouter(t, config{Floor: 0.95, Tries: 2},
		&fake{name: "cheap", ability: 0.7, cost: cent}, &fake{name: "middling", ability: 0.88, cost: 5 * cent},
		&fake{name: "strong", solves: wrongAtFirst, cost: 50 * cent})
	drive(t, r, job{}, 1000)
	require.Greater(t, settled(t, r, job{}).solved, 0.93)
}

func TestAModelThatBillsAndBreaksOffIsExpensive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRouter(t, config{},
			&fake{name: "broken", cost: 100 * cent, breaksOff: true}, &fake{name: "sound", ability: 1, cost: 5 * cent, takes: time.Hour})
		require.Less(t, drive(t, r, job{}, 1000).tried["broken"], 0.005)
	})
}

func TestTheCheckersTroublesAreNotHeldAgainstAModel(t *testing.T) {
	var broken error
	checker := route.Checker[job, bool]{Name: "unpriced", Check: func(j flowcore.Job, _ job, right bool) (bool, error) {
		j.Charge(ledger.Usage{OutputTokens: 5})
		return right, broken
	}}
	r := newRouter(t, config{Checker: checker}, &fake{name: "cheap", ability: 0.9, cost: cent}, &fake{name: "dear", ability: 1, cost: 3 * cent})
	require.Equal(t, "cheap", settled(t, r, job{}).favourite(t))

	broken = errors.New("the test runner is down")
	for range 2000 {
		_, err := r.Do(t.Context(), job{})
		require.ErrorIs(t, err, broken)
	}
	broken = nil
	require.Equal(t, "cheap", drive(t, r, job{}, 100).favourite(t))
	result, _ := r.Do(t.Context(), job{})
	require.Contains(t, result.Explain(), "not fully known ($0.01 on record)")
}

func TestARouterCanBeAnothersModel(t *testing.T) {
	run := flowcore.Config{Ledger: newLedger("cheap", "dear")}
	inner := newRouter(t, config{Floor: 1, Run: run}, pair()...).Stage("inner")
	team := route.Func(route.Profile{Name: "team"}, func(j flowcore.Job, in job) (bool, error) {
		result, err := inner.Job(j, in)
		return result.Value, err
	})
	result, err := newRouter(t, config{Models: []route.Model[job, bool]{team}, Run: run}).Do(t.Context(), job{hardness: 0.7})
	require.NoError(t, err)
	require.Equal(t, run.Ledger.Spent(), result.Cost)
	require.GreaterOrEqual(t, result.Cost, 10*cent)
}

func TestTheLedgersRatesGuideAColdBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{"cheap": {Output: ledger.Dollar}, "dear": {Output: 100 * ledger.Dollar}}})
		c := config{Run: flowcore.Config{Ledger: book}}
		for _, name := range []string{"dear", "cheap"} {
			c.Models = append(c.Models, route.Func(route.Profile{Name: name}, (&fake{ability: 1, cost: cent, takes: time.Second}).Try))
		}
		require.Less(t, burst(t, newRouter(t, c), 200)["dear"], 10)
	})
}

func TestTheAnswerThatSpendsTheBudgetIsStillChecked(t *testing.T) {
	r := newRouter(t, config{Run: flowcore.Config{Ledger: newLedger("dear"), Budget: cent}}, pair()[1])
	_, err := r.Do(t.Context(), job{})
	require.NoError(t, err)
}
