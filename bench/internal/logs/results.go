package logs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// go test writes a result in two parts. The head is the name, at least one space and a tab. The figures
// are the iteration count, eight wide, and then a tab before each value. Without -v the benchmark runs
// between the two, so whatever it prints lands there.
const (
	namePattern = `Benchmark(?:[^\p{Ll}\s]\S*)?`
	countWidth  = 8
)

var (
	head        = regexp.MustCompile(`(` + namePattern + `) +\t`)
	nameAtStart = regexp.MustCompile(`^` + namePattern + `(\s|$)`)
	procsSuffix = regexp.MustCompile(`-[1-9]\d*$`)

	countAtStart = regexp.MustCompile(`^ *\d+\t`)
	figuresAtEnd = regexp.MustCompile(`(\d+)(?:\t *\S+ \S+)+\s*$`)
	timedFigures = regexp.MustCompile(`^\s*\d+\s+[\d.]+ ns/op|\d\t *[\d.]+ ns/op`)
	goMetric     = regexp.MustCompile(`\d[\s"',;|]*(ns/op|B/op|allocs/op|MB/s)`)
)

func withoutProcs(name string) string { return procsSuffix.ReplaceAllString(name, "") }

func isNumber(field string) bool {
	_, err := strconv.ParseFloat(field, 64)
	return err == nil
}

// areFigures reports whether the text is an iteration count and then values with units.
func areFigures(text string) bool {
	fields := strings.Fields(text)
	if len(fields) < 3 || len(fields)%2 == 0 {
		return false
	}
	for pair := range slices.Chunk(fields[1:], 2) {
		if !isNumber(pair[0]) || isNumber(pair[1]) {
			return false
		}
	}
	_, err := strconv.Atoi(fields[0])
	return err == nil
}

// figuresAfterPrinting returns the figures that end a line, if they are laid out exactly as go test does it.
func figuresAfterPrinting(text string) (figures string, found bool) {
	at := figuresAtEnd.FindStringSubmatchIndex(text)
	if at == nil {
		return "", false
	}
	figures = text[at[0]:]
	digits := at[3] - at[2]
	padding := strings.Repeat(" ", max(countWidth-digits, 0))
	before := text[:at[0]]
	padded := strings.HasSuffix(before, padding) || strings.TrimSpace(before) == ""
	return figures, padded && areFigures(figures)
}

// meantAsResult tells a result, whole or damaged, from a log line that starts with a benchmark's name.
// It is for lines with no head. tabbed says that the file's results do have one.
func meantAsResult(name, rest string, tabbed bool) bool {
	fields := strings.Fields(rest)
	if strings.ContainsAny(name, ",;|") && goMetric.MatchString(name+rest) {
		return true // another separator has taken the place of white space
	}
	if len(fields) == 0 {
		return false
	}
	if strings.HasSuffix(samples.Function(name), ":") {
		return false // no function has such a name
	}
	if areFigures(rest) {
		return true
	}
	if goMetric.MatchString(rest) {
		counted := strings.ContainsAny(fields[0], "0123456789")
		return counted || procsSuffix.MatchString(name) || strings.Contains(rest, "\t")
	}
	// Among results with tabs, "BenchmarkX 1000" is a benchmark that printed b.N.
	if tabbed && !strings.Contains(rest, "\t") {
		return false
	}
	return isNumber(fields[0]) && (len(fields) == 1 || isNumber(fields[1]))
}

// goUnits are those that the testing package reports by itself.
var goUnits = []string{"ns/op", "MB/s", "B/op", "allocs/op"}

// endsTooSoon reports whether a well-formed result has lost its end. units are
// its own, and earlier are those of the benchmark's samples before it.
func endsTooSoon(l line, units, earlier []string) bool {
	last := units[len(units)-1]
	startsWithLast := func(unit string) bool { return unit != last && strings.HasPrefix(unit, last) }
	switch {
	case l.open && len(units) < len(earlier):
		return true
	case slices.Contains(earlier, last):
		return false
	case slices.ContainsFunc(goUnits, startsWithLast) && (l.open || strings.Contains(last, "/")):
		return true
	}
	return len(units) <= len(earlier) && startsWithLast(earlier[len(units)-1])
}
