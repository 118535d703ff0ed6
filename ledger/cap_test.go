package ledger_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

// centRates price an output token of "small" at a cent, and of "large" at ten.
var centRates = ledger.Rates{Models: map[string]ledger.ModelRates{
	"small": {Output: 1_000_000 * ledger.Cent},
	"large": {Output: 10_000_000 * ledger.Cent},
}}

func output(tokens int64) ledger.Usage { return ledger.Usage{OutputTokens: tokens} }

func cappedLedger(t *testing.T, caps ...ledger.Cap) *ledger.Ledger {
	t.Helper()
	book := ledger.New(centRates)
	require.NoError(t, book.SetCaps(caps...))
	return book
}

// A testCall is a call that is begun in the background. The test must be in a synctest bubble.
type testCall struct {
	begun bool
	err   error
	end   func(ledger.Reply)
}

func begin(ctx context.Context, book *ledger.Ledger, mostCents int64) *testCall {
	c := new(testCall)
	go func() {
		c.end, c.err = book.Begin(ctx, ledger.Call{Model: "small", Most: output(mostCents)})
		c.begun = c.err == nil
	}()
	synctest.Wait()
	return c
}

func (c *testCall) use(cents int64) {
	c.end(ledger.Reply{Usage: output(cents)})
	synctest.Wait()
}

func (c *testCall) isWaiting() bool { return !c.begun && c.err == nil }

func tenant(ctx context.Context, name string) context.Context {
	return ledger.WithLabel(ctx, ledger.Tenant, name)
}

func TestWorkThatWouldFitLaterWaitsAndWorkThatCannotIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar})
		first := begin(t.Context(), book, 60)
		second := begin(t.Context(), book, 60)
		third := begin(t.Context(), book, 60)
		require.True(t, second.isWaiting())
		require.ErrorIs(t, begin(t.Context(), book, 101).err, ledger.ErrCap)

		first.use(40)
		require.True(t, second.begun, "it fits exactly")
		require.True(t, third.isWaiting())
		second.use(1)
		require.EqualError(t, third.err,
			"ledger: refused by a cap: the ledger has $0.59 left of $1.00, and this can cost $0.60")
		require.Equal(t, 41*ledger.Cent, book.Spent())
		require.EqualValues(t, 2, book.Totals().Cancelled)
	})
}

func TestSmallWorkDoesNotOvertakeLargeWorkThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar})
		running := begin(t.Context(), book, 50)
		ctx, giveUp := context.WithCancel(t.Context())
		large := begin(ctx, book, 90)
		small := begin(t.Context(), book, 1)
		require.True(t, small.isWaiting())

		giveUp()
		synctest.Wait()
		require.ErrorIs(t, large.err, context.Canceled)
		require.True(t, small.begun)
		running.use(0)
	})
}

func TestEachTenantHasItsOwnCapAndItsOwnLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t,
			ledger.Cap{Limit: 5 * ledger.Dollar},
			ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar},
			ledger.Cap{Key: ledger.Tenant, Label: "big", Limit: 4 * ledger.Dollar})
		ann := tenant(t.Context(), "ann")
		first := begin(ann, book, 100)
		second := begin(ann, book, 50)
		require.True(t, second.isWaiting())
		require.True(t, begin(tenant(t.Context(), "bob"), book, 100).begun)
		require.ErrorContains(t, begin(t.Context(), book, 101).err, `tenant "" has $1.00 left`)

		big := begin(tenant(t.Context(), "big"), book, 400)
		require.True(t, big.isWaiting(), "the whole ledger has only $3 free")
		first.use(0)
		require.True(t, big.begun)
		require.True(t, second.isWaiting(), "ann has room now, and the whole ledger has none")
		big.use(0)
		require.True(t, second.begun)
	})
}

func TestACapCountsWhatWasSpentBeforeItWasSet(t *testing.T) {
	for _, book := range []*ledger.Ledger{ledger.New(centRates), ledger.NewTotalsOnly(centRates, ledger.Tenant)} {
		synctest.Test(t, func(t *testing.T) {
			ann := tenant(t.Context(), "ann")
			begin(ann, book, 70).use(70)
			require.NoError(t, book.SetCaps(ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar}))
			require.ErrorIs(t, begin(ann, book, 31).err, ledger.ErrCap)

			running := begin(ann, book, 30)
			waiting := begin(ann, book, 30)
			require.NoError(t, book.SetCaps(ledger.Cap{Key: ledger.Tenant, Limit: 2 * ledger.Dollar}))
			synctest.Wait()
			require.True(t, waiting.begun, "the cap was raised")
			running.use(0)
		})
	}
}

func TestFaultyCaps(t *testing.T) {
	book := ledger.NewTotalsOnly(centRates)
	_, err := book.Record(ledger.Entry{Outcome: ledger.Completed})
	require.NoError(t, err)
	for want, caps := range map[string][]ledger.Cap{
		"negative":                      {{Limit: -1}},
		"set Key too":                   {{Label: "ann"}},
		"two caps":                      {{Limit: 1}, {Limit: 2}},
		"cap a label of your own":       {{Key: ledger.Model}},
		"give the key to NewTotalsOnly": {{Key: ledger.Tenant}},
	} {
		require.ErrorContains(t, book.SetCaps(caps...), want)
	}
}

