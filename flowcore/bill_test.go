package flowcore_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func messages(n int64) ledger.Usage { return ledger.Usage{Messages: n} }

// A report is one thing that a job tells the ledger.
type report func(Job)

func charge(n int64) report      { return func(j Job) { j.Charge(messages(n)) } }
func chargeTotal(n int64) report { return func(j Job) { j.ChargeTotal(messages(n)) } }

func succeed(Job) error         { return nil }
func fail(Job) error            { return errBoom }
func waitForCancel(j Job) error { return j.Delay(time.Hour) }

func TestBills(t *testing.T) {
	for name, c := range map[string]struct {
		estimate int64
		reports  []report
		end      func(Job) error

		want, unmetered int64
		ledgerErr       bool
	}{
		"usage, then an error":        {reports: []report{charge(5)}, end: fail, want: 5},
		"usage, then a cancel":        {reports: []report{charge(5)}, end: waitForCancel, want: 5},
		"usage, then an empty update": {reports: []report{chargeTotal(5), chargeTotal(0)}, end: succeed, want: 5},
		"unknown usage":               {reports: []report{charge(0)}, end: succeed, unmetered: 1},
		"known to be nothing":         {estimate: 9, reports: []report{Job.Waive}, end: fail},
		"an estimate stands":          {estimate: 9, reports: []report{charge(0)}, end: waitForCancel, want: 9},
		"an estimate is replaced":     {estimate: 9, reports: []report{charge(1), charge(2)}, end: succeed, want: 3},
		"a cumulative counter": {
			reports: []report{charge(100), chargeTotal(3), chargeTotal(8), chargeTotal(8), chargeTotal(5)},
			end:     succeed,
			want:    108,
		},
		"a negative charge": {reports: []report{charge(5), charge(-2)}, end: succeed, want: 5, ledgerErr: true},
	} {
		flow := flowcore.New(Stage{
			Describe: func(_, _ int, spec *flowcore.Spec) { spec.Estimate = messages(c.estimate) },
			Job: func(j Job, _ int) (int, error) {
				j.Earn("answer", 7)
				for _, report := range c.reports {
					report(j)
				}
				return 0, c.end(j)
			},
		})
		t.Run(name, func(t *testing.T) {
			onBothDrivers(t, func(t *testing.T, r *recorder) {
				_, err := flow.Do(timeout(t, time.Second), r.Config, 0)
				totals := r.Ledger.Totals()
				require.Equal(t, c.want, totals.Usage.Messages)
				require.Equal(t, c.unmetered, totals.Unmetered)
				require.Equal(t, err == nil, totals.Value == 7)
				require.Equal(t, c.ledgerErr, r.Ledger.Err() != nil)
			})
		})
	}
}

func TestAJobThatHasReturnedCannotBillAnother(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		var first Job
		_, err := flowcore.New(Stage{Strategy: limit(1), Job: func(j Job, n int) (int, error) {
			if n == 0 {
				first = j
				return 0, nil
			}
			first.Charge(messages(100))
			first.Earn("", 100)
			return 0, nil
		}}).Map(t.Context(), r.Config, []int{0, 1})
		require.NoError(t, err)
		require.ErrorIs(t, first.Delay(1), flowcore.ErrClosed)
		require.Error(t, first.Context().Err())
		require.Zero(t, r.Ledger.Totals().Value)
		used := map[int64]int64{}
		for _, e := range r.Ledger.AppendEntries(nil) {
			used[e.ID] += e.Usage.Messages
		}
		require.Equal(t, map[int64]int64{0: 100, 1: 0}, used)
	})
}

func TestABudgetStopsNewWorkAndLetsRunningWorkFinish(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		r.Budget = 10
		results, err := flowcore.New(Stage{Strategy: limit(2), Job: func(j Job, n int) (int, error) {
			j.Charge(messages(4))
			return sleep(j, n)
		}}).Map(t.Context(), r.Config, []int{1, 5, 1})
		require.ErrorIs(t, err, flowcore.ErrBudget)
		require.NoError(t, results[1].Err)
		require.Equal(t, neverStarted, r.eventsOf(2))
	})
	_, err := flowcore.New(Stage{Job: sleep}).Do(t.Context(), flowcore.Config{Budget: 1}, 0)
	require.ErrorContains(t, err, "needs a Config.Ledger")
	_, err = flowcore.New(Stage{Job: sleep}).Map(t.Context(), flowcore.Config{Budget: 1}, nil)
	require.ErrorContains(t, err, "needs a Config.Ledger")
}

func TestTheErrorJobsChargesComeOnTopOfTheFailedCalls(t *testing.T) {
	leaveTheEstimate := func(Job) {}
	for _, report := range []report{leaveTheEstimate, chargeTotal(100)} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			_, err := flowcore.New(Stage{
				Describe: func(_, _ int, spec *flowcore.Spec) { spec.Estimate = messages(100) },
				Job: func(j Job, _ int) (int, error) {
					report(j)
					return 0, errBoom
				},
				OnError: func(j Job, _ int, _ error) (int, error) {
					j.ChargeTotal(messages(1))
					return 0, nil
				},
			}).Do(t.Context(), r.Config, 0)
			require.NoError(t, err)
			require.EqualValues(t, 101, r.Ledger.Totals().Usage.Messages)
		})
	}
}

func TestAMeteredSpecMakesAnEmptyEstimateKnownUsage(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{
			Strategy: limit(1),
			Describe: func(_, _ int, spec *flowcore.Spec) { spec.Metered = true },
			Job:      func(j Job, _ int) (int, error) { return 0, j.Delay(time.Hour) },
		}).Map(timeout(t, time.Second), r.Config, []int{0, 1})
		require.ErrorIs(t, err, flowcore.ErrCancelled)
		require.EqualValues(t, 1, r.Ledger.Totals().Attempts)
		require.Zero(t, r.Ledger.Totals().Unmetered)
		for _, entry := range r.Ledger.Snapshot().Entries {
			require.Equal(t, !entry.Unstarted, entry.Metered, "only a started attempt is metered")
		}
	})
}
