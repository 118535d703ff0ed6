package logs

import (
	"regexp"
	"slices"
	"strings"
)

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
