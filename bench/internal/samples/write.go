package samples

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Log collects samples, to be written as one file. Its benchmarks are listed
// in a fixed order and each one's samples as they were taken, so that the
// shuffling of rounds does not shuffle the tables.
type Log struct {
	Machine map[string]string
	Units   map[string]UnitInfo
	Entries []*Entry
}

// An Entry is one benchmark in a log.
type Entry struct {
	Package string
	Name    string // without the GOMAXPROCS suffix
	Workload
	Skipped string
	lines   []string
}

// Add appends b's last sample.
func (e *Entry) Add(b *Benchmark) {
	line := fmt.Sprintf("%s\t%d", b.Name, b.Runs)
	for _, unit := range b.Units {
		values := b.Values[unit]
		line += "\t" + strconv.FormatFloat(values[len(values)-1], 'f', -1, 64) + " " + unit
	}
	e.Workload, e.lines = b.Workload, append(e.lines, line+"\n")
}

// Learn takes over what a set says about the machine and the units.
func (l *Log) Learn(s *Set) {
	if l.Machine == nil {
		l.Machine, l.Units = map[string]string{}, map[string]UnitInfo{}
	}
	maps.Copy(l.Machine, s.Machine)
	maps.Copy(l.Units, s.Units)
}

// Bytes returns the log in the Go benchmark format.
func (l *Log) Bytes() []byte {
	var out strings.Builder
	for _, key := range []string{"goos", "goarch", "cpu"} {
		if l.Machine[key] != "" {
			fmt.Fprintf(&out, "%s: %s\n", key, l.Machine[key])
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(l.Units)) {
		if info := l.Units[unit]; info != (UnitInfo{}) {
			out.WriteString("Unit " + unit)
			if info.Exact {
				out.WriteString(" assume=exact")
			}
			if info.Better != "" {
				out.WriteString(" better=" + info.Better)
			}
			out.WriteString("\n")
		}
	}
	pkg := ""
	for _, e := range l.Entries {
		if e.Package != pkg {
			pkg = e.Package
			out.WriteString("pkg: " + pkg + "\n")
		}
		if e.Skipped != "" {
			out.WriteString(SkipComment(e.Name, e.Skipped))
		} else if e.Hash != "" {
			out.WriteString(e.Comment(e.Name))
		}
		out.WriteString(strings.Join(e.lines, ""))
	}
	return []byte(out.String())
}
