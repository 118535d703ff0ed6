package samples_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

func TestAProgramsDetailsSurviveAFileWhateverItsNames(t *testing.T) {
	const hostile = "a \"b\"\nBenchmarkFake \t1\t5 ns/op\n--- FAIL"
	written := &samples.Benchmark{
		Name: "BenchmarkAgents-2", Runs: 1,
		Workload: samples.Workload{Hash: "abc", Program: true, Unrepeatable: true},
		Details: samples.Details{
			Callers: []samples.Caller{
				{Agent: hostile, Model: "m", Answered: 1, Refused: 2, Input: 3, Cached: 4, Output: 5, Cost: 6, Start: 7, Took: 8, Failed: 9, Abandoned: 10, Unclosed: 11},
				{Model: "模型"},
			},
			Warnings: []string{hostile},
			Basis: &samples.Basis{
				Calls: []samples.CallGroup{{Agent: hostile, Settings: []string{hostile}, Count: 1}},
				Gaps:  []samples.Gap{{Kind: samples.NoPrice, Name: hostile}},
			},
		},
	}
	written.Add(samples.Calls, 3)
	var log samples.Log
	log.Add("p", "BenchmarkAgents").Add(written)

	set, err := logs.Parse("f", log.Bytes())
	require.NoError(t, err)
	require.Len(t, set.Benchmarks, 1)
	read := set.Benchmarks[0]
	require.Equal(t, written.Workload, read.Workload)
	require.Equal(t, written.Callers, read.Callers)
	require.Equal(t, written.Basis, read.Basis)
	require.Equal(t, []string{`a "b"\nBenchmarkFake \t1\t5 ns/op\n--- FAIL`}, read.Warnings)
}

func TestAProgramDeclaresTheSharedUnitsAsOtherBenchmarksDo(t *testing.T) {
	program, err := logs.Parse("ProgramUnitLines", []byte(samples.ProgramUnitLines))
	require.NoError(t, err)
	for _, own := range []string{samples.Calls, samples.Unmodelled, samples.Abandoned, samples.Unclosed, samples.WorkflowMean, samples.FirstOutputP95} {
		delete(program.Units, own)
	}
	require.NotEmpty(t, program.Units)
	require.Subset(t, samples.OwnUnits(), program.Units)
}

func TestStoredCallersAndAnEarlierRunsNoiseAreKept(t *testing.T) {
	set, err := logs.Parse("f", []byte(`# workload BenchmarkA 12ab program unrepeatable
BenchmarkA 1 5 calls/op
# workload BenchmarkA 12ab program
# calls BenchmarkA agent="a" model="m" answered=1 refused=2 input=3 cached=4 output=5 nanousd=6 start-ns=7 took-ns=8
BenchmarkA 1 5 calls/op
`))
	require.NoError(t, err)
	require.True(t, set.Benchmarks[0].Unrepeatable)
	require.Equal(t, []samples.Caller{{Agent: "a", Model: "m", Answered: 1, Refused: 2, Input: 3, Cached: 4, Output: 5, Cost: 6, Start: 7, Took: 8}},
		set.Benchmarks[0].Callers)
}

func TestOnlyWhatMayBeAKeyIsReplaced(t *testing.T) {
	for name, isKey := range map[string]bool{
		"GROQ_API_KEY": true, "ANTHROPIC_AUTH_TOKEN": true, "AWS_SECRET_ACCESS_KEY": true, "OPENAI_KEY": true,
		"OPENAI_API_KEY_2": true, "AZURE_OPENAI_KEY1": true, "AWS_BEARER_TOKEN_BEDROCK": true, "GROQ_KEY": true,
		"OPENAI_API_KEY_FILE": false, "OPENAI_BASE_URL": false, "DATABASE_PASSWORD": false, "MAX_TOKENS": false,
	} {
		t.Setenv(name, "0123456789")
		require.Equal(t, isKey, slices.Contains(samples.KeyVariables(), name), name)
	}
	t.Setenv("MINE", "sk-0123456789")
	require.Contains(t, samples.KeyVariables(), "MINE")
}
