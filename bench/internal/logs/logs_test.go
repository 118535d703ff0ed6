package logs

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

var stamps = map[string]string{
	"GitHub and Azure": "2026-03-02T09:00:04.5652004Z ",
	"gh":               "bench (ubuntu, 1.26)\tRun go test\t2026-03-02T09:00:04.5652004Z ",
	"GitLab":           "2026-03-02T09:00:04.565200Z 01O ",
	"Jenkins pipeline": "[2026-03-02T09:00:04.565Z] ",
	"Jenkins clock":    "09:00:04  ",
	"Jenkins date":     "2026-03-02 09:00:04  ",
	"Jenkins elapsed":  "09:00:04 00:00:01.250  ",
}

func stamped(text, stamp string) string {
	var log strings.Builder
	for l := range strings.Lines(text) {
		log.WriteString(stamp + l)
	}
	return log.String()
}

// asEvents ends an event at each tab and each line end.
func asEvents(text, pkg string) string {
	var events strings.Builder
	for l := range strings.Lines(text) {
		for piece := range strings.SplitAfterSeq(l, "\t") {
			encoded, _ := json.Marshal(event{Action: "output", Package: pkg, Output: piece}) // strings always encode
			events.WriteString(string(encoded) + "\n")
		}
	}
	return events.String()
}

func requireFault(t *testing.T, text string, number int, want string) {
	t.Helper()
	_, err := Parse("f.txt", []byte(text))
	require.ErrorContains(t, err, fmt.Sprintf("f.txt:%d: ", number), text)
	require.ErrorContains(t, err, want, text)
}

func TestWhatGoTestReallyPrints(t *testing.T) {
	times := map[string]float64{
		"a.BenchmarkPlain": 100, "a.BenchmarkLogs": 200, "a.BenchmarkPrints": 300, "a.BenchmarkDots": 400,
		"a.BenchmarkProgress": 500, "a.BenchmarkSub/n=1": 600, "b.BenchmarkPlain": 700,
	}
	want := map[string][]float64{}
	for name, ns := range times {
		want[name] = []float64{ns, ns}
		want[name+"-2"] = []float64{ns, ns}
	}
	skipped := map[string]string{
		"BenchmarkBare":       "no reason was given",
		"BenchmarkSkips":      "needs a GPU and a driver",
		"BenchmarkSub/size-2": "no reason was given",
		"BenchmarkSub/size-4": "too big",
		"BenchmarkSub":        "no more",
	}
	// Without -v, go test says nothing of a skip.
	for flag, wantSkipped := range map[string]map[string]string{"-v=false": {}, "-v": skipped, "-json": skipped} {
		t.Run(flag, func(t *testing.T) {
			args := []string{"test", flag, "-bench=.", "-benchtime=5x", "-cpu=1,2", "-count=2", "./..."}
			cmd := exec.CommandContext(t.Context(), "go", args...)
			cmd.Dir = "testdata/printing"
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, string(output))

			set := parse(t, string(output))
			got := map[string][]float64{}
			for _, b := range set.Benchmarks {
				got[strings.TrimPrefix(b.Package, "example.com/printing/")+"."+b.Name] = b.Values[samples.Wall]
				require.Equal(t, 5, b.Runs, b.Name)
			}
			require.Equal(t, want, got)
			require.Equal(t, wantSkipped, set.Skipped)
			for service, stamp := range stamps {
				// Jenkins's clock followed by the benchmark's own reads as two stamps.
				log := stamped(strings.ReplaceAll(string(output), "12:00:00 FAIL", "fail"), stamp)
				require.Equal(t, set, parse(t, "\ufeff"+log), service)
			}
		})
	}
}

func TestFaultsInLogsKeepTheFilesLineNumbers(t *testing.T) {
	const progress = "10%\r20%\r\x1b[0K\n"
	for _, stamp := range stamps {
		requireFault(t, stamped(progress+clean+"BenchmarkZ-2 \t 10\t 9\n", stamp), 12, "damaged or cut off")
		requireFault(t, stamped(progress+clean+"--- FAIL: BenchmarkZ\n", stamp), 12, "the run failed")
		events := asEvents("pkg: a\nBenchmarkZ-2 \t 10\t NaN ns/op\n", "a")
		requireFault(t, stamped("go: downloading\n"+events, stamp), 3, "has NaN")
	}
}

