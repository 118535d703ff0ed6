package flowcore_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// chargeCents charges by hand, after a second.
func chargeCents(j Job, cents int) (int, error) {
	err := j.Delay(time.Second)
	j.ChargeModel("small", output(int64(cents)))
	return cents, err
}

func times(count, packet int) []int {
	packets := make([]int, count)
	for i := range packets {
		packets[i] = packet
	}
	return packets
}

func TestChargesWithNoEstimatePassACapByOneAtMostAndSaySo(t *testing.T) {
	free := flowcore.New(Stage{Job: echo})
	for name, flow := range map[string]Flow{
		"alone":              flowcore.New(Stage{Job: chargeCents}),
		"after a free stage": flowcore.Then(free, flowcore.New(Stage{Job: chargeCents})),
		"at the attempt's model": flowcore.New(Stage{
			Describe: func(_, _ int, spec *flowcore.Spec) { spec.Model = "small" },
			Job:      stream,
		}),
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
			_, err := flow.Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, times(200, 30))
			require.ErrorIs(t, err, ledger.ErrCap, name)
			require.Equal(t, 120*ledger.Cent, book.Spent(), name)
			require.ErrorIs(t, book.Err(), ledger.ErrCap, name)
			require.EqualError(t, book.Err(), "ledger: the ledger has passed its cap of $1.00, and was then at $1.20", name)
		})
	}
}

func TestAJobThatChargesInALoopIsStoppedAtTheCap(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		_, err := flowcore.New(Stage{Retries: 3, Job: func(j Job, n int) (int, error) {
			for range 100 {
				if err := j.Delay(time.Second); err != nil {
					return 0, err
				}
				j.ChargeModel("small", output(30))
			}
			return n, nil
		}}).Do(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, 0)
		require.ErrorIs(t, err, ledger.ErrCap)
		require.Equal(t, 120*ledger.Cent, book.Spent())
	})
}

func TestJobsThatChargeNothingByHandRunSideBySideUnderACap(t *testing.T) {
	for name, c := range map[string]struct {
		job      func(*ledger.Ledger) func(Job, int) (int, error)
		describe func(int, int, *flowcore.Spec)
		want     time.Duration
	}{
		"metered": {want: time.Second, job: func(book *ledger.Ledger) func(Job, int) (int, error) {
			return func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 5) }
		}},
		"free, once 20 have shown it": {want: 21 * time.Second, job: func(*ledger.Ledger) func(Job, int) (int, error) { return sleep }},
		"declared free": {
			want:     time.Second,
			job:      func(*ledger.Ledger) func(Job, int) (int, error) { return sleep },
			describe: func(_, _ int, spec *flowcore.Spec) { spec.Metered = true },
		},
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: 100 * ledger.Dollar})}
			newFlow := func() Flow { return flowcore.New(Stage{Describe: c.describe, Job: c.job(config.Ledger)}) }
			_, err := newFlow().Map(t.Context(), config, times(100, 1))
			require.NoError(t, err)
			require.Equal(t, c.want, r.elapsed(), name)
			_, err = newFlow().Map(t.Context(), config, times(100, 1))
			require.NoError(t, err)
			require.Equal(t, c.want+time.Second, r.elapsed(), "%s: a flow that is made anew is known by its job", name)
		})
	}
}

func TestAJobWithNoEstimateTakesItsModelsLimits(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
			"small": {Output: 1_000_000 * ledger.Cent, Window: 1000, MaxOutput: 10},
		}})
		require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
		_, err := flowcore.New(Stage{Describe: func(_, _ int, spec *flowcore.Spec) { spec.Model = "small" }, Job: stream}).
			Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, times(50, 10))
		require.ErrorIs(t, err, ledger.ErrCap)
		require.Equal(t, ledger.Dollar, book.Spent())
		require.Equal(t, time.Second, r.elapsed())
	})
}

func TestAJobThatRunsAloneDoesNotWaitForEverForWorkThatTheLedgerCannotLinkToIt(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}
		inner := flowcore.New(Stage{Job: chargeCents})
		_, err := flowcore.New(Stage{Job: func(j Job, n int) (int, error) {
			return n, j.Blocking(func(context.Context) error {
				_, err := inner.Do(t.Context(), config, n)
				return err
			})
		}}).Do(t.Context(), config, 1)
		require.NoError(t, err)
		require.Equal(t, time.Minute+time.Second, r.elapsed())
	})
}

