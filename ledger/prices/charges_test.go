package prices_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/prices"
)

// fullTables has one model in each format, with all that the format can say of it.
var fullTables = map[string]string{
	"LiteLLM": `{"m": {"litellm_provider": "p", "max_input_tokens": 2000000.0, "max_output_tokens": 8000, "max_tokens": 9,
		"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5, "input_cost_per_request": 0.005,
		"cache_creation_input_token_cost_above_1hr": 2e-6, "input_cost_per_token_priority": 3e-6, "output_cost_per_token_priority": 3e-5,
		"search_context_cost_per_query": {"search_context_size_low": 0.005, "search_context_size_high": 0.01, "search_context_size_medium": 0.008}}}`,
	"genai-prices": `[{"id": "p", "models": [{"id": "m", "context_window": 2000000, "prices": {"input_mtok": 1, "output_mtok": 10,
		"cache_write_1h_mtok": 2, "web_searches_kcount": 10, "requests_kcount": 5}}]}]`,
	"OpenRouter": `{"data": [{"id": "m", "context_length": 2000000, "top_provider": {"context_length": 1000, "max_completion_tokens": 8000},
		"pricing": {"prompt": "0.000001", "completion": "0.00001", "input_cache_write_1h": "0.000002", "web_search": "0.01", "request": "0.005"}}]}`,
	"models.dev": `{"p": {"models": {"m": {"cost": {"input": 1, "output": 10}, "limit": {"context": 2008000, "input": 2000000, "output": 8000},
		"experimental": {"modes": {"fast": {"cost": {"input": 3, "output": 30}, "provider": {"body": {"service_tier": "priority"}}}}}}}}}`,
}

// bill returns what a ledger makes of one call: its cost, and then its marks.
func bill(t *testing.T, rates ledger.Rates, model, service string, u ledger.Usage) string {
	t.Helper()
	book := ledger.New(rates)
	end, err := book.Begin(t.Context(), ledger.Call{Model: model})
	require.NoError(t, err)
	end(ledger.Reply{Usage: u, ServiceTier: service})
	require.NoError(t, book.Err())
	totals := book.Totals()
	return totals.Cost.String() + strings.Repeat(" estimated", int(totals.Estimated)) + strings.Repeat(" unpriced", int(totals.Unpriced))
}

var (
	writtenForAnHour = ledger.Usage{InputTokens: 1_000_000, CacheWriteTokens: 1_000_000, CacheWrite1hTokens: 1_000_000}
	searched         = ledger.Usage{InputTokens: 1_000_000, Searches: 3}
)

func TestEachFormatGivesAllThatItHas(t *testing.T) {
	for format, want := range map[string]struct {
		plain, hour, search, priority string
		maxOutput                     int64
	}{
		"LiteLLM":      {"$1.005", "$2.005", "$1.035", "$3.005", 8000},
		"genai-prices": {"$1.005", "$2.005", "$1.035", "$1.005 unpriced", 0},
		"OpenRouter":   {"$1.005", "$2.005", "$1.035", "$1.005 unpriced", 8000},
		"models.dev":   {"$1.00", "$1.00 unpriced", "$1.00 unpriced", "$3.00", 8000},
	} {
		rates := read(t, fullTables[format])
		for _, model := range []string{"m", "m-2026-01-31"} { // in Models, and through the catalog
			require.Equal(t, want.plain, bill(t, rates, model, "", million), format)
			require.Equal(t, want.hour, bill(t, rates, model, "", writtenForAnHour), format)
			require.Equal(t, want.search, bill(t, rates, model, "", searched), format)
			require.Equal(t, want.priority, bill(t, rates, model, "priority", million), format)
		}
		require.EqualValues(t, 2_000_000, rates.Models["m"].Window, format)
		require.Equal(t, want.maxOutput, rates.Models["m"].MaxOutput, format)
	}
}

