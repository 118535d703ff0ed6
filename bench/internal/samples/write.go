package samples

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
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
	results  []string // a line for each sample
}

// Add appends an entry with no samples yet.
func (l *Log) Add(pkg, name string) *Entry {
	e := &Entry{Package: pkg, Name: name}
	l.entries = append(l.entries, e)
	return e
}

// Add appends b's last sample.
func (e *Entry) Add(b *Benchmark) {
	line := fmt.Sprintf("%s%s %d", NamePrefix, strings.TrimPrefix(b.Name, NamePrefix), b.Runs)
	for _, unit := range b.Units {
		values := b.Values[unit]
		line += " " + doc.Decimal(values[len(values)-1], -1) + " " + unit
	}
	e.results = append(e.results, line+"\n")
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
//
// It does not use benchfmt's writer, which has 2.2094e+07 for 22094000. In plain digits,
// as go test prints them, a bill can be read in a diff, and by tools that take only digits.
func (l *Log) Bytes() []byte {
	var out bytes.Buffer
	for _, e := range l.entries {
		out.WriteString(e.comment())
	}
	for _, unit := range slices.Sorted(maps.Keys(l.Units)) {
		if assume := l.Units[unit].Assume; assume != "" {
			fmt.Fprintf(&out, "Unit %s assume=%s\n", unit, assume)
		}
		if better := l.Units[unit].Better; better != "" {
			fmt.Fprintf(&out, "Unit %s better=%s\n", unit, better)
		}
	}
	var previous *Entry
	for _, e := range l.entries {
		if len(e.results) > 0 {
			out.WriteString(l.config(previous, e) + strings.Join(e.results, ""))
			previous = e
		}
	}
	return out.Bytes()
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

// config returns the "key: value" lines that change between two entries' samples. previous is nil for the first.
func (l *Log) config(previous, e *Entry) string {
	if previous != nil && previous.Package == e.Package {
		return ""
	}
	if previous != nil {
		return "\n" + strings.TrimSpace("pkg: "+e.Package) + "\n\n"
	}
	lines := ""
	for _, key := range MachineKeys {
		if l.Machine[key] != "" {
			lines += key + ": " + l.Machine[key] + "\n"
		}
	}
	if e.Package != "" {
		lines += "pkg: " + e.Package + "\n"
	}
	if lines == "" {
		return ""
	}
	return lines + "\n"
}
