package gotool

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFlagsGoWhereGoTestWouldPutThem(t *testing.T) {
	flags, err := ParseFlags(strings.Fields("-scenario a.yaml --tags a,b -race -short -test.parallel 3 -cpu=1,2,1 " +
		"-count 5 -v -ldflags=-X=a=b -bench A -benchtime 10x -timeout 1m -test.cpuprofile p -args -short"))
	require.NoError(t, err)
	require.Equal(t, Flags{
		Build: []string{"-tags=a,b", "-race"},
		Link:  "-X=a=b",
		Test:  strings.Fields("-test.short -test.parallel=3 -scenario a.yaml -test.cpuprofile p -short"),
		CPUs:  []int{1, 2},
		Bench: "A", Benchtime: "10x", Timeout: time.Minute,
	}, flags)

	for args, want := range map[string]string{
		"-tags": "needs a value", "-cpu 0": "write numbers", "-benchtime 10": "a count such as", "-timeout soon": "a duration",
		"-cover": "leave it out",
	} {
		_, err := ParseFlags(strings.Fields(args))
		require.ErrorContains(t, err, want)
	}
}

func TestLinkFlagsAreFoundInGOFLAGS(t *testing.T) {
	require.Equal(t, "-X a=b", linkFlagsIn("-mod=mod -ldflags=-s '-ldflags=-X a=b'"))
	require.Empty(t, linkFlagsIn("-mod=mod"))
}

func TestASuffixIsToldFromTheEndOfAName(t *testing.T) {
	names := readTranscript("BenchmarkA\nBenchmarkA/size\nBenchmarkA/size \t1\t5 ns/op\n" +
		"no newlineBenchmarkA/size-2\nBenchmarkA/size-2 \t1\t5 ns/op\n" +
		"BenchmarkB\nprintedBenchmarkB-3 \t1\t5 ns/op\n").names
	require.Equal(t, map[string]string{
		"BenchmarkA/size": "BenchmarkA/size", "BenchmarkA/size-2": "BenchmarkA/size-2", "BenchmarkB-3": "BenchmarkB",
	}, names)
}

func TestTheCulpritIsTheBenchmarkThatWasRunning(t *testing.T) {
	for output, want := range map[string]string{
		"BenchmarkA\nBenchmarkA/x\n--- FAIL: BenchmarkA/x\nBenchmarkA/y\n--- FAIL: BenchmarkA\n": "BenchmarkA/x",
		"BenchmarkA\n--- FAIL: BenchmarkA-2\n":                                                   "BenchmarkA",
		"BenchmarkA\nsee BenchmarkB\npanic: oh\n\nm.BenchmarkC.func1(0x1?)\nBenchmarkD\n":        "BenchmarkA",
		"panic: in init\n": "",
	} {
		require.Equal(t, want, readTranscript(output).culprit, output)
	}
}