func TestCallsThatTimedOutJobsLeaveBehindPassACapByOneAtMost(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		_, err := flowcore.New(Stage{Timeout: time.Second, Job: func(j Job, n int) (int, error) {
			time.AfterFunc(20*time.Second, func() { j.ChargeModel("small", output(30)) })
			return n, j.Delay(time.Hour)
		}}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, make([]int, 50))
		require.Error(t, err)
		time.Sleep(time.Hour)
		require.Equal(t, 120*ledger.Cent, book.Spent())
		require.ErrorIs(t, book.Err(), ledger.ErrCap)
	})
}

func TestACounterThatIsCutOffKeepsItsReservation(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		_, _ = flowcore.New(Stage{Describe: estimateCents(30), Job: func(j Job, n int) (int, error) {
			j.ChargeTotal(output(1))
			return n, errBoom
		}}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, make([]int, 50))
		totals := book.Totals()
		require.Equal(t, []int64{3, 3}, []int64{totals.Attempts, totals.Estimated})
		require.Equal(t, []ledger.Money{3 * ledger.Cent, 87 * ledger.Cent}, []ledger.Money{totals.Cost, totals.Unreported})
	})
}

func TestAStageWhoseFirstTasksAreFreeStillHoldsTheCap(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		_, err := flowcore.New(Stage{Job: chargeCents}).
			Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, append(times(10, 0), times(200, 30)...))
		require.ErrorIs(t, err, ledger.ErrCap)
		require.Equal(t, 120*ledger.Cent, book.Spent())
	})
}

func TestFarFromTheCapWorkWithNoBoundRunsSideBySide(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{"small": {Input: ledger.Dollar, Output: ledger.Dollar}}})
		require.NoError(t, book.SetCaps(ledger.Cap{Limit: 10_000 * ledger.Dollar}))
		unlimited := func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 0) }
		for _, job := range []func(Job, int) (int, error){chargeCents, unlimited} {
			_, err := flowcore.New(Stage{Job: job}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, times(100, 1))
			require.NoError(t, err)
		}
		require.Equal(t, 2*time.Second, r.elapsed())
	})
}

func TestAJobThatIsCutInACallThatItWouldHaveChargedKeepsWhatThatMayCost(t *testing.T) {
	hang := func(j Job, n int) (int, error) { return n, j.Delay(time.Hour) }
	for name, stage := range map[string]Stage{
		"the rest of its estimate": {Describe: estimateCents(30), Job: func(j Job, n int) (int, error) {
			j.ChargeModel("small", output(1))
			return hang(j, n)
		}},
		"its model's limits": {Describe: func(_, _ int, spec *flowcore.Spec) { spec.Model = "small" }, Job: hang},
	} {
		stage.Timeout = time.Second
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
				"small": {Output: 1_000_000 * ledger.Cent, Window: 1000, MaxOutput: 30},
			}})
			require.NoError(t, book.SetCaps(ledger.Cap{Limit: 90 * ledger.Cent}))
			_, _ = flowcore.New(stage).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, make([]int, 50))
			totals := book.Totals()
			require.Equal(t, []int64{3, 3}, []int64{totals.Attempts, totals.Estimated}, name)
			require.Equal(t, 90*ledger.Cent, totals.Cost+totals.Unreported, name)
		})
	}
}

func TestTimeoutsOfAFreeStageHoldOthersUpOnlyOnce(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}
		_, err := flowcore.New(Stage{Timeout: time.Second, Job: sleep}).Map(t.Context(), config, times(10, 5))
		require.ErrorIs(t, err, flowcore.ErrTimeout)
		require.Equal(t, time.Minute+10*time.Second, r.elapsed())
	})
}

func TestANestedRunWithNoLedgerIsUnderTheCapOfItsJobsTenant(t *testing.T) {
	for _, inner := range []Stage{{Job: chargeCents}, {Describe: estimateCents(25), Job: stream}} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t, ledger.Cap{Key: ledger.Tenant, Label: "ann", Limit: ledger.Dollar})
			_, err := flowcore.New(Stage{
				Describe: func(_, _ int, spec *flowcore.Spec) { spec.Labels = map[string]string{ledger.Tenant: "ann"} },
				Job:      nest(flowcore.New(inner), flowcore.Config{Driver: r.Driver}),
			}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, times(50, 25))
			require.ErrorIs(t, err, ledger.ErrCap)
			require.Equal(t, ledger.Dollar, book.By(ledger.Tenant)["ann"].Cost)
		})
	}
}

func TestAFreeStageFinishesWhatHasFilledTheCap(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		free := flowcore.New(Stage{Describe: func(_, _ int, spec *flowcore.Spec) { spec.Metered = true }, Job: echo})
		_, err := flowcore.Then(flowcore.New(Stage{Describe: estimateCents(100), Job: stream}), free).
			Do(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})}, 100)
		require.NoError(t, err)
	})
}
