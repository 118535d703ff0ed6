package ledger_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

// burst begins 100 calls at once, which take a second. It returns how many were sent, and how long all took.
func burst(ctx context.Context, book *ledger.Ledger, call ledger.Call, reply ledger.Reply) (sent int64, took time.Duration) {
	began := time.Now()
	before := book.Totals().Calls
	var calls sync.WaitGroup
	for range 100 {
		calls.Go(func() {
			if end, err := book.Begin(ctx, call); err == nil {
				time.Sleep(time.Second)
				end(reply)
			}
		})
	}
	calls.Wait()
	return book.Totals().Calls - before, time.Since(began)
}

func TestACapCountsWhatTheProviderMayHaveCharged(t *testing.T) {
	const cent = 1_000_000 * ledger.Cent // for a token
	rates := ledger.Rates{
		Models: map[string]ledger.ModelRates{
			"small":   {Input: cent, Output: cent},
			"large":   {Input: 3 * cent, Output: 3 * cent},
			"limited": {Input: cent, Output: cent, Window: 15, MaxOutput: 20, PerSearch: 5 * ledger.Cent},
		},
		Tiers: map[string][]ledger.Tier{"small": {{Service: "priority", ModelRates: ledger.ModelRates{Output: 2 * cent}}}},
	}
	used := func(tokens int64) ledger.Reply { return ledger.Reply{Usage: output(tokens)} }
	hour := ledger.Usage{InputTokens: 10, CacheWriteTokens: 10, CacheWrite1hTokens: 10}
	search := ledger.Usage{OutputTokens: 5, Searches: 3}
	for name, c := range map[string]struct {
		call    ledger.Call
		reply   ledger.Reply
		sent    int64
		seconds time.Duration
		wantErr error
	}{
		"bounded":                       {call: ledger.Call{Model: "small", Most: output(10)}, reply: used(10), sent: 10, seconds: 1},
		"a cut stream":                  {call: ledger.Call{Model: "small", Most: output(10)}, reply: ledger.Reply{Usage: output(1), Estimated: true}, sent: 10, seconds: 1},
		"no usage":                      {call: ledger.Call{Model: "small", Most: output(10)}, reply: ledger.Reply{Unmetered: true}, sent: 10, seconds: 1},
		"a doubt":                       {call: ledger.Call{Model: "small", Most: output(50)}, reply: ledger.Reply{Usage: output(25), Doubtful: true}, sent: 3, seconds: 2},
		"the window":                    {call: ledger.Call{Model: "limited", Most: output(5), OpenInput: true}, reply: used(20), sent: 5, seconds: 1},
		"longest output":                {call: ledger.Call{Model: "limited", Most: output(90), OpenAnswers: 2}, reply: used(40), sent: 2, seconds: 1},
		"searches":                      {call: ledger.Call{Model: "limited", Most: search}, reply: ledger.Reply{Usage: search}, sent: 5, seconds: 1},
		"an hour's cache with no price": {call: ledger.Call{Model: "small", Most: hour}, reply: ledger.Reply{Usage: hour}, sent: 5, seconds: 1},
		"a dearer tier": {
			call: ledger.Call{Model: "small", ServiceTier: "priority", Most: output(10)}, reply: ledger.Reply{ServiceTier: "priority", Usage: output(10)},
			sent: 5, seconds: 1,
		},
		"a cheaper tier with no price": {
			call: ledger.Call{Model: "small", ServiceTier: "flex", Most: output(10)}, reply: ledger.Reply{ServiceTier: "flex", Usage: output(10)},
			sent: 10, seconds: 1,
		},
		"no bound":               {call: ledger.Call{Model: "small", Most: output(1), OpenInput: true}, reply: used(30), sent: 3, seconds: 3},
		"no bound is said":       {call: ledger.Call{Model: "small"}, reply: used(30), sent: 3, seconds: 3},
		"no bound, and too dear": {call: ledger.Call{Model: "limited", Most: output(1), Unbounded: true}, reply: used(150), sent: 1, seconds: 1, wantErr: ledger.ErrCap},
		"no bound and no usage":  {call: ledger.Call{Model: "small"}, reply: ledger.Reply{Unmetered: true}, sent: 1, seconds: 1, wantErr: ledger.ErrCap},
		"a dearer model answers": {
			call: ledger.Call{Model: "small", Most: output(10), Rerouted: true}, reply: ledger.Reply{Model: "large", Usage: output(10)},
			sent: 3, seconds: 1,
		},
		"a gateway does not answer": {
			call: ledger.Call{Model: "small", Most: output(10), Rerouted: true}, reply: ledger.Reply{Unmetered: true},
			sent: 3, seconds: 1,
		},
		"a stated cost": {
			call: ledger.Call{Model: "small", Most: output(50)}, reply: ledger.Reply{Usage: output(1), Stated: true, Cost: 50 * ledger.Cent, Unpriced: true},
			sent: 2, seconds: 1,
		},
		"a dearer tier with no price": {call: ledger.Call{Model: "large", ServiceTier: "priority", Most: output(1)}},
		"a search with no price":      {call: ledger.Call{Model: "small", Most: search}},
		"an unknown request":          {call: ledger.Call{Unpriced: "an image"}},
		"a reply that has no price": {
			call: ledger.Call{Model: "small", Most: output(60)}, reply: ledger.Reply{Usage: output(1), Unpriced: true},
			sent: 1, seconds: 1, wantErr: ledger.ErrUnpriced,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			book := ledger.New(rates)
			require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
			sent, took := burst(t.Context(), book, c.call, c.reply)
			require.Equal(t, c.sent, sent, name)
			require.Equal(t, c.seconds*time.Second, took, name)
			require.ErrorIs(t, book.Err(), c.wantErr, name)
		})
	}
}

