package flowcore_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// stream reports one token at once, and the packet's number of them after a second.
func stream(j Job, n int) (int, error) {
	j.ChargeTotal(output(1))
	err := j.Delay(time.Second)
	j.ChargeTotal(output(int64(n)))
	return n, err
}

// serveAll makes a run for each of 50 requests, which come a millisecond apart.
func serveAll(ctx context.Context, flow Flow, config flowcore.Config, packet int) (errs []error) {
	errs = make([]error, 50)
	var requests sync.WaitGroup
	for i := range errs {
		requests.Go(func() { _, errs[i] = flow.Do(ctx, config, packet) })
		time.Sleep(time.Millisecond)
	}
	requests.Wait()
	return errs
}

func TestPartialUsageDoesNotReleaseAReservation(t *testing.T) {
	flow := flowcore.New(Stage{Describe: estimateCents(100), Job: stream})
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		budgeted := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t)}
		batch := budgeted.Ledger.NewBudget(5*ledger.Dollar, false).Cover(t.Context())
		require.ErrorIs(t, serveAll(batch, flow, budgeted, 100)[5], flowcore.ErrBudget)
		require.Equal(t, 5*ledger.Dollar, budgeted.Ledger.Spent())

		capped := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: 550 * ledger.Cent})}
		require.ErrorIs(t, serveAll(t.Context(), flow, capped, 100)[5], ledger.ErrCap)
		require.Equal(t, 5*ledger.Dollar, capped.Ledger.Spent())
	})
}

func TestEstimatesThatShrinkDoNotStopARun(t *testing.T) {
	flow := flowcore.New(Stage{Describe: estimateCents(25), Job: func(j Job, n int) (int, error) {
		err := j.Delay(time.Second)
		j.Charge(output(4))
		return n, err
	}})
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		budgeted := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t), Budget: ledger.Dollar}
		_, err := flow.Map(t.Context(), budgeted, make([]int, 40))
		require.ErrorIs(t, err, flowcore.ErrBudget)
		require.Equal(t, ledger.Dollar, budgeted.Ledger.Spent())

		capped := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}
		_, err = flow.Map(t.Context(), capped, make([]int, 40))
		require.ErrorIs(t, err, ledger.ErrCap)
		require.Equal(t, 76*ledger.Cent, capped.Ledger.Spent(), "one more could cost 25 cents")
	})
}

func TestAModelWithNoPriceStopsABudgetedRun(t *testing.T) {
	nameModel := func(_, _ int, spec *flowcore.Spec) { spec.Model = "unknown" }
	for name, c := range map[string]struct {
		stage        Stage
		wantAttempts int64
	}{
		"it is named beforehand": {Stage{Describe: nameModel, Job: stream}, 0},
		"it has no name":         {Stage{Job: stream}, 1},
		"a charge names it": {Stage{Job: func(j Job, n int) (int, error) {
			j.ChargeModel("unknown", output(1))
			return n, nil
		}}, 1},
	} {
		c.stage.Strategy = limit(1)
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t), Budget: ledger.Dollar}
			_, err := flowcore.New(c.stage).Map(t.Context(), config, []int{1, 1, 1})
			require.ErrorIs(t, err, flowcore.ErrBudget, name)
			require.ErrorIs(t, err, ledger.ErrUnpriced, name)
			require.Equal(t, c.wantAttempts, config.Ledger.Totals().Attempts, name)

			config.Ledger = newCentLedger(t)
			config.AllowUnpriced = true
			_, err = flowcore.New(c.stage).Map(t.Context(), config, []int{1, 1, 1})
			require.NoError(t, err, name)
		})
	}
}

func TestATenantAtItsCapHoldsUpNoOther(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar})
		started := newStarts()
		results, err := flowcore.New(Stage{
			Retries: 3,
			Describe: func(n, attempt int, spec *flowcore.Spec) {
				estimateCents(60)(n, attempt, spec)
				spec.Labels = map[string]string{ledger.Tenant: []string{"ann", "ann", "ann", "bob"}[n]}
			},
			Job: func(j Job, n int) (int, error) {
				started.note(n)
				return stream(j, 30)
			},
		}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, []int{0, 1, 2, 3})
		require.Equal(t, map[int][]time.Duration{0: seconds(0), 1: seconds(1), 3: seconds(0)}, started.of)
		require.ErrorIs(t, err, ledger.ErrCap)
		require.EqualError(t, results[2].Err,
			`stage "", attempt 1: ledger: refused by a cap: tenant "ann" has $0.40 left of $1.00, and this can cost $0.60`)
	})
}

