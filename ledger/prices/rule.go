package prices

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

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
