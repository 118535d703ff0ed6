package findings

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// alterations are the other replies that an agent might have given. A program may look for a word that a reply has,
// or for one that it lacks, or compare all of it. So an agent says, in turn:
//
//   - text with none of its words;
//   - text with every word that it was told, and every usual verdict;
//   - each of the verdicts that it is most likely to have, alone.
//
// JSON keeps its shape, and each text in it changes in the same way. Its flags flip, all together and then one by one.
// Each such change is tried with low numbers and with high ones, since a program may ask for a verdict and a score.
type alterations struct {
	everything string
	choices    []string
	// ways counts the rounds after the first two, and step is 2 if each is tried with low and high numbers.
	ways, step int
	flags      int // in its JSON
}

// nothing ends in a low number, and everything has a high one, for a program that takes the first as a score.
const nothing = "Otherwise unrelated wording stands here 0"

// verdicts are in pairs of opposites.
var verdicts = strings.Fields(`yes no true false pass fail passed failed approve reject approved rejected accept revise safe unsafe
	valid invalid correct incorrect relevant irrelevant good bad ok error done continue allow block stop retry terminate none`)

func isVerdict(text string) bool { return slices.Contains(verdicts, strings.ToLower(text)) }

// opposite returns that of a verdict, in its case.
func opposite(verdict string) string {
	other := verdicts[slices.Index(verdicts, strings.ToLower(verdict))^1]
	switch verdict {
	case strings.ToLower(verdict):
		return other
	case strings.ToUpper(verdict):
		return strings.ToUpper(other)
	}
	return strings.ToUpper(other[:1]) + other[1:]
}

var (
	// offered finds the words among which a prompt may have a model choose: "a, b or c", "1 to 10", and those in capitals or quotes.
	offered = regexp.MustCompile(`(?:(\w+), )?(\w+),? or (\w+)|(\d+) ?(?:to|-|and) ?(\d+)|\b([A-Z][A-Z_]+)\b|["'` + "`" + `]([\w -]{1,20})["'` + "`" + `]`)
	digits  = regexp.MustCompile(`\d+(\.\d+)?`)
	word    = regexp.MustCompile(`\w+`)
)

// longestChoice is in bytes. A longer reply is prose.
const longestChoice = 200

func (l *lab) alterationsOf(agent string) *alterations {
	if l.others[agent] == nil {
		l.others[agent] = newAlterations(stats.Filter(l.of[agent], func(c provider.Call) bool { return c.IsText }), l.whole.Scenario.Replies)
	}
	return l.others[agent]
}

// otherText returns what is embedded in place of an input: one text for all, and in the next round some words by chance.
// So the inputs tie, and then rank in a new order.
func otherText(round int) func(string) string {
	return func(text string) string {
		if round%2 == 0 {
			return nothing
		}
		var words []string
		for _, draw := range sha256.Sum224([]byte(text)) {
			words = append(words, verdicts[int(draw)%len(verdicts)])
		}
		return strings.Join(words, " ")
	}
}

// newAlterations takes an agent's calls that got a text.
func newAlterations(calls []provider.Call, rules []fixtures.Reply) *alterations {
	if len(calls) == 0 { // it only embeds
		return &alterations{step: 1}
	}
	const mostChoices, mostScripted = 4, 20
	first := calls[0]
	told := toldIn(first.Blocks)
	var scripted []string
	for _, rule := range rules {
		if rule.Agent == first.Agent || first.Reply != nil && rule.Text == first.Reply.Text {
			scripted = append(scripted, rule.Text, rule.WrongText)
		}
	}
	for _, c := range calls {
		if !c.IsInvented && len(c.Answer) <= longestChoice {
			scripted = append(scripted, c.Answer)
		}
	}
	scripted = doc.Distinct(scripted)
	usual := strings.Join(verdicts, " ") + " 100"
	a := &alterations{step: 1}
	a.everything = strings.Join(slices.Concat([]string{usual, strings.ToUpper(usual), told}, scripted[:min(len(scripted), mostScripted)]), "\n")

	_, inJSON := editJSON(first.Answer, jsonEdit{
		flips:  func(nth int) bool { a.flags = nth; return false },
		number: func(old string) string { a.step = 2; return old },
	})
	// What the scenario has it say is likelier than what its prompt names.
	a.choices = stats.Filter(doc.Distinct(slices.Concat(scripted[:min(len(scripted), mostChoices)], namedChoices(first, told, inJSON))), func(choice string) bool {
		return choice != "" && slices.ContainsFunc(calls, func(c provider.Call) bool { return c.Answer != choice })
	})
	a.ways = len(a.choices)
	if a.flags > 1 {
		a.ways = max(a.ways, a.flags)
	}
	for _, enum := range enumsOf(first.Schema) {
		a.ways = max(a.ways, len(enum)-1)
	}
	a.ways = min(a.ways, mostChoices+1-a.step)
	return a
}

