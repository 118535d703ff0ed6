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
		Request   dollars
		Thinking  dollars `json:"internal_reasoning"`
		Overrides []struct {
			openRouterBand
			MinPromptTokens int64 `json:"min_prompt_tokens"`
		}
	}
}

type openRouterBand struct {
	Prompt, Completion dollars
	CacheRead          dollars `json:"input_cache_read"`
	CacheWrite         dollars `json:"input_cache_write"`
}

func (b openRouterBand) band() *band {
	return &band{b.Prompt.perToken(), b.Completion.perToken(), b.CacheRead.perToken(), b.CacheWrite.perToken()}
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
		l := &listing{name: m.ID}
		bs := bands{0: m.Pricing.band()}
		for _, override := range m.Pricing.Overrides {
			if override.MinPromptTokens > 0 {
				bs[override.MinPromptTokens] = override.band()
			} else {
				l.omits = "other prices under some conditions"
			}
		}
		switch {
		case m.Pricing.Request.value > 0:
			l.omits = requestFee
		case m.Pricing.Thinking.differs(m.Pricing.Completion):
			l.omits = thinkingPrice
		}
		// A variant such as ":free" has the slug of the paid model.
		if m.Slug == "" || strings.Contains(m.ID, ":") {
			p.addFlat(l, bs)
		} else {
			p.addFlat(l, bs, m.Slug)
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
