package prices

import (
	"math"
	"slices"
	"sync"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// KnownDate is when the list of well-known models was last written. A bill that rests on the list shows it.
const KnownDate = "2027-01-04"

// The makers of the well-known models.
const (
	OpenAI    = "openai"
	Anthropic = "anthropic"
	Gemini    = "gemini"
)

// A Known is a well-known model. The simulated provider takes from it what a scenario leaves out.
type Known struct {
	Name, Maker string
	// Rates has the Window and the MaxOutput too. Its Doubt is set if the maker's own page was not seen.
	Rates ledger.ModelRates
	Tiers []ledger.Tier
	// CacheMinimum is the fewest tokens that are cached. It is 0 for a model that caches nothing.
	CacheMinimum int64
	// Dimensions is the length of its vectors. It is 0 unless the model makes embeddings.
	Dimensions int
}

// usd is the dollars for a million tokens of input, of cached input, and of output.
type usd [3]float64

// A row is one model, as its maker's pages give it.
type row struct {
	name                 string
	standard             usd
	long, priority, flex usd // zero if there is no such price
	window, maxOutput    int64
	cacheMinimum         int64
	dimensions           int
	billsWrites          bool    // a write to the cache costs 1.25 times the input
	search               float64 // the dollars for one, if not the maker's usual
	secondHand           bool    // the prices are from others' tables, or sources differ
}

// From developers.openai.com/api/docs: pricing, models and guides/prompt-caching. The window is the most input.
var openAIRows = []row{
	{name: "gpt-6.3-astra", standard: usd{8, 0.4, 40}, long: usd{16, 0.8, 60}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-6.2-astra", standard: usd{8, 0.4, 40}, long: usd{16, 0.8, 60}, priority: usd{16, 0.8, 80}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-6.2-sol", standard: usd{2, 0.1, 10}, long: usd{4, 0.2, 15}, priority: usd{4, 0.2, 20}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-6.1-terra", standard: usd{1, 0.05, 5}, long: usd{2, 0.1, 7.5}, priority: usd{2, 0.1, 10}, flex: usd{0.5, 0.025, 2.5}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-6-luna", standard: usd{0.1, 0.01, 0.5}, long: usd{0.2, 0.02, 0.75}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true, secondHand: true},
	{name: "gpt-5.6-sol", standard: usd{5, 0.5, 30}, long: usd{10, 1, 45}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true, secondHand: true},
	{name: "gpt-5.6-terra", standard: usd{2, 0.2, 12}, long: usd{4, 0.4, 18}, priority: usd{4, 0.4, 24}, flex: usd{1, 0.1, 6}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-5.6-luna", standard: usd{0.2, 0.02, 1.2}, long: usd{0.4, 0.04, 1.8}, priority: usd{0.4, 0.04, 2.4}, flex: usd{0.1, 0.01, 0.6}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024, billsWrites: true},
	{name: "gpt-5.5", standard: usd{5, 0.5, 30}, long: usd{10, 1, 45}, priority: usd{12.5, 1.25, 75}, flex: usd{2.5, 0.25, 15}, window: 922_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.4", standard: usd{2.5, 0.25, 15}, long: usd{5, 0.5, 22.5}, priority: usd{5, 0.5, 30}, flex: usd{1.25, 0.13, 7.5}, window: 1_050_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.4-mini", standard: usd{0.75, 0.075, 4.5}, priority: usd{1.5, 0.15, 9}, flex: usd{0.375, 0.0375, 2.25}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.4-nano", standard: usd{0.2, 0.02, 1.25}, flex: usd{0.1, 0.01, 0.625}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.3-codex", standard: usd{1.75, 0.175, 14}, priority: usd{3.5, 0.35, 28}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.2", standard: usd{1.75, 0.175, 14}, priority: usd{3.5, 0.35, 28}, flex: usd{0.875, 0.0875, 7}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5.1", standard: usd{1.25, 0.125, 10}, priority: usd{2.5, 0.25, 20}, flex: usd{0.625, 0.0625, 5}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5", standard: usd{1.25, 0.125, 10}, priority: usd{2.5, 0.25, 20}, flex: usd{0.625, 0.0625, 5}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5-mini", standard: usd{0.25, 0.025, 2}, priority: usd{0.45, 0.045, 3.6}, flex: usd{0.125, 0.0125, 1}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "gpt-5-nano", standard: usd{0.05, 0.005, 0.4}, flex: usd{0.025, 0.0025, 0.2}, window: 272_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "o3", standard: usd{2, 0.5, 8}, priority: usd{3.5, 0.875, 14}, flex: usd{1, 0.25, 4}, window: 200_000, maxOutput: 100_000, cacheMinimum: 1024},
	{name: "o3-mini", standard: usd{1.1, 0.55, 4.4}, window: 200_000, maxOutput: 100_000, cacheMinimum: 1024},
	{name: "o4-mini", standard: usd{1.1, 0.275, 4.4}, priority: usd{2, 0.5, 8}, flex: usd{0.55, 0.138, 2.2}, window: 200_000, maxOutput: 100_000, cacheMinimum: 1024},
	{name: "gpt-4.1", standard: usd{2, 0.5, 8}, priority: usd{3.5, 0.875, 14}, window: 1_047_576, maxOutput: 32_768, cacheMinimum: 1024},
	{name: "gpt-4.1-mini", standard: usd{0.4, 0.1, 1.6}, priority: usd{0.7, 0.175, 2.8}, window: 1_047_576, maxOutput: 32_768, cacheMinimum: 1024},
	{name: "gpt-4.1-nano", standard: usd{0.1, 0.025, 0.4}, priority: usd{0.2, 0.05, 0.8}, window: 1_047_576, maxOutput: 32_768, cacheMinimum: 1024},
	{name: "gpt-4o", standard: usd{2.5, 1.25, 10}, priority: usd{4.25, 2.125, 17}, window: 128_000, maxOutput: 16_384, cacheMinimum: 1024},
	{name: "gpt-4o-2024-05-13", standard: usd{5, 5, 15}, priority: usd{8.75, 8.75, 26.25}, window: 128_000, maxOutput: 4096},
	{name: "gpt-4o-mini", standard: usd{0.15, 0.075, 0.6}, priority: usd{0.25, 0.125, 1}, window: 128_000, maxOutput: 16_384, cacheMinimum: 1024},
	{name: "gpt-4", standard: usd{30, 30, 60}, window: 8192, maxOutput: 8192},
	{name: "gpt-3.5-turbo", standard: usd{0.5, 0.5, 1.5}, window: 16_385, maxOutput: 4096},
	{name: "text-embedding-3-small", standard: usd{0.02, 0.02}, window: 8192, dimensions: 1536},
	{name: "text-embedding-3-large", standard: usd{0.13, 0.13}, window: 8192, dimensions: 3072},
	{name: "text-embedding-ada-002", standard: usd{0.1, 0.1}, window: 8192, dimensions: 1536},
}

// From platform.claude.com/docs/en: about-claude/pricing, models and build-with-claude/prompt-caching.
// The priority prices are those of fast mode.
var anthropicRows = []row{
	{name: "claude-fable-5-1", standard: usd{10, 0.25, 50}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512},
	{name: "claude-fable-5", standard: usd{10, 1, 50}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512},
	{name: "claude-opus-5-5", standard: usd{4, 0.2, 20}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512},
	{name: "claude-opus-5", standard: usd{5, 0.5, 25}, priority: usd{10, 1, 50}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512},
	{name: "claude-opus-4-8", standard: usd{5, 0.5, 25}, priority: usd{10, 1, 50}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "claude-opus-4-7", standard: usd{5, 0.5, 25}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 2048},
	{name: "claude-opus-4-6", standard: usd{5, 0.5, 25}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 4096},
	{name: "claude-opus-4-5", standard: usd{5, 0.5, 25}, window: 200_000, maxOutput: 64_000, cacheMinimum: 4096},
	{name: "claude-opus-4-1", standard: usd{15, 1.5, 75}, window: 200_000, cacheMinimum: 1024},
	{name: "claude-sonnet-5-5", standard: usd{2, 0.1, 10}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512, secondHand: true},
	{name: "claude-sonnet-5", standard: usd{2, 0.2, 10}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "claude-sonnet-4-6", standard: usd{3, 0.3, 15}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 1024},
	{name: "claude-sonnet-4-5", standard: usd{3, 0.3, 15}, window: 200_000, maxOutput: 64_000, cacheMinimum: 1024},
	{name: "claude-sonnet-4", standard: usd{3, 0.3, 15}, window: 200_000, cacheMinimum: 1024},
	{name: "claude-haiku-5-5", standard: usd{0.1, 0.01, 0.5}, long: usd{0.5, 0.05, 2.5}, window: 1_000_000, maxOutput: 128_000, cacheMinimum: 512, secondHand: true},
	{name: "claude-haiku-4-5", standard: usd{1, 0.1, 5}, window: 200_000, maxOutput: 64_000, cacheMinimum: 4096},
}

const geminiWindow, geminiOutput = 1 << 20, 1 << 16

// From ai.google.dev/gemini-api/docs: pricing, models and caching. The free searches of each month are left out.
var geminiRows = []row{
	{name: "gemini-4-argon", standard: usd{4, 0.2, 20}, priority: usd{7.2, 0.36, 36}, flex: usd{2, 0.1, 10}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096},
	{name: "gemini-3.8-flash", standard: usd{1.5, 0.15, 7.5}, priority: usd{2.7, 0.27, 13.5}, flex: usd{0.75, 0.075, 3.75}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096},
	{name: "gemini-3.6-flash", standard: usd{1.5, 0.15, 7.5}, priority: usd{2.7, 0.27, 13.5}, flex: usd{0.75, 0.075, 3.75}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096},
	{name: "gemini-3.5-flash", standard: usd{1.5, 0.15, 9}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096, secondHand: true},
	{name: "gemini-3.5-flash-lite", standard: usd{0.3, 0.03, 2.5}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096, secondHand: true},
	{name: "gemini-3.1-pro-preview", standard: usd{2, 0.2, 12}, long: usd{4, 0.4, 18}, priority: usd{3.6, 0.36, 21.6}, flex: usd{1, 0.2, 6}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096},
	{name: "gemini-3.1-flash-lite", standard: usd{0.25, 0.025, 1.5}, priority: usd{0.45, 0.045, 2.7}, flex: usd{0.125, 0.0125, 0.75}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096},
	{name: "gemini-3-flash-preview", standard: usd{0.5, 0.05, 3}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 4096, secondHand: true},
	{name: "gemini-2.5-pro", standard: usd{1.25, 0.125, 10}, long: usd{2.5, 0.25, 15}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 2048, search: 0.035, secondHand: true},
	{name: "gemini-2.5-flash", standard: usd{0.3, 0.03, 2.5}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 2048, search: 0.035, secondHand: true},
	{name: "gemini-2.5-flash-lite", standard: usd{0.1, 0.01, 0.4}, window: geminiWindow, maxOutput: geminiOutput, cacheMinimum: 2048, search: 0.035, secondHand: true},
	{name: "gemini-2.0-flash", standard: usd{0.1, 0.025, 0.4}, window: geminiWindow, cacheMinimum: 2048, search: 0.035, secondHand: true},
	{name: "gemini-embedding-001", standard: usd{0.15, 0.15}, window: 2048, dimensions: 3072, secondHand: true},
	{name: "gemini-embedding-2", standard: usd{0.2, 0.2}, window: 8192, dimensions: 3072, secondHand: true},
}

// otherNames are the makers' own aliases. Dated names need no entry.
var otherNames = map[string]string{
	"gpt-5.6": "gpt-5.6-sol", "gpt-3.5-turbo-0125": "gpt-3.5-turbo", "gpt-4-0613": "gpt-4",
	"claude-sonnet-4-0": "claude-sonnet-4", "gemini-3-pro-preview": "gemini-3.1-pro-preview",
}

// A maker is what its rows have in common.
type maker struct {
	name        string
	rows        []row
	longAbove   int64 // the input tokens above which the long prices apply
	search      float64
	priority    string // its name for the dearer tier of service
	billsWrites bool
}

var makers = []maker{
	{name: OpenAI, rows: openAIRows, longAbove: 272_000, search: 0.01, priority: "priority"},
	{name: Anthropic, rows: anthropicRows, longAbove: 100_000, search: 0.01, priority: "fast", billsWrites: true},
	{name: Gemini, rows: geminiRows, longAbove: 200_000, search: 0.014, priority: "priority"},
}

func (maker *maker) known(r *row) Known {
	known := Known{Name: r.name, Maker: maker.name, Rates: maker.rates(r, r.standard), CacheMinimum: r.cacheMinimum, Dimensions: r.dimensions}
	addTier := func(above int64, service string, prices usd) {
		if prices != (usd{}) {
			known.Tiers = append(known.Tiers, ledger.Tier{Above: above, Service: service, ModelRates: maker.rates(r, prices)})
		}
	}
	addTier(maker.longAbove, "", r.long)
	addTier(0, maker.priority, r.priority)
	addTier(0, "flex", r.flex)
	return known
}

func (maker *maker) rates(r *row, prices usd) ledger.ModelRates {
	money := func(dollars float64) ledger.Money { return ledger.Money(math.Round(dollars * float64(ledger.Dollar))) }
	rates := ledger.ModelRates{
		Input: money(prices[0]), CacheRead: money(prices[1]), Output: money(prices[2]), CacheWrite: money(prices[0]),
		PerSearch: money(max(r.search, maker.search)), Window: r.window, MaxOutput: r.maxOutput,
	}
	rates.CacheWrite1h = input.HourWrite(&rates)
	if r.billsWrites || maker.billsWrites {
		rates.CacheWrite = rates.Input * 5 / 4
	}
	if r.secondHand {
		rates.Doubt = "the price could not be confirmed on its maker's own page"
	}
	return rates
}

var allKnown = sync.OnceValue(func() (all []Known) {
	for _, maker := range makers {
		for i := range maker.rows {
			all = append(all, maker.known(&maker.rows[i]))
		}
	}
	return all
})

var knownBySpelling = sync.OnceValue(func() map[string]Known {
	index := map[string]Known{}
	for _, known := range allKnown() {
		index[spelling(known.Name)] = known
	}
	for alias, name := range otherNames {
		index[spelling(alias)] = index[spelling(name)]
	}
	return index
})

// AllKnown returns the well-known models. Their Tiers are shared, and must not be changed.
func AllKnown() []Known { return slices.Clone(allKnown()) }

// FindKnown returns a well-known model. It is looked up under the same names as in any table.
func FindKnown(model string) (known Known, ok bool) {
	if prefix, _ := splitProvider(model); len(model) > longestName || selfHosted(prefix) {
		return Known{}, false
	}
	for _, form := range soughtForms(model) {
		if known, ok = knownBySpelling()[spelling(form)]; ok {
			break
		}
	}
	return known, ok
}
