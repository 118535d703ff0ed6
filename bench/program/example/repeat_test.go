package example_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// simulatedUnits are those that follow from the seed. The others are real time and memory.
var simulatedUnits = []string{
	"p50-ns/workflow", "p95-ns/workflow", "calls/op", "refused/op", "failed/op", "value/op", "tokens/op", "nanousd/op", "nanousd/useful",
}

func TestTwentyRunsUnderARateLimitGiveTheSameFigures(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0],
		"-test.run=^$", "-test.bench=^BenchmarkService$", "-test.benchtime=1x", "-test.count=10", "-test.cpu=1,2")
	// FLOWBENCH_PAIRED leaves out the second run with which each would check itself.
	cmd.Env = append(os.Environ(), "FLOWBENCH_SEED=1", "FLOWBENCH_SAVE=", "FLOWBENCH_PAIRED=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	var runs []map[string]string
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "BenchmarkService") && strings.Contains(line, "ns/op") {
			runs = append(runs, simulatedFigures(line))
		}
	}
	require.Len(t, runs, 20, "%s", output)
	require.Len(t, runs[0], len(simulatedUnits))
	require.NotEqual(t, "0", runs[0]["refused/op"], "the calls have to compete")
	for _, run := range runs[1:] {
		require.Equal(t, runs[0], run)
	}
}

// simulatedFigures reads a benchmark's line, in which each unit follows its figure.
func simulatedFigures(line string) map[string]string {
	figures := map[string]string{}
	words := strings.Fields(line)
	for i, word := range words {
		if slices.Contains(simulatedUnits, word) {
			figures[word] = words[i-1]
		}
	}
	return figures
}
