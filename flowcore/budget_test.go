package flowcore_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func TestABudgetBoundsAllOfItsOwnBatchAndNoOther(t *testing.T) {
	type job = func(Job, int) (int, error)
	metered := func(book *ledger.Ledger) job {
		return func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 5) }
	}
	for name, c := range map[string]struct {
		packets int
		job     func(flowcore.Config) job
	}{
		"metered jobs":    {200, func(c flowcore.Config) job { return metered(c.Ledger) }},
		"charges by hand": {200, func(flowcore.Config) job { return chargeCents }},
		"one job that loops": {1, func(c flowcore.Config) job {
			return func(j Job, n int) (_ int, err error) {
				for i := 0; i < 200 && err == nil; i++ {
					_, err = metered(c.Ledger)(j, n)
				}
				return n, err
			}
		}},
		"nested runs with no budget of their own": {200, func(c flowcore.Config) job {
			return nest(flowcore.New(Stage{Job: metered(c.Ledger)}), c)
		}},
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t)}
			_, err := flowcore.New(Stage{Job: chargeCents}).Do(t.Context(), config, 100)
			require.NoError(t, err)

			flow := flowcore.New(Stage{Retries: 3, Job: c.job(config)})
			config.Budget = 22 * ledger.Cent
			for _, want := range []ledger.Money{125, 150} {
				_, err = flow.Map(t.Context(), config, times(c.packets, 5))
				require.ErrorIs(t, err, flowcore.ErrBudget, name)
				require.Equal(t, want*ledger.Cent, config.Ledger.Spent(), name)
			}
		})
	}
}

func TestABudgetCountsItsOwnEventsFees(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: ledger.New(ledger.Rates{Push: 1, Pop: 10}), Budget: 25}
		for range 2 {
			results, _ := flowcore.New(Stage{Strategy: limit(1), Job: sleep}).Map(t.Context(), config, times(5, 1))
			require.NoError(t, results[1].Err)
			require.ErrorIs(t, results[2].Err, flowcore.ErrBudget)
		}
	})
}

func TestABudgetDoesNotCountAJobsEstimateAgainstItsOwnWork(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t)}
		inner := nest(flowcore.New(Stage{Job: func(j Job, n int) (int, error) { return n, spendFiveCents(j, config.Ledger, 5) }}), config)
		config.Budget = ledger.Dollar
		_, err := flowcore.New(Stage{Describe: estimateCents(200), Job: func(j Job, n int) (int, error) {
			defer j.Waive()
			return inner(j, n)
		}}).Map(t.Context(), config, make([]int, 10))
		require.NoError(t, err)
	})
}

func TestABudgetThatJobsTakenForFreePassTogetherSaysSo(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t), Budget: ledger.Dollar}
		_, _ = flowcore.New(Stage{Job: func(j Job, n int) (int, error) {
			_ = spendFiveCents(j, config.Ledger, 5)
			return chargeCents(j, n)
		}}).Map(t.Context(), config, times(10, 50))
		require.ErrorIs(t, config.Ledger.Err(), flowcore.ErrBudget)
	})
}
