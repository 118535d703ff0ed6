package gotool

import (
	"regexp"
	"slices"
	"strings"
)

// The lines that a test binary prints under -v. Each may follow printing that lacks a newline.
var (
	// Before a benchmark runs, it is announced by its name, with no GOMAXPROCS suffix.
	announcement = regexp.MustCompile(`(Benchmark[\pL\pN_]*(/\S*)?)$`)
	resultLine   = regexp.MustCompile(`(Benchmark\S*) *\t`)
	failLine     = regexp.MustCompile(`--- FAIL: (Benchmark\S*)`)

	crashLine   = regexp.MustCompile(`^(panic|fatal error): `)
	logLine     = regexp.MustCompile(`^\s+\S+\.go:\d+: `)
	routineLine = regexp.MustCompile(`^(goos: |goarch: |pkg: |cpu: |Unit |# |Benchmark\S*( *\t *\d.*)?$)`)
	procsSuffix = regexp.MustCompile(`-\d+$`)
)

// A transcript is what the output of one run says beside its results.
type transcript struct {
	// names maps a result's name to the one that -bench matches. A program may set
	// GOMAXPROCS itself, so the suffix is known only from the announcements.
	names map[string]string
	// culprit is the benchmark that failed first or, if none did, the last to start.
	culprit string
}

func readTranscript(output string) transcript {
	t := transcript{names: map[string]string{}}
	announced := map[string]int{} // the number of the latest line to announce each name
	asAnnounced := func(printed string) string {
		short := procsSuffix.ReplaceAllString(printed, "")
		if announced[short] >= announced[printed] {
			return short
		}
		return printed
	}

	failed := false
	for i, line := range strings.Split(output, "\n") {
		result := resultLine.FindStringSubmatch(line)
		failure := failLine.FindStringSubmatch(line)
		start := announcement.FindStringSubmatch(line)
		switch {
		case logLine.MatchString(line):
		case result != nil:
			t.names[result[1]] = asAnnounced(result[1])
		case failure != nil && !failed:
			t.culprit = asAnnounced(failure[1])
			failed = true
		case crashLine.MatchString(line):
			failed = true // the stack that follows names benchmarks too
		case start != nil && !strings.Contains(line, "--- "):
			announced[start[1]] = i + 1
			if !failed && start[1] == line {
				t.culprit = start[1]
			}
		}
	}
	return t
}

// reportsFailure is needed because testing can print a failure and still exit 0.
func reportsFailure(output string) bool { return failLine.MatchString(output) }

// complaints returns a failed run's output, without the lines that every run has. Of a long one it
// keeps the start, where a panic is, and the end, where a failure follows a program's own logging.
func complaints(output string) string {
	const kept = 15 // at each end
	lines := strings.Split(strings.TrimSpace(output), "\n")
	lines = slices.DeleteFunc(lines, routineLine.MatchString)
	if len(lines) > 2*kept {
		lines = slices.Replace(lines, kept, len(lines)-kept, "...")
	}
	return strings.Join(lines, "\n")
}
