package samples

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	failure     = regexp.MustCompile(`^\s*--- FAIL|^FAIL(\s|$)|^panic: |^fatal error: `)
	notAResult  = regexp.MustCompile(`^Benchmark(\p{Ll}|\s+\D)|^Unit\s[^=]*$`)
	colour      = regexp.MustCompile("\x1b\\[[0-9;]*m")
	procsSuffix = regexp.MustCompile(`-[1-9]\d*$`)
)

// Parse reads benchmark output. The file name is for messages. It refuses
// output that reports a failure, since the rest of it proves nothing.
func Parse(filename string, data []byte) (*Set, error) {
	s := &Set{Skipped: map[string]string{}, Machine: map[string]string{}, Units: map[string]UnitInfo{}}
	workloads := map[string]Workload{}
	text, err := s.sift(filename, data, workloads)
	if err != nil {
		return nil, err
	}
	byName := map[[2]string]*Benchmark{}
	reader := benchfmt.NewReader(bytes.NewReader(text), filename)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return nil, fmt.Errorf("%w; if the benchmark printed into its own result line, silence it or run it with -v", record)
		case *benchfmt.UnitMetadata:
			info := s.Units[record.OrigUnit]
			switch record.Key {
			case "assume":
				info.Exact = record.Value == "exact"
			case "better":
				info.Better = record.Value
			}
			s.Units[record.OrigUnit] = info
		case *benchfmt.Result:
			if err := s.add(record, byName); err != nil {
				return nil, err
			}
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	for i, b := range s.Benchmarks {
		suffix := procsSuffix.FindString(b.Name)
		if i == 0 {
			s.Procs = suffix
		} else if suffix != s.Procs {
			s.Procs = ""
		}
		b.Workload = cmp.Or(workloads[b.Name], workloads[strings.TrimSuffix(b.Name, suffix)])
	}
	return s, nil
}

// sift takes our comments out of the text, and blanks the log lines that
// benchfmt would mistake for something. Lines keep their numbers.
func (s *Set) sift(filename string, data []byte, workloads map[string]Workload) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	if bytes.Contains(data, []byte("n\x00c\x00h\x00m\x00")) {
		return nil, fmt.Errorf("%s:1: this looks like UTF-16 with no byte order mark; save it as UTF-8", filename)
	}
	var text bytes.Buffer
	number := 0
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")) {
		number++
		line = strings.TrimRight(strings.TrimPrefix(colour.ReplaceAllString(line, ""), "\ufeff"), " \t\n")
		if fields := strings.Fields(line); strings.HasPrefix(line, workloadPrefix) && len(fields) >= 4 {
			marks := fields[4:]
			workloads[fields[2]] = Workload{
				Hash: fields[3], TimingDependent: slices.Contains(marks, timingMark),
				PartlyPriced: slices.Contains(marks, partlyMark), Estimated: slices.Contains(marks, estimatedMark),
			}
		} else if rest, ok := strings.CutPrefix(line, skippedPrefix); ok {
			name, reason, _ := strings.Cut(rest, " ")
			s.Skipped[name] = reason
		}
		switch {
		case failure.MatchString(line):
			return nil, fmt.Errorf("%s:%d: the run failed (%s); fix that and run the benchmarks again", filename, number, strings.TrimSpace(line))
		case indented.MatchString(line):
			text.WriteString(strings.TrimSpace(line))
		case !notAResult.MatchString(line) && len(line) < bufio.MaxScanTokenSize-1:
			text.WriteString(line)
		}
		text.WriteByte('\n')
	}
	return text.Bytes(), nil
}

// indented is a result pasted from a Markdown code block.
var indented = regexp.MustCompile(`^\s+Benchmark\S+\s+\d+\s+[\d.]+ ns/op`)

// add copies what it keeps, because the reader reuses its result.
func (s *Set) add(r *benchfmt.Result, byName map[[2]string]*Benchmark) error {
	key := [2]string{r.GetConfig("pkg"), "Benchmark" + r.Name.String()}
	b := byName[key]
	if b == nil {
		b = &Benchmark{Package: key[0], Name: key[1]}
		byName[key], s.Benchmarks = b, append(s.Benchmarks, b)
	}
	b.Runs = r.Iters
	for _, v := range r.Values {
		value, unit := v.Value, v.Unit
		if v.OrigUnit != "" { // benchfmt converts ns to sec, except for a 0
			value, unit = v.OrigValue, v.OrigUnit
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			file, line := r.Pos()
			return fmt.Errorf("%s:%d: %s has %v for %s, which cannot be compared; leave a metric out where it is undefined",
				file, line, b.Name, value, unit)
		}
		b.Add(unit, value)
	}
	for _, key := range []string{"goos", "goarch", "cpu"} {
		if value := r.GetConfig(key); value != "" && !strings.Contains(s.Machine[key], value) {
			s.Machine[key] = strings.TrimPrefix(s.Machine[key]+" and "+value, " and ")
		}
	}
	return nil
}
