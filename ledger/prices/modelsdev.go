package prices

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

type modelsDevModel struct {
	Cost         modelsDevCost
	Limit        struct{ Context, Input, Output tokens }
	Experimental optional[struct{ Modes map[string]modelsDevMode }]
}

// A modelsDevMode has the prices of the requests that have certain fields in their body.
// Its own name says little: OpenAI's priority tier is listed as "fast".
type modelsDevMode struct {
	Cost     *modelsDevCost
	Provider struct {
		Body struct {
			ServiceTier string `json:"service_tier"`
			Speed       string
		}
	}
}

type modelsDevCost struct {
	modelsDevBand
	Reasoning dollars
	Tiers     []struct {
		modelsDevBand
		Tier struct {
			Type string
			Size int64
		}
	}
	// Over200K is the older form of a tier. It is also written for a model whose
	// threshold is higher, so Tiers wins.
	Over200K *modelsDevBand `json:"context_over_200k"`
}

type modelsDevBand struct {
	Input, Output dollars
	CacheRead     dollars `json:"cache_read"`
	CacheWrite    dollars `json:"cache_write"`
}

func (b modelsDevBand) band() *band {
	return &band{
		inputTokens: b.Input.perMillion(), outputTokens: b.Output.perMillion(),
		cacheReads: b.CacheRead.perMillion(), cacheWrites: b.CacheWrite.perMillion(),
	}
}

// parseModelsDev reads api.json: providers by id, each with its models by id, in
// dollars for a million tokens.
func parseModelsDev(t *Table, data []byte) error {
	var providers map[string]struct {
		Models map[string]modelsDevModel
	}
	if err := json.Unmarshal(data, &providers); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(providers)) {
		models := providers[id].Models
		p := t.provider(id)
		for _, name := range slices.Sorted(maps.Keys(models)) {
			m := models[name]
			p.addFlat(name, m.sheet())
		}
	}
	return nil
}

func (m *modelsDevModel) sheet() *sheet {
	s := &sheet{standard: m.Cost.bands(), window: cmp.Or(m.Limit.Input, m.Limit.Context), maxOutput: m.Limit.Output}
	modes := m.Experimental.value.Modes
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		mode := modes[name]
		if mode.Cost == nil {
			continue
		}
		if service := cmp.Or(mode.Provider.Body.ServiceTier, mode.Provider.Body.Speed); service != "" {
			maps.Copy(s.service(service), mode.Cost.bands())
		} else {
			s.omits = otherCondition
		}
	}
	if m.Cost.Reasoning.differs(m.Cost.Output) {
		s.omits = thinkingPrice
		s.ordinaryOmits = thinkingPrice
	}
	return s
}

func (c *modelsDevCost) bands() bands {
	bs := bands{0: c.band()}
	for _, tier := range c.Tiers {
		if tier.Tier.Size > 0 && (tier.Tier.Type == "context" || tier.Tier.Type == "") {
			bs[tier.Tier.Size] = tier.band()
		}
	}
	if len(bs) == 1 && c.Over200K != nil {
		bs[200_000] = c.Over200K.band()
	}
	return bs
}
