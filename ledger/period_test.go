package ledger_test

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

func TestAnAttemptInFlightMovesToTheNewPeriodWhole(t *testing.T) {
	for name, endPeriod := range map[string]func(*ledger.Ledger){
		"Reset": (*ledger.Ledger).Reset,
		"Rollover": func(book *ledger.Ledger) {
			require.Equal(t, 7*ledger.Cent, book.Rollover().Totals.Cost, "only what was settled")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			book := ledger.New(centRates)
			begin(t.Context(), book, 7).use(7)
			time.Sleep(time.Hour)
			open := &ledger.Entry{Model: "small", Usage: output(100)}
			book.Post(open, ledger.Pull, ledger.Async)

			endPeriod(book)
			require.Equal(t, ledger.Dollar, book.Spent(), name)
			time.Sleep(time.Second)
			open.Usage = output(10)
			open.Outcome = ledger.Completed
			book.Post(open, ledger.Pop, ledger.Complete)

			require.Equal(t, 10*ledger.Cent, book.Spent(), name)
			require.NoError(t, book.Err())
			entry := book.AppendEntries(nil)[0]
			require.EqualValues(t, 2, entry.Serial, "serials go on across periods")
			require.Zero(t, entry.Start)
			require.Equal(t, time.Second, entry.End)
		})
	}
}

func TestARolloverRenewsTheCapsAndKeepsTheReservations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar})
		ann := tenant(t.Context(), "ann")
		begin(ann, book, 50).use(50)
		running := begin(ann, book, 50)
		waiting := begin(ann, book, 50)
		_, lost := book.Record(ledger.Entry{Outcome: ledger.Completed, Value: -1})
		require.ErrorIs(t, lost, ledger.ErrNegative)

		ended := book.Rollover()
		synctest.Wait()
		require.Equal(t, lost.Error(), ended.Err)
		require.NoError(t, book.Err())
		require.True(t, waiting.begun)
		last := begin(ann, book, 1)
		require.True(t, last.isWaiting())
		running.use(50)
		waiting.use(50)
		require.ErrorIs(t, last.err, ledger.ErrCap)
		require.Equal(t, 150*ledger.Cent, ended.Totals.Cost+book.Spent())
	})
}

func throughJSON(t *testing.T, s ledger.Snapshot) (read ledger.Snapshot) {
	t.Helper()
	data, err := json.Marshal(s)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &read))
	return read
}

func keepingEntries(rates ledger.Rates) *ledger.Ledger { return ledger.New(rates) }
func keepingTenants(rates ledger.Rates) *ledger.Ledger {
	return ledger.NewTotalsOnly(rates, ledger.Tenant)
}

func TestARestoredLedgerGoesOnWhereItsSnapshotEnded(t *testing.T) {
	for name, c := range map[string]struct {
		from, to func(ledger.Rates) *ledger.Ledger
	}{
		"entries":           {keepingEntries, keepingEntries},
		"totals":            {keepingTenants, keepingTenants},
		"entries to totals": {keepingEntries, keepingTenants},
	} {
		synctest.Test(t, func(t *testing.T) {
			withFees := centRates
			withFees.Push = 3
			old := c.from(withFees)
			ann := tenant(t.Context(), "ann")
			old.Post(nil, ledger.Push)
			begin(ann, old, 30).use(30)
			quiet := throughJSON(t, old.Snapshot())
			begin(ann, old, 50)
			busy := throughJSON(t, old.Snapshot())

			book := c.to(centRates)
			require.NoError(t, book.Restore(quiet), name)
			require.Equal(t, quiet.Totals, book.Totals(), "the fees keep their old price")
			require.Equal(t, old.By(ledger.Tenant), book.By(ledger.Tenant), name)

			book = c.to(centRates)
			require.NoError(t, book.SetCaps(ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar}))
			require.NoError(t, book.Restore(busy), name)
			require.Equal(t, 80*ledger.Cent+3, book.Spent(), "the call in flight is billed at its most")
			require.EqualValues(t, 1, book.Totals().Estimated)
			require.ErrorIs(t, begin(ann, book, 21).err, ledger.ErrCap)
			require.EqualValues(t, 3, book.Snapshot().LastSerial)
			book.Reset()
			require.Zero(t, book.Spent())
		})
	}
}

func TestASnapshotFromBeforeSerialsIsRestored(t *testing.T) {
	const released = `{"opened":"2026-01-01T00:00:00Z","totals":{"attempts":2,"completed":2,"cost_nanousd":5},
		"entries":[{"id":0,"task":"a","outcome":"completed","cost_nanousd":2},{"id":0,"task":"a","outcome":"completed","cost_nanousd":3}]}`
	var s ledger.Snapshot
	require.NoError(t, json.Unmarshal([]byte(released), &s))
	book := ledger.New(centRates)
	require.NoError(t, book.Restore(s))
	require.EqualValues(t, 5, book.By(ledger.Task)["a"].Cost)
	require.EqualValues(t, 2, book.AppendEntries(nil)[1].Serial)
}

func TestRestoreRefusesWhatItWouldGetWrong(t *testing.T) {
	old := ledger.NewTotalsOnly(centRates)
	_, err := old.Record(ledger.Entry{Outcome: ledger.Completed})
	require.NoError(t, err)
	totalsOnly := old.Snapshot()
	require.ErrorContains(t, old.Restore(totalsOnly), "in use already")
	require.ErrorContains(t, keepingEntries(centRates).Restore(totalsOnly), "no entries")
	require.ErrorContains(t, keepingTenants(centRates).Restore(totalsOnly), `no totals by "tenant"`)
	require.ErrorIs(t, keepingEntries(centRates).Restore(ledger.Snapshot{Totals: ledger.Totals{Cost: -1}}), ledger.ErrNegative)
}
