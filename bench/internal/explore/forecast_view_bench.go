package explore

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

var units = []string{
	samples.WorkflowP50, samples.WorkflowP95, samples.WorkflowP99, samples.Failed, samples.Refused,
	samples.Value, samples.Tokens, samples.Cost, samples.CostPerUseful,
}

// Bench returns the runs in the Go benchmark format, a line for each row and seed. One op is one run.
func (f *Forecast) Bench() []byte {
	var out bytes.Buffer
	for _, sentence := range slices.Concat(f.Premises(), f.Conclusions(), f.Caveats()) {
		fmt.Fprintln(&out, "# simulate:", doc.Safe(sentence))
	}
	for _, unit := range units {
		better := "lower"
		if unit == samples.Value {
			better = "higher"
		}
		// Elsewhere a bill is exact. Here it differs from seed to seed.
		fmt.Fprintf(&out, "Unit %s assume=nothing better=%s\n", unit, better)
	}
	for _, r := range f.Rows {
		name := f.benchName(r)
		for n := range f.Seeds {
			fmt.Fprintf(&out, "%s 1%s\n", name, metrics(r, r.RunOf(n)))
		}
	}
	return out.Bytes()
}

// metrics leaves out what is unknown or undefined, so that it is not taken for 0.
func metrics(r *Row, run *SeedRun) string {
	var line strings.Builder
	add := func(value int64, unit string) { fmt.Fprintf(&line, " %d %s", value, unit) }
	add(int64(run.Time), samples.Wall)
	if run.Latency.Succeeded > 0 {
		add(int64(run.Latency.P50), samples.WorkflowP50)
		add(int64(run.Latency.P95), samples.WorkflowP95)
		add(int64(run.Latency.P99), samples.WorkflowP99)
	}
	add(run.Latency.Workflows-run.Latency.Succeeded, samples.Failed)
	add(run.Refused, samples.Refused)
	if isValued(r) {
		add(run.Totals.Value, samples.Value)
	}
	add(run.Totals.Usage.TotalTokens(), samples.Tokens)
	if !isPriced(r) {
		return line.String()
	}
	add(int64(run.Totals.Cost), samples.Cost)
	if cost, ok := run.Totals.CostPerUseful(); ok {
		add(int64(cost), samples.CostPerUseful)
	}
	return line.String()
}

// procsSuffix matches the end of a name that benchstat would take for GOMAXPROCS, as that of gpt-4.
var procsSuffix = regexp.MustCompile(`-(\d+)$`)

// benchName leaves out the fixed settings, so that benchstat compares two files that differ in them.
func (f *Forecast) benchName(r *Row) string {
	name := "BenchmarkSimulate/scenario=" + escape(f.Scenario)
	for _, s := range r.Varied {
		name += "/" + escape(s.Path) + "=" + escape(s.Value)
	}
	return procsSuffix.ReplaceAllString(name, "%2D$1")
}

// escape writes whatever could end a name or a part of one as a URL would: 2/s is 2%2Fs.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+*", r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}
