package doc

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These have no shape of their own, but change the shape of their neighbours.
// Persian and Indic words are misspelled without them, and emoji fall apart.
const (
	nonJoiner = '\u200c'
	joiner    = '\u200d'
)

// The flag of a region, such as Scotland, is a black flag followed by tags.
const (
	blackFlag = '\U0001f3f4'
	firstTag  = '\U000e0020'
	lastTag   = '\U000e007f'
)

// Safe spells out line breaks, escape codes, direction marks and other
// invisible characters, as in \n, \x1b and \u202e.
func Safe(s string) string {
	var out strings.Builder
	inFlag := false
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		s = s[size:]

		inFlag = r == blackFlag || inFlag && firstTag <= r && r <= lastTag
		if utf8.ValidString(char) && (unicode.IsGraphic(r) || r == joiner || r == nonJoiner || inFlag) {
			out.WriteString(char)
			continue
		}
		quoted := strconv.Quote(char)
		out.WriteString(quoted[1 : len(quoted)-1])
	}
	return out.String()
}

// spelledOut matches joiners and tags as %q writes them, after a character that may need them.
// After ASCII a joiner was pasted by accident, and is likely to be what the message is about.
var spelledOut = regexp.MustCompile(`[^[:ascii:]](\\u200[cd]|\\U000e00[2-7][[:xdigit:]])+`)

// Message is [Safe] for errors and warnings. Any package may have quoted a name
// in them with %q, so it first gives such names their joiners back.
func Message(s string) string {
	return Safe(spelledOut.ReplaceAllStringFunc(s, func(escaped string) string {
		raw, _ := strconv.Unquote(`"` + escaped + `"`) // the pattern matches only valid escapes
		return raw
	}))
}
