package route_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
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

func pair() []*fake {
	return []*fake{{name: "cheap", ability: 0.6, cost: cent}, {name: "dear", ability: 0.95, cost: 10 * cent}}
}

func TestEveryTryAndCheckIsBilledWhileTasksRunAtOnce(t *testing.T) {
	book := newLedger("cheap", "dear")
	r := newRouter(t, config{Floor: 0.9, Checker: checking(2 * cent), Run: flowcore.Config{Ledger: book}}, pair()...)
	var records [8]record
	var all sync.WaitGroup
	for i := range records {
		all.Go(func() {
			records[i] = drive(t, r, job{}, 100)
			_ = r.Save(new(bytes.Buffer))
		})
	}
	all.Wait()

	var cost ledger.Money
	var solved float64
	for _, rec := range records {
		cost += rec.cost
		solved += 100 * rec.solved
	}
	totals := book.Totals()
	require.Equal(t, cost, totals.Cost)
	require.InDelta(t, solved, totals.Value, 1e-6, "an answer that is turned down earns nothing")
	require.Zero(t, totals.Unmetered)
	by := book.By(ledger.Model)
	require.Equal(t, by["cheap"].Attempts+by["dear"].Attempts, by["checker"].Attempts)
	require.Equal(t, ledger.Money(by["checker"].Attempts)*2*cent, by["checker"].Cost)
}

func TestCallsThatAreMeteredAreTheTrysCost(t *testing.T) {
	book := newLedger("m")
	calling := route.Func(route.Profile{Name: "m"}, func(j flowcore.Job, _ job) (bool, error) {
		for range 2 {
			end, err := book.Begin(j.Context(), ledger.Call{Model: "m"})
			if err != nil {
				return false, err
			}
			end(ledger.Reply{Usage: ledger.Usage{OutputTokens: 3}})
		}
		return true, nil
	})
	for _, run := range []flowcore.Config{{Ledger: book}, {}} {
		r := newRouter(t, config{Models: []route.Model[job, bool]{calling}, Run: run})
		result, err := r.Do(t.Context(), job{Task: route.Task{Estimate: ledger.Usage{OutputTokens: 100}}})
		require.NoError(t, err)
		require.Equal(t, 6*cent, result.Cost)
		require.True(t, result.Tries[0].Certainty.IsExact())
	}
}

func TestAStageKeepsItsTenantOnEitherDriver(t *testing.T) {
	polling, err := flowcore.NewPollDriver(nil)
	require.NoError(t, err)
	defer polling.Close()
	for _, driver := range []flowcore.Driver{flowcore.Goroutines{}, polling} {
		run := flowcore.Config{Ledger: newLedger("cheap", "dear"), Driver: driver}
		stage := newRouter(t, config{Floor: 1, Run: run}, pair()...).Stage("solve")
		stage.Describe = func(_ job, _ int, spec *flowcore.Spec) {
			spec.Task = "ticket"
			spec.Labels = map[string]string{ledger.Tenant: "acme"}
		}
		results, err := flowcore.New(stage).Map(t.Context(), run, []job{{hardness: 0.1}, {hardness: 0.7}, {hardness: 0.99}})
		require.ErrorIs(t, err, route.ErrUnsolved)
		require.Equal(t, "dear", results[1].Value.Model)
		require.ErrorIs(t, results[2].Err, route.ErrUnsolved)
		require.Positive(t, run.Ledger.Spent())
		require.Equal(t, run.Ledger.Spent(), run.Ledger.By(ledger.Tenant)["acme"].Cost)
		require.Equal(t, run.Ledger.Spent(), run.Ledger.By(ledger.Agent)["solve"].Cost)
		require.Equal(t, run.Ledger.Spent(), run.Ledger.By(ledger.Task)["ticket"].Cost)
		require.Zero(t, run.Ledger.Totals().Unmetered)
	}

	_, err = flowcore.New(newRouter(t, config{}, pair()...).Stage("solve")).Do(t.Context(), flowcore.Config{}, job{})
	require.ErrorContains(t, err, "set Config.Run.Ledger")
}