func TestCallsDrawOnTheirAttemptsReservation(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		started := newStarts()
		_, err := flowcore.New(Stage{Describe: estimateCents(70), Job: func(j Job, n int) (int, error) {
			started.note(n)
			_ = spendFiveCents(j, book, 60)
			return n, spendFiveCents(j, book, 60)
		}}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, []int{0, 1})
		require.NoError(t, err)
		require.Equal(t, seconds(2), started.of[1], "the first keeps its room between its calls")
	})
}

func TestCallsThatOutgrowTheirEstimatesTakeTurnsAndDoNotDeadlock(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		_, err := flowcore.New(Stage{
			Limiter:  flowcore.NewLimiter(flowcore.Limits{InFlight: 2}),
			Describe: estimateCents(40),
			Job:      func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 70) },
		}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, make([]int, 6))
		require.NoError(t, err)
		require.Equal(t, 30*ledger.Cent, book.Spent())
	})
}

func TestANestedRunDoesNotWaitForItsOwnJobsReservation(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		inner := flowcore.New(Stage{Describe: estimateCents(50), Job: stream})
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}
		_, err := flowcore.New(Stage{Describe: estimateCents(80), Job: nest(inner, config)}).Do(t.Context(), config, 1)
		require.ErrorIs(t, err, ledger.ErrCap)

		config = flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t), Budget: 80 * ledger.Cent}
		_, err = flowcore.New(Stage{Describe: estimateCents(80), Job: nest(inner, config)}).Do(t.Context(), config, 1)
		require.NoError(t, err, "a budget lets a running job finish")
	})
}

func TestAResultInReviewKeepsNoReservation(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		decisions := flowcore.NewDecisions[int](nil, nil)
		go reviewer(t.Context(), decisions)
		started := newStarts()
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}
		_, err := flowcore.New(Stage{Describe: estimateCents(80), Review: decisions, Job: func(j Job, n int) (int, error) {
			started.note(n)
			return stream(j, n)
		}}).Map(t.Context(), config, []int{1, 3})
		require.NoError(t, err)
		require.Equal(t, seconds(1), started.of[3])
	})
}

func TestATenantThatWaitsForItsCapLeavesTheLimiterToOthers(t *testing.T) {
	for _, describe := range []func(int, int, *flowcore.Spec){nil, estimateCents(60)} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t, ledger.Cap{Key: ledger.Tenant, Label: "ann", Limit: ledger.Dollar})
			config := flowcore.Config{Driver: r.Driver, Ledger: book}
			flow := flowcore.New(Stage{
				Limiter:  flowcore.NewLimiter(flowcore.Limits{InFlight: 2}),
				Describe: describe,
				Job:      func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 60) },
			})
			ann := flow.Start(ledger.WithLabel(t.Context(), ledger.Tenant, "ann"), config, nil)
			require.NoError(t, ann.PushAll(make([]int, 8))) // only one at a time fits
			_, err := flow.Do(t.Context(), config, 0)
			require.NoError(t, err)
			require.Equal(t, time.Second, r.elapsed())
			require.NoError(t, ann.Await())
			require.Equal(t, 8*time.Second, r.elapsed())
		})
	}
}

func TestASnapshotHasOnlyTheCallsThatWereSent(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: 100 * ledger.Dollar})
		run := flowcore.New(Stage{
			Limiter:  flowcore.NewLimiter(flowcore.Limits{RequestsPerMinute: 1}),
			Describe: estimateCents(70),
			Job:      func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 60) },
		}).Start(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, nil)
		require.NoError(t, run.PushAll(make([]int, 3)))
		time.Sleep(time.Millisecond)

		restored := newCentLedger(t)
		require.NoError(t, restored.Restore(book.Snapshot()))
		require.Equal(t, 60*ledger.Cent, restored.Spent(), "and not its attempt's estimate too")
		require.Zero(t, restored.Totals().Unmetered)
		require.NoError(t, run.Await())
	})
}