func TestGitLabContinuesALineOfTheSameStream(t *testing.T) {
	const streams = "01O goarch: amd64\n01O BenchmarkX \t 10\t 12\n01E a warning\n01O+34 ns/op\n"
	log := stamped(streams, "2026-03-02T09:00:04.565200Z ")
	require.Equal(t, []float64{1234}, parse(t, log).Benchmarks[0].Values[samples.Wall])
}

func TestSamplesOfTwoJobsOrStepsAreNotMixed(t *testing.T) {
	const result = "BenchmarkX \t 10\t 5 ns/op\n"
	github := stamps["GitHub and Azure"]
	requireFault(t, "go 1.25\tbench\t"+github+result+"go 1.26\tbench\t"+github+result, 2, "also has results at line 1")
	requireFault(t, stamped(result+"##[group]Run cat new.txt\n"+result, github), 3, "another job or step")
	require.Len(t, parse(t, stamped(result+"##[group]Run more\nBenchmarkY \t 1\t 2 ns/op\n", github)).Benchmarks, 2)
}

func TestAnUnknownPrefixIsRefused(t *testing.T) {
	requireFault(t, stamped("goarch: amd64\npkg: a\nBenchmarkX \t 10\t 5 ns/op\n", "#12 3.41 "), 3, `"#12 3.41 "`)
}

func TestAnIndentedPasteKeepsItsPackages(t *testing.T) {
	paste := stamped("pkg: a\nBenchmarkX 1 2 ns/op\npkg: b\nBenchmarkX 1 3 ns/op\n", "    ")
	require.Len(t, parse(t, paste).Benchmarks, 2)
}

func TestEventsOfPackagesMayAlternate(t *testing.T) {
	a := slices.Collect(strings.Lines(asEvents("pkg: a\nBenchmarkX \t 10\t 1 ns/op\n", "a")))
	b := slices.Collect(strings.Lines(asEvents("pkg: b\nBenchmarkX \t 20\t 2 ns/op\n", "b")))
	text := `{"ImportPath":"a","Action":"build-output","Output":"BenchmarkX 1 a linker's warning ns/op\n"}` + "\n"
	for i := range a {
		text += a[i] + "go: downloading\n" + `{"level":"info"}` + "\nfrom stderr" + b[i]
	}
	require.Equal(t, parse(t, "pkg: a\nBenchmarkX 10 1 ns/op\npkg: b\nBenchmarkX 20 2 ns/op\n"), parse(t, text))
}

func TestAnEventsKeysMayComeInAnyOrder(t *testing.T) {
	const sorted = `{"Output": "BenchmarkX 1 2 ns/op\n", "Package": "a", "Action": "output"}`
	require.Equal(t, parse(t, "BenchmarkX 1 2 ns/op\n"), parse(t, sorted))
}

func TestFaultsInEvents(t *testing.T) {
	whole := asEvents("pkg: a\n", "a")
	for last, want := range map[string]string{
		`{"Action":"fail","Package":"a","Test":"BenchmarkX"}`:        "the run failed (FAIL a BenchmarkX)",
		`{"ImportPath":"b [b.test]","Action":"build-fail"}`:          "the run failed (FAIL b [b.test])",
		`{"Action":"start","Package":"b"}`:                           "b starts here and never ends",
		`{"Action":"output","Package":"a","Output":"BenchmarkX \t"}`: "BenchmarkX is damaged or cut off",
		`{"Action":"output","Package":"a","Output":"Bench`:           "event of go test -json is damaged",
		`{"Time":"2026-03`:                           "event of go test -json is damaged",
		`ge":"a","Output":"BenchmarkX 1 2 ns/op\n"}`: "event of go test -json is damaged",
		`{"Time":"20{"Action":"pass","Package":"a"}`: "event of go test -json is damaged",
	} {
		requireFault(t, whole+last+"\n", 2, want)
	}
}

func TestLogLinesThatStartWithAName(t *testing.T) {
	for _, logged := range []string{
		"BenchmarkZ: warming up", "BenchmarkZ 3 items loaded", "BenchmarkX/n=1 done", "BenchmarkZ 1000",
		"BenchmarkZ: 3 4 items", "BenchmarkZ\tstarting", "BenchmarkZ took 5 ns/op", "Benchmark 1: ./tool",
		"BenchmarkX/size-8", "# BenchmarkZ-2 \t 10\t 9999 ns/op",
	} {
		text := strings.ReplaceAll(clean, "\nBenchmark", "\n"+logged+"\nBenchmark")
		require.Equal(t, parse(t, clean), parse(t, text), logged)
	}
}

