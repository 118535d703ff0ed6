package ledger_test

import (
	"encoding/json"
	"flag"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/ledger"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	goleak.VerifyTestMain(m)
}

func record(t *testing.T, l *ledger.Ledger, entries ...ledger.Entry) {
	t.Helper()
	for _, e := range entries {
		_, err := l.Record(e)
		assert.NoError(t, err)
	}
}

func TestSmallCallsAddUpExactlyFromManyGoroutines(t *testing.T) {
	l := ledger.New(ledger.Rates{PerAttempt: 4000 * ledger.MicroDollar})
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			for range 50 {
				record(t, l, ledger.Entry{Outcome: ledger.Completed})
			}
			l.Snapshot()
		})
	}
	wg.Wait()
	require.Equal(t, 10*ledger.Dollar, l.Spent())
}

func TestEveryStartedAttemptIsBilledButFewEarn(t *testing.T) {
	l := ledger.New(ledger.Rates{PerAttempt: 10, PerMessage: 1})
	used := ledger.Usage{Messages: 1}
	record(t, l,
		ledger.Entry{Outcome: ledger.Failed, Retried: true, Usage: used, Value: 5},
		ledger.Entry{Outcome: ledger.Completed, Usage: used, Value: 5},
		ledger.Entry{Outcome: ledger.Completed, Rejected: true, Usage: used, Value: 5},
		ledger.Entry{Outcome: ledger.Failed, Metered: true},
		ledger.Entry{Outcome: ledger.Cancelled, Value: 5},
		ledger.Entry{Outcome: ledger.Cancelled, Unstarted: true, Usage: used},
	)
	require.Equal(t, ledger.Totals{
		Attempts: 5, Completed: 2, Failed: 1, Cancelled: 2, Useful: 1, Unmetered: 1,
		Value: 5, Usage: ledger.Usage{Messages: 3}, Cost: 53,
	}, l.Totals())
	perSuccess, _ := l.Totals().CostPerSuccess()
	require.EqualValues(t, 27, perSuccess, "26.5 rounds up")
}

func TestCostPerUsefulIsUndefinedWithoutOne(t *testing.T) {
	_, ok := ledger.Totals{Cost: 5, Completed: 1}.CostPerUseful()
	require.False(t, ok)
}

func TestPostBillsAsItGoesAndRoundsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledger.New(ledger.Rates{Per1KTokens: 500, Push: 100, Pop: 1000})
		var e ledger.Entry
		l.Post(nil, ledger.Push)
		time.Sleep(time.Second)
		l.Post(&e, ledger.Pull, ledger.Async)
		for range 3 {
			e.Usage.Tokens++ // half a nano-dollar
			l.Post(&e)
		}
		require.EqualValues(t, 102, l.Spent())
		time.Sleep(time.Second)
		l.Post(&e, ledger.Pop, ledger.Complete)
		time.Sleep(time.Second)
		e.Outcome = ledger.Completed
		l.Post(&e)

		s := l.Snapshot()
		require.EqualValues(t, 1102, s.Totals.Cost)
		require.EqualValues(t, 1100, s.Totals.Fees)
		require.EqualValues(t, 5, s.Totals.Events.Total())
		require.Equal(t, time.Second, s.Entries[0].Start)
		require.Equal(t, 2*time.Second, s.Entries[0].End)
		require.Equal(t, 3*time.Second, s.Entries[0].Settled)
	})
}

func TestBothModesGroupAlikeAndSurviveJSON(t *testing.T) {
	rates := ledger.Rates{PerAttempt: 7}
	for _, l := range []*ledger.Ledger{ledger.New(rates), ledger.NewTotalsOnly(rates, ledger.Agent, ledger.Prompt)} {
		v2 := map[string]string{ledger.Prompt: "v2"}
		record(t, l,
			ledger.Entry{Agent: "a", Labels: v2, Outcome: ledger.Completed, Value: 3},
			ledger.Entry{Agent: "a", Outcome: ledger.Failed},
			ledger.Entry{Agent: "b", Labels: v2, Outcome: ledger.Completed, Value: 4},
		)
		require.EqualValues(t, 14, l.By(ledger.Agent)["a"].Cost)
		require.EqualValues(t, 7, l.By(ledger.Prompt)["v2"].Value)
		require.EqualValues(t, 1, l.By(ledger.Prompt)[""].Failed)

		want := l.Snapshot()
		data, err := json.Marshal(want)
		require.NoError(t, err)
		var got ledger.Snapshot
		require.NoError(t, json.Unmarshal(data, &got))
		got.Opened = want.Opened
		require.Equal(t, want, got)
	}
}

func TestTotalsOnlyDoesNotGrow(t *testing.T) {
	l := ledger.NewTotalsOnly(ledger.Rates{}, ledger.Agent)
	allocs := testing.AllocsPerRun(1, func() {
		for range 10_000 {
			l.Post(&ledger.Entry{Agent: "a", Outcome: ledger.Completed}, ledger.Complete)
		}
	})
	require.Less(t, allocs, 5.0)
	require.Empty(t, l.Snapshot().Entries)
	require.Nil(t, l.By(ledger.Task))
}

func TestBadEntriesAreReportedAndNeverLowerTheBill(t *testing.T) {
	l := ledger.New(ledger.Rates{PerMessage: math.MaxInt64 / 2})
	_, err := l.Record(ledger.Entry{})
	require.ErrorContains(t, err, "no outcome")

	big := ledger.Entry{Outcome: ledger.Completed, Usage: ledger.Usage{Messages: 1}}
	record(t, l, big, big, big)
	require.ErrorIs(t, l.Err(), ledger.ErrOverflow)
	require.EqualValues(t, math.MaxInt64, l.Spent())

	l.Reset()
	_, err = l.Record(ledger.Entry{Task: "x", Outcome: ledger.Failed, Usage: ledger.Usage{Messages: -1}})
	require.ErrorIs(t, err, ledger.ErrNegative)
	require.ErrorIs(t, l.Err(), ledger.ErrNegative)
	require.Zero(t, l.Spent())
}

func TestTokensWithNoRateAreCountedAsUnpriced(t *testing.T) {
	l := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{"listed": {}}})
	for _, model := range []string{"listed", "other"} {
		record(t, l, ledger.Entry{Model: model, Outcome: ledger.Completed, Usage: ledger.Usage{InputTokens: 5}})
	}
	require.EqualValues(t, 1, l.Totals().Unpriced)
	require.EqualValues(t, 1, l.By(ledger.Model)["other"].Unpriced)
}
