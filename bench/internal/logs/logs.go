// Package logs reads benchmark results out of whatever go test printed them into: plain output,
// -json, or a CI log. It is apart from package samples so that a user's benchmark does not compile it.
package logs

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// maxFileSize bounds a file of results, which is held in memory several times over.
const maxFileSize = 128 << 20

// ReadFile returns a file or a pipe that is within maxFileSize.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %d MB for results; keep only the part with the benchmarks", path, maxFileSize>>20)
	}
	return data, err
}

// Parse reads the output of go test -bench, plain or -json, by itself or in a
// CI log. The file name is for messages. It refuses output that reports a
// failure, since the rest of it proves nothing, and output with a damaged result.
func Parse(filename string, data []byte) (*samples.Set, error) {
	p := parser{set: samples.NewSet(), byID: map[id]*samples.Benchmark{}, first: map[id]line{}, comments: samples.Comments{}}
	if err := p.parse(data); err != nil {
		return nil, fmt.Errorf("%s:%w", filename, err)
	}
	return p.set, nil
}

// An id tells benchmarks apart, as two packages may use one name.
type id struct{ pkg, name string }

// A parser builds the set of one file. Its errors start with a line's number.
type parser struct {
	set      *samples.Set
	byID     map[id]*samples.Benchmark
	first    map[id]line // each benchmark's first result
	comments samples.Comments
}

func (p *parser) parse(data []byte) error {
	lines, err := outputLines(data)
	if err != nil {
		return err
	}
	sifted, err := sift(lines)
	if err != nil {
		return err
	}
	for _, l := range lines {
		p.comments.Read(strings.TrimRight(l.text, " \t"), p.set)
	}
	if err := p.readRecords(sifted.kept); err != nil {
		return err
	}
	for _, l := range sifted.lone {
		if slices.ContainsFunc(p.set.Benchmarks, func(b *samples.Benchmark) bool { return b.Name == l.text }) {
			return damagedResult(l, l.text)
		}
	}
	addSkips(p.set, sifted.messages.skips)
	p.finish()
	return nil
}

func (p *parser) readRecords(lines []line) error {
	var text strings.Builder
	for _, l := range lines {
		if len(l.text) >= bufio.MaxScanTokenSize-1 { // benchfmt would stop there
			return l.errorf("this line is too long to be a result or a setting; remove it")
		}
		text.WriteString(l.text + "\n")
	}
	reader := benchfmt.NewReader(strings.NewReader(text.String()), "")
	for reader.Scan() {
		_, position := reader.Result().Pos()
		l := lines[position-1]
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			return l.errorf("%s; correct this line or remove it", record.Msg)
		case *benchfmt.UnitMetadata:
			p.addUnit(record)
		case *benchfmt.Result:
			if err := p.addResult(record, l); err != nil {
				return err
			}
			p.addMachine(record)
		}
	}
	return reader.Err()
}

func (p *parser) addUnit(m *benchfmt.UnitMetadata) {
	info := p.set.Units[m.OrigUnit]
	switch m.Key {
	case "assume":
		info.Assume = m.Value
	case "better":
		info.Better = m.Value
	}
	p.set.Units[m.OrigUnit] = info
}

// addResult copies what it keeps, because the reader reuses r.
func (p *parser) addResult(r *benchfmt.Result, l line) error {
	key := id{pkg: r.GetConfig("pkg"), name: samples.NamePrefix + r.Name.String()}
	b := p.byID[key]
	if b == nil {
		b = &samples.Benchmark{Package: key.pkg, Name: key.name}
		p.byID[key] = b
		p.first[key] = l
		p.set.Benchmarks = append(p.set.Benchmarks, b)
	}
	// Two steps may have measured different code, or one may have printed the other's samples again.
	if first := p.first[key]; first.step != l.step {
		return l.errorf("%s also has results at line %d, in another job or step; "+
			"keep only the part of the log that is to be compared", b.Name, first.number)
	}
	earlier := b.Units
	var units []string
	b.Runs = r.Iters
	for _, v := range r.Values {
		value, unit := asWritten(v)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return l.errorf("%s has %v for %s, which cannot be compared; leave a metric out where it is undefined",
				b.Name, value, unit)
		}
		b.Add(unit, value)
		units = append(units, unit)
	}
	if endsTooSoon(l, units, earlier) {
		return damagedResult(l, b.Name)
	}
	return nil
}

// asWritten undoes benchfmt's conversion of ns to sec. That leaves a 0 alone,
// and so would part it from the other samples.
func asWritten(v benchfmt.Value) (float64, string) {
	if v.OrigUnit != "" {
		return v.OrigValue, v.OrigUnit
	}
	return v.Value, v.Unit
}

// addMachine keeps every value of a key, so that a file from two machines matches neither.
func (p *parser) addMachine(r *benchfmt.Result) {
	for _, key := range samples.MachineKeys {
		value := r.GetConfig(key)
		known := p.set.Machine[key]
		switch {
		case strings.Contains(known, value):
		case known == "":
			p.set.Machine[key] = value
		default:
			p.set.Machine[key] = known + " and " + value
		}
	}
}

// finish finds the suffix that all names share, and gives each benchmark its workload.
func (p *parser) finish() {
	for i, b := range p.set.Benchmarks {
		suffix := procsSuffix.FindString(b.Name)
		if i == 0 {
			p.set.Procs = suffix
		} else if suffix != p.set.Procs {
			p.set.Procs = ""
		}
		// A comment's name has no GOMAXPROCS suffix, but may end in what looks like one.
		said := cmp.Or(p.comments[b.Name], p.comments[strings.TrimSuffix(b.Name, suffix)], &samples.Commentary{})
		b.Workload = said.Workload
		b.Details = said.Details
	}
}