func TestAMatchHasOnlyWhatAScenarioCanHold(t *testing.T) {
	for format, text := range fullTables {
		match, err := parse(t, text).Find("m", "")
		require.NoError(t, err)
		base, tiers := match.At(time.Now())
		require.Equal(t, ledger.ModelRates{Input: ledger.Dollar, Output: 10 * ledger.Dollar, CacheRead: ledger.Dollar, CacheWrite: ledger.Dollar}, base, format)
		require.Empty(t, tiers, format)
		require.Equal(t, format != "models.dev", strings.Contains(match.Doubt, "a fee for each request"), format)
	}
}

// liteLLMModel returns a table with one model at $1 and $10, and further keys.
func liteLLMModel(name, keys string) string {
	return fmt.Sprintf(`{%q: {"litellm_provider": "p", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5, %s}}`, name, keys)
}

func TestTiersOfService(t *testing.T) {
	rates := read(t, liteLLMModel("m", `"cache_read_input_token_cost": 1e-7, "input_cost_per_token_above_200k_tokens": 2e-6,
		"input_cost_per_token_priority": 3e-6, "output_cost_per_token_priority": 3e-5, "cache_read_input_token_cost_priority": 3e-7,
		"input_cost_per_token_above_200k_tokens_priority": 7e-6, "output_cost_per_token_above_200k_tokens_priority": 3e-5,
		"cache_read_input_token_cost_above_200k_tokens_priority": 7e-7,
		"input_cost_per_token_flex": 5e-7, "output_cost_per_token_flex": 5e-6, "cache_read_input_token_cost_flex": 5e-8,
		"input_cost_per_token_batches": 5e-7, "provider_specific_entry": {"us": 1.1, "fast": 6}`))
	short := ledger.Usage{InputTokens: 200_000, CacheReadTokens: 100_000, OutputTokens: 1000}
	for service, want := range map[string][2]string{
		"":         {"$0.12", "$2.00"},
		"priority": {"$0.36", "$7.00"},
		"fast":     {"$0.72", "$12.00"},
		"flex":     {"$0.06", "$2.00 unpriced"},
		"batch":    {"$0.06 estimated", "$2.00 unpriced"},
		"scale":    {"$0.12 unpriced", "$2.00 unpriced"},
	} {
		require.Equal(t, want, [2]string{bill(t, rates, "m", service, short), bill(t, rates, "m", service, million)}, service)
	}
}

func TestAOneHourPriceIsNeverTooLow(t *testing.T) {
	const hour, long = `"cache_creation_input_token_cost_above_1hr": 2e-6`, `, "input_cost_per_token_above_200k_tokens": 1.5e-6`
	for keys, want := range map[string]string{
		hour + long: "$1.50 unpriced",
		hour + long + `, "cache_creation_input_token_cost_above_1hr_above_200k_tokens": 3e-6`: "$3.00",
		hour + `, "cache_creation_input_token_cost": 4e-6`:                                    "$4.00 unpriced",
		`"cache_creation_input_token_cost_above_1hr": -1`:                                     "$1.00 unpriced",
	} {
		require.Equal(t, want, bill(t, read(t, liteLLMModel("m", keys)), "m", "", writtenForAnHour), keys)
	}
}

func TestBounds(t *testing.T) {
	for keys, want := range map[string][2]int64{
		`"max_input_tokens": "1000", "max_tokens": 50`:                                                        {1000, 50},
		`"max_input_tokens": "many", "max_output_tokens": -1`:                                                 {0, 0},
		`"max_input_tokens": 1e99, "max_output_tokens": null, "search_context_cost_per_query": [], "mode": 1`: {0, 0},
		`"max_input_tokens": 200000, "input_cost_per_token_above_200k_tokens": 2e-6`:                          {0, 0},
		`"max_input_tokens": 900000, "input_cost_per_token_above_200k_tokens": 2e-6`:                          {900_000, 0},
	} {
		m, listed := read(t, liteLLMModel("m", keys)).Models["m"]
		require.True(t, listed, keys)
		require.Equal(t, want, [2]int64{m.Window, m.MaxOutput}, keys)
	}
}

