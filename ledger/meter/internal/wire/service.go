package wire

import (
	"bytes"
	"cmp"
)

// A service is a tier of service as a request or a reply gives it. A field is empty if
// it was not given.
type service struct {
	tier  string
	speed string // Anthropic's fast mode or Bedrock's optimized latency, which outranks the tier
}

const standard = "standard"

// tierNames has each spelling in the SDKs, and the name that the ledger prices it under.
// The common ones come first, since a chat stream repeats its tier in each event.
var tierNames = [...]struct{ spelling, name string }{
	{"default", standard}, {"standard", standard}, {"standard_only", standard}, {"on_demand", standard},
	{"auto", ""}, {"unspecified", ""}, {"traffic_type_unspecified", ""},
	{"priority", "priority"}, {"on_demand_priority", "priority"},
	{"flex", "flex"}, {"on_demand_flex", "flex"},
	{"fast", "fast"}, {"ultrafast", "ultrafast"}, {"optimized", "optimized"}, {"performance", "performance"},
	{"batch", "batch"}, {"deferred", "deferred"}, {"on_demand_offpeak", "offpeak"},
	{"scale", "scale"}, {"reserved", "reserved"}, {"provisioned_throughput", "provisioned"},
}

// tierName calls any tier that it does not know "other". The name becomes a label, and
// a server must not be able to make any number of those.
func tierName(spelling []byte) string {
	if len(spelling) == 0 || string(spelling) == "null" {
		return ""
	}
	for _, known := range &tierNames {
		if bytes.EqualFold(spelling, []byte(known.spelling)) {
			return known.name
		}
	}
	return "other"
}

func (s *service) setTier(v value) {
	name := tierName(v.Text)
	if name == "fast" { // OpenAI's other name for it (openai-go, ResponseNewParams.ServiceTier)
		name = "priority"
	}
	s.tier = cmp.Or(name, s.tier)
}

func (s *service) setSpeed(v value) { s.speed = cmp.Or(tierName(v.Text), s.speed) }

// or fills in what s does not give.
func (s service) or(other service) service {
	return service{tier: cmp.Or(s.tier, other.tier), speed: cmp.Or(s.speed, other.speed)}
}

// name returns the tier as a ledger takes it, which is empty for the standard one.
func (s service) name() string {
	for _, name := range [...]string{s.speed, s.tier} {
		if name != "" && name != standard {
			return name
		}
	}
	return ""
}
