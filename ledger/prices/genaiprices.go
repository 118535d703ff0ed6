package prices

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

type genAIProvider struct {
	ID            string
	ModelMatch    *rule    `json:"model_match"`
	ProviderMatch *rule    `json:"provider_match"`
	Fallbacks     []string `json:"fallback_model_providers"`
	Models        []struct {
		ID     string
		Match  *rule
		Window tokens `json:"context_window"`
		// Prices is one set, or a list of sets with the conditions for each.
		Prices json.RawMessage
	}
}

type genAIPeriod struct {
	Constraint struct {
		StartDate string `json:"start_date"`
		StartTime string `json:"start_time"`
		EndTime   string `json:"end_time"`
	}
	Prices map[string]genAIPrice // by unit
}

// genAIMarked matches the units whose use shows in a reply, so that the meter marks the calls that have them.
var genAIMarked = regexp.MustCompile(`audio|image|video|_(searches|executions)_kcount`)

// A genAIPrice is a number, or a base with tiers.
type genAIPrice struct {
	Base  dollars
	Tiers []struct {
		Start float64
		Price dollars
	}
}

func (p genAIPrice) equal(q genAIPrice) bool {
	return p.Base == q.Base && slices.Equal(p.Tiers, q.Tiers)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *genAIPrice) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return p.Base.UnmarshalJSON(data)
	}
	type plain genAIPrice
	return json.Unmarshal(data, (*plain)(p))
}

// parseGenAIPrices reads data.json of pydantic's genai-prices: a list of providers with
// rules that match names, in dollars for a million tokens. The live file, in prices/new_data/v2,
// has the shape of the frozen one in prices, with more units.
func parseGenAIPrices(t *Table, data []byte) error {
	var file struct{ Providers []genAIProvider }
	if err := unmarshalList(data, &file, &file.Providers); err != nil {
		return err
	}
	for _, listed := range file.Providers {
		p := t.provider(listed.ID)
		p.makes = listed.ModelMatch
		p.knownAs = listed.ProviderMatch
		p.fallbacks = listed.Fallbacks
		for _, m := range listed.Models {
			l := &listing{name: m.ID, match: m.Match}
			if err := l.readGenAIPeriods(m.Prices, m.Window); err != nil {
				return fmt.Errorf("in %q %s", m.ID, describe(err, nil))
			}
			if len(l.periods) > 0 {
				p.add(l)
			}
		}
	}
	return nil
}

// readGenAIPeriods leaves the listing with none if any lacks token prices.
func (l *listing) readGenAIPeriods(raw json.RawMessage, window tokens) error {
	if len(raw) == 0 {
		return nil
	}
	// A model with one set of prices has just that set, and no list.
	periods := make([]genAIPeriod, 1)
	if err := unmarshalList(raw, &periods[0].Prices, &periods); err != nil {
		return err
	}
	for _, written := range periods {
		s := written.sheet()
		s.window = window
		p, priced := s.period(l.name)
		if !priced {
			l.periods = nil
			return nil
		}
		if err := written.readConstraint(&p); err != nil {
			return err
		}
		l.noteOmitted(s)
		l.periods = append(l.periods, p)
	}
	return nil
}

// genAIUnits has the units that rates can hold.
var genAIUnits = map[string]unit{
	"input_mtok":          inputTokens,
	"output_mtok":         outputTokens,
	"cache_read_mtok":     cacheReads,
	"cache_write_mtok":    cacheWrites,
	"cache_write_1h_mtok": hourWrites,
	"web_searches_kcount": searches,
	"requests_kcount":     requests,
}

func (g *genAIPeriod) sheet() *sheet {
	s := &sheet{standard: bands{}}
	for _, name := range slices.Sorted(maps.Keys(g.Prices)) {
		u, known := genAIUnits[name]
		if !known {
			s.omits = cmp.Or(s.omits, g.omitted(name))
			continue
		}
		asPrice := dollars.perThousand
		if u < tokenUnits {
			asPrice = dollars.perMillion
		}
		s.standard.above(0)[u] = asPrice(g.Prices[name].Base)
		for _, tier := range g.Prices[name].Tiers {
			s.standard.above(int64(tier.Start))[u] = asPrice(tier.Price)
		}
	}
	return s
}

// omitted names the charge for a unit that rates cannot hold, or returns "" if no bill lacks it
// unmarked. The table keeps gaining units, so one that is not known here counts as a charge.
func (g *genAIPeriod) omitted(name string) string {
	p := g.Prices[name]
	switch {
	case genAIMarked.MatchString(name), p.Base.value == 0 && len(p.Tiers) == 0:
		return ""
	case name == "output_citation_mtok":
		return citationPrice
	case name != "output_reasoning_mtok":
		return fmt.Sprintf("a price for %.40q", name)
	case p.equal(g.Prices["output_mtok"]):
		return ""
	}
	return thinkingPrice
}

func (g *genAIPeriod) readConstraint(p *period) error {
	c := g.Constraint
	if c.StartDate != "" {
		since, err := time.Parse(time.DateOnly, c.StartDate)
		if err != nil {
			return fmt.Errorf("%.40q is not a date", c.StartDate)
		}
		p.since = since
	}
	if c.StartTime == "" {
		return nil
	}
	var fromErr, untilErr error
	p.from, fromErr = timeOfDay(c.StartTime)
	p.until, untilErr = timeOfDay(c.EndTime)
	return cmp.Or(fromErr, untilErr)
}

// timeOfDay returns the time since midnight UTC of a text such as "16:30:00Z".
func timeOfDay(text string) (time.Duration, error) {
	t, err := time.Parse(time.RFC3339, "2000-01-02T"+text)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a time of day with a zone", text)
	}
	return sinceMidnight(t), nil
}

// A rule is how genai-prices says which names mean a model or a provider.
// Each has one of its fields set.
type rule struct {
	Equals     string
	StartsWith string `json:"starts_with"`
	EndsWith   string `json:"ends_with"`
	Contains   string
	Regex      string
	Or, And    []*rule

	compiled *regexp.Regexp
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *rule) UnmarshalJSON(data []byte) error {
	type plain rule
	if err := json.Unmarshal(data, (*plain)(r)); err != nil {
		return err
	}
	for _, text := range []*string{&r.Equals, &r.StartsWith, &r.EndsWith, &r.Contains} {
		*text = strings.ToLower(*text)
	}
	if r.Regex != "" {
		// The patterns are Python's. One that Go cannot compile, as with a
		// look-ahead, matches nothing, and its model is still found by its id.
		r.compiled, _ = regexp.Compile(r.Regex)
	}
	return nil
}

// matches takes a name in lower case. A nil rule matches nothing.
func (r *rule) matches(name string) bool {
	switch {
	case r == nil:
		return false
	case r.Equals != "":
		return name == r.Equals
	case r.StartsWith != "":
		return strings.HasPrefix(name, r.StartsWith)
	case r.EndsWith != "":
		return strings.HasSuffix(name, r.EndsWith)
	case r.Contains != "":
		return strings.Contains(name, r.Contains)
	case r.compiled != nil:
		return r.compiled.MatchString(name)
	case len(r.And) > 0:
		return !slices.ContainsFunc(r.And, func(part *rule) bool { return !part.matches(name) })
	}
	return slices.ContainsFunc(r.Or, func(part *rule) bool { return part.matches(name) })
}
