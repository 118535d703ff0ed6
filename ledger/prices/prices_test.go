package prices_test

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/prices"
)

// The prices in these tables are made up, so that each entry can be told by its input price.

const liteLLM = `{
"sample_spec": {"input_cost_per_token": 0, "litellm_provider": "one of many"},
"gpt-4o": {"litellm_provider": "openai", "input_cost_per_token": 1e-06, "output_cost_per_token": 1.0000000000000002e-05, "input_cost_per_token_batches": 9e-06},
"gpt-4o-2024-05-13": {"litellm_provider": "openai", "input_cost_per_token": 2e-06},
"gpt-4": {"litellm_provider": "openai", "input_cost_per_token": 3e-06},
"azure/gpt-4o": {"litellm_provider": "azure", "input_cost_per_token": 4e-06},
"azure/eu/gpt-4o": {"litellm_provider": "azure", "input_cost_per_token": 5e-06},
"ft:gpt-4o-2024-08-06": {"litellm_provider": "openai", "input_cost_per_token": 6e-06},
"claude-sonnet-4-5": {"litellm_provider": "anthropic", "input_cost_per_token": 7e-06, "cache_creation_input_token_cost_above_1hr": 1},
"us.anthropic.claude-sonnet-4-5-20250929-v1:0": {"litellm_provider": "bedrock_converse", "input_cost_per_token": 8e-06},
"gemini-2.5-pro": {"litellm_provider": "vertex_ai-language-models", "input_cost_per_token": 9e-06},
"gemini/gemini-2.5-pro": {"litellm_provider": "gemini", "input_cost_per_token": 10e-06},
"groq/llama-3": {"litellm_provider": "groq", "input_cost_per_token": 11e-06},
"together_ai/llama-3": {"litellm_provider": "together_ai", "input_cost_per_token": 12e-06},
"perplexity/sonar": {"litellm_provider": "perplexity", "input_cost_per_token": 13e-06, "input_cost_per_request": 0.005},
"dashscope/qwen": {"litellm_provider": "dashscope", "tiered_pricing": [
  {"range": [0, 1000.0], "input_cost_per_token": 14e-06, "output_cost_per_token": 1e-06}, {"range": [1000.0, 9000], "input_cost_per_token": 15e-06}]},
"dall-e": {"litellm_provider": "openai", "input_cost_per_pixel": 1e-08}
}`

const genAIPrices = `[
{"id": "reseller", "models": [{"id": "o3", "match": {"equals": "o3"}, "prices": {"input_mtok": 1}}, {"id": "free", "match": {"equals": "free"}, "prices": {}}]},
{"id": "azure", "fallback_model_providers": ["openai"], "models": []},
{"id": "openai", "model_match": {"regex": "^o[134]"}, "provider_match": {"contains": "openai"}, "models": [
  {"id": "o3", "match": {"or": [{"equals": "O3"}, {"and": [{"starts_with": "o3-"}, {"ends_with": "-x"}]}]}, "prices": [
    {"prices": {"input_mtok": 2}}, {"constraint": {"start_date": "2025-06-10"}, "prices": {"input_mtok": 3}}]},
  {"id": "o4", "match": {"regex": "^o4(?!-mini)"}, "prices": {"input_mtok": 4}}]},
{"id": "night", "models": [{"id": "owl", "match": {"contains": "owl"}, "prices": [
  {"prices": {"input_mtok": 5}}, {"constraint": {"start_time": "23:00:00+01:00", "end_time": "06:00:00Z"}, "prices": {"input_mtok": 6}}]}]}
]`

func parse(t *testing.T, text string) *prices.Table {
	t.Helper()
	table, err := prices.Parse("table", strings.NewReader(text))
	require.NoError(t, err)
	return table
}

func read(t *testing.T, text string, providers ...string) ledger.Rates {
	t.Helper()
	rates, err := prices.Read(strings.NewReader(text), providers...)
	require.NoError(t, err)
	return rates
}

