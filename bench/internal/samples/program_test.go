package samples_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

func TestAProgramsDetailsSurviveAFileWhateverItsNames(t *testing.T) {
	const hostile = "a \"b\"\nBenchmarkFake \t1\t5 ns/op\n--- FAIL"
	written := &samples.Benchmark{
		Name: "BenchmarkAgents-2", Runs: 1,
		Workload: samples.Workload{Hash: "abc", Program: true, Unrepeatable: true},
		Details: samples.Details{
			Callers: []samples.Caller{
				{Agent: hostile, Model: "m", Answered: 1, Refused: 2, Input: 3, Cached: 4, Output: 5, Cost: 6, Start: 7, Took: 8},
				{Model: "模型"},
			},
			Warnings: []string{hostile},
		},
	}
	written.Add(samples.Calls, 3)
	var log samples.Log
	log.Add("p", "BenchmarkAgents").Add(written)

	set, err := samples.Parse("f", log.Bytes())
	require.NoError(t, err)
	require.Len(t, set.Benchmarks, 1)
	read := set.Benchmarks[0]
	require.Equal(t, written.Workload, read.Workload)
	require.Equal(t, written.Callers, read.Callers)
	require.Equal(t, []string{`a "b"\nBenchmarkFake \t1\t5 ns/op\n--- FAIL`}, read.Warnings)
}

func TestAProgramDeclaresTheSharedUnitsAsOtherBenchmarksDo(t *testing.T) {
	program, err := samples.Parse("ProgramUnitLines", []byte(samples.ProgramUnitLines))
	require.NoError(t, err)
	delete(program.Units, samples.Calls)
	delete(program.Units, samples.Unmodelled)
	require.NotEmpty(t, program.Units)
	require.Subset(t, samples.OwnUnits(), program.Units)
}
