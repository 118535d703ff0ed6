package findings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// marks say where each reply's text went, in a run that gave each a word of its own.
// A mark that comes out proves that the reply is read. One that does not proves nothing: the program may act on a verdict in it.
type marks struct {
	marked *outcome.Record // the whole run, if that one did not end
	isRead map[provider.Place]bool
	// sources has, for each request, the replies whose text it holds.
	sources map[provider.Place][]provider.Place
	// files has, for each agent, one that its text went to.
	files map[string]string
}

// A mark has digits, so that it counts for nothing where an agent is named, or a recording is matched.
var markPattern = regexp.MustCompile(` zq\d+qz`)

func (l *lab) traceMarks() {
	l.marks = marks{isRead: map[provider.Place]bool{}, sources: map[provider.Place][]provider.Place{}, files: map[string]string{}}
	var places []provider.Place // by mark
	l.marked = l.runWith(stateless(func(c *provider.Call, e *provider.Edit) {
		if c.IsText && l.mayAlter(c) {
			e.Answer = withMarks(c, " zq"+strconv.Itoa(len(places))+"qz")
			places = append(places, c.Place())
		}
	}))
	if l.marked == nil {
		l.marked = l.whole
		return
	}
	known := map[string][]provider.Place{} // most texts are in many requests
	read := func(text string) []provider.Place {
		found, isKnown := known[text]
		if isKnown {
			return found
		}
		for _, after := range strings.Split(strings.ToLower(text), "zq")[1:] { // a program may have changed its case, or the space before it
			number, _, isMark := strings.Cut(after, "qz")
			if n, err := strconv.ParseUint(number, 10, 31); isMark && err == nil && int(n) < len(places) && (found == nil || found[len(found)-1] != places[n]) {
				found = append(found, places[n])
				l.isRead[places[n]] = true
			}
		}
		known[text] = found
		return found
	}
	t := traceOf(l.marked)
	for place, texts := range t.requests {
		for _, text := range texts {
			l.sources[place] = append(l.sources[place], read(text)...)
		}
	}
	for _, w := range l.marked.Workflows {
		read(w.Printed)
	}
	readOtherwise := map[string]bool{}
	for place := range l.isRead {
		readOtherwise[place.Agent] = true
	}
	for name, text := range t.files {
		for _, place := range read(name + " " + text) {
			if !readOtherwise[place.Agent] {
				l.files[place.Agent] = max(l.files[place.Agent], name)
			}
		}
	}
}

// markEvery is in bytes. It is under [shortestRun], so that a scripted reply is not taken for a prompt's fixed text.
const markEvery = 100

// withMarks adds the mark to each line of a reply, and to each text in its JSON. It leaves alone
// what looks like a verdict or a choice, so that the program is likely to take its usual course.
func withMarks(c *provider.Call, mark string) string {
	markText := func(text string) string {
		if isChoice(c, text) {
			return text
		}
		var marked strings.Builder
		for line := range strings.Lines(text) {
			rest := strings.TrimRight(line, " \t\r\n")
			if rest == "" || strings.HasPrefix(strings.TrimSpace(rest), "```") {
				marked.WriteString(line)
				continue
			}
			end := line[len(rest):]
			for len(rest) > markEvery {
				cut := strings.LastIndexByte(rest[:markEvery], ' ')
				if cut <= 0 {
					cut = len(strings.ToValidUTF8(rest[:markEvery], ""))
				}
				marked.WriteString(rest[:max(1, cut)] + mark)
				rest = rest[max(1, cut):]
			}
			marked.WriteString(rest + mark + end)
		}
		return marked.String()
	}
	if marked, inJSON := editJSON(c.Answer, jsonEdit{text: markText}); inJSON {
		return marked
	}
	return markText(c.Answer)
}

// isChoice reports whether a text is a number or a verdict, or a few words that the request has given.
func isChoice(c *provider.Call, text string) bool {
	const longest = 40
	text = strings.Trim(text, " \n.\"'")
	if _, err := strconv.ParseFloat(text, 64); err == nil || isVerdict(text) {
		return true
	}
	return len(text) <= longest && slices.ContainsFunc(c.Blocks, func(b provider.Block) bool {
		return (b.Role == provider.System || b.Role == provider.Definition) && strings.Contains(b.Text, text)
	})
}
