package logs

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger/input"
)

// A line is one line of what go test printed, and where the file has it.
type line struct {
	text   string
	number int  // in the file; several lines may share one
	step   int  // differs between the steps of a CI run
	open   bool // the file ends in this line, with no line end
}

// errorf returns an error that starts with the line's number. [Parse] puts the file's name before that.
func (l line) errorf(format string, args ...any) error {
	return fmt.Errorf("%d: %s", l.number, fmt.Sprintf(format, args...))
}

// with returns other text at the same place in the file.
func (l line) with(text string) line {
	l.text = text
	return l
}

// indent returns the white space that the line starts with.
func (l line) indent() string {
	return strings.TrimSuffix(l.text, strings.TrimLeft(l.text, " \t"))
}

// invisible matches a terminal's codes for colour and erasing, which gh spells
// with a caret, and the byte order marks that are left where files were joined.
var invisible = regexp.MustCompile(`(\x1b|\^\[)\[[0-9;]*[mK]|\x{feff}`)

// outputLines returns what go test printed, without what a CI service or -json wrapped it in.
func outputLines(data []byte) ([]line, error) {
	lines, err := decode(data)
	if err != nil {
		return nil, err
	}
	lines, err = unpackEvents(removeStamps(lines))
	if err != nil {
		return nil, err
	}
	return splitAtReturns(lines), nil
}

// decode returns the file's lines in UTF-8. PowerShell writes UTF-16.
func decode(data []byte) ([]line, error) {
	data, err := input.ReadText(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, line{number: 1}.errorf("%v", err)
	}
	text := string(data)
	// Beside newlines, a lone return is a progress bar's, and editors do not count it as a line.
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	var lines []line
	for raw := range strings.Lines(text) {
		lines = append(lines, line{
			text:   invisible.ReplaceAllString(strings.TrimRight(raw, "\r\n"), ""),
			number: len(lines) + 1,
			open:   !strings.HasSuffix(raw, "\n"),
		})
	}
	return lines, nil
}

// splitAtReturns parts the texts that a terminal would have written over one another.
func splitAtReturns(lines []line) []line {
	var split []line
	for _, l := range lines {
		for text := range strings.SplitSeq(l.text, "\r") {
			split = append(split, l.with(text))
		}
	}
	return split
}

const (
	datePattern  = `\d{4}-\d\d-\d\d`
	clockPattern = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
	zonePattern  = `(?:Z|[+-]\d\d:?\d\d)?`
	timePattern  = datePattern + `T` + clockPattern + zonePattern
)

var (
	// stamp matches what a CI service puts before each line.
	stamp = regexp.MustCompile(`^(?:` + strings.Join([]string{
		// GitLab
		timePattern + ` (?P<stream>[0-9a-f]{2}[OE])(?:(?P<continues>\+)| |$)`,
		// GitHub and Azure. gh adds the job and the step.
		`(?P<step>[^\t]*\t[^\t]*\t)?` + timePattern + `(?: |$)`,
		// A Jenkins pipeline
		`\[(?:` + datePattern + `[T ])?` + clockPattern + zonePattern + `\](?: |$)`,
		// Other Jenkins jobs: the clock, the time elapsed, or both
		`(?:(?:` + datePattern + ` )?` + clockPattern + `(?:  ?|$)){1,2}`,
	}, "|") + `)`)
	streamGroup    = stamp.SubexpIndex("stream")
	continuesGroup = stamp.SubexpIndex("continues")
	stepGroup      = stamp.SubexpIndex("step")

	// stepStart is the first line of a step at GitHub or Azure.
	stepStart = regexp.MustCompile(`^##\[group\]Run |^##\[section\]Starting: `)
	// fromGoTest matches lines that a benchmark's own logger would not write.
	fromGoTest = regexp.MustCompile(`^goarch: |^Benchmark\S*\s+\d+\s+\S+ ns/op`)
)

// removeStamps takes the times off a CI log. It leaves other files as they are,
// so that a benchmark which logs "12:00:00 FAIL" has not failed.
func removeStamps(lines []line) []line {
	if !slices.ContainsFunc(lines, isStampedOutput) {
		return lines
	}
	var bare []line
	latest := map[string]int{} // the index in bare of each GitLab stream's last line
	stepName := ""
	step := 0
	for _, l := range lines {
		m := stamp.FindStringSubmatch(l.text)
		if m == nil {
			l.step = step
			bare = append(bare, l)
			continue
		}
		l.text = strings.TrimPrefix(l.text, m[0])
		if m[stepGroup] != stepName || stepStart.MatchString(l.text) {
			stepName = m[stepGroup]
			step++
		}
		l.step = step

		stream := m[streamGroup]
		if i, begun := latest[stream]; begun && m[continuesGroup] != "" {
			bare[i].text += l.text
			bare[i].open = l.open
			continue
		}
		latest[stream] = len(bare)
		bare = append(bare, l)
	}
	return bare
}

func isStampedOutput(l line) bool {
	found := stamp.FindString(l.text)
	text := strings.TrimPrefix(l.text, found)
	return found != "" && (fromGoTest.MatchString(text) || findEvent(text) != nil)
}
