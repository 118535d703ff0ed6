package prices

import (
	"encoding/json"
	"maps"
	"slices"
)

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
	return &band{b.Input.perMillion(), b.Output.perMillion(), b.CacheRead.perMillion(), b.CacheWrite.perMillion()}
}

// parseModelsDev reads api.json: providers by id, each with its models by id, in
// dollars for a million tokens.
func parseModelsDev(t *Table, data []byte) error {
	var providers map[string]struct {
		Models map[string]struct{ Cost modelsDevCost }
	}
	if err := json.Unmarshal(data, &providers); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(providers)) {
		models := providers[id].Models
		p := t.provider(id)
		for _, name := range slices.Sorted(maps.Keys(models)) {
			cost := models[name].Cost
			l := &listing{name: name}
			if cost.Reasoning.differs(cost.Output) {
				l.omits = thinkingPrice
			}
			p.addFlat(l, cost.bands())
		}
	}
	return nil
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
