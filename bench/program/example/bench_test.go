package example_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/flowbench/flowbench/bench/program"
	"github.com/flowbench/flowbench/bench/program/example"
)

func BenchmarkService(b *testing.B) {
	program.Benchmark(b, "testdata/service.yaml", start) // the load, and the models' prices, limits and replies
}

// start builds the service as production does, but for the HTTP client and the search.
func start(_ context.Context, client *http.Client) program.Workflow {
	service := example.New(example.Config{
		Client: client, OpenAI: anyOpenAI, Anthropic: anyAnthropic, Search: fakeSearch,
		Shown: program.FirstOutput, Off: program.Off,
	})
	return func(ctx context.Context, n int) (value int64, err error) { // called for each arrival
		findings, err := service.Answer(ctx, fmt.Sprintf("Why do customers leave in region %d?", n))
		return worth(findings), err
	}
}

// BenchmarkAblate runs the service without each of its agents in turn.
func BenchmarkAblate(b *testing.B) {
	program.Benchmark(b, "testdata/service.yaml", start, program.Ablate())
}

// The benchmark's client reaches only the simulated provider, so any address and key will do.
var (
	anyOpenAI    = example.Endpoint{URL: "https://openai.invalid/v1", Key: "dummy"}
	anyAnthropic = example.Endpoint{URL: "https://anthropic.invalid", Key: "dummy"}
)

func fakeSearch(ctx context.Context, query string) (string, error) {
	return "Board report, July: churn was 2% in May and 3% in June.", program.Tool(ctx, "search", query)
}

// worth gives a point for each finding, and none at all if one has no source.
func worth(findings []string) int64 {
	for _, finding := range findings {
		if !strings.Contains(finding, "[") {
			return 0
		}
	}
	return int64(len(findings))
}
