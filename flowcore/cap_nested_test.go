package flowcore_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// reserveFor keeps cents reserved for d, and spends nothing.
func reserveFor(t *testing.T, book *ledger.Ledger, cents int64, d time.Duration) {
	t.Helper()
	end, err := book.Begin(t.Context(), ledger.Call{Model: "small", Most: output(cents)})
	require.NoError(t, err)
	time.AfterFunc(d, func() { end(ledger.Reply{}) })
}

func oneAtATime() *flowcore.Limiter { return flowcore.NewLimiter(flowcore.Limits{InFlight: 1}) }

func TestNestedJobsGetTheirSlotsBackWithoutDeadlock(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		config := flowcore.Config{Driver: r.Driver, Ledger: book}
		reserveFor(t, book, 100, 5*time.Second)
		inner := flowcore.New(Stage{Limiter: oneAtATime(), Job: func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 5) }})
		_, err := flowcore.New(Stage{Limiter: oneAtATime(), Job: func(j Job, n int) (int, error) {
			_, _ = sleep(j, n)
			return nest(inner, config)(j, n)
		}}).Map(t.Context(), config, []int{0, 10})
		require.NoError(t, err)
	})
}

func TestAJobThatGivesUpOnACapGetsItsSlotBack(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		reserveFor(t, book, 100, 5*time.Second)
		_, err := flowcore.New(Stage{Limiter: oneAtATime(), Job: func(j Job, n int) (int, error) {
			_ = j.Blocking(func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				_, err := book.Begin(ctx, ledger.Call{Model: "small", Most: output(5)})
				return err
			})
			return sleep(j, n)
		}}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, []int{60, 60, 60})
		require.NoError(t, err)
		require.Equal(t, 181*time.Second, r.elapsed())
	})
}

func TestAllThatAJobDoesDrawsOnItsReservation(t *testing.T) {
	for name, c := range map[string]struct {
		chargesByHand bool
		innerEstimate func(int, int, *flowcore.Spec)
		innerRuns     int
	}{
		"a nested call, through a stage with no estimate": {innerRuns: 2},
		"nested attempts with estimates":                  {innerRuns: 2, innerEstimate: estimateCents(5)},
		"a charge by hand, and then a call":               {innerRuns: 1, chargesByHand: true},
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t, ledger.Cap{Limit: 12 * ledger.Cent})
			config := flowcore.Config{Driver: r.Driver, Ledger: book}
			inner := flowcore.New(Stage{Describe: c.innerEstimate, Job: func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 5) }})
			_, err := flowcore.New(Stage{Describe: estimateCents(10), Job: func(j Job, n int) (_ int, err error) {
				j.Waive()
				if c.chargesByHand {
					j.ChargeModel("small", output(5))
				}
				for i := 0; i < c.innerRuns && err == nil; i++ {
					_, err = nest(inner, config)(j, n)
				}
				return n, err
			}}).Do(t.Context(), config, 0)
			require.NoError(t, err, name)
			require.Equal(t, 10*ledger.Cent, book.Spent(), name)
		})
	}
}

func TestAJobKeepsItsReservationAfterACallHasWaited(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t, ledger.Cap{Limit: ledger.Dollar})
		reserveFor(t, book, 50, time.Second)
		run := flowcore.New(Stage{Describe: estimateCents(50), Job: func(j Job, n int) (int, error) {
			_ = spendFiveCents(j, book, 60)
			_, err := sleep(j, n)
			j.Charge(output(40))
			return n, err
		}}).Start(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, nil)
		require.NoError(t, run.PushAll([]int{10}))
		time.Sleep(5 * time.Second)
		_, err := book.Begin(t.Context(), ledger.Call{Model: "small", Most: output(95)})
		require.ErrorIs(t, err, ledger.ErrCap)
		require.NoError(t, run.Await())
	})
}
