package prices

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// liteLLMPrice matches the keys of token prices: one of [liteLLMUnits], its threshold in
// thousands, and its tier of service.
var liteLLMPrice = regexp.MustCompile(`^(` + strings.Join(slices.Sorted(maps.Keys(liteLLMUnits)), "|") + `)` +
	`(?:_above_(\d{1,6})k_tokens)?(?:_(priority|flex|batch)(?:es)?)?$`)

var liteLLMUnits = map[string]unit{
	"input_cost_per_token":                      inputTokens,
	"output_cost_per_token":                     outputTokens,
	"cache_read_input_token_cost":               cacheReads,
	"input_cost_per_token_cache_hit":            cacheReads,
	"cache_creation_input_token_cost":           cacheWrites,
	"cache_creation_input_token_cost_above_1hr": hourWrites,
}

type liteLLMEntry struct {
	liteLLMOutput
	Provider string  `json:"litellm_provider"`
	Request  dollars `json:"input_cost_per_request"`
	Query    dollars `json:"input_cost_per_query"`
	Citation dollars `json:"citation_cost_per_token"`
	Image    dollars `json:"output_cost_per_image_token"`
	// Search has a price for each amount of context that a search may fetch.
	Search optional[map[string]dollars] `json:"search_context_cost_per_query"`
	// Multiples are factors on the standard prices.
	Multiples optional[struct{ Fast float64 }] `json:"provider_specific_entry"`
	// Each tier has a range of input tokens, and prices under the usual keys.
	Tiers []json.RawMessage `json:"tiered_pricing"`

	MaxInput  tokens `json:"max_input_tokens"`
	MaxOutput tokens `json:"max_output_tokens"`
	// MaxTokens is the older key. It has the longest output, or the window if that is not known.
	MaxTokens tokens `json:"max_tokens"`
}

type liteLLMOutput struct {
	Output   dollars `json:"output_cost_per_token"`
	Thinking dollars `json:"output_cost_per_reasoning_token"`
}

// parseLiteLLM reads model_prices_and_context_window.json, of which tokencost
// ships a copy: an object of models, in dollars for one token.
func parseLiteLLM(t *Table, data []byte) error {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return err
	}
	delete(entries, "sample_spec") // documents the keys
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := addLiteLLM(t, name, entries[name]); err != nil {
			return fmt.Errorf("in %q %s", name, describe(err, nil))
		}
	}
	return nil
}

func addLiteLLM(t *Table, name string, raw json.RawMessage) error {
	if raw[0] != '{' {
		return nil // a comment or a version
	}
	var entry liteLLMEntry
	if err := json.Unmarshal(raw, &entry); err != nil {
		return err
	}
	s := entry.sheet()
	if err := readLiteLLMPrices(s, 0, raw); err != nil {
		return err
	}
	for _, rawTier := range entry.Tiers {
		if err := readLiteLLMTier(s, rawTier); err != nil {
			return err
		}
	}
	if fast := entry.Multiples.value.Fast; fast > 0 {
		s.addMultiple("fast", fast)
	}
	t.provider(entry.Provider).addFlat(name, s)
	return nil
}

// sheet returns all but the prices of tokens.
func (e *liteLLMEntry) sheet() *sheet {
	base := &band{requests: e.Request.each()}
	// A reply does not say how much context a search fetched. At the highest price, the bill is never too low.
	for _, search := range e.Search.value {
		if p := search.each(); p.amount > base[searches].amount {
			base[searches] = p
		}
	}
	s := &sheet{
		standard: bands{0: base},
		window:   e.MaxInput, maxOutput: cmp.Or(e.MaxOutput, e.MaxTokens),
	}
	switch {
	case e.Thinking.differs(e.Output):
		s.omits = thinkingPrice
		s.ordinaryOmits = thinkingPrice
	case e.Citation.value > 0:
		s.omits = citationPrice
	case e.Query.value > 0:
		s.omits = "a price for each query"
	}
	if e.Image.value > 0 {
		s.ordinaryOmits = "a price of its own for images"
	}
	return s
}

func readLiteLLMTier(s *sheet, raw json.RawMessage) error {
	var tier struct {
		liteLLMOutput
		Range []float64
	}
	if err := json.Unmarshal(raw, &tier); err != nil {
		return err
	}
	if len(tier.Range) == 0 {
		return nil // a tier of search results, not of tokens
	}
	if tier.Thinking.differs(tier.Output) {
		s.omits = thinkingPrice
	}
	return readLiteLLMPrices(s, int64(tier.Range[0]), raw)
}

// readLiteLLMPrices reads the prices of a model, or of its tier above some tokens.
func readLiteLLMPrices(s *sheet, above int64, raw json.RawMessage) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(raw, &fields); err != nil {
		return err
	}
	// Most keys are no prices, and this is quicker than sorting and matching them.
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool { return !strings.Contains(key, "cost") })
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		m := liteLLMPrice.FindStringSubmatch(key)
		if m == nil {
			continue
		}
		var amount dollars
		if err := amount.UnmarshalJSON(fields[key]); err != nil {
			return err
		}
		if !amount.given {
			continue
		}
		what, service := m[1], m[3]
		thousands, _ := strconv.ParseInt(m[2], 10, 64) // 0 if the key has no threshold
		b := s.service(service).above(max(above, 1000*thousands))
		b[liteLLMUnits[what]] = amount.perToken()
	}
	return nil
}