func TestACapThatTheEstimateFillsDoesNotHoldUpTheCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := newLedger("cheap")
		require.NoError(t, book.SetCaps(ledger.Cap{Limit: 10 * cent}))
		checker := checking(0)
		checker.Check = func(j flowcore.Job, _ job, right bool) (bool, error) {
			usage := ledger.Usage{OutputTokens: 2}
			end, err := book.Begin(j.Context(), ledger.Call{Model: "checker", Most: usage})
			if err == nil {
				end(ledger.Reply{Usage: usage})
			}
			return right, err
		}
		r := newRouter(t, config{Checker: checker, Run: flowcore.Config{Ledger: book}}, pair()[0])
		in := job{Task: route.Task{Estimate: ledger.Usage{OutputTokens: 10}}}
		result, err := r.Do(t.Context(), in)
		require.NoError(t, err)
		require.Equal(t, 3*cent, result.Cost)

		_, err = r.Do(t.Context(), in)
		require.ErrorIs(t, err, ledger.ErrCap)
	})
}

func TestWhatIsNoFaultOfTheModelEndsTheTask(t *testing.T) {
	errBroken := errors.New("the test runner is broken")
	book := newLedger("cheap", "dear")
	broken := route.Checker[job, bool]{Check: func(flowcore.Job, job, bool) (bool, error) { return true, errBroken }}
	result, err := newRouter(t, config{Floor: 1, Checker: broken, Run: flowcore.Config{Ledger: book}}, pair()...).Do(t.Context(), job{})
	require.ErrorIs(t, err, errBroken)
	require.Len(t, result.Tries, 1)
	require.Equal(t, book.Spent(), result.Cost)
	require.Zero(t, book.Totals().Value)

	budgeted := newRouter(t, config{Run: flowcore.Config{Ledger: book, Budget: cent}}, pair()[1])
	_, err = budgeted.Do(t.Context(), job{})
	require.NoError(t, err, "what was spent before does not count")
	_, err = budgeted.Do(t.Context(), job{})
	require.ErrorIs(t, err, flowcore.ErrBudget)

	panicking := &fake{name: "m", solves: func(job) bool { panic("bug") }}
	_, err = newRouter(t, config{}, panicking).Do(t.Context(), job{})
	require.ErrorAs(t, err, new(*flowcore.PanicError))
	require.NotErrorIs(t, err, route.ErrUnsolved)
}

func TestWhatIsLearntIsRestoredByName(t *testing.T) {
	taught := newRouter(t, config{Floor: 0.9}, pair()...)
	settled(t, taught, job{})
	var saved bytes.Buffer
	require.NoError(t, taught.Save(&saved))

	models := pair()
	restored := newRouter(t, config{Floor: 0.9}, models[1], models[0])
	require.NoError(t, restored.Restore(bytes.NewReader(saved.Bytes())))
	var again bytes.Buffer
	require.NoError(t, restored.Save(&again))
	require.Equal(t, saved.String(), again.String())
	require.Equal(t, "cheap", drive(t, restored, job{}, 30).favourite(t))

	changed := newRouter(t, config{}, models[0], &fake{name: "new", ability: 1, cost: cent})
	require.NoError(t, changed.Restore(bytes.NewReader(saved.Bytes())))
	result, err := changed.Do(t.Context(), job{})
	require.NoError(t, err)
	require.Equal(t, "new", result.Model)
	require.InDelta(t, 0.6, result.Tries[0].Choice.Candidates[0].Chance, 0.1)
}

// This is a file as version 1 wrote it. It must always be read.
const savedByVersion1 = `{"version":1,"classes":{"":{"tasks":9,"missed":0,"spent_nanousd":9e7,"solved":9,"urgency":0,"models":{"cheap":{
	"by_level":[{"answers":8,"accepted":8,"cost_nanousd":8e7}],"after":{"dear":[]},"time":{"count":1,"sum":9,"squares":81}}}}}}`

