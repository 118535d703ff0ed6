package findings

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// alterations are the other replies that an agent might have given. A program may look for a word that a reply has,
// or for one that it lacks, or compare all of it. So an agent says, in turn:
//
//   - text with none of its words;
//   - text with every word that it was told, and every usual verdict;
//   - each of the verdicts that it is most likely to have, alone.
//
// JSON keeps its shape, and each value in it changes in the same way.
type alterations struct {
	everything string
	choices    []string
	isJSON     bool
	longest    int // of the schema's enums
}

const (
	nothing     = "Otherwise unrelated wording stands here"
	mostChoices = 4
)

var verdicts = strings.Fields(`yes no true false pass fail passed failed approve approved reject rejected accept accepted revise
	safe unsafe valid invalid correct incorrect relevant irrelevant good bad ok done stop continue retry terminate none allow block`)

func isVerdict(text string) bool { return slices.Contains(verdicts, strings.ToLower(text)) }

// offered finds the words among which a prompt may have a model choose: those in capitals or quotes, "a, b or c", and "1 to 10".
var offered = regexp.MustCompile(`\b([A-Z][A-Z_]+)\b|["'` + "`" + `]([\w -]{1,20})["'` + "`" + `]|(?:(\w+), )?(\w+),? or (\w+)|(\d+) ?(?:to|-|and) ?(\d+)`)

var digits = regexp.MustCompile(`\d+(\.\d+)?`)

func (l *lab) alterationsOf(agent string) *alterations {
	if l.others[agent] != nil {
		return l.others[agent]
	}
	const longestTold, longestChoice = 4000, 200
	calls := stats.Filter(l.of[agent], func(c provider.Call) bool { return c.IsText })
	a := &alterations{}
	l.others[agent] = a
	if len(calls) == 0 {
		return a
	}
	first := calls[0]
	var told string
	for _, b := range first.Blocks {
		if b.Role == provider.System || b.Role == provider.User { // a long one says how to answer at its start or its end
			told += b.Text[:min(len(b.Text), longestTold/2)] + b.Text[max(min(len(b.Text), longestTold/2), len(b.Text)-longestTold/2):] + "\n"
		}
	}
	told = strings.ToValidUTF8(told, "")

	// The likeliest come first: what the scenario has it say, and then what its prompt names.
	var scripted, named []string
	for _, rule := range l.whole.Scenario.Replies {
		if rule.Agent == agent || first.Reply != nil && rule.Text == first.Reply.Text {
			scripted = append(scripted, rule.Text, rule.WrongText)
		}
	}
	for _, c := range calls {
		if !c.IsInvented && len(c.Answer) <= longestChoice {
			scripted = append(scripted, c.Answer)
		}
	}
	scripted = doc.Distinct(scripted)
	for _, match := range offered.FindAllStringSubmatch(told, -1) {
		named = append(named, match[1:]...)
	}
	if len(first.Answer) <= longestChoice && digits.MatchString(first.Answer) {
		named = slices.Insert(named, 0, digits.ReplaceAllString(first.Answer, "0"), digits.ReplaceAllString(first.Answer, "100"))
	}
	a.choices = slices.Concat(stats.Filter(named, isVerdict), scripted[:min(len(scripted), mostChoices)], named)
	a.choices = stats.Filter(doc.Distinct(a.choices), func(choice string) bool {
		return choice != "" && slices.ContainsFunc(calls, func(c provider.Call) bool { return c.Answer != choice })
	})
	usual := strings.Join(verdicts, " ")
	a.everything = strings.Join(slices.Concat([]string{usual, strings.ToUpper(usual), told}, scripted[:min(len(scripted), 20)]), "\n")

	if _, a.isJSON = editJSON(first.Answer, jsonEdit{}); a.isJSON {
		a.choices = stats.Filter(a.choices, func(choice string) bool { return isVerdict(choice) || json.Valid([]byte(choice)) && choice[0] == '{' })
		for _, enum := range enumsOf(first.Schema) {
			a.longest = max(a.longest, len(enum))
		}
	}
	return a
}

func (a *alterations) rounds() int { return 2 + min(mostChoices, max(len(a.choices), a.longest-3)) }

// reply returns what a call gets in that round. Where there are more choices than rounds, the workflows share them out.
func (a *alterations) reply(c *provider.Call, round int) string {
	text := nothing
	switch {
	case round == 1:
		text = a.everything
	case round > 1 && len(a.choices) > 0:
		text = a.choices[(round-2+max(0, c.Arrival)*mostChoices)%len(a.choices)]
	}
	enums := enumsOf(c.Schema)
	edited, isJSON := editJSON(c.Answer, jsonEdit{
		text: func(old string) string {
			for _, enum := range enums {
				if at := slices.Index(enum, old); at >= 0 {
					return enum[(at+1+round%max(1, len(enum)-1))%len(enum)]
				}
			}
			return text
		},
		number: func(old string) string {
			low, high := cmp.Or(boundOf(c.Schema, "minimum"), "0"), cmp.Or(boundOf(c.Schema, "maximum"), "100")
			if old == low || round%2 == 1 && old != high {
				return high
			}
			return low
		},
		// All flip at first, and then only some, as a program may ask for one flag with the lack of another.
		flips:  func(nth int) bool { return round == 0 || (nth+round)%2 == 1 },
		empty:  round == 0,
		filled: round == 1,
	})
	if isJSON && (round < 2 || !json.Valid([]byte(text)) || text[0] != '{') {
		return edited
	}
	return text
}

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
