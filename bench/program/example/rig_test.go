package example_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

// No such host can exist, so a call that missed the simulated provider would go nowhere.
const nowhere = "https://provider.invalid"

// The prices are odd, so that two bills agree only if they round alike.
const prices = "input: 0.333333, output: 1.777777, cache_read: 0.031313, cache_write: 0.414141, per_search: 0.010101"

// The meter knows a call for embeddings on Vertex only by the model's name.
const embedder = "small-embedding"

// A setup is the provider that a test needs. Its models are small and the embedder.
type setup struct {
	model     string // keys beside the prices
	replies   string
	socket    bool     // on loopback in real time, not in memory in virtual time
	wellKnown bool     // the model has the rules of one that the API's vendor sells
	only      []string // the APIs to test, if not all
}

// A rig is one API's client, a meter, and the provider behind them.
type rig struct {
	api
	connection
	provider *provider.Provider
	book     *ledger.Ledger
}

// each runs the test on every API, plain and streamed.
func (s setup) each(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("plain", func(t *testing.T) { s.eachAPI(t, false, test) })
	t.Run("streamed", func(t *testing.T) { s.eachAPI(t, true, test) })
}

func (s setup) eachAPI(t *testing.T, streamed bool, test func(*testing.T, *rig)) {
	for _, api := range apis {
		if s.only != nil && !slices.Contains(s.only, api.name) {
			continue
		}
		run := func(t *testing.T) {
			r := s.newRig(t, api)
			r.streamed = streamed
			test(t, r)
		}
		t.Run(api.name, func(t *testing.T) {
			if s.socket {
				run(t)
				return
			}
			synctest.Test(t, run)
		})
	}
}

func (s setup) newRig(t *testing.T, api api) *rig {
	keys := prices
	if s.wellKnown {
		keys += ", like: " + api.like
	}
	file := writeFile(t, fmt.Sprintf("models: {%s: {%s}, small: {%s, %s}}\nreplies: %s", embedder, prices, keys, s.model, s.replies))
	scenario, err := fixtures.LoadProgram(file)
	require.NoError(t, err)
	p, err := provider.New(scenario, provider.Options{Record: true})
	require.NoError(t, err)
	r := &rig{api: api, provider: p, book: ledger.New(scenario.Rates)}
	r.onVertex = api.name == "vertex"
	r.url = nowhere
	var transport http.RoundTripper = p
	if s.socket {
		server := httptest.NewServer(p)
		t.Cleanup(server.Close)
		r.url = server.URL
		transport = server.Client().Transport
	}
	r.client = &http.Client{Transport: meter.Transport(transport, r.book)}
	return r
}

func writeFile(tb testing.TB, scenario string) string {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "scenario.yaml")
	require.NoError(tb, os.WriteFile(file, []byte(scenario), 0o600))
	return file
}

func (r *rig) try(ctx context.Context, t *testing.T, q question) (answer, error) {
	t.Helper()
	q.model = cmp.Or(q.model, "small")
	q.maxTokens = cmp.Or(q.maxTokens, 1000)
	return r.ask(ctx, t, r.connection, q)
}

// answer requires a reply, with the usage that the provider has on its own bill.
func (r *rig) answer(t *testing.T, q question) answer {
	t.Helper()
	a, err := r.try(t.Context(), t, q)
	require.NoError(t, err)
	require.Equal(t, r.lastCall().Usage, a.usage)
	return a
}

func (r *rig) lastCall() provider.Call {
	calls := r.provider.Calls()
	return calls[len(calls)-1]
}

// requireEqualBills holds wherever every reply has delivered its usage.
func requireEqualBills(t *testing.T, p *provider.Provider, book *ledger.Ledger) {
	t.Helper()
	bill := p.Bill()
	metered := book.Totals()
	require.Equal(t, bill.Cost, metered.Cost)
	require.Equal(t, bill.Tokens, metered.Usage.TotalTokens())
	require.Equal(t, bill.Calls, metered.Calls)
	require.Zero(t, metered.Estimated+metered.Unmetered+metered.Unpriced)
}