// inputPrice returns the dollars for a million input tokens, or why there are none.
func inputPrice(table *prices.Table, at time.Time, model, provider string, preferred ...string) string {
	match, err := table.Find(model, provider, preferred...)
	if err != nil {
		return err.Error()
	}
	base, _ := match.At(at)
	return strings.TrimSpace(fmt.Sprint(int64(base.Input/ledger.Dollar), " ", match.Doubt))
}

func TestNames(t *testing.T) {
	const unlisted = "the table has no token prices for it"
	table := parse(t, liteLLM)
	for _, c := range []struct{ model, provider, want string }{
		{"gpt-4o", "", "1"},
		{"GPT-4o", "OpenAI", "1"},
		{"gpt-4o-2024-08-06", "openai.responses", "1"},
		{"gpt-4o-2024-05-13", "openai", "2"},
		{"openai:gpt-4o", "", "1"},
		{"litellm_proxy/openai/gpt-4o", "", "1"},
		{"gpt-4o", "azure.ai.openai", "4"},
		{"azure/gpt-4o", "openai", "4"},
		{"azure/eu/gpt-4o", "", "5"},
		{"ft:gpt-4o-2024-08-06:acme::a1", "openai", "6"},
		{"claude-sonnet-4.5", "", "7"},
		{"claude-sonnet-4-5@20250929", "anthropic.messages", "7"},
		{"us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic", "8"},
		{"bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", "8"},
		{"gemini-2.5-pro", "gcp.vertex_ai", "9"},
		{"models/gemini-2.5-pro", "gcp.gemini", "10"},
		{"llama-3", "together", "12"},

		{"gpt-4o-mini", "openai", unlisted},
		{"gpt-4o-mini-2024-07-18", "", unlisted},
		{"gpt-4o-audio-preview", "", unlisted},
		{"gpt-4-0613", "", unlisted},
		{"gpt-4o:free", "", unlisted},
		{"ft:gpt-4:acme::a1", "openai", unlisted},
		{"dall-e", "", unlisted},
		{"sample_spec", "", unlisted},
		{"", "openai", unlisted},
		{"llama-3", "", "providers differ on its price (groq, together_ai)"},
		{"openai/gpt-4o", "groq", "1 the table does not list it under groq, so this is the price at openai"},
		{"openai/gpt-4o", "azure", "4"},
		{"openai/gpt-4o", "vllm", "it is self-hosted, so no seller's price applies"},
		{"llama-3", "ollama", "it is self-hosted, so no seller's price applies"},

		{"claude-sonnet-4-5", "openai", "7 the table does not list it under openai, so this is the price at anthropic"},
		{"eu.anthropic.claude-sonnet-4-5-20250929-v1:0", "", "7 the table does not list it under aws, so this is the price at anthropic"},
		{"qwen", "", "14 no provider is known, so this is the price at dashscope"},
		{"sonar", "perplexity", "13 the table also has a fee for each request, which is not applied"},
	} {
		require.Equal(t, c.want, inputPrice(table, time.Now(), c.model, c.provider), "%s at %s", c.model, c.provider)
	}
	require.Equal(t, "4", inputPrice(table, time.Now(), "gpt-4o", "openai", "groq", "azure"))
	require.Contains(t, inputPrice(table, time.Now(), "gpt-4o", "ollama", "azure"), "self-hosted")
	require.Equal(t, "7", inputPrice(table, time.Now(), "claude-sonnet-4-5", "anthropic", "azure"))
}

func TestAResellerAloneInListingADateIsNotTrusted(t *testing.T) {
	table := parse(t, `{"openai": {"models": {"m": {"cost": {"input": 2}}}}, "flat": {"models": {"m-2026-01-31": {"cost": {"input": 0}}}}}`)
	require.Equal(t, "2", inputPrice(table, time.Now(), "m-2026-01-31", "openai"))
	require.Equal(t, "0 no provider is known, so this is the price at flat", inputPrice(table, time.Now(), "m-2026-01-31", ""))
}