func TestOnceACallHasCostMoreThanItsBoundLaterOnesReserveThatToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar})
		withFee := ledger.Reply{Usage: output(1), Stated: true, Cost: 30 * ledger.Cent}
		begin(t.Context(), book, 1).end(withFee)
		sent, _ := burst(t.Context(), book, ledger.Call{Model: "small", Most: output(1)}, withFee)
		require.EqualValues(t, 2, sent)
		require.NoError(t, book.Err())
	})
}

func TestACallDoesNotWaitForEverForAStreamThatItsCallerIsReading(t *testing.T) {
	for mostCents, want := range map[int64]error{0: nil, 60: ledger.ErrCap} {
		synctest.Test(t, func(t *testing.T) {
			book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar})
			begin(t.Context(), book, mostCents)
			_, err := book.Begin(t.Context(), ledger.Call{Model: "small", Most: output(mostCents)})
			require.ErrorIs(t, err, want)
		})
	}
}

func TestWorkWithNoBoundHoldsUpNoWorkThatHasOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar})
		running := begin(t.Context(), book, 0)
		waiting := begin(t.Context(), book, 0)
		require.True(t, waiting.isWaiting())
		require.True(t, begin(t.Context(), book, 50).begun)
		running.use(1)
		require.True(t, waiting.begun)
	})
}

func TestWhatWasNotReportedCountsAfterARestart(t *testing.T) {
	for _, newLedger := range []func(ledger.Rates) *ledger.Ledger{keepingEntries, keepingTenants} {
		synctest.Test(t, func(t *testing.T) {
			perTenant := ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar}
			ann := tenant(t.Context(), "ann")
			old := newLedger(centRates)
			require.NoError(t, old.SetCaps(perTenant))
			begin(ann, old, 70).end(ledger.Reply{Usage: output(1), Estimated: true})

			book := newLedger(centRates)
			require.NoError(t, book.Restore(throughJSON(t, old.Snapshot())))
			require.NoError(t, book.SetCaps(perTenant))
			require.Equal(t, ledger.Cent, book.Spent())
			require.ErrorContains(t, begin(ann, book, 31).err,
				`tenant "ann" has $0.30 left of $1.00, and this can cost $0.31; beyond the bill, it counts $0.69`)
			book.Rollover()
			require.True(t, begin(ann, book, 100).begun)
		})
	}
}