func TestDoubtsReachTheBill(t *testing.T) {
	genAI := func(name, units string) string {
		return fmt.Sprintf(`[{"id": "p", "models": [{"id": %q, "prices": {"input_mtok": 1%s}}]}]`, name, units)
	}
	openRouter := func(keys string) string {
		return `[{"id": "m", "pricing": {"prompt": "0.000001", "completion": "0.00001", ` + keys + `}}]`
	}
	modelsDev := func(keys string) string {
		return `{"p": {"models": {"m": {"cost": {"input": 1, "output": 10` + keys + `}}}}`
	}
	const exact, doubted = "$1.00", "$1.00 estimated"
	for _, c := range []struct{ table, model, want string }{
		{genAI("text-embedding-9", ""), "text-embedding-9", exact},
		{`{"m": {"input_cost_per_token": 1e-6, "mode": "embedding"}}`, "m", exact},
		{"m: {input: 1}", "m", exact},

		{genAI("m", `, "output_mtok": 10, "output_reasoning_mtok": 30`), "m", doubted},
		{genAI("m", `, "output_mtok": 10, "output_reasoning_mtok": 10`), "m", exact},
		{liteLLMModel("m", `"output_cost_per_reasoning_token": 3e-5, "output_cost_per_token_above_200k_tokens": 2e-5`), "m", doubted},
		{liteLLMModel("m", `"tiered_pricing": [{"range": [0, 9], "output_cost_per_token": 1e-5, "output_cost_per_reasoning_token": 3e-5}]`), "m", doubted},
		{openRouter(`"internal_reasoning": "0.00003", "request": "0.005"`), "m", "$1.005 estimated"},
		{openRouter(`"internal_reasoning": "0.00001"`), "m", exact},
		{modelsDev(`, "reasoning": 30}`), "m", doubted},

		{openRouter(`"overrides": [{"utc_start": 100, "utc_end": 400, "prompt": "0.000002"}]`), "m", doubted},
		{openRouter(`"overrides": [{"min_prompt_tokens": 9, "utc_days": ["monday"], "prompt": "0.000002"}]`), "m", "$2.00 estimated"},
		{openRouter(`"request": "-1"`), "m", doubted},
		{modelsDev(`}, "experimental": {"modes": {"pro": {"cost": {"input": 9, "output": 90}}}}`), "m", doubted},
		{modelsDev(`}, "experimental": true`), "m", exact},

		{genAI("m", `, "output_mtok": 10, "output_citation_mtok": 2`), "m", doubted},
		{genAI("m", `, "output_mtok": 10, "moons_kcount": 2`), "m", doubted},
		{liteLLMModel("m", `"citation_cost_per_token": 2e-6`), "m", doubted},
		{liteLLMModel("m", `"input_cost_per_query": 0.002`), "m", doubted},
		{liteLLMModel("sonar", `"search_context_cost_per_query": {"search_context_size_high": 0.012}`), "sonar", "$1.012 estimated"},
		{genAI("sonar", `, "output_mtok": 1, "requests_kcount": 12`), "sonar", "$1.012"},

		// The meter marks the calls that use these.
		{genAI("m", `, "output_mtok": 10, "input_audio_mtok": 3, "output_image_mtok": 30, "code_executions_kcount": 5`), "m", exact},
		{liteLLMModel("m", `"output_cost_per_image_token": 3e-5, "input_cost_per_audio_token": 3e-6`), "m", exact},
	} {
		require.Equal(t, c.want, bill(t, read(t, c.table), c.model, "", million), c.table)
	}
}

func TestAGuessedProviderIsADoubt(t *testing.T) {
	const table = `[{"id": "reseller", "models": [{"id": "m", "prices": {"input_mtok": 1, "output_mtok": 1}}, {"id": "x/n", "prices": {"input_mtok": 3, "output_mtok": 1}}]},
		{"id": "maker", "model_match": {"equals": "m"}, "models": [{"id": "m", "prices": {"input_mtok": 2, "output_mtok": 1}}]}]`
	rates := read(t, table)
	require.Equal(t, "$2.00 estimated", bill(t, rates, "m", "", million))
	require.Equal(t, "$3.00 estimated", bill(t, rates, "n", "", million))
	require.Equal(t, "$3.00", bill(t, rates, "x/n", "", million), "the doubt is the name's, not the entry's")
	require.Equal(t, "$2.00", bill(t, read(t, table, "maker"), "m", "", million))
}