func TestRulesDatesAndHours(t *testing.T) {
	table := parse(t, genAIPrices)
	for _, c := range []struct{ model, provider, at, want string }{
		{"o3", "openai", "2025-06-09T23:59:59Z", "2"},
		{"o3", "openai", "2025-06-10T00:00:00Z", "3"},
		{"o3-mini-x", "azure.ai.openai", "2026-01-01T00:00:00Z", "3"},
		{"o3", "reseller", "2026-01-01T00:00:00Z", "1"},
		{"o3", "", "2026-01-01T00:00:00Z", "3 providers differ on its price (reseller, openai), and this is its maker's"},
		{"o4", "openai", "2026-01-01T00:00:00Z", "4"}, // its pattern is not Go's
		{"free", "reseller", "2026-01-01T00:00:00Z", "the table has no token prices for it"},
		{"barn-owl:free", "", "2026-01-01T00:00:00Z", "the table has no token prices for it"},
		{"barn-owl", "", "2026-01-01T21:59:59Z", "5"},
		{"barn-owl", "", "2026-01-01T22:00:00Z", "6"},
		{"barn-owl", "", "2026-01-02T07:30:00+02:00", "6"},
		{"barn-owl", "", "2026-01-02T06:00:00Z", "5"},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		require.Equal(t, c.want, inputPrice(table, at, c.model, c.provider), "%+v", c)
	}
}

func cost(t *testing.T, rates ledger.Rates, model string, u ledger.Usage) string {
	t.Helper()
	if !rates.Covers(model, u) {
		return "unpriced"
	}
	price, err := rates.Price(model, u)
	require.NoError(t, err)
	return price.String()
}

var million = ledger.Usage{InputTokens: 1_000_000}

func TestReadTakesOnlyTheGivenProviders(t *testing.T) {
	rates, err := prices.Read(strings.NewReader(liteLLM), "azure", "groq")
	require.NoError(t, err)
	require.Equal(t, "$4.00", cost(t, rates, "gpt-4o-2024-08-06", million))
	require.Equal(t, "unpriced", cost(t, rates, "ollama/llama-3", million))
	require.Equal(t, "$11.00", cost(t, rates, "llama-3", million))
	require.Equal(t, "unpriced", cost(t, rates, "claude-sonnet-4-5", million))

	rates, err = prices.Read(strings.NewReader(liteLLM))
	require.NoError(t, err)
	require.Equal(t, ledger.ModelRates{Input: ledger.Dollar, Output: 10 * ledger.Dollar, CacheRead: ledger.Dollar, CacheWrite: ledger.Dollar}, rates.Models["gpt-4o"])
	require.Equal(t, "unpriced", cost(t, rates, "llama-3", million))

	_, err = prices.Read(strings.NewReader(liteLLM), "opnai")
	require.ErrorContains(t, err, `no provider "opnai"; did you mean "openai"?`)
}

func TestDatedPricesInVirtualTime(t *testing.T) {
	const table = `[{"id": "p", "models": [
	  {"id": "dated", "prices": [{"prices": {"input_mtok": 1}},
	    {"constraint": {"start_date": "2025-06-10"}, "prices": {"input_mtok": 2}},
	    {"constraint": {"start_date": "2200-01-01"}, "prices": {"input_mtok": 3}}]},
	  {"id": "hourly", "prices": [{"prices": {"input_mtok": 4}},
	    {"constraint": {"start_time": "01:00:00Z", "end_time": "02:00:00Z"}, "prices": {"input_mtok": 5}}]}]}]`
	outside := read(t, table)
	synctest.Test(t, func(t *testing.T) { // which starts at midnight, in the year 2000
		inside := read(t, table)
		require.Equal(t, "$2.00", cost(t, outside, "dated", million))
		require.Equal(t, "$2.00", cost(t, inside, "dated", million))
		require.Equal(t, "1", inputPrice(parse(t, table), time.Now(), "dated", "p"), "a time that is given is taken as it is")

		require.Equal(t, "$4.00", cost(t, inside, "hourly", million))
		time.Sleep(time.Hour)
		require.Equal(t, "$5.00", cost(t, inside, "hourly", million))

		time.Sleep(201 * 365 * 24 * time.Hour)
		require.Equal(t, "$3.00", cost(t, inside, "dated", million), "a long-lived ledger follows the date")
	})
}