func TestAModelWithNoPriceCannotPassACap(t *testing.T) {
	book := cappedLedger(t, ledger.Cap{Key: ledger.Tenant, Label: "ann", Limit: ledger.Dollar})
	ann := tenant(t.Context(), "ann")
	unknown := ledger.Call{Model: "unknown", Most: output(1)}
	_, err := book.Begin(ann, unknown)
	require.ErrorIs(t, err, ledger.ErrCap)
	require.ErrorIs(t, err, ledger.ErrUnpriced)
	require.ErrorContains(t, err, `the model "unknown"; add it to Rates.Models`)

	end, err := book.Begin(tenant(t.Context(), "bob"), unknown)
	require.NoError(t, err, "no cap covers bob")
	end(ledger.Reply{Usage: output(1)})
	require.NoError(t, book.Err())

	// What was never reserved can only be stopped afterwards.
	labels := map[string]string{ledger.Tenant: "ann"}
	_, _ = book.Record(ledger.Entry{Outcome: ledger.Completed, Model: "unknown", Usage: output(1), Labels: labels})
	require.ErrorIs(t, book.Err(), ledger.ErrUnpriced)
	_, err = book.Begin(ann, ledger.Call{Model: "small", Most: output(1)})
	require.ErrorIs(t, err, ledger.ErrUnpriced)

	book.Rollover()
	_, err = book.Begin(ann, ledger.Call{Model: "small", Most: output(1)})
	require.NoError(t, err)
}

func TestACallReservesForCacheWrites(t *testing.T) {
	book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
		"m": {Input: 4 * ledger.Dollar, CacheWrite: 5 * ledger.Dollar},
	}})
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: 4 * ledger.Dollar}))
	_, err := book.Begin(t.Context(), ledger.Call{Model: "m", Most: ledger.Usage{InputTokens: 1_000_000}})
	require.ErrorContains(t, err, "this can cost $5.00")
}

func TestACallIsBilledAtTheModelThatAnswered(t *testing.T) {
	for answered, want := range map[string]ledger.Entry{
		"":                 {Model: "small", Cost: ledger.Cent},
		"large":            {Model: "large", Cost: 10 * ledger.Cent},
		"small-2026-01-01": {Model: "small", Cost: ledger.Cent},
		"other":            {Model: "small", Cost: ledger.Cent, Unpriced: true},
	} {
		book := ledger.New(centRates)
		end, err := book.Begin(t.Context(), ledger.Call{Model: "small"})
		require.NoError(t, err)
		end(ledger.Reply{Model: answered, Usage: output(1)})
		end(ledger.Reply{Model: answered, Usage: output(1)})
		entries := book.AppendEntries(nil)
		require.Len(t, entries, 1, "only the first end counts")
		got := entries[0]
		require.Equal(t, want, ledger.Entry{Model: got.Model, Cost: got.Cost, Unpriced: got.Unpriced}, answered)
	}
}

func TestACallHasTheNamesOfItsContextAndTheMarksOfItsReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := ledger.New(centRates)
		ctx := ledger.WithLabel(tenant(t.Context(), "outer"), ledger.Agent, "judge")
		ctx = tenant(ctx, "ann")
		require.Equal(t, map[string]string{"agent": "judge", "tenant": "ann"}, ledger.Labels(ctx))

		time.Sleep(time.Second)
		end, err := book.Begin(ctx, ledger.Call{Model: "small", Retries: 1})
		require.NoError(t, err)
		time.Sleep(time.Second)
		end(ledger.Reply{Usage: output(2), Estimated: true, Unpriced: true, Err: context.Canceled})
		begin(ctx, book, 1).end(ledger.Reply{Refused: true})
		begin(ctx, book, 1).end(ledger.Reply{Unmetered: true})

		require.Equal(t, ledger.Entry{
			Serial: 1, Attempt: 2, Agent: "judge", Model: "small", Labels: map[string]string{"tenant": "ann"},
			Outcome: ledger.Cancelled, Call: true, Metered: true, Usage: output(2), Estimated: true, Unpriced: true,
			Cost: 2 * ledger.Cent, Start: time.Second, End: 2 * time.Second, Settled: 2 * time.Second,
		}, book.AppendEntries(nil)[0])
		require.Equal(t, ledger.Totals{
			Attempts: 3, Completed: 1, Failed: 1, Cancelled: 1, Unmetered: 1, Unpriced: 1, Estimated: 1,
			Calls: 3, Refused: 1, Usage: output(2), Cost: 2 * ledger.Cent,
		}, book.Totals())
	})
}

func TestACapOnANewKeyCoversWorkThatIsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		whole := ledger.Cap{Limit: ledger.Dollar}
		book := cappedLedger(t, whole)
		ann := tenant(t.Context(), "ann")
		running := begin(ann, book, 60)
		waiting := begin(ann, book, 60)
		require.NoError(t, book.SetCaps(whole, ledger.Cap{Key: ledger.Tenant, Limit: 70 * ledger.Cent}))
		running.use(20)
		require.ErrorContains(t, waiting.err, `tenant "ann" has $0.50 left`)
	})
}
