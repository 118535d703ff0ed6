package logs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

const clean = `goos: linux
Unit value/op assume=exact better=higher
pkg: a
# workload BenchmarkX/n=1 abc timing-dependent
BenchmarkX/n=1-2 	 10	 5.5 ns/op	 7 value/op
BenchmarkX/n=1-2 	 10	 0 ns/op	 7 value/op
# skipped BenchmarkY needs Linux
pkg: b
BenchmarkZ-2 	 10	 9 ns/op
PASS
`

func parse(t *testing.T, text string) *samples.Set {
	t.Helper()
	s, err := Parse("f.txt", []byte(text))
	require.NoError(t, err)
	return s
}

func TestResultsAsPeopleHaveThem(t *testing.T) {
	want := parse(t, clean)
	require.Equal(t, &samples.Benchmark{
		Package: "a", Name: "BenchmarkX/n=1-2", Runs: 10, Units: []string{samples.Wall, samples.Value},
		Values: map[string][]float64{samples.Wall: {5.5, 0}, samples.Value: {7, 7}}, Workload: samples.Workload{Hash: "abc", TimingDependent: true},
	}, want.Benchmarks[0], "a 0 stays with the other times")
	require.Equal(t, "BenchmarkZ", want.Name(want.Benchmarks[1]))
	require.Equal(t, map[string]string{"BenchmarkY": "needs Linux"}, want.Skipped)

	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	variants := []string{crlf, wide, "\ufeff" + clean, strings.ReplaceAll(clean, "\nBenchmark", "\n    Benchmark")}
	for _, between := range []string{
		"BenchmarkX/n=1", "    x_test.go:12: a log line", "Benchmarking is fun", "Benchmark results follow", "Unit tests passed",
		"commit: differs", "\x1b[32mok\x1b[0m  \ta\t1.0s", strings.Repeat("long ", 20_000),
	} {
		variants = append(variants, strings.ReplaceAll(clean, "\nBenchmark", "\n"+between+"\nBenchmark"))
	}
	for i, text := range variants {
		require.Equal(t, want, parse(t, text), i)
	}
}

func TestFaultsGetFileAndLine(t *testing.T) {
	for line, want := range map[string]string{
		"BenchmarkZ-2 \t 10\t NaN ns/op":   "has NaN for ns/op",
		"BenchmarkZ-2 \t 10\t +Inf x/op":   "has +Inf for x/op",
		"BenchmarkZ-2 \thello from inside": "printed into its own result line",
		"BenchmarkZ-2 \t 10\t 9":           "damaged or cut off",
		"    --- FAIL: BenchmarkZ-2":       "the run failed", // and then PASS, as with -count above 1
		"panic: oh":                        "the run failed",
	} {
		_, err := Parse("f.txt", []byte(clean+line+"\nPASS\n"))
		require.ErrorContains(t, err, "f.txt:11: ")
		require.ErrorContains(t, err, want)
	}
}

func TestALogKeepsEveryDigitAndReadsBack(t *testing.T) {
	set := parse(t, "Unit x/op assume=exact\npkg: a\nBenchmarkX 3 0.00012345678 ns/op 9007199254740991 x/op\n")
	var log samples.Log
	log.Learn(set)
	log.Add("a", "BenchmarkX").Add(set.Benchmarks[0])
	require.Equal(t, set, parse(t, string(log.Bytes())))
}

func TestALogKeepsPackagesWorkloadsAndSkips(t *testing.T) {
	set := parse(t, strings.Replace(clean, "BenchmarkX/n=1-2 \t 10\t 0 ns/op\t 7 value/op\n", "", 1))
	var log samples.Log
	log.Learn(set)
	for _, b := range set.Benchmarks {
		log.Add(b.Package, set.Name(b)).Add(b)
	}
	log.Add("a", "BenchmarkY").Skipped = "needs\nLinux"
	require.Equal(t, set, parse(t, string(log.Bytes())))
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(asEvents(clean, "a")))
	f.Add([]byte(stamped(clean, stamps["GitLab"])))
	f.Add([]byte(stamped(asEvents(clean, "a"), stamps["gh"])))
	f.Add([]byte("BenchmarkX-2 \thello\n       5\t 3 ns/op\n--- SKIP: BenchmarkY-2\n    y_test.go:1: why\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := Parse("f", data)
		if err != nil {
			require.Regexp(t, `^f:[1-9]\d*: `, err.Error())
			return
		}
		grouped := 0
		for _, g := range set.Groups() {
			grouped += len(g)
		}
		require.Len(t, set.Benchmarks, grouped)
		for _, b := range set.Benchmarks {
			require.NotEmpty(t, b.Units)
			require.Len(t, b.Values, len(b.Units))
		}
	})
}

func TestUnitLinesAddUpKeyByKey(t *testing.T) {
	before := parse(t, "Unit hits/op assume=exact better=higher\n")
	after := parse(t, "Unit ns/op assume=nothing\nUnit hits/op assume=nothing\nUnit tokens/op better=higher\n")
	units := samples.KnownUnits(before, after)
	require.Equal(t, samples.UnitInfo{Assume: "nothing", Better: "lower"}, units[samples.Wall])
	require.Equal(t, samples.UnitInfo{Assume: "nothing", Better: "higher"}, units["hits/op"])
	require.Equal(t, samples.UnitInfo{Assume: "exact", Better: "higher"}, units[samples.Tokens])
	for _, unit := range []string{"MB/s", "B/s"} {
		require.Equal(t, samples.UnitInfo{Better: "higher"}, units[unit])
	}
	require.Equal(t, samples.UnitInfo{Better: "lower"}, units["sec/op"])
}