func TestEachFormatHasTiersAndCachePrices(t *testing.T) {
	for name, text := range map[string]string{
		"LiteLLM": `{"m": {"litellm_provider": "p", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5, "cache_read_input_token_cost": 1e-7,
			"input_cost_per_token_above_272k_tokens": 2e-6, "output_cost_per_token_above_272k_tokens": 2e-5, "input_cost_per_token_above_272k_tokens_priority": 1}}`,
		"genai-prices": `{"providers": [{"id": "p", "models": [{"id": "m", "match": {"equals": "m"}, "prices": {"cache_read_mtok": 0.1,
			"input_mtok": {"base": 1, "tiers": [{"start": 272000, "price": 2}]}, "output_mtok": {"base": 10, "tiers": [{"start": 272000, "price": 20}]}}}]}]}`,
		"OpenRouter": `{"data": [{"id": "p/m:free", "canonical_slug": "p/m", "pricing": {"prompt": "0"}}, {"id": "auto", "pricing": {"prompt": "-1"}},
			{"id": "p/m", "pricing": {"prompt": "0.000001", "completion": "0.00001", "input_cache_read": "0.0000001",
			"overrides": [{"min_prompt_tokens": 272000, "prompt": "0.000002", "completion": "0.00002"}]}}]}`,
		"models.dev": `{"p": {"models": {"m": {"cost": {"input": 1, "output": 10, "cache_read": 0.1, "context_over_200k": {"input": 2, "output": 20},
			"tiers": [{"input": 2, "output": 20, "tier": {"type": "context", "size": 272000}}]}}}}}`,
		"own":      "m:\n  Input: $1\n  output: '10'\n  cacheRead: 0.1\n  tiers:\n    - {above: 272_000, input: 2, output: 20}\n",
		"own JSON": `{"models": {"p\/m": {"input": 1, "output": 1e1, "cache_read": 0.1, "tiers": [{"above": 272000, "input": 2, "output": 20}]}}}`,
	} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for _, text := range []string{text, wide} {
			rates, err := prices.Read(strings.NewReader(text))
			require.NoError(t, err, name)
			u := ledger.Usage{InputTokens: 272_000, CacheReadTokens: 100_000, CacheWriteTokens: 2000, OutputTokens: 1000}
			require.Equal(t, "$0.192", cost(t, rates, "m", u), name)
			u.InputTokens++
			require.Equal(t, "$0.374002", cost(t, rates, "m-2026-01-31", u), name)
			require.Equal(t, "unpriced", cost(t, rates, "auto", u), name)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "the file is empty",
		"m: {}":                                  "there are no prices",
		"m: {input: 1, rpm: 5}":                  "a price file holds only prices",
		"m: {input: 1, capacity: 5}":             `unknown key "capacity" in model "m"`,
		"models: {m: {input: 1}}\nlimit: 1":      `prices:2: unknown key "limit"`,
		"[1, 2]":                                 "no price table of LiteLLM",
		"m: {input: 0.0000025}":                  "look like dollars for one token",
		"m: {input: 0.0000000375}":               "dollars for a million tokens, not for one",
		"m: {inptu: 3}":                          `prices:1: unknown key "inptu"`,
		"m: {input: -3}":                         "must not be negative",
		"m: 3":                                   `prices:1: model "m" must have keys and values`,
		"m: {input: 1, tiers: [{input: 2}]}":     "a threshold of its own",
		"models: {m: {input: 1}}\nrates: {x: 1}": `unknown key "x" in rates`,
		liteLLM[:400]:                            "looks like a table of LiteLLM, but line 6 is not valid JSON",
		`{"m": {"input_cost_per_token": "low"}}`: `in "m" "low" is not a price`,
		`{"input_cost_per_token": 1}`:            "no model in it has token prices",
		`[{"id": 1, "input_mtok": 1}]`:           "unexpected number",
		strings.Repeat(" ", 65<<20):              "over the limit of 64 MiB",
	} {
		_, err := prices.Read(strings.NewReader(text))
		require.ErrorContains(t, err, want, "%.60s", text)
	}
}

