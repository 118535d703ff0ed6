package samples_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

func TestFiguresAreWrittenInPlainDigits(t *testing.T) {
	const line = "BenchmarkX/n=1e+06 1 583412063 ns/op 22094000 nanousd/op -1500000.5 overhead-ns/op 0.00001 x/op\n"
	set, err := logs.Parse("f", []byte(line))
	require.NoError(t, err)
	var log samples.Log
	log.Add("", "BenchmarkX/n=1e+06").Add(set.Benchmarks[0])
	require.Equal(t, line, string(log.Bytes()))
}
