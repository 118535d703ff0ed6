package command

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An output keeps what matters of all that a command prints, in bounded memory. As a writer it is the standard error.
type output struct {
	mu   sync.Mutex
	tail []byte // of both streams
	// These are of the standard output.
	first     time.Time
	line      []byte // the start of the one that is being printed
	valueLine string // the last
	// These are kept only if asked for: its start, and a checksum of the rest.
	keepsText bool
	start     []byte
	rest      uint32
}

const (
	tailBytes, tailLines = 2000, 20
	valuePrefix          = "flowbench-value:"
	longestValueLine     = 100
	mostKept             = 1 << 20
)

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail, data[max(0, len(data)-tailBytes):]...)
	o.tail = o.tail[max(0, len(o.tail)-tailBytes):]
	return len(data), nil
}

type standardOutput struct{ *output }

func (o standardOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	if o.first.IsZero() && len(data) > 0 {
		o.first = time.Now()
	}
	if o.keepsText {
		kept := min(len(data), mostKept-len(o.start))
		o.start, o.rest = append(o.start, data[:kept]...), crc32.Update(o.rest, crc32.IEEETable, data[kept:])
	}
	for line := range bytes.Lines(data) {
		o.line = append(o.line, line[:min(len(line), longestValueLine-len(o.line))]...)
		if line[len(line)-1] == '\n' {
			o.endLine()
		}
	}
	o.mu.Unlock()
	return o.output.Write(data)
}

// colours are the codes with which a logger may paint a line, or a number in it.
var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

func (o *output) endLine() {
	if bytes.Contains(o.line, []byte(valuePrefix)) {
		if line := strings.TrimSpace(colours.ReplaceAllString(string(o.line), "")); strings.HasPrefix(line, valuePrefix) {
			o.valueLine = line
		}
	}
	o.line = o.line[:0]
}

func (o *output) firstTime() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.first
}

func (o *output) printed() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return fmt.Sprintf("%s\n%x", o.start, o.rest)
}

func (o *output) value() (value int64, isKnown bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endLine()
	if o.valueLine == "" {
		return 0, false, nil
	}
	// So that the values of all arrivals add up to a number that a benchmark line holds exactly.
	const largest = 1e11
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimPrefix(o.valueLine, valuePrefix)), 64)
	if err != nil || number != float64(int64(number)) || max(number, -number) > largest {
		return 0, false, fmt.Errorf("printed %q; give a whole number of up to 11 digits, and scale a fraction up", o.valueLine)
	}
	return int64(number), true, nil
}

// end returns the last lines.
func (o *output) end() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(colours.ReplaceAllString(string(o.tail), ""), "")), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