func TestProvidersThatDifferOnlyInExtrasAgree(t *testing.T) {
	const (
		hour     = `"cache_creation_input_token_cost_above_1hr": 2e-6, `
		flex     = `"input_cost_per_token_flex": 5e-7, "output_cost_per_token_flex": 5e-6, `
		ordinary = `"litellm_provider": "p", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5`
	)
	rates := read(t, `{
	"us/m": {`+hour+flex+ordinary+`, "max_input_tokens": 100, "max_output_tokens": 20,
		"search_context_cost_per_query": {"any": 0.01}, "input_cost_per_token_priority": 2e-6},
	"eu/m": {`+hour+flex+ordinary+`, "max_input_tokens": 200, "max_output_tokens": 10,
		"search_context_cost_per_query": {"any": 0.02}, "input_cost_per_token_priority": 3e-6},
	"us/fee": {`+hour+ordinary+`},
	"eu/fee": {`+ordinary+`, "input_cost_per_request": 0.005}}`, "p")

	require.Equal(t, "$1.00", bill(t, rates, "m", "", million))
	require.Equal(t, "$2.00", bill(t, rates, "m", "", writtenForAnHour))
	require.Equal(t, "$0.50", bill(t, rates, "m", "flex", million))
	require.Equal(t, "$1.00 unpriced", bill(t, rates, "m", "", searched))
	require.Equal(t, "$1.00 unpriced", bill(t, rates, "m", "priority", million))
	require.Equal(t, "$1.03", bill(t, rates, "us/m", "", searched))
	require.Equal(t, "$1.005 estimated", bill(t, rates, "fee", "", million))
	require.Equal(t, "$1.005 estimated unpriced", bill(t, rates, "fee", "", writtenForAnHour))
	m, _, _ := rates.Catalog.Lookup("m")
	require.Equal(t, [2]int64{200, 20}, [2]int64{m.Window, m.MaxOutput})

	rates = read(t, `{"a": {"models": {"m": {"cost": {"input": 1, "output": 1}, "limit": {"context": 100}}}},
		"b": {"models": {"m": {"cost": {"input": 1, "output": 1}, "limit": {"context": 200}}}}}`)
	require.Equal(t, "$1.00", bill(t, rates, "m", "", million))
	require.EqualValues(t, 200, rates.Models["m"].Window)
}

func ExampleRead_morePrices() {
	rates, err := prices.Read(strings.NewReader("large: {input: 3, output: 15}"))
	if err != nil {
		log.Fatal(err)
	}
	const model = "large-2026-01-31" // as the replies name it
	base, tiers, ok := rates.Catalog.Lookup(model)
	if !ok {
		log.Fatal("no prices for ", model)
	}
	base.CacheWrite1h = 6 * ledger.Dollar // for a million tokens
	base.PerSearch = ledger.Cent
	base.Window, base.MaxOutput = 200_000, 64_000
	priority := ledger.Tier{Service: "priority", ModelRates: ledger.ModelRates{
		Input: 6 * ledger.Dollar, Output: 30 * ledger.Dollar, CacheRead: 6 * ledger.Dollar, CacheWrite: 6 * ledger.Dollar,
	}}
	rates.Models[model] = base
	rates.Tiers[model] = append(slices.Clone(tiers), priority)

	fmt.Println(rates.Price(model, ledger.Usage{InputTokens: 1000, Searches: 2}))
	// Output: $0.023 <nil>
}

func TestOutputThatATableDoesNotPriceIsNotFree(t *testing.T) {
	rates, err := prices.Read(strings.NewReader(`{"m": {"input_cost_per_token": 1e-6}}`))
	require.NoError(t, err)
	require.True(t, rates.Covers("m", ledger.Usage{InputTokens: 1}), "as for embeddings")
	require.False(t, rates.Covers("m", ledger.Usage{InputTokens: 1, OutputTokens: 1}))

	book := ledger.New(rates)
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
	_, err = book.Begin(t.Context(), ledger.Call{Model: "m", Most: ledger.Usage{OutputTokens: 1}})
	require.ErrorContains(t, err, `no price for the output of the model "m"`)
}
