package logs

import (
	"bytes"
	"fmt"
	"regexp"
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
