package explore

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/flowbench/flowbench/fixtures"
)

// The errors of this file follow the flag and its text, as in `--set "limit" needs a key...`.

func parseSetting(text string) (fixtures.Setting, error) {
	path, value, found := cutKey(text)
	if !found {
		return fixtures.Setting{}, errors.New("needs a key and a value; write it as in --set limit=8")
	}
	if value == "" {
		return fixtures.Setting{}, fmt.Errorf("has no value; give one, or write %s=none to take the key out", path)
	}
	return fixtures.Setting{Path: path, Value: value}, nil
}

// thousands matches what is left of a number such as 10,000 when it is split at its comma.
var thousands = regexp.MustCompile(`^0\d\d$`)

func parseAxis(text string) (Axis, error) {
	path, list, found := cutKey(text)
	if !found {
		return Axis{}, errors.New("needs a key and values; write it as in --vary limit=4,8,16")
	}
	if list == "" {
		return Axis{}, fmt.Errorf("has no values; list them, as in %s=A,B,C", path)
	}
	values, err := splitList(list)
	if err != nil {
		return Axis{}, err
	}
	for i, value := range values {
		if value == "" {
			return Axis{}, errors.New("has an empty value; remove the comma, or write none to take the key out")
		}
		if i > 0 && thousands.MatchString(value) {
			return Axis{}, fmt.Errorf("splits %s,%s in two; write %[1]s%[2]s", values[i-1], value)
		}
	}
	return Axis{Path: path, Values: values}, nil
}

// namedKey matches a setting whose path has a name in it. The name may have an = of its own.
var namedKey = regexp.MustCompile(`(?s)^((?:tasks|agents|models)\..+?\.[\w-]+)\s*=(.*)`)

func cutKey(text string) (path, value string, found bool) {
	if match := namedKey.FindStringSubmatch(text); match != nil {
		return match[1], strings.TrimSpace(match[2]), true
	}
	path, value, found = strings.Cut(text, "=")
	path = strings.TrimSpace(path)
	return path, strings.TrimSpace(value), found && path != ""
}

// listToken matches a quoted text, a run of plain text, or else one character. A quote within
// plain text, as in o'clock, is plain, as it is in YAML.
var listToken = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'[^']*'|[^\s,:{}\[\]"'][^,:{}\[\]]*|.`)

// splitList splits at the commas that are outside all brackets and quotes.
func splitList(list string) ([]string, error) {
	var values []string
	var value strings.Builder
	depth := 0
	for _, token := range listToken.FindAllString(list+",", -1) {
		switch token {
		case "{", "[":
			depth++
		case "}", "]":
			depth--
		case `"`, "'":
			return nil, errors.New("has a quote that is never closed; close it")
		}
		if token != "," || depth != 0 {
			value.WriteString(token)
			continue
		}
		values = append(values, strings.TrimSpace(value.String()))
		value.Reset()
	}
	if depth != 0 {
		return nil, errors.New("has brackets that do not match; close each one, and put the list in quotes for the shell")
	}
	return values, nil
}