func TestAnUnpricedChargeClosesOnlyItsTenant(t *testing.T) {
	perTenant := ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar}
	for _, caps := range [][]ledger.Cap{{perTenant}, {perTenant, {Limit: 5 * ledger.Dollar}, {Key: ledger.Agent, Limit: ledger.Dollar}}} {
		synctest.Test(t, func(t *testing.T) {
			book := cappedLedger(t, caps...)
			_, _ = book.Record(ledger.Entry{Outcome: ledger.Completed, Model: "new", Usage: output(1), Labels: map[string]string{ledger.Tenant: "ann"}})
			require.ErrorIs(t, book.Err(), ledger.ErrUnpriced)
			require.ErrorIs(t, begin(tenant(t.Context(), "ann"), book, 1).err, ledger.ErrUnpriced)
			require.True(t, begin(tenant(t.Context(), "bob"), book, 1).begun)
			require.NoError(t, book.SetCaps(caps...))
			require.True(t, begin(tenant(t.Context(), "ann"), book, 1).begun)
		})
	}
}

func TestACapCanBeToldToAllowWhatHasNoPrice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := cappedLedger(t, ledger.Cap{Limit: ledger.Dollar, AllowUnpriced: true})
		sent, _ := burst(t.Context(), book, ledger.Call{Model: "small", Most: output(10), Unpriced: "audio"}, ledger.Reply{Usage: output(10), Unpriced: true})
		require.EqualValues(t, 10, sent, "its tokens still count")
		sent, _ = burst(tenant(t.Context(), "ann"), cappedLedger(t, ledger.Cap{Limit: ledger.Dollar, AllowUnpriced: true}),
			ledger.Call{Unpriced: "an image"}, ledger.Reply{Unmetered: true})
		require.EqualValues(t, 100, sent)
		require.NoError(t, book.Err())
	})
}

// The text is what commit f48f99b wrote, with one call settled and one in flight.
func TestAReleasedSnapshotIsRestoredWhole(t *testing.T) {
	const released = `{"opened":"2027-01-02T14:09:06.134380132Z",
		"totals":{"attempts":1,"completed":1,"failed":0,"cancelled":0,"useful":0,"unmetered":0,"unpriced":0,"estimated":1,"calls":1,"value":0,"usage":{"output_tokens":30},"cost_nanousd":300000000,
		"fees_nanousd":0,"events":{"push":0,"pull":0,"async":0,"pop":0,"complete":0,"error":0,"cancel":0}},
		"entries":[{"serial":1,"id":0,"attempt":1,"task":"","model":"small","labels":{"tenant":"ann"},"outcome":"completed","call":true,
		"metered":true,"usage":{"output_tokens":30},"estimated":true,"value":0,"cost_nanousd":300000000,"start_ns":87831,"end_ns":88372,"settled_ns":88372}],
		"in_flight":[{"serial":2,"id":0,"attempt":1,"task":"","model":"small","labels":{"tenant":"ann"},"outcome":"open","call":true,
		"metered":false,"usage":{"output_tokens":50},"value":0,"cost_nanousd":0,"start_ns":0,"end_ns":0,"settled_ns":0}],"last_serial":2}`
	var s ledger.Snapshot
	require.NoError(t, json.Unmarshal([]byte(released), &s))
	again, err := json.Marshal(s)
	require.NoError(t, err)
	require.JSONEq(t, released, string(again))
	book := cappedLedger(t, ledger.Cap{Key: ledger.Tenant, Limit: ledger.Dollar})
	require.NoError(t, book.Restore(s))
	require.Equal(t, 80*ledger.Cent, book.By(ledger.Tenant)["ann"].Cost)
	_, err = book.Begin(tenant(t.Context(), "ann"), ledger.Call{Model: "small", Most: output(21)})
	require.ErrorIs(t, err, ledger.ErrCap)
}

func TestABudgetThatUnstoppableWorkPassesMoreThanOnceSaysSo(t *testing.T) {
	book := ledger.New(centRates)
	budget := book.NewBudget(ledger.Dollar, false)
	for _, cost := range []ledger.Money{ledger.Dollar, ledger.Cent, 0} {
		budget.Spend(cost)
	}
	require.NoError(t, book.Err())
	budget.Spend(ledger.Cent)
	require.ErrorIs(t, book.Err(), ledger.ErrBudget)
}
