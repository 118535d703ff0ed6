package verdict

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// program returns one sample of a program's benchmark.
func program(marks, figures string) string {
	return fmt.Sprintf("%s# workload BenchmarkA 12ab program %s\nBenchmarkA 1 1000 calls/op %s\n", samples.ProgramUnitLines, marks, figures)
}

func TestAProgramsStoredFiguresHaveAThreshold(t *testing.T) {
	for _, c := range []struct {
		before, after string
		passes        bool
	}{
		{"1000 tokens/op", "1029 tokens/op", true},
		{"1000 tokens/op", "1031 tokens/op", false},
		{"1000 p95-ns/workflow", "1031 p95-ns/workflow", false},
		{"0 failed/op", "1 failed/op", false},
		{"10 refused/op", "39 refused/op", true}, // under 3% of the calls
		{"10 refused/op", "41 refused/op", false},
		{"0 refused/op", "29 refused/op", true},
		{"0 refused/op", "31 refused/op", false},
		{"5 nanousd/useful", "", false},
	} {
		report := diff(t, Policy{Threshold: DefaultThreshold}, program("", c.before), program("", c.after))
		require.Equal(t, c.passes, report.Passed, "%s to %s", c.before, c.after)
	}
}

func TestAProgramWithAnAgentTurnedOffIsNotJudged(t *testing.T) {
	const ablated = "# workload BenchmarkB 12ab program ablated\nBenchmarkB 1 900 calls/op\n"
	require.True(t, diff(t, gateAll, program("", "")+ablated, program("", "")).Passed)
}

func TestOneSampleOfAProgramThatDoesNotRepeatProvesNothing(t *testing.T) {
	report := diff(t, gateAll, program("", "1000 tokens/op"), program("unrepeatable", "1500 tokens/op"))
	require.True(t, report.Undecided)
}