// Whatever is read must price a call without a fault.
func FuzzRead(f *testing.F) {
	f.Add(liteLLM, "gpt-4o")
	f.Add(genAIPrices, "o3")
	for _, table := range fullTables {
		f.Add(table, "m")
	}
	f.Add("models: {m: {input: 1, tiers: [{above: 5, output: 2}]}}", "p/m-latest")
	f.Fuzz(func(t *testing.T, text, model string) {
		if rates, err := prices.Read(strings.NewReader(text)); err == nil {
			_, err = rates.Price(model, ledger.Usage{InputTokens: 10, OutputTokens: 1, CacheWriteTokens: 2, CacheWrite1hTokens: 1, Searches: 1})
			require.NotErrorIs(t, err, ledger.ErrNegative)
		}
	})
}

func ExampleRead() {
	file := strings.NewReader(`{"gpt-4o": {"litellm_provider": "openai", "input_cost_per_token": 2.5e-06, "output_cost_per_token": 1e-05}}`)
	rates, err := prices.Read(file, "openai")
	if err != nil {
		log.Fatal(err)
	}
	book := ledger.New(rates)
	for _, model := range []string{"gpt-4o-2024-08-06", "gpt-4o-mini"} {
		usage := ledger.Usage{InputTokens: 1200, OutputTokens: 80}
		if _, err := book.Record(ledger.Entry{Model: model, Usage: usage, Outcome: ledger.Completed}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(book.Spent(), "and", book.Totals().Unpriced, "call with no price")
	// Output: $0.0038 and 1 call with no price
}

func TestPriceFiles(t *testing.T) {
	want := map[string]ledger.ModelRates{"GPT-x": {Input: 3e9, Output: 15e9, CacheRead: 3e8, CacheWrite: 3e9, CacheWrite1h: 6e9}}
	for _, text := range []string{
		"GPT-x: {input: 3, output: 15, cache_read: 0.30}",
		"\ufeffModels:\r\n  GPT-x:\r\n    Input: $3\r\n    Output: '15'\r\n    cacheRead: $0.30\r\n",
	} {
		rates, err := prices.Read(strings.NewReader(text))
		require.NoError(t, err)
		require.Equal(t, want, rates.Models)
	}
	_, err := prices.Parse("p", strings.NewReader("m: {inptu: 3}"))
	require.ErrorContains(t, err, `p:1: unknown key "inptu"`)
}

func TestOutputWithNoPriceInYourOwnFileIsNotFree(t *testing.T) {
	rates, err := prices.Read(strings.NewReader("half: {input: 2, tiers: [{above: 10, input: 4}]}\nfree: {input: 2, output: 0}"))
	require.NoError(t, err)
	rates.Per1KTokens = ledger.Cent // which is only for a model with no prices at all
	for _, input := range []int64{5, 50} {
		require.True(t, rates.Covers("half", ledger.Usage{InputTokens: input}), "as for embeddings")
		require.False(t, rates.Covers("half", ledger.Usage{InputTokens: input, OutputTokens: 1}))
		require.True(t, rates.Covers("free", ledger.Usage{InputTokens: input, OutputTokens: 1}))
	}
}

func TestTwoSpellingsOfOneModelAreRefused(t *testing.T) {
	_, err := prices.Read(strings.NewReader("large: {input: 3, output: 15}\nLARGE: {input: 30, output: 150}"))
	require.ErrorContains(t, err, `prices:2: "large" and "LARGE" are looked up as one model`)
}
