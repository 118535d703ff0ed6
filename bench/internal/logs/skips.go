package logs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

var (
	// logLine is the first line of a message from b.Log or b.Skip. It may follow printing that had no line end.
	logLine = regexp.MustCompile(`^(?:\s+|\S[^\t]*?    )\S+\.go:\d+:(?: (.*)|$)`)
	// outcomeLine stands above a benchmark's messages, or with -v below them.
	outcomeLine = regexp.MustCompile(`--- (SKIP|BENCH|PASS): (\S+)`)
)

// A skip is a "--- SKIP" line with its reason.
type skip struct {
	name   string
	exact  bool // the name is known to have no GOMAXPROCS suffix
	reason string
}

// A messageReader follows the messages of b.Log and b.Skip. A skip's reason is
// the last message of its own benchmark.
type messageReader struct {
	skips []*skip

	last   string // the latest message that no outcome line has claimed
	owner  *skip  // claims the messages that follow
	inside bool   // the line before was part of a message
	indent int    // of that message's first line
}

// readMessage reports whether the line is part of a message.
func (m *messageReader) readMessage(l line) bool {
	message := &m.last
	if m.owner != nil {
		message = &m.owner.reason
	}
	if m.inside && len(l.indent()) > m.indent {
		*message += " " + l.text
		return true
	}
	first := logLine.FindStringSubmatch(l.text)
	m.inside = first != nil
	if first == nil {
		m.owner = nil
		return false
	}
	m.indent = cmp.Or(len(l.indent()), len("    "))
	*message = first[1]
	return true
}

// readOutcome takes an outcome line. Only -v announces a benchmark, by printing its name as it starts.
func (m *messageReader) readOutcome(outcome, name string, announced map[string]bool) {
	s := &skip{name: name, exact: announced[name], reason: m.last}
	if outcome == "SKIP" && strings.HasPrefix(name, samples.NamePrefix) {
		m.skips = append(m.skips, s)
	}
	m.forget()
	if !announced[name] && !announced[withoutProcs(name)] {
		m.owner = s
	}
}

// forget drops the latest message, as what follows is another benchmark's.
func (m *messageReader) forget() { m.last = "" }

// addSkips leaves the reasons from comments as they are. It needs the set's results.
func addSkips(s *samples.Set, skips []*skip) {
	suffixes := map[string]bool{}
	for _, b := range s.Benchmarks {
		suffixes[procsSuffix.FindString(b.Name)] = true
	}
	for _, skipped := range skips {
		name := skipped.name
		// A sub-benchmark's own name may end in what looks like a suffix.
		ownEnding := strings.Contains(name, "/") && len(suffixes) > 0 && !suffixes[procsSuffix.FindString(name)]
		if !skipped.exact && !ownEnding {
			name = withoutProcs(name)
		}
		reason := strings.Join(strings.Fields(skipped.reason), " ")
		s.Skipped[name] = cmp.Or(s.Skipped[name], reason, "no reason was given")
	}
}