func TestDamagedResultsAreRefused(t *testing.T) {
	for _, damaged := range []string{
		"BenchmarkZ-2", "BenchmarkZ-2 \t", "BenchmarkZ-2 \t 10", "BenchmarkZ-2 \t 10\t 9 n",
		"BenchmarkNew \t 10\t 9 ns/o",
		"BenchmarkZ-2 \t   1,000\t 9 ns/op", "BenchmarkZ-2 \t 10\t 9,5 ns/op", "BenchmarkZ-2 1O 9 ns/op",
		"BenchmarkZ-2,10,9 ns/op", "BenchmarkZ-2;10;9;ns/op", "BenchmarkZ-2 \t 10\t 9 ns/op\t 16",
		"BenchmarkZ-2 \tBenchmarkY-2 \t      10\t 6 ns/op",
		"BenchmarkZ-2 \thello\nBenchmarkY-2 \t      10\t 6 ns/op",
		"BenchmarkZ-2 \thello\nPASS\n      10\t 6 ns/op",
		"      10\t 6 ns/op", "markZ-2 \t      10\t 6 ns/op",
	} {
		requireFault(t, clean+damaged+"\nPASS\n", 11, "")
	}
	requireFault(t, "BenchmarkZ 10 9 ns/op\nBenchmarkZ 10 9\nPASS\n", 2, "cut off")
	requireFault(t, "BenchmarkZ \thello\n       7\t 1 ns/op\n      10\t 6 ns/op\n", 3, "belong to no benchmark")
}

func TestAFileCutAnywhereInAResultIsRefused(t *testing.T) {
	const result = "BenchmarkX/n=1-2   \t    1000\t      1234 ns/op\t      16 B/op\t       2 allocs/op"
	for end := 1; end < len(result); end++ {
		requireFault(t, result+"\n"+result[:end], 2, "cut off")
	}
	require.Len(t, parse(t, result+"\n"+result).Benchmarks[0].Values[samples.Wall], 2)
}

func TestAResultThatABenchmarkPrintsUnderVIsNotItsOwn(t *testing.T) {
	set := parse(t, "BenchmarkX\n    1000\t 1 ns/op\nBenchmarkX-2 \t 10\t 9 ns/op\n")
	require.Equal(t, []float64{9}, set.Benchmarks[0].Values[samples.Wall])
}

func TestSkipsAndTheirReasons(t *testing.T) {
	const result = "BenchmarkA-8 \t 1\t 2 ns/op\n"
	const none = "no reason was given"
	for text, want := range map[string]map[string]string{
		"--- SKIP: BenchmarkX-8\n    x.go:1: probing\n    x.go:2: why\n": {"BenchmarkX": "why"},
		"BenchmarkX-8 \t--- SKIP: BenchmarkX-8\n\tx.go:2: why\n":         {"BenchmarkX": "why"},
		"--- SKIP: BenchmarkX/a-8\n--- SKIP: BenchmarkX/a-4\n": {
			"BenchmarkX/a": none, "BenchmarkX/a-4": none,
		},
		"--- SKIP: BenchmarkX\n    x.go:1: why\n--- SKIP: BenchmarkY\n": {
			"BenchmarkX": "why", "BenchmarkY": none,
		},
		"--- BENCH: BenchmarkA-8\n    a.go:1: of A\n--- SKIP: BenchmarkX\n":       {"BenchmarkX": none},
		"--- SKIP: BenchmarkX\n--- BENCH: BenchmarkA-8\n    a.go:1: of A\n":       {"BenchmarkX": none},
		"BenchmarkX\n--- SKIP: BenchmarkX\nBenchmarkA\n    a.go:1: of A\n":        {"BenchmarkX": none},
		"BenchmarkX\n    x.go:1: why\n--- SKIP: BenchmarkX-8\n":                   {"BenchmarkX": "why"},
		"# skipped BenchmarkX first\n--- SKIP: BenchmarkX\n    x.go:1: why\n":     {"BenchmarkX": "first"},
		"--- SKIP: BenchmarkX\n    x.go:1: why\n# skipped BenchmarkX commented\n": {"BenchmarkX": "commented"},
	} {
		require.Equal(t, want, parse(t, result+text+"PASS\n").Skipped, text)
	}
}
