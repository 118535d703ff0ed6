package prices

import (
	"bytes"
	"encoding/json"
	"strings"
)

type openRouterModel struct {
	ID      string
	Slug    string `json:"canonical_slug"`
	Pricing struct {
		openRouterBand
		Thinking  dollars `json:"internal_reasoning"`
		Overrides []openRouterOverride
	}
	Window      tokens `json:"context_length"`
	TopProvider struct {
		Window    tokens `json:"context_length"`
		MaxOutput tokens `json:"max_completion_tokens"`
	} `json:"top_provider"`
}

// An openRouterOverride has other prices for the calls that meet all of its conditions.
type openRouterOverride struct {
	openRouterBand
	MinPromptTokens int64 `json:"min_prompt_tokens"`
	Hour            any   `json:"utc_start"`
	Days            any   `json:"utc_days"`
}

type openRouterBand struct {
	Prompt, Completion, Request dollars
	CacheRead                   dollars `json:"input_cache_read"`
	CacheWrite                  dollars `json:"input_cache_write"`
	CacheWrite1h                dollars `json:"input_cache_write_1h"`
	Search                      dollars `json:"web_search"`
}

func (b *openRouterBand) band() *band {
	return &band{
		inputTokens: b.Prompt.perToken(), outputTokens: b.Completion.perToken(),
		cacheReads: b.CacheRead.perToken(), cacheWrites: b.CacheWrite.perToken(), hourWrites: b.CacheWrite1h.perToken(),
		searches: b.Search.each(), requests: b.Request.each(),
	}
}

// parseOpenRouter reads the reply of /api/v1/models, or the list in it. Prices
// are dollars for one token.
func parseOpenRouter(t *Table, data []byte) error {
	var reply struct{ Data []openRouterModel }
	if err := unmarshalList(data, &reply, &reply.Data); err != nil {
		return err
	}
	p := t.provider("openrouter")
	for _, m := range reply.Data {
		s := &sheet{
			standard: bands{0: m.Pricing.band()},
			window:   max(m.Window, m.TopProvider.Window), maxOutput: m.TopProvider.MaxOutput,
		}
		for _, override := range m.Pricing.Overrides {
			if override.MinPromptTokens > 0 {
				s.standard[override.MinPromptTokens] = override.band()
			} else {
				s.ordinaryOmits = otherCondition
			}
			if override.MinPromptTokens <= 0 || override.Hour != nil || override.Days != nil {
				s.omits = otherCondition
			}
		}
		if m.Pricing.Thinking.differs(m.Pricing.Completion) {
			s.omits = thinkingPrice
			s.ordinaryOmits = thinkingPrice
		}
		// A variant such as ":free" has the slug of the paid model.
		if m.Slug == "" || strings.Contains(m.ID, ":") {
			p.addFlat(m.ID, s)
		} else {
			p.addFlat(m.ID, s, m.Slug)
		}
	}
	return nil
}

// unmarshalList reads a list that may or may not have its envelope around it.
func unmarshalList[E, T any](data []byte, envelope *E, list *[]T) error {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		return json.Unmarshal(data, list)
	}
	return json.Unmarshal(data, envelope)
}
