package verdict

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

func written(v View, markdown bool) string {
	var page doc.Doc
	v.Write(&page)
	if markdown {
		return page.Markdown()
	}
	return page.Text()
}

func row(name string, v Verdict, change float64, cause string) *Row {
	r := &Row{
		Benchmark: name, Unit: samples.Wall, Verdict: v, Fails: v == Regressed,
		Old: new(100.0), New: new(100 * (1 + change)), Change: &change, Low: new(change - 0.01), High: new(change + 0.01),
	}
	if cause != "" {
		r.Causes = []Cause{{Function: cause, File: "a.go", Line: 7}}
	}
	return r
}

func TestTheCulpritComesFirstAndTheRestIsACount(t *testing.T) {
	report := &Report{}
	for i := range 65 {
		report.Rows = append(report.Rows, row(fmt.Sprint("BenchmarkQuiet", i), Unchanged, 0, ""))
	}
	report.Rows = append(report.Rows, row("BenchmarkLittle", Regressed, 0.1, ""), row("BenchmarkCulprit", Regressed, 4, ""))

	text := written(View{Report: report}, false)
	require.Regexp(t, `note\nBenchmarkCulprit .*\nBenchmarkLittle .*\n\n65 rows are not shown: 65 unchanged`, text)
	require.NotContains(t, text, "Quiet")
	require.Equal(t, 65, strings.Count(written(View{Report: report, All: true}, false), "Quiet"))
}

func TestManyFailuresAreToldOnceForEachCause(t *testing.T) {
	report := &Report{}
	for i := range 30 {
		report.Rows = append(report.Rows, row(fmt.Sprint("Benchmark", i), Regressed, 1, "p.Common"))
	}
	report.Rows = append(report.Rows, row("BenchmarkLast", Regressed, 0.1, "p.Rare"))

	text := written(View{Report: report}, false)
	require.Equal(t, 2, strings.Count(text, "most likely"))
	require.Contains(t, text, "p.Common is also the first cause in 29 other rows")
	require.Contains(t, text, "most likely p.Rare (a.go:7)")
	require.True(t, strings.HasSuffix(text, "Failed: 31 regressed.\n"))
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	report := &Report{Rows: []*Row{row("BenchmarkA/<b>|x", Regressed, 1, "p.F\n<img>")}}
	for line := range strings.Lines(written(View{Report: report}, true)) {
		if !strings.HasPrefix(line, "    ") {
			require.NotContains(t, line, "<")
		}
	}
}