// toldIn returns a prompt's instructions and question. A long one says how to answer at its start or its end.
func toldIn(blocks []provider.Block) string {
	const kept = 2000
	var told string
	for _, b := range blocks {
		if start := min(len(b.Text), kept); b.Role == provider.System || b.Role == provider.User {
			told += b.Text[:start] + b.Text[max(start, len(b.Text)-kept):] + "\n"
		}
	}
	return strings.ToValidUTF8(told, "")
}

// namedChoices returns the verdicts that a prompt seems to offer, the likeliest first. If a short reply has one among
// other text, as between tags, then each of the others stands in its place.
func namedChoices(c provider.Call, told string, inJSON bool) []string {
	var named, said, scores []string
	for _, match := range offered.FindAllStringSubmatch(told, -1) {
		named = append(named, stats.Filter(match[1:], func(w string) bool { return w != "" && w != "JSON" })...)
	}
	if len(c.Answer) <= longestChoice && !c.IsInvented || inJSON {
		said = word.FindAllString(c.Answer, -1)
	}
	if len(said) > 0 && !inJSON && digits.MatchString(c.Answer) {
		scores = []string{digits.ReplaceAllString(c.Answer, "0"), digits.ReplaceAllString(c.Answer, "100")}
	}
	at := slices.IndexFunc(said, func(w string) bool { return slices.Contains(named, w) || isVerdict(w) && !inJSON })
	if at >= 0 && isVerdict(said[at]) {
		named = append(named, opposite(said[at]))
	}
	named = stats.Filter(doc.Distinct(slices.Concat(stats.Filter(named, isVerdict), named)), func(w string) bool { return !slices.Contains(said, w) })
	if at >= 0 && !inJSON {
		own := regexp.MustCompile(`\b` + said[at] + `\b`) // a word has nothing to escape
		for i, choice := range named {
			named[i] = own.ReplaceAllLiteralString(c.Answer, choice)
		}
	}
	return append(scores, named...)
}

func (a *alterations) rounds() int { return 2 + a.ways*a.step }

// reply returns what a call gets in that round. Where there are more choices than rounds, the workflows share them out.
func (a *alterations) reply(c *provider.Call, round int) string {
	way := (round-2)/a.step + max(0, c.Arrival)*a.ways
	text := nothing
	switch {
	case round < 2:
		text, way = []string{nothing, a.everything}[round], round
	case len(a.choices) > 0:
		text = a.choices[way%len(a.choices)]
	}
	if round >= 2 && isJSON(text) { // another of its own replies
		return text
	}
	enums := enumsOf(c.Schema)
	edited, inJSON := editJSON(c.Answer, jsonEdit{
		text: func(old string) string {
			for _, enum := range enums {
				if at := slices.Index(enum, old); at >= 0 {
					return enum[(at+1+way%max(1, len(enum)-1))%len(enum)]
				}
			}
			return text
		},
		number: func(string) string {
			low, high := cmp.Or(boundOf(c.Schema, "minimum"), "0"), cmp.Or(boundOf(c.Schema, "maximum"), "100")
			if round%2 == 0 {
				return low
			}
			return high
		},
		flips:  func(nth int) bool { return round < 2 || nth-1 == way%max(1, a.flags) },
		empty:  round == 0,
		filled: round == 1,
	})
	if inJSON {
		return edited
	}
	return text
}
