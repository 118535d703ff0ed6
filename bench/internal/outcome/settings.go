package outcome

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// How a benchmark line gives the settings that are not simulated.

// settingValues returns the different values of each key.
func settingValues(calls []provider.Call) map[string]map[string]bool {
	values := map[string]map[string]bool{}
	for _, c := range calls {
		for _, setting := range c.Settings {
			if values[setting.Key] == nil {
				values[setting.Key] = map[string]bool{}
			}
			values[setting.Key][setting.Value] = true
		}
	}
	return values
}

// IsIdentifier reports whether a setting's value only names something, and may be new in each run.
func IsIdentifier(s provider.Setting) bool {
	top, _, _ := strings.Cut(s.Key, ".")
	return slices.Contains([]string{"user", "safety_identifier", "prompt_cache_key", "metadata", "seed"}, top)
}

// describeSetting writes key=value, with as much of the value as can be compared between two runs.
// values is how many different ones the key has.
func describeSetting(s provider.Setting, values int) string {
	const mostValues = 16
	isIdentifier := IsIdentifier(s)
	value := s.Value
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case isIdentifier && values == 1:
		value = "(one value)"
	case isIdentifier || values > mostValues && err != nil:
		value = "(many values)"
	case values > mostValues:
		value = "about " + samples.Format(doc.Significant(number, 1), "")
	case !isPublic(s):
		value = fmt.Sprintf("(text %08x)", crc32.ChecksumIEEE([]byte(value)))
	}
	return s.Key + "=" + value
}

var (
	// choiceKey matches the keys whose values an API chooses among. Any other may hold a part of the prompt, as a prediction does.
	choiceKey = regexp.MustCompile(`(?i)(effort|level|tier|type|mode|verbosity|summary|detail|size|resolution|modalities|ttl|retention|truncation|-beta|^host|^gateway)$`)
	keywords  = regexp.MustCompile(`^[\w.,"[\]-]{1,60}$`)
	figure    = regexp.MustCompile(`^(true|false|-?[\d.]{1,20})$`)
)

// isPublic reports whether a setting's value can stand in a benchmark line, which has no private text.
func isPublic(s provider.Setting) bool {
	isVariable := strings.HasPrefix(s.Key, "prompt.variables.") // the user names those
	return !isVariable && (figure.MatchString(s.Value) || choiceKey.MatchString(s.Key) && keywords.MatchString(s.Value))
}
