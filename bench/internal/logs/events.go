package logs

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// An event is one line of go test -json.
type event struct {
	Action     string
	Package    string
	ImportPath string // in place of Package, while building
	Test       string
	Output     string

	line line // on which it stands
}

var (
	// eventStart finds an event with its keys in any order. With go test's own
	// order it may also follow other text, as stderr may share its line.
	eventStart = regexp.MustCompile(`(^\{.*|\{\s*("(Time|ImportPath)":\s*"[^"]*",\s*)?)"Action":\s*` +
		`"(start|run|pause|cont|pass|bench|fail|output|skip|build-output|build-fail)"`)
	// eventPiece is what is left of an event that lost its start or its end.
	eventPiece = regexp.MustCompile(`^\{("[TAI].*|")?$|"Output":"`)
)

// A stream is the output of one package. Events of several packages may
// alternate, and an event may end in the middle of a line.
type stream struct {
	lines   []line
	partial bool  // the last line has not ended
	running *line // the start event, until the package has an outcome
}

// unpackEvents replaces the events of go test -json with the output in them,
// one package after another. The lines that are no events come first.
func unpackEvents(lines []line) ([]line, error) {
	var plain []line
	var events []event
	for _, l := range lines {
		at := findEvent(l.text)
		if at == nil || logLine.MatchString(l.text[:at[0]]) {
			if len(events) > 0 && eventPiece.MatchString(l.text) && !json.Valid([]byte(l.text)) {
				return nil, damagedEvent(l)
			}
			plain = append(plain, l)
			continue
		}
		before := l.text[:at[0]]
		e := event{line: l}
		if json.Unmarshal([]byte(l.text[at[0]:]), &e) != nil || eventPiece.MatchString(before) {
			return nil, damagedEvent(l)
		}
		if e.Package+e.ImportPath+e.Output == "" { // a benchmark's own JSON, perhaps
			plain = append(plain, l)
			continue
		}
		events = append(events, e)
	}
	for _, ofPackage := range stats.GroupBy(events, func(e event) string { return e.Package }) {
		var s stream
		for _, e := range ofPackage {
			s.add(e)
		}
		if s.running != nil {
			return nil, s.running.errorf("%s starts here and never ends, so the output is cut off; "+
				"run the benchmarks again", ofPackage[0].Package)
		}
		for _, l := range s.lines {
			plain = append(plain, l.with(invisible.ReplaceAllString(l.text, "")))
		}
	}
	return plain, nil
}

// findEvent spares most lines the pattern, which is slow on a long log.
func findEvent(text string) []int {
	if !strings.Contains(text, `"Action"`) {
		return nil
	}
	return eventStart.FindStringIndex(text)
}

func damagedEvent(l line) error {
	return l.errorf("this event of go test -json is damaged or cut off; run the benchmarks again")
}

func (s *stream) add(e event) {
	switch e.Action {
	case "start":
		s.running = &e.line
	case "output":
		s.write(e.Output, e.line)
	case "pass", "skip":
		if e.Test == "" {
			s.running = nil
		}
	case "fail", "build-fail":
		// The output need not say so: a process that is killed prints nothing.
		s.lines = append(s.lines, e.line.with("FAIL "+e.Package+e.ImportPath+" "+e.Test))
		s.partial = false
		s.running = nil
	}
}

// write gives a line the number of the event in which it starts.
func (s *stream) write(output string, at line) {
	for piece := range strings.Lines(output) {
		if !s.partial {
			s.lines = append(s.lines, at.with(""))
		}
		text, ended := strings.CutSuffix(piece, "\n")
		s.partial = !ended
		last := &s.lines[len(s.lines)-1]
		last.text += text
		last.open = s.partial
	}
}
