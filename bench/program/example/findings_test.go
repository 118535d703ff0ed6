package example_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/program"
	"github.com/flowbench/flowbench/bench/program/example"
)

// BenchmarkFindings gives the service no Off, so it cannot be told to do without an agent.
func BenchmarkFindings(b *testing.B) {
	program.Benchmark(b, "testdata/service.yaml", func(_ context.Context, client *http.Client) program.Workflow {
		service := example.New(example.Config{Client: client, OpenAI: anyOpenAI, Anthropic: anyAnthropic, Search: fakeSearch})
		return func(ctx context.Context, n int) (int64, error) {
			findings, err := service.Answer(ctx, fmt.Sprintf("Why do customers leave in region %d?", n))
			return worth(findings), err
		}
	}, program.Ablate())
}

func TestTheThanksAgentIsFoundWithNoHook(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkFindings$", "-test.benchtime=1x").CombinedOutput()
	require.NoError(t, err, "%s", output)
	// With its switch, the run costs $0.059794 less for 100 workflows, and its p95 is 2.02 s shorter.
	require.Contains(t, string(output), "# 1. unread, thanks: saves $0.60 for 1,000 workflows (16%), and 2.02 s of the p95\n")
	require.NotContains(t, string(output), "# 2. ")
	require.NotContains(t, string(output), "Thank the team")
}
