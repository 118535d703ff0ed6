package findings

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// How a reply in JSON is changed, so that it still fits its schema.

var enumPattern = regexp.MustCompile(`"enum":(\[[^\]]*\]|\[)|"const":("[^"]*")`)

// enumsOf returns each list of texts that a schema allows.
func enumsOf(schema string) (enums [][]string) {
	for _, match := range enumPattern.FindAllStringSubmatch(schema, -1) {
		var enum []string
		if json.Unmarshal([]byte(cmp.Or(match[1], "["+match[2]+"]")), &enum) == nil && len(enum) > 0 {
			enums = append(enums, enum)
		}
	}
	return enums
}

// boundOf returns the first number that a schema has under that keyword, or "".
func boundOf(schema, keyword string) string {
	_, rest, _ := strings.Cut(schema, `"`+keyword+`":`)
	return jsonNumber.FindString(rest)
}

// A jsonEdit changes the values in JSON, and keeps its keys. What is nil or false changes nothing.
type jsonEdit struct {
	text, number func(old string) string
	flips        func(nth int) bool
	// empty gives each empty list an item, and filled gives each null a text.
	empty, filled bool
}

var (
	jsonNumber = regexp.MustCompile(`^-?\d[\d.eE+-]*`)
	jsonToken  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|true|false|null|-?\d[\d.eE+-]*|\[\s*\]`)
)

func isJSON(reply string) bool {
	_, is := editJSON(reply, jsonEdit{})
	return is
}

// editJSON reports false unless the reply is mostly an object or a list, as one in a code fence is.
func editJSON(reply string, e jsonEdit) (string, bool) {
	from, to := strings.IndexAny(reply, "{["), strings.LastIndexAny(reply, "}]")+1
	if from < 0 || 2*(to-from) < len(reply) && !strings.Contains(reply, "```") || to < from || !json.Valid([]byte(reply[from:to])) {
		return "", false
	}
	flags := 0
	edited := jsonToken.ReplaceAllStringFunc(reply[from:to], func(token string) string {
		var text string
		switch {
		case token == "true" || token == "false":
			if flags++; e.flips != nil && e.flips(flags) {
				return strconv.FormatBool(token == "false")
			}
		case token == "null" && e.filled:
			return strconv.Quote(nothing)
		case token[0] == '[' && e.empty:
			return "[" + strconv.Quote(nothing) + "]"
		case jsonNumber.MatchString(token) && e.number != nil:
			return e.number(token)
		case token[0] == '"' && e.text != nil && json.Unmarshal([]byte(token), &text) == nil: // a key ends in a colon, and is no JSON
			quoted, _ := json.Marshal(e.text(text)) // a string always marshals
			return string(quoted)
		}
		return token
	})
	return reply[:from] + edited + reply[to:], true
}
