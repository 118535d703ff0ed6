package samples

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// A Log collects samples, to be written as one file. Its benchmarks keep the
// order in which they were added, so that shuffling the rounds does not shuffle
// the tables.
type Log struct {
	Machine map[string]string
	Units   map[string]UnitInfo
	entries []*Entry
}

// An Entry is one benchmark in a log.
type Entry struct {
	Package string
	Name    string // without the GOMAXPROCS suffix
	Skipped string // why it has no samples

	workload Workload
	details  Details
	results  []benchfmt.Result
}

// Add appends an entry with no samples yet.
func (l *Log) Add(pkg, name string) *Entry {
	e := &Entry{Package: pkg, Name: name}
	l.entries = append(l.entries, e)
	return e
}

// Add appends b's last sample.
func (e *Entry) Add(b *Benchmark) {
	result := benchfmt.Result{Name: benchfmt.Name(strings.TrimPrefix(b.Name, NamePrefix)), Iters: b.Runs}
	for _, unit := range b.Units {
		values := b.Values[unit]
		result.Values = append(result.Values, benchfmt.Value{Value: values[len(values)-1], Unit: unit})
	}
	e.results = append(e.results, result)
	unrepeatable := e.workload.Unrepeatable || b.Unrepeatable // one sample that shows it is enough
	e.workload = b.Workload
	e.workload.Unrepeatable = unrepeatable
	e.details = b.Details
}

// Learn takes over what a set says about the machine and the units.
func (l *Log) Learn(s *Set) {
	if l.Machine == nil {
		l.Machine = map[string]string{}
	}
	if l.Units == nil {
		l.Units = map[string]UnitInfo{}
	}
	maps.Copy(l.Machine, s.Machine)
	maps.Copy(l.Units, s.Units)
}

// Bytes returns the log in the Go benchmark format: the comments, the units, and then the samples.
func (l *Log) Bytes() []byte {
	var out bytes.Buffer
	for _, e := range l.entries {
		out.WriteString(e.comment())
	}
	writer := benchfmt.NewWriter(&out)
	for _, record := range slices.Concat(l.unitRecords(), l.resultRecords()) {
		_ = writer.Write(record) // it fails only if the buffer does
	}
	return resultLine.ReplaceAllFunc(out.Bytes(), withoutExponents)
}

var (
	resultLine   = regexp.MustCompile(`(?m)^Benchmark.*`)
	exponentForm = regexp.MustCompile(` -?[\d.]+e[+-]\d+\b`)
)

// withoutExponents turns the writer's 2.2094e+07 into 22094000, as go test prints it.
// A bill can then be read in a diff, and by tools that take only digits.
func withoutExponents(line []byte) []byte {
	return exponentForm.ReplaceAllFunc(line, func(figure []byte) []byte {
		value, _ := strconv.ParseFloat(string(figure[1:]), 64) // the pattern matches only numbers
		return strconv.AppendFloat([]byte{' '}, value, 'f', -1, 64)
	})
}

func (e *Entry) comment() string {
	switch {
	case e.Skipped != "":
		return SkipComment(e.Name, e.Skipped)
	case e.workload.Hash != "":
		return e.workload.Comment(e.Name) + e.details.Comments(e.Name)
	}
	return ""
}

func (l *Log) unitRecords() []benchfmt.Record {
	var records []benchfmt.Record
	declare := func(unit, key, value string) {
		records = append(records, &benchfmt.UnitMetadata{
			UnitMetadataKey: benchfmt.UnitMetadataKey{Unit: unit, Key: key},
			OrigUnit:        unit,
			Value:           value,
		})
	}
	for _, unit := range slices.Sorted(maps.Keys(l.Units)) {
		info := l.Units[unit]
		if info.Assume != "" {
			declare(unit, "assume", info.Assume)
		}
		if info.Better != "" {
			declare(unit, "better", info.Better)
		}
	}
	return records
}

func (l *Log) resultRecords() []benchfmt.Record {
	var records []benchfmt.Record
	for _, e := range l.entries {
		config := l.config(e.Package)
		for _, result := range e.results {
			result.Config = config
			records = append(records, &result)
		}
	}
	return records
}

// config returns the "key: value" lines that stand above a package's samples.
func (l *Log) config(pkg string) []benchfmt.Config {
	var config []benchfmt.Config
	set := func(key, value string) {
		if value != "" {
			config = append(config, benchfmt.Config{Key: key, Value: []byte(value), File: true})
		}
	}
	for _, key := range MachineKeys {
		set(key, l.Machine[key])
	}
	set("pkg", pkg)
	return config
}
