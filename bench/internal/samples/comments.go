package samples

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// Comment lines carry what results cannot. Each is a prefix, a benchmark's name, and the rest. They
// are not "key: value" lines, because one of those that differs would split benchstat's tables.
const (
	workloadPrefix = "# workload " // the rest is the hash and any marks
	skippedPrefix  = "# skipped "  // the reason
	warningPrefix  = "# warning "  // the warning
	basisPrefix    = "# basis "    // JSON
	partsPrefix    = "# parts "    // JSON
	callerPrefix   = "# calls "    // a callerFormat

	callerFormat = "agent=%q model=%q answered=%d refused=%d input=%d cached=%d output=%d nanousd=%d start-ns=%d took-ns=%d" +
		" failed=%d abandoned=%d unclosed=%d"
	// leastCallerFields is how many of those every stored result has.
	leastCallerFields = 10
)

func comment(prefix, benchmark, rest string) string { return prefix + benchmark + " " + rest + "\n" }

// A Workload identifies the work behind one of flowbench's benchmarks.
type Workload struct {
	Hash            string
	TimingDependent bool             // its exact metrics may vary
	Certainty       ledger.Certainty // of its cost
	Program         bool             // it is a user's program, run against the simulated provider
	Ablated         bool             // that program has an agent turned off, so it is not the one to judge
	Unrepeatable    bool             // two runs of that program with one seed may differ
}

// A mark is a word that follows the hash if its flag is set.
type mark struct {
	word string
	flag *bool
}

func (w *Workload) marks() []mark {
	return []mark{
		{"partly-priced", &w.Certainty.LowerBound},
		{"estimated", &w.Certainty.Estimated},
		{"program", &w.Program},
		{"ablated", &w.Ablated},
		{"unrepeatable", &w.Unrepeatable},
		{"timing-dependent", &w.TimingDependent}, // last, where earlier releases look for it
	}
}

// Comment returns the line that ties the workload to a benchmark.
func (w Workload) Comment(benchmark string) string {
	rest := w.Hash
	for _, m := range w.marks() {
		if *m.flag {
			rest += " " + m.word
		}
	}
	return comment(workloadPrefix, benchmark, rest)
}

// SkipComment returns the line that says why a benchmark did not run.
func SkipComment(benchmark, reason string) string {
	return comment(skippedPrefix, benchmark, strings.Join(strings.Fields(reason), " "))
}

// Comments returns the lines that tie the details to a benchmark.
func (d Details) Comments(benchmark string) string {
	var text strings.Builder
	for _, c := range d.Callers {
		fmt.Fprintf(&text, callerPrefix+"%s "+callerFormat+"\n",
			benchmark, c.Agent, c.Model, c.Answered, c.Refused, c.Input, c.Cached, c.Output, c.Cost, c.Start, c.Took,
			c.Failed, c.Abandoned, c.Unclosed)
	}
	if d.Basis != nil {
		basis, _ := json.Marshal(d.Basis) // strings and finite numbers always marshal
		text.WriteString(comment(basisPrefix, benchmark, string(basis)))
	}
	if d.Breakdown != nil {
		breakdown, _ := json.Marshal(d.Breakdown) // as above
		text.WriteString(comment(partsPrefix, benchmark, string(breakdown)))
	}
	for _, warning := range d.Warnings {
		text.WriteString(comment(warningPrefix, benchmark, doc.Message(warning)))
	}
	return text.String()
}

func parseCaller(text string) (c Caller, ok bool) {
	fields, _ := fmt.Sscanf(text, callerFormat,
		&c.Agent, &c.Model, &c.Answered, &c.Refused, &c.Input, &c.Cached, &c.Output, &c.Cost, &c.Start, &c.Took,
		&c.Failed, &c.Abandoned, &c.Unclosed)
	return c, fields >= leastCallerFields
}

// parseJSON returns nil for one that is damaged, as for none: nothing is then known of it.
func parseJSON[T Basis | Breakdown](text string) *T {
	var b T
	if json.Unmarshal([]byte(text), &b) != nil {
		return nil
	}
	return &b
}

// A Commentary is what the comments say of one benchmark.
type Commentary struct {
	Workload
	Details
}

// Comments holds each benchmark's commentary, under the name that the comments give it.
type Comments map[string]*Commentary

// anyPrefix matches the start of a line that may be one of those comments.
var anyPrefix = regexp.MustCompile(`^# \w+ `)

// Read takes a line, which need not be a comment. The reason for a skip goes into the set.
func (c Comments) Read(line string, set *Set) {
	prefix := anyPrefix.FindString(line)
	benchmark, rest, hasRest := strings.Cut(line[len(prefix):], " ")
	switch said := c[benchmark]; {
	case prefix == workloadPrefix:
		c.readWorkload(strings.Fields(line[len(prefix):]))
	case prefix == skippedPrefix:
		set.Skipped[benchmark] = rest
	case !hasRest || said == nil || !said.Program: // only a program has details
	case prefix == basisPrefix:
		said.Basis = parseJSON[Basis](rest)
	case prefix == partsPrefix:
		said.Breakdown = parseJSON[Breakdown](rest)
	case prefix == warningPrefix:
		said.Warnings = append(said.Warnings, rest)
	case prefix == callerPrefix:
		if caller, ok := parseCaller(rest); ok {
			said.Callers = append(said.Callers, caller)
		}
	}
}

// readWorkload takes a benchmark's name, its hash and any marks. They start its commentary anew.
func (c Comments) readWorkload(fields []string) {
	if len(fields) < 2 {
		return
	}
	benchmark := fields[0]
	w := Workload{Hash: fields[1]}
	for _, m := range w.marks() {
		*m.flag = slices.Contains(fields[2:], m.word)
	}
	if earlier := c[benchmark]; earlier != nil && earlier.Unrepeatable {
		w.Unrepeatable = true // one of a file's runs that shows it is enough
	}
	c[benchmark] = &Commentary{Workload: w}
}
