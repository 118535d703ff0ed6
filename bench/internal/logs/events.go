package logs

import (
	"encoding/json"
	"regexp"
	"strings"
)

// An event is one line of go test -json.
type event struct {
	Action     string
	Package    string
	ImportPath string // in place of Package, while building
	Test       string
	Output     string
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
	pkg     string
	lines   []line
	partial bool  // the last line has not ended
	running *line // the start event, until the package has an outcome
}

// streams holds a file's streams in order of first appearance.
type streams struct {
	ordered []*stream
	byPkg   map[string]*stream
}

// unpackEvents replaces the events of go test -json with the output in them,
// one package after another. The lines that are no events come first.
func unpackEvents(lines []line) ([]line, error) {
	var plain []line
	all := streams{byPkg: map[string]*stream{}}
	for _, l := range lines {
		at := findEvent(l.text)
		if at == nil || logLine.MatchString(l.text[:at[0]]) {
			if len(all.ordered) > 0 && eventPiece.MatchString(l.text) && !json.Valid([]byte(l.text)) {
				return nil, damagedEvent(l)
			}
			plain = append(plain, l)
			continue
		}
		before := l.text[:at[0]]
		var e event
		if json.Unmarshal([]byte(l.text[at[0]:]), &e) != nil || eventPiece.MatchString(before) {
			return nil, damagedEvent(l)
		}
		if e.Package+e.ImportPath+e.Output == "" { // a benchmark's own JSON, perhaps
			plain = append(plain, l)
			continue
		}
		all.of(e.Package).add(e, l)
	}
	for _, s := range all.ordered {
		if s.running != nil {
			return nil, s.running.errorf("%s starts here and never ends, so the output is cut off; "+
				"run the benchmarks again", s.pkg)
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

func (all *streams) of(pkg string) *stream {
	s := all.byPkg[pkg]
	if s == nil {
		s = &stream{pkg: pkg}
		all.byPkg[pkg] = s
		all.ordered = append(all.ordered, s)
	}
	return s
}

func (s *stream) add(e event, at line) {
	switch e.Action {
	case "start":
		s.running = &at
	case "output":
		s.write(e.Output, at)
	case "pass", "skip":
		if e.Test == "" {
			s.running = nil
		}
	case "fail", "build-fail":
		// The output need not say so: a process that is killed prints nothing.
		s.lines = append(s.lines, at.with("FAIL "+e.Package+e.ImportPath+" "+e.Test))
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