func TestADamagedStateIsRefusedAndNothingIsLost(t *testing.T) {
	r := newRouter(t, config{}, pair()[0])
	require.NoError(t, r.Restore(strings.NewReader(savedByVersion1)))
	for _, text := range []string{
		"", "{}", savedByVersion1[:60],
		strings.Replace(savedByVersion1, `"version":1`, `"version":2`, 1),
		strings.Replace(savedByVersion1, `"accepted":8`, `"accepted":9`, 1),
		strings.Replace(savedByVersion1, `"urgency":0`, `"urgency":-1`, 1),
	} {
		require.ErrorContains(t, r.Restore(strings.NewReader(text)), "start afresh", text)
	}
	result, err := r.Do(t.Context(), job{})
	require.NoError(t, err)
	require.InDelta(t, 8, result.Tries[0].Choice.Candidates[0].Answers, 0)
}

func TestBadInputNamesItsFix(t *testing.T) {
	one := []route.Model[job, bool]{pair()[0]}
	negative := route.Func(route.Profile{Name: "m", Prices: ledger.ModelRates{Input: -1}}, pair()[0].Try)
	for want, c := range map[string]config{
		"there are 0 models":   {Checker: checking(0)},
		"set Checker.Check":    {Models: one},
		"the floor is 95":      {Models: one, Checker: checking(0), Floor: 95},
		"the floor is NaN":     {Models: one, Checker: checking(0), Floor: math.NaN()},
		"negative; use 0":      {Models: one, Checker: checking(0), Deadline: -time.Second},
		"a name of its own":    {Models: append(one, one...), Checker: checking(0)},
		"has a negative price": {Models: []route.Model[job, bool]{negative}, Checker: checking(0)},
	} {
		_, err := route.New(c)
		require.ErrorContains(t, err, want)
	}

	r := newRouter(t, config{}, pair()...)
	_, err := r.Do(t.Context(), job{Task: route.Task{Needs: []string{"audio"}}})
	require.ErrorIs(t, err, route.ErrNoModel)
	require.ErrorContains(t, err, "cheap lacks audio")
	for i := range 1001 {
		_, err = r.Do(t.Context(), job{Task: route.Task{Class: fmt.Sprint(i)}})
		require.Equal(t, i == 1000, err != nil)
	}
	require.ErrorContains(t, err, "over the limit of 1000")
}

func TestALedgerWritesTheTableOfOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := newLedger("weak", "down")
		r := newRouter(t, config{Floor: 1, Checker: checking(cent), Run: flowcore.Config{Ledger: book}},
			&fake{name: "weak", ability: 0.5, cost: 3 * cent, takes: 1500 * time.Millisecond},
			&fake{name: "down", down: true}, &fake{name: "unlisted", ability: 1, cost: cent})
		ctx := ledger.WithLabel(t.Context(), ledger.Context, "stale, very")
		only := func(name, model string, hardness float64) {
			except := strings.Fields(strings.Replace("weak down unlisted", model, "", 1))
			_, _ = r.Do(ctx, job{hardness, route.Task{Name: name, Except: except}})
		}
		only("easy", "weak", 0.1)
		only("=hard()", "weak", 0.9)
		only("easy", "down", 0.1)
		only("new", "unlisted", 0.1)

		var table strings.Builder
		require.ErrorContains(t, route.WriteOutcomes(&table, nil), "no entry")
		require.NoError(t, route.WriteOutcomes(&table, book.AppendEntries(nil)))
		require.Equal(t, `task,model,success,cost,seconds,context
easy,weak,true,0.03,1.5,"stale, very"
'=hard(),weak,false,0.03,1.5,"stale, very"
new,unlisted,true,,0,"stale, very"
`, table.String())
	})
}
